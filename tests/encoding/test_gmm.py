import numpy as np
import pytest
from helpers import photo
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

import fastex
from fastex import reference
from fastex.encoding import em
from fastex.encoding.parameters import Schedule


def blobs(n_points, n_dims, n_blobs, seed=0):
    generator = np.random.default_rng(seed)
    centres = generator.normal(0, 3, (n_blobs, n_dims))
    return generator.choice(centres, n_points) + generator.normal(size=(n_points, n_dims))


@pytest.mark.parametrize(("n_points", "n_dims", "k"), [(300, 1, 2), (5000, 7, 5), (1500, 19, 18)])
def test_parity(n_points, n_dims, k):
    points = blobs(n_points, n_dims, k)
    ours, twin = (m.DiagonalGMM(k, max_iter=8, tol=0).fit(points) for m in (fastex, reference))
    for name in ("weights_", "means_", "covariances_", "lower_bound_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(twin, name), atol=2e-3)
    np.testing.assert_allclose(ours.predict_proba(points), twin.predict_proba(points), atol=1e-2)


def test_parity_through_several_rounds_of_warm_up(monkeypatch):
    points = blobs(8000, 3, 40)
    one_round = fastex.DiagonalGMM(6, max_iter=1, tol=1e-4).fit(points)
    rounds = []
    warm_up = em._warm_up_round
    monkeypatch.setattr(em, "_warm_up_round", lambda *a: rounds.append(1) or warm_up(*a))
    ours, twin = (m.DiagonalGMM(6, tol=1e-4).fit(points) for m in (fastex, reference))
    assert 1 < len(rounds) < Schedule(6, 100, 1e-4).most_rounds(len(points))
    assert ours.converged_
    assert ours.score(points) > one_round.score(points)
    np.testing.assert_allclose(ours.means_, twin.means_, atol=2e-2)


def test_scores_and_posteriors_match_scikit_learn():
    points = fastex.dmd(photo("gravel")[:200, :200]).astype(float)
    ours = fastex.DiagonalGMM(16).fit(points)
    theirs = GaussianMixture(16, covariance_type="diag", random_state=0).fit(points)
    assert ours.score(points) > theirs.score(points) - 0.3
    theirs.weights_, theirs.means_ = ours.weights_, ours.means_
    theirs.precisions_cholesky_ = ours.covariances_**-0.5
    np.testing.assert_allclose(ours.score_samples(points), theirs.score_samples(points), rtol=1e-5)
    np.testing.assert_allclose(ours.predict_proba(points), theirs.predict_proba(points), atol=1e-4)


def test_an_em_step_matches_scikit_learn():
    points = blobs(2000, 5, 6)
    before, after = (fastex.DiagonalGMM(4, max_iter=n, tol=0).fit(points) for n in (1, 2))
    start = {"weights_init": before.weights_, "means_init": before.means_}
    theirs = GaussianMixture(
        4, covariance_type="diag", max_iter=1, precisions_init=1 / before.covariances_, **start
    )
    with pytest.warns(match="did not converge"):
        theirs.fit(points)
    np.testing.assert_allclose(after.means_, theirs.means_, atol=1e-3)
    np.testing.assert_allclose(after.covariances_, theirs.covariances_, rtol=1e-3)


@given(st.integers(1, 200), st.integers(1, 20), st.integers(1, 70), st.integers(1, 200))
def test_parameters_are_finite_however_few_rows_are_distinct(n_points, n_dims, k, n_distinct):
    gmm = fastex.DiagonalGMM(k).fit(np.resize(blobs(n_distinct, n_dims, 3), (n_points, n_dims)))
    assert gmm.weights_.sum() == pytest.approx(1)
    assert np.isfinite(gmm.means_).all()
    assert (gmm.weights_ > 0).all()
    assert ((gmm.covariances_ > 0) & np.isfinite(gmm.covariances_)).all()


@given(st.sampled_from([1e-12, 1e-3, 255, 1e12]), st.sampled_from([0, 1e6]))
def test_the_fit_follows_scale_and_offset(factor, offset):
    points = blobs(600, 4, 3)
    plain, moved = (fastex.DiagonalGMM(3).fit(x) for x in (points, (points + offset) * factor))
    np.testing.assert_allclose(moved.means_ / factor - offset, plain.means_, atol=1e-3)
    np.testing.assert_allclose(moved.covariances_ / factor**2, plain.covariances_, rtol=1e-3)


@pytest.mark.parametrize(
    ("k", "points", "message"),
    [(0, [[1.0]], "n_components"), (2, [[np.nan]], "NaN"), (2, np.empty((0, 3)), "0 sample")],
)
def test_bad_input(k, points, message):
    with pytest.raises(ValueError, match=message):
        fastex.DiagonalGMM(k).fit(points)
