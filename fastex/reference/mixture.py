"""Diagonal Gaussian mixtures, and the Fisher vector (Sánchez, Perronnin, Mensink and Verbeek)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from ..checks import valid_finite, valid_generator, valid_matrix
from ..encoding.estimator import MixtureEstimator
from ..encoding.parameters import (
    EMPTY,
    KMEANS_PASSES,
    LEAST_REG_COVAR,
    ROUND_STEPS,
    ROUNDING,
    FittedMixture,
    Gaussians,
    Schedule,
    valid_gaussians,
    valid_power,
)
from ..typing import Array


def fisher_vector(descriptors: ArrayLike, gmm: FittedMixture, *, power: float = 0.5) -> Array:
    """The twin of `fastex.fisher_vector`."""
    gaussians = valid_gaussians(gmm)
    power = valid_power(power)
    points = valid_matrix("descriptors", descriptors, gaussians.means.shape[1])
    valid_finite("descriptors", points)
    terms = fisher_terms(points, gaussians, np.ones(len(points)))
    return normalised(terms, power).astype(np.float32)


def fisher_terms(
    points: Array, gaussians: Gaussians, weights: Array, stretch: float = 1, cutoff: float = 0
) -> Array:
    """The (2, K, D) terms of weighted points, without posteriors under `cutoff` of the largest."""
    posteriors = softmax(log_densities(points, gaussians), axis=1)
    posteriors[posteriors < cutoff * posteriors.max(axis=1, keepdims=True)] = 0
    posteriors *= (weights / posteriors.sum(axis=1))[:, None]
    terms = np.zeros((2, *gaussians.means.shape))
    for k, (weight, mean, variance) in enumerate(zip(*gaussians, strict=True)):
        z = stretch * (points - mean) / np.sqrt(variance)
        terms[0, k] = posteriors[:, k] @ z / np.sqrt(weight)
        terms[1, k] = posteriors[:, k] @ (z**2 - 1) / np.sqrt(2 * weight)
    return terms


def normalised(terms: Array, power: float) -> Array:
    """The terms as one vector of length 1, after the signed power."""
    vector = (np.sign(terms) * np.abs(terms) ** power).ravel()
    return vector / (np.linalg.norm(vector) or 1)


class DiagonalGMM(MixtureEstimator):
    """The twin of `fastex.DiagonalGMM`. It makes the same random draws."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        generator = valid_generator(self.random_state)
        points = self._valid_points(X, is_training=True)
        points = _sample(points, self.max_samples, generator).astype(np.float64)
        spread = points.var(axis=0)
        is_constant = spread <= np.square(ROUNDING * points.mean(axis=0))
        spread = np.where(is_constant, spread.mean() or 1, spread)
        floor = max(self.reg_covar, LEAST_REG_COVAR) * spread

        gaussians = _start(points, self._schedule(), floor, generator)
        self.lower_bound_ = -np.inf
        self.n_iter_ = 0
        self.converged_ = False
        while self.n_iter_ < self.max_iter and not self.converged_:
            score = _score(points, gaussians)
            gaussians = _step(points, gaussians, floor)
            self.converged_ = abs(score - self.lower_bound_) < self.tol
            self.lower_bound_ = score
            self.n_iter_ += 1
        self.weights_, self.means_, self.covariances_ = gaussians
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        return logsumexp(self._log_densities(X), axis=1)

    def score(self, X: ArrayLike, y: object = None) -> float:
        return float(self.score_samples(X).mean())

    def predict_proba(self, X: ArrayLike) -> Array:
        return softmax(self._log_densities(X), axis=1)

    def predict(self, X: ArrayLike) -> Array:
        return self._log_densities(X).argmax(axis=1)

    def _log_densities(self, X: ArrayLike) -> Array:
        return log_densities(self._valid_points(X), valid_gaussians(self))


def log_densities(points: Array, gaussians: Gaussians) -> Array:
    """log(w_k p_k(x)), as (n_points, K)."""
    columns = []
    for weight, mean, variance in zip(*gaussians, strict=True):
        terms = (points - mean) ** 2 / variance + np.log(2 * np.pi * variance)
        columns.append(np.log(weight) - terms.sum(axis=1) / 2)
    return np.column_stack(columns)


def _score(points: Array, gaussians: Gaussians) -> float:
    """The mean log-likelihood."""
    return logsumexp(log_densities(points, gaussians), axis=1).mean()


def _step(points: Array, gaussians: Gaussians, floor: Array) -> Gaussians:
    """One step of EM."""
    return _maximise(points, softmax(log_densities(points, gaussians), axis=1), floor)


def _maximise(points: Array, posteriors: Array, floor: Array) -> Gaussians:
    counts = posteriors.sum(axis=0)
    shares = (posteriors / np.maximum(counts, EMPTY)).T
    means = shares @ points
    squares = [share @ (points - mean) ** 2 for share, mean in zip(shares, means, strict=True)]
    variances = np.maximum(squares, floor)
    for empty in np.flatnonzero(counts < EMPTY):
        # Split the component with the most spread to explain, along its widest dimension.
        spread = variances - floor
        to_explain = counts * (counts >= EMPTY) * spread.sum(axis=1)
        donor = np.lexsort([counts, to_explain])[-1]
        offset = np.sqrt(spread[donor]) / 2 * (spread[donor] == spread[donor].max())
        counts[[empty, donor]] = counts[donor] / 2
        variances[empty] = variances[donor]
        means[[empty, donor]] = means[donor] + offset, means[donor] - offset
    return Gaussians(counts / counts.sum(), means, variances)


def _start(
    points: Array, schedule: Schedule, floor: Array, generator: np.random.Generator
) -> Gaussians:
    """k-means, then rounds of EM steps for as long as they help, all on samples."""
    sample = _sample(points, schedule.sample_size, generator)
    candidates = _sample(sample, schedule.n_candidates, generator)
    means = _seeds(candidates, schedule.n_components, generator)
    for _ in range(KMEANS_PASSES):
        distances = cdist(sample, means, "sqeuclidean")
        is_nearest = distances == distances.min(axis=1, keepdims=True)
        gaussians = _maximise(sample, is_nearest / is_nearest.sum(axis=1, keepdims=True), floor)
        means = gaussians.means

    for number in range(schedule.most_rounds(len(points))):
        before = _score(sample, gaussians)
        for size in schedule.step_sizes(number):
            gaussians = _step(_sample(points, size, generator), gaussians, floor)
        if _score(sample, gaussians) - before < ROUND_STEPS * schedule.tol:
            break
    return gaussians


def _seeds(points: Array, n_seeds: int, generator: np.random.Generator) -> Array:
    """Greedy k-means++."""
    seeds = points[[generator.integers(len(points))]]
    nearest = cdist(seeds, points, "sqeuclidean")[0]
    while len(seeds) < n_seeds:
        draws = generator.random(2 + int(np.log(n_seeds))) * nearest.sum()
        trials = points[nearest.cumsum()[:-1].searchsorted(draws, side="right")]
        outcomes = np.minimum(cdist(trials, points, "sqeuclidean"), nearest)
        best = outcomes.sum(axis=1).argmin()
        seeds = np.vstack([seeds, trials[best]])
        nearest = outcomes[best]
    return seeds


def _sample(points: Array, size: int, generator: np.random.Generator) -> Array:
    if len(points) <= size:
        return points
    return points[np.sort(generator.choice(len(points), size, replace=False))]
