"""Fitting a diagonal Gaussian mixture: a k-means start, then expectation-maximisation."""

import math
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..kernels.pairwise import squared_distances
from ..progress import stage
from .moments import Mixture, Moments
from .parameters import Gaussians

_CUTOFF = 1e-4  # Smaller posteriors do not move the fit.
_EMPTY = 1e-3  # A component that explains less of a point than this is restarted.
_KMEANS_PASSES = 10

# Points for each component. The start runs on growing samples, because the early steps are
# large and need few points.
_SEEDING_POINTS = 32
_KMEANS_POINTS = 128


class Fit(NamedTuple):
    gaussians: Gaussians
    log_likelihoods: list[float]  # The mean over points, before each step.
    converged: bool


def fit_em(points: Array, start: Gaussians, floor: Array, max_iter: int, tol: float) -> Fit:
    """Step until the mean log-likelihood gains less than `tol`. Variances stay above `floor`."""
    gaussians, history = start, [-math.inf]
    with stage("Learning the vocabulary", max_iter) as advance:
        for _ in range(max_iter):
            moments = Mixture(gaussians).moments(points, _CUTOFF)
            gaussians = _maximise(gaussians, moments, floor)
            history.append(moments.log_likelihood / len(points))
            advance(1)
            if abs(history[-1] - history[-2]) < tol:
                return Fit(gaussians, history[1:], True)
    return Fit(gaussians, history[1:], False)


def kmeans_start(
    points: Array, n_components: int, floor: Array, generator: np.random.Generator
) -> Gaussians:
    """The Gaussians of k-means clusters, for float32 `points` of about unit variance."""
    sample = subsample(points, _KMEANS_POINTS * n_components, generator)
    means = _seeds(subsample(sample, max(_SEEDING_POINTS * n_components, 2048), generator), n_components, generator)
    for _ in range(_KMEANS_PASSES):
        # Under equal, round Gaussians, the likeliest component is the nearest.
        spheres = Gaussians(np.full(n_components, 1 / n_components), means, np.ones_like(means))
        clusters = _maximise(spheres, Mixture(spheres).moments(sample, 1.0), floor)
        means = clusters.means
    return clusters


def subsample(points: Array, size: int, generator: np.random.Generator) -> Array:
    """Up to `size` rows, drawn without replacement and kept in order."""
    if len(points) <= size:
        return points
    return points[np.sort(generator.choice(len(points), size, replace=False))]


def _seeds(points: Array, n_seeds: int, generator: np.random.Generator) -> Array:
    """Greedy k-means++: of a few points drawn by squared distance, keep the one that helps most."""
    n_trials = 2 + int(math.log(n_seeds))
    chosen = [generator.integers(len(points))]
    nearest = squared_distances(points[chosen], points)[0]
    for _ in range(n_seeds - 1):
        totals = nearest.cumsum(dtype=np.float64)
        trials = totals[:-1].searchsorted(generator.random(n_trials) * totals[-1], "right")
        outcomes = np.minimum(squared_distances(points[trials], points), nearest)
        best = outcomes.sum(axis=1, dtype=np.float64).argmin()
        chosen.append(trials[best])
        nearest = outcomes[best]
    return points[chosen].astype(np.float64)


def _maximise(old: Gaussians, moments: Moments, floor: Array) -> Gaussians:
    counts = moments.counts.copy()
    shift, spread = moments.sums / np.maximum(counts, _EMPTY)[:, None]
    means = old.means + shift * np.sqrt(old.variances)
    variances = np.maximum(old.variances * (1 + spread - shift**2), floor)

    # An empty component takes half of the one with the most spread to explain.
    for empty in np.flatnonzero(counts < _EMPTY):
        room = np.sqrt(variances - floor)
        donor = np.lexsort([counts, counts * (counts >= _EMPTY) * (room**2).sum(axis=1)])[-1]
        counts[empty] = counts[donor] = counts[donor] / 2
        offset = np.where(room[donor] == room[donor].max(), room[donor] / 2, 0)
        means[empty], means[donor] = means[donor] + offset, means[donor] - offset
        variances[empty] = variances[donor]
    return Gaussians(counts / counts.sum(), means, variances)
