"""Fitting a diagonal Gaussian mixture: a k-means start, then expectation-maximisation."""

import math
from typing import NamedTuple

import numpy as np

from ..kernels.pairwise import squared_distances
from ..progress import stage
from ..sampling import subsample
from ..typing import Array
from .moments import Mixture, Moments
from .parameters import EMPTY, KMEANS_PASSES, SEEDING_POINTS, START_POINTS, WARM_UP_STEPS, Gaussians

_CUTOFF = 1e-4  # Smaller posteriors do not move the fit.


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
    """Start from k-means clusters, for float32 `points` of about unit variance.

    Early steps are large and need few points, so k-means and the first EM steps see samples.
    """
    size = START_POINTS * n_components
    sample = subsample(points, size, generator)
    candidates = subsample(sample, SEEDING_POINTS * max(n_components, 64), generator)
    means = _seeds(candidates, n_components, generator)
    for _ in range(KMEANS_PASSES):
        # Under equal, round Gaussians, the likeliest component is the nearest.
        spheres = Gaussians(np.full(n_components, 1 / n_components), means, np.ones_like(means))
        start = _maximise(spheres, Mixture(spheres).moments(sample, 1.0), floor)
        means = start.means
    for _ in range(WARM_UP_STEPS if len(points) > size else 0):
        sample = subsample(points, size, generator)
        start = _maximise(start, Mixture(start).moments(sample, _CUTOFF), floor)
    return start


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
    shift, spread = moments.sums / np.maximum(counts, EMPTY)[:, None]
    means = old.means + shift * np.sqrt(old.variances)
    variances = np.maximum(old.variances * (1 + spread - shift**2), floor)

    # An empty component takes half of the one with the most spread to explain.
    for empty in np.flatnonzero(counts < EMPTY):
        room = np.sqrt(variances - floor)
        donor = np.lexsort([counts, counts * (counts >= EMPTY) * (room**2).sum(axis=1)])[-1]
        counts[empty] = counts[donor] = counts[donor] / 2
        offset = np.where(room[donor] == room[donor].max(), room[donor] / 2, 0)
        means[empty], means[donor] = means[donor] + offset, means[donor] - offset
        variances[empty] = variances[donor]
    return Gaussians(counts / counts.sum(), means, variances)
