"""Fitting a diagonal Gaussian mixture by expectation-maximisation (EM).

Early steps are large and need few points, so k-means and a warm-up see only samples. A step on a
fresh sample also shakes the mixture off the plateaus on which steps on all points would creep.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.pairwise import squared_distances
from ..progress import stage
from ..sampling import subsample
from ..typing import Array
from .moments import Mixture, Moments
from .parameters import EMPTY, KMEANS_PASSES, ROUND_STEPS, Gaussians, Schedule

_CUTOFF = 1e-4  # Smaller posteriors do not move the fit.


class Fit(NamedTuple):
    """A mixture, and how its steps on all points ended."""

    gaussians: Gaussians
    n_steps: int
    log_likelihood: float  # The mean over points, before the last step.
    converged: bool


def fit_mixture(
    points: Array, schedule: Schedule, floor: Array, generator: np.random.Generator
) -> Fit:
    """Fit float32 `points` of about unit variance. Variances stay above `floor`."""
    n_rounds = schedule.most_rounds(len(points))
    with stage("Learning the vocabulary", n_rounds + schedule.max_iter) as advance:
        sample = subsample(points, schedule.sample_size, generator)
        gaussians = _kmeans(sample, schedule, floor, generator)

        previous = -math.inf
        for number in range(n_rounds):
            if n_rounds > 1:
                score = Mixture(gaussians).moments(sample, _CUTOFF).log_likelihood / len(sample)
                if score - previous < ROUND_STEPS * schedule.tol:
                    break
                previous = score
            sizes = schedule.step_sizes(number)
            gaussians = _warm_up_round(points, gaussians, sizes, floor, generator)
            advance(1)

        return _converge(points, gaussians, schedule, floor, advance)


def _kmeans(
    points: Array, schedule: Schedule, floor: Array, generator: np.random.Generator
) -> Gaussians:
    """The Gaussians of k-means clusters."""
    candidates = subsample(points, schedule.n_candidates, generator)
    means = _seeds(candidates, schedule.n_components, generator)
    weights = np.full(len(means), 1 / len(means))
    for _ in range(KMEANS_PASSES):
        # Under equal, round Gaussians, the likeliest component is the nearest.
        spheres = Gaussians(weights, means, np.ones_like(means))
        clusters = _maximise(spheres, Mixture(spheres).moments(points, cutoff=1.0), floor)
        means = clusters.means
    return clusters


def _seeds(points: Array, n_seeds: int, generator: np.random.Generator) -> Array:
    """Greedy k-means++: of a few points drawn by squared distance, keep the one that helps most."""
    n_trials = 2 + int(math.log(n_seeds))
    chosen = [generator.integers(len(points))]
    nearest = squared_distances(points[chosen], points)[0]
    for _ in range(n_seeds - 1):
        totals = nearest.cumsum(dtype=np.float64)
        draws = generator.random(n_trials) * totals[-1]
        trials = totals[:-1].searchsorted(draws, side="right")
        outcomes = np.minimum(squared_distances(points[trials], points), nearest)
        best = outcomes.sum(axis=1, dtype=np.float64).argmin()
        chosen.append(trials[best])
        nearest = outcomes[best]
    return points[chosen].astype(np.float64)


def _warm_up_round(
    points: Array,
    gaussians: Gaussians,
    sizes: list[int],
    floor: Array,
    generator: np.random.Generator,
) -> Gaussians:
    """Take a step on a fresh sample of each size."""
    for size in sizes:
        chosen = np.sort(generator.choice(len(points), size, replace=False))
        moments = Mixture(gaussians).moments(points, _CUTOFF, chosen=chosen)
        gaussians = _maximise(gaussians, moments, floor)
    return gaussians


def _converge(
    points: Array,
    gaussians: Gaussians,
    schedule: Schedule,
    floor: Array,
    advance: Callable[[int], None],
) -> Fit:
    """Step on all points, until the mean log-likelihood gains less than the tolerance."""
    previous = -math.inf
    for n_steps in range(1, schedule.max_iter + 1):
        moments = Mixture(gaussians).moments(points, _CUTOFF)
        gaussians = _maximise(gaussians, moments, floor)
        advance(1)
        score = moments.log_likelihood / len(points)
        if abs(score - previous) < schedule.tol:
            return Fit(gaussians, n_steps, score, converged=True)
        previous = score
    return Fit(gaussians, schedule.max_iter, previous, converged=False)


def _maximise(old: Gaussians, moments: Moments, floor: Array) -> Gaussians:
    """The Gaussians that best explain the `moments` that were taken under the `old` ones."""
    counts = moments.counts.copy()
    shift, spread = moments.sums / np.maximum(counts, EMPTY)[:, None]
    means = old.means + shift * np.sqrt(old.variances)
    variances = np.maximum(old.variances * (1 + spread - shift**2), floor)

    # An empty component takes half of the one with the most spread to explain.
    for empty in np.flatnonzero(counts < EMPTY):
        room = np.sqrt(variances - floor)
        to_explain = counts * (counts >= EMPTY) * (room**2).sum(axis=1)
        donor = np.lexsort([counts, to_explain])[-1]
        offset = np.where(room[donor] == room[donor].max(), room[donor] / 2, 0)
        counts[donor] /= 2
        counts[empty] = counts[donor]
        means[empty] = means[donor] + offset
        means[donor] -= offset
        variances[empty] = variances[donor]
    return Gaussians(counts / counts.sum(), means, variances)
