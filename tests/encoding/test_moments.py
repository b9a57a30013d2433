import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from fastex.encoding.moments import Mixture
from fastex.encoding.parameters import Gaussians
from fastex.kernels import mixture as kernels
from fastex.reference.mixture import log_densities


def problem(n_points, n_dims, k, spread=1.0):
    generator = np.random.default_rng([n_points, n_dims, k])
    gaussians = Gaussians(
        generator.dirichlet(np.full(k, 5)),
        generator.normal(0, spread, (k, n_dims)),
        generator.uniform(0.7, 1.4, (k, n_dims)),
    )
    return generator.normal(size=(n_points, n_dims)).astype(np.float32), gaussians


problems = st.builds(problem, st.integers(1, 200), st.integers(1, 100), st.integers(1, 70))
cutoffs = st.sampled_from([1, 0.1, 1e-3, 1e-36])


def posterior_matrix(points, gaussians, cutoff):
    survivors = np.empty((-(-len(points) // 64), len(gaussians.weights)), np.int64)
    values = kernels.posteriors(points, *Mixture(gaussians).packed[:3], cutoff, survivors)
    blocks, components, bits = np.nonzero(survivors[..., None] >> np.arange(64) & 1)
    matrix = np.zeros((len(points), len(gaussians.weights)))
    matrix[64 * blocks + bits, components] = values
    return matrix


@given(problems, cutoffs)
def test_posteriors_parity(case, cutoff):
    densities = log_densities(*case)
    excess = densities - densities.max(axis=1, keepdims=True)
    found = posterior_matrix(*case, cutoff)
    is_clear = np.abs(excess - np.log(cutoff)) > 1e-3  # Rounding decides the rest.
    np.testing.assert_array_equal((found > 0)[is_clear], (excess >= np.log(cutoff))[is_clear])
    kept = np.exp(excess) * (found > 0)
    np.testing.assert_allclose(found, kept / kept.sum(axis=1, keepdims=True), rtol=1e-3)


@given(problems, cutoffs)
def test_moments_parity(case, cutoff):
    points, gaussians = case
    posteriors = posterior_matrix(points, gaussians, cutoff)
    z = (points[:, None] - gaussians.means) / np.sqrt(gaussians.variances)
    moments = Mixture(gaussians).moments(points, cutoff)
    np.testing.assert_allclose(moments.counts, posteriors.sum(axis=0), rtol=1e-5)
    expected = np.einsum("nk,onkd->okd", posteriors, [z, z**2 - 1])
    np.testing.assert_allclose(moments.sums, expected, rtol=1e-4, atol=2e-4)
    kept = logsumexp(log_densities(points, gaussians), axis=1, b=posteriors > 0)
    assert moments.log_likelihood == pytest.approx(kept.sum(), rel=1e-5)


def test_every_component_may_survive():
    points, gaussians = problem(500, 2, 150, spread=0.1)
    posteriors = posterior_matrix(points, gaussians, 1e-10)
    assert (posteriors > 0).all()
    np.testing.assert_allclose(posteriors.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e20])
@pytest.mark.parametrize("position", [0, 63, 64, 99])
def test_a_bad_point_is_refused_and_spoils_no_other(value, position):
    points, gaussians = problem(100, 20, 9)
    expected = posterior_matrix(points, gaussians, 1e-3)
    expected[position] = 0
    points[position, 17] = value
    np.testing.assert_array_equal(posterior_matrix(points, gaussians, 1e-3), expected)
    with pytest.raises(ValueError, match="NaN or infinite"):
        Mixture(gaussians).moments(points, 1e-3)
