from types import SimpleNamespace

import numpy as np
import pytest
import skimage.feature
from helpers import photo
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

import fastex
from fastex import reference


@st.composite
def cases(draw):
    k, n_dims, n_points = (
        draw(st.integers(1, 140)),
        draw(st.integers(1, 50)),
        draw(st.integers(1, 99)),
    )
    generator, offset = np.random.default_rng(k), draw(st.sampled_from([0, 1000]))
    gmm = SimpleNamespace(
        weights_=generator.dirichlet(np.full(k, 5)),
        means_=generator.normal(offset, 1, (k, n_dims)),
        covariances_=generator.uniform(0.3, 2, (k, n_dims)),
    )
    points = generator.normal(offset, 1.5, (n_points, n_dims))
    return points.astype(draw(st.sampled_from(["f4", "f8"]))), gmm


@given(cases(), st.sampled_from([0.5, 0.5, 0.7, 1]))
def test_parity(case, power):
    expected = reference.fisher_vector(*case, power=power)
    np.testing.assert_allclose(fastex.fisher_vector(*case, power=power), expected, atol=1e-4)


@pytest.mark.parametrize("side", [24, 64, 300])
def test_parity_on_real_descriptors(side):
    gmm = fastex.DiagonalGMM(max_iter=5).fit(fastex.dmd(photo("gravel")))
    points = fastex.dmd(photo("brick")[:side, :side])
    expected = reference.fisher_vector(points, gmm)
    np.testing.assert_allclose(fastex.fisher_vector(points, gmm), expected, atol=1e-4)


@given(cases())
def test_length_is_one_and_order_and_repeats_do_not_matter(case):
    points, gmm = case
    vector = fastex.fisher_vector(points, gmm)
    assert np.linalg.norm(vector) == pytest.approx(1, abs=1e-5)
    repeated = fastex.fisher_vector(np.tile(points[::-1], (3, 1)), gmm)
    np.testing.assert_allclose(repeated, vector, atol=2e-4)


def test_matches_scikit_image(rng):
    points = rng.normal(size=(400, 6))
    gmm = GaussianMixture(5, covariance_type="diag", random_state=0).fit(points)
    theirs = skimage.feature.fisher_vector(points[:90], gmm, improved=True)[5:]
    theirs *= np.repeat([1, -1], 30) / np.linalg.norm(theirs)
    np.testing.assert_allclose(fastex.fisher_vector(points[:90], gmm), theirs, atol=1e-4)


def test_no_descriptors_and_bad_input(rng):
    gmm = fastex.DiagonalGMM(2).fit(rng.normal(size=(50, 3)))
    assert fastex.fisher_vector(np.empty((0, 3)), gmm).tolist() == [0] * 12
    for arguments, message in [
        (([[1, np.nan, 1]], gmm), "NaN"),
        ((np.ones((4, 2)), gmm), "3 are expected"),
        ((np.ones((4, 3)), fastex.DiagonalGMM()), "fitted"),
        ((np.ones((4, 3)), GaussianMixture().fit(np.eye(3))), "diag"),
    ]:
        with pytest.raises(ValueError, match=message):
            fastex.fisher_vector(*arguments)
