"""Fitting the sharpness of an SVM's softmax, from held-out scores of its own training samples."""

import numpy as np
from scipy.special import softmax

from ..kernels.pairwise import inner_products
from ..sampling import balanced_subset, stratified_folds
from ..typing import Array
from .svm_solver import SVMSolver

# One number is fitted, so a sample will do. It grows with the classes, to a 64 MiB Gram matrix.
_USUAL_SAMPLES = 2048
_SAMPLES_PER_CLASS = 3
_MAX_SAMPLES = 4096

_FOLDS = 4  # Each SVM sees most of the samples, and there are few to train.
# Rough scores are enough to set a sharpness.
_ROUGH_TOL = 0.03
_ROUGH_MAX_ITER = 100

_UNCALIBRATED = 2.0  # For classes of one sample, of which none can be held out.
_LEAST_SHARPNESS = 1e-2  # All but even odds, for scores of about 1.
_MOST_SHARPNESS = 1e3  # All but certainty.
_BISECTIONS = 24  # They narrow that range to a part in a million.


def fit_sharpness(solver: SVMSolver, groups: Array | None) -> float:
    """Return the factor on scores that makes the held-out labels likeliest."""
    generator = np.random.default_rng(0)
    size = min(max(_USUAL_SAMPLES, _SAMPLES_PER_CLASS * solver.n_classes), _MAX_SAMPLES)
    chosen = balanced_subset(len(solver.numbers), solver.numbers, size, generator)
    numbers = solver.numbers[chosen]
    gram = solver.gram(chosen)

    folds = _folds(numbers, None if groups is None else groups[chosen], generator)
    # A sample whose copy is trained on is not held out, and would make the model too sure.
    digests = [hash(solver.vectors[row].tobytes()) for row in chosen]
    _, firsts, copy_numbers = np.unique(digests, return_index=True, return_inverse=True)
    folds = folds[firsts][copy_numbers]

    scores = np.zeros((len(chosen), solver.n_classes))
    is_scored = np.zeros(len(chosen), bool)
    for fold in range(_FOLDS):
        train = np.flatnonzero(folds != fold)
        test = np.flatnonzero((folds == fold) & np.isin(numbers, numbers[train]))
        if not len(test) or not np.ptp(numbers[train]):  # Training needs two classes.
            continue
        rows = gram[np.ix_(train, train)]
        duals, _ = solver.duals(
            rows, numbers[train], is_gram=True, tol=_ROUGH_TOL, max_iter=_ROUGH_MAX_ITER
        )
        products = inner_products(gram[np.ix_(test, train)], duals.astype(np.float32))
        scores[test] = products + duals.sum(axis=1)
        is_scored[test] = True
    return _likeliest(scores[is_scored], numbers[is_scored]) if is_scored.any() else _UNCALIBRATED


def _folds(numbers: Array, groups: Array | None, generator: np.random.Generator) -> Array:
    """Whole groups if most classes then stay in each training part. If not, stratified folds."""
    if groups is not None:
        _, group_numbers = np.unique(groups, return_inverse=True)
        folds = group_numbers % _FOLDS
        class_fold_pairs = np.unique(numbers * _FOLDS + folds)
        folds_per_class = np.bincount(class_fold_pairs // _FOLDS)
        if np.mean(folds_per_class > 1) > 0.5:
            return folds
    return stratified_folds(numbers, _FOLDS, generator)


def _likeliest(scores: Array, numbers: Array) -> float:
    """Bisect the slope of the log-likelihood, which is concave in the sharpness.

    As in Platt's method, the labels are doubted by about one in n, so that a few samples that are
    all right do not give certainty.
    """
    doubt = 1 / (len(numbers) + 2)
    weights = 1 / np.bincount(numbers)[numbers]
    rows = np.arange(len(numbers))
    rivals = scores.copy()
    rivals[rows, numbers] = -np.inf
    target = (1 - doubt) * scores[rows, numbers] + doubt * rivals.max(axis=1)

    low = _LEAST_SHARPNESS
    high = _MOST_SHARPNESS
    for _ in range(_BISECTIONS):
        middle = (low * high) ** 0.5
        expected = (softmax(middle * scores, axis=1) * scores).sum(axis=1)
        slope = (weights * (target - expected)).sum()
        if slope > 0:
            low = middle
        else:
            high = middle
    return float(low)
