"""Fitting the sharpness of an SVM's softmax, from held-out scores of its own training samples."""

import numpy as np
from scipy.special import softmax

from ..kernels.pairwise import inner_products
from ..sampling import balanced_subset, stratified_folds
from ..typing import Array
from .hyperplanes import Problem

_MAX_SAMPLES = 2048
_FOLDS = 4
_UNCALIBRATED = 2.0  # For classes of one sample, of which none can be held out.


def fit_sharpness(problem: Problem, groups: Array | None) -> float:
    """Return the factor on scores that makes the held-out labels likeliest."""
    generator = np.random.default_rng(0)
    size = min(max(_MAX_SAMPLES, 3 * problem.n_classes), 2 * _MAX_SAMPLES)
    chosen = balanced_subset(len(problem.numbers), problem.numbers, size, generator)
    numbers, gram = problem.numbers[chosen], problem.gram(chosen)
    folds = _folds(numbers, None if groups is None else groups[chosen], generator)
    # A sample whose copy is trained on is not held out, and would make the model too sure.
    digests = [hash(problem.vectors[row].tobytes()) for row in chosen]
    _, firsts, copy_numbers = np.unique(digests, return_index=True, return_inverse=True)
    folds = folds[firsts][copy_numbers]

    scores, is_scored = np.zeros((len(chosen), problem.n_classes)), np.zeros(len(chosen), bool)
    for fold in range(_FOLDS):
        train = np.flatnonzero(folds != fold)
        test = np.flatnonzero((folds == fold) & np.isin(numbers, numbers[train]))
        if len(test) and np.ptp(numbers[train]):
            duals, _ = problem.duals(gram[np.ix_(train, train)], True, numbers[train], 0.03, 100)
            products = inner_products(gram[np.ix_(test, train)], duals.astype(np.float32))
            scores[test], is_scored[test] = products + duals.sum(axis=1), True
    return _likeliest(scores[is_scored], numbers[is_scored]) if is_scored.any() else _UNCALIBRATED


def _folds(numbers: Array, groups: Array | None, generator: np.random.Generator) -> Array:
    """Whole groups if most classes then stay in each training part. If not, stratified folds."""
    if groups is not None:
        folds = np.unique(groups, return_inverse=True)[1] % _FOLDS
        spread = np.bincount(np.unique(numbers * _FOLDS + folds) // _FOLDS)
        if np.mean(spread > 1) > 0.5:
            return folds
    return stratified_folds(numbers, _FOLDS, generator)


def _likeliest(scores: Array, numbers: Array) -> float:
    """Bisect the slope of the log-likelihood, which is concave in the sharpness.

    As in Platt's method, the labels are doubted by about one in n, so that a few samples that are
    all right do not give certainty.
    """
    doubt, weights = 1 / (len(numbers) + 2), 1 / np.bincount(numbers)[numbers]
    rows, others = np.arange(len(numbers)), scores.copy()
    others[rows, numbers] = -np.inf
    target = (1 - doubt) * scores[rows, numbers] + doubt * others.max(axis=1)
    low, high = 1e-2, 1e3
    for _ in range(24):
        middle = (low * high) ** 0.5
        expected = (softmax(middle * scores, axis=1) * scores).sum(axis=1)
        low, high = (middle, high) if (weights * (target - expected)).sum() > 0 else (low, middle)
    return float(low)
