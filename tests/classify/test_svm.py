import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

import fastex


def problem(n_samples, n_features, n_classes):
    generator = np.random.default_rng(n_samples)
    y = np.append(np.arange(n_classes), generator.integers(0, n_classes, n_samples) // 2)
    X = generator.normal(size=(n_classes, n_features))[y] + generator.normal(
        size=(len(y), n_features)
    )
    return (X / np.sqrt(n_features)).astype(np.float32), y


@given(st.integers(2, 150), st.integers(1, 90), st.integers(2, 5))
def test_parity_with_liblinear(n_samples, n_features, n_classes):
    assert_matches_liblinear(*problem(n_samples, n_features, n_classes))


def assert_matches_liblinear(X, y):
    ours = fastex.LinearSVM(C=2, tol=1e-6).fit(X, y)
    theirs = LinearSVC(C=2, dual=False, tol=1e-10).fit(X, y, compute_sample_weight("balanced", y))
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-3)


@given(st.integers(2, 150), st.integers(1, 90), st.integers(2, 5))
def test_parity_of_the_squared_loss_with_least_squares(n_samples, n_features, n_classes):
    X, y = problem(n_samples, n_features, n_classes)
    ours = fastex.LinearSVM(C=2, loss="squared", tol=1e-6).fit(X, y)
    rows = np.column_stack([X, np.ones(len(X))])
    weighted = 2 * 2 * compute_sample_weight("balanced", y) * rows.T
    signs = np.where(y[:, None] == np.arange(n_classes), 1, -1)
    expected = np.linalg.solve(weighted @ rows + np.eye(n_features + 1), weighted @ signs)
    np.testing.assert_allclose(np.vstack([ours.coef_.T, ours.intercept_]), expected, atol=2e-3)


def test_a_rare_class_is_not_drowned(rng):
    X, y = np.append(rng.normal(0, 1, 2000), rng.normal(2, 1, 20))[:, None], [0] * 2000 + [1] * 20
    assert fastex.LinearSVM(scaling="standard").fit(X, y).predict([[0.5], [1.5]]).tolist() == [0, 1]


def test_standard_scaling_ignores_each_columns_unit():
    X, y = problem(60, 4, 3)
    stretched = np.column_stack([X * [1e-6, 1, 1e3, 1e9] + [0, 50, 0, 0], np.full(len(X), 0.1)])
    scores = [
        fastex.LinearSVM(scaling="standard").fit(x, y).decision_function(x) for x in (X, stretched)
    ]
    np.testing.assert_allclose(*scores, atol=1e-2)


@pytest.mark.parametrize("max_depth", [None, 2])
def test_parity_of_forest_votes_with_scikit_learn(max_depth):
    X, y = problem(300, 9, 5)
    ours = fastex.RandomForest(20, max_depth=max_depth, bootstrap=True).fit(X[:200], y[:200])
    seed = int(np.random.default_rng(0).integers(2**31))
    theirs = RandomForestClassifier(
        20, max_depth=max_depth, class_weight="balanced", random_state=seed
    )
    np.testing.assert_allclose(ours.predict_proba(X), theirs.fit(X[:200], y[:200]).predict_proba(X))


@settings(max_examples=15)
@given(st.integers(2, 60), st.integers(1, 9), st.integers(2, 5))
def test_a_full_grown_forest_gives_all_its_votes_to_a_training_samples_label(
    n_samples, n_features, n_classes
):
    X, y = problem(n_samples, n_features, n_classes)
    forest = fastex.RandomForest(3).fit(X, y)
    forest.check_state()
    np.testing.assert_allclose(forest.predict_proba(X), np.eye(n_classes)[y])


def test_parity_of_dual_descent_on_features_with_liblinear():
    X, y = problem(600, 130, 3)  # Too tall for the Gram matrix, and too wide for Newton's method.
    assert_matches_liblinear(X, y)


def test_probabilities_are_calibrated():
    generator = np.random.default_rng(0)
    y = np.arange(4000) % 4
    X = (generator.normal(size=(4, 300))[y] * 0.12 + generator.normal(size=(4000, 300))) / 300**0.5
    model = fastex.LinearSVM().fit(X[:400], y[:400])
    confidence, is_right = (
        model.predict_proba(X[400:]).max(axis=1),
        model.predict(X[400:]) == y[400:],
    )
    assert 0.5 < is_right.mean() < 0.9
    assert confidence.mean() == pytest.approx(is_right.mean(), abs=0.07)


def test_groups_make_probabilities_modest_when_groups_differ(rng):
    y, groups = np.arange(160) % 2, np.arange(160) // 40
    X = (rng.normal(size=(4, 2, 300))[groups, y] + rng.normal(size=(160, 300)) / 4) / 300**0.5
    assert (
        fastex.LinearSVM().fit(X, y, groups).sharpness_
        < fastex.LinearSVM().fit(X, y).sharpness_ * 0.7
    )
