"""Fitting the sharpness of an SVM's softmax, from held-out scores of its own training samples."""

import numpy as np
from scipy.special import softmax

from ..sampling import balanced_subset
from ..typing import Array
from .folds import held_out_folds
from .svm_solver import SVMSolver

# One number is fitted, so a sample will do. It grows with the classes, to a 64 MiB Gram matrix.
_USUAL_SAMPLES = 2048
_SAMPLES_PER_CLASS = 3
_MAX_SAMPLES = 4096

_FOLDS = 4  # Each SVM sees most of the samples, and there are few to train.

_UNCALIBRATED = 2.0  # For classes of one sample, of which none can be held out.
_LEAST_SHARPNESS = 1e-2  # All but even odds, for scores of about 1.
_MOST_SHARPNESS = 1e3  # All but certainty.
_BISECTIONS = 24  # They narrow that range to a part in a million.


def fit_sharpness(solver: SVMSolver, groups: Array | None, sources: Array) -> float:
    """Return the factor on scores that makes the held-out labels likeliest.

    `sources` has the row that each is a shifted copy of, or its own. They are held out together.
    """
    generator = np.random.default_rng(0)
    size = min(max(_USUAL_SAMPLES, _SAMPLES_PER_CLASS * solver.n_classes), _MAX_SAMPLES)
    chosen = balanced_subset(len(solver.numbers), solver.numbers, size, generator)
    numbers = solver.numbers[chosen]
    originals, original_numbers = np.unique(sources[chosen], return_inverse=True)
    folds = held_out_folds(solver.vectors, originals, solver.numbers, groups, _FOLDS)

    scores = solver.held_out_scores(solver.gram(chosen), numbers, folds[original_numbers])
    is_scored = ~np.isnan(scores[:, 0])
    if not is_scored.any():
        return _UNCALIBRATED
    n_sources = len(np.unique(original_numbers[is_scored]))
    return _likeliest(scores[is_scored], numbers[is_scored], n_sources)


def _likeliest(scores: Array, numbers: Array, n_sources: int) -> float:
    """Bisect the slope of the log-likelihood, which is concave in the sharpness.

    As in Platt's method, the labels are doubted by about one in n, so that a few samples that are
    all right do not give certainty.
    """
    doubt = 1 / (n_sources + 2)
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
