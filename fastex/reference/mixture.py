"""Diagonal Gaussian mixtures, and the Fisher vector (Sánchez, Perronnin, Mensink and Verbeek)."""

from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from ..checks import valid_finite, valid_generator, valid_matrix
from ..encoding import parameters
from ..encoding.estimator import MixtureEstimator
from ..encoding.parameters import Gaussians, valid_gaussians, valid_power
from ..typing import Array


def fisher_vector(descriptors: Any, gmm: Any, *, power: float = 0.5) -> Array:
    """The twin of `fastex.fisher_vector`."""
    gaussians, power = valid_gaussians(gmm), valid_power(power)
    points = valid_finite(
        "descriptors", valid_matrix("descriptors", descriptors, gaussians.means.shape[1])
    )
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

    def fit(self, X: Any, y: Any = None) -> Self:
        generator = valid_generator(self.random_state)
        points = _sample(
            self._valid_points(X, is_training=True), self.max_samples, generator
        ).astype(np.float64)
        spread = points.var(axis=0)
        is_constant = spread <= np.square(1e-12 * points.mean(axis=0))
        floor = max(self.reg_covar, 1e-12) * np.where(is_constant, spread.mean() or 1, spread)

        gaussians = _start(points, self.n_components, floor, generator)
        self.lower_bound_, self.n_iter_, self.converged_ = -np.inf, 0, False
        while self.n_iter_ < self.max_iter and not self.converged_:
            densities = log_densities(points, gaussians)
            gaussians = _maximise(points, softmax(densities, axis=1), floor)
            previous, self.lower_bound_ = self.lower_bound_, logsumexp(densities, axis=1).mean()
            self.converged_ = abs(self.lower_bound_ - previous) < self.tol
            self.n_iter_ += 1
        self.weights_, self.means_, self.covariances_ = gaussians
        return self

    def score_samples(self, X: Any) -> Array:
        return logsumexp(self._log_densities(X), axis=1)

    def score(self, X: Any, y: Any = None) -> float:
        return float(self.score_samples(X).mean())

    def predict_proba(self, X: Any) -> Array:
        return softmax(self._log_densities(X), axis=1)

    def predict(self, X: Any) -> Array:
        return self._log_densities(X).argmax(axis=1)

    def _log_densities(self, X: Any) -> Array:
        return log_densities(self._valid_points(X), valid_gaussians(self))


def log_densities(points: Array, gaussians: Gaussians) -> Array:
    """log(w_k p_k(x)), as (n_points, K)."""
    columns = [
        np.log(weight) - ((points - mean) ** 2 / variance + np.log(2 * np.pi * variance)).sum(1) / 2
        for weight, mean, variance in zip(*gaussians, strict=True)
    ]
    return np.column_stack(columns)


def _maximise(points: Array, posteriors: Array, floor: Array) -> Gaussians:
    counts = posteriors.sum(axis=0)
    shares = (posteriors / np.maximum(counts, parameters.EMPTY)).T
    means = shares @ points
    variances = np.maximum(
        [s @ (points - m) ** 2 for s, m in zip(shares, means, strict=True)], floor
    )
    for empty in np.flatnonzero(counts < parameters.EMPTY):
        # Split the component with the most spread to explain, along its widest dimension.
        spread = variances - floor
        donor = np.lexsort([counts, counts * (counts >= parameters.EMPTY) * spread.sum(axis=1)])[-1]
        offset = np.sqrt(spread[donor]) / 2 * (spread[donor] == spread[donor].max())
        counts[[empty, donor]], variances[empty] = counts[donor] / 2, variances[donor]
        means[[empty, donor]] = means[donor] + offset, means[donor] - offset
    return Gaussians(counts / counts.sum(), means, variances)


def _start(points: Array, k: int, floor: Array, generator: np.random.Generator) -> Gaussians:
    """Greedy k-means++, k-means, and a few EM steps, all on samples."""
    size = parameters.START_POINTS * k
    sample = _sample(points, size, generator)
    candidates = _sample(sample, parameters.SEEDING_POINTS * max(k, 64), generator)
    means = candidates[[generator.integers(len(candidates))]]
    nearest = cdist(means, candidates, "sqeuclidean")[0]
    while len(means) < k:
        draws = generator.random(2 + int(np.log(k))) * nearest.sum()
        trials = candidates[nearest.cumsum()[:-1].searchsorted(draws, "right")]
        outcomes = np.minimum(cdist(trials, candidates, "sqeuclidean"), nearest)
        best = outcomes.sum(axis=1).argmin()
        means, nearest = np.vstack([means, trials[best]]), outcomes[best]

    for _ in range(parameters.KMEANS_PASSES):
        distances = cdist(sample, means, "sqeuclidean")
        is_nearest = distances == distances.min(axis=1, keepdims=True)
        start = _maximise(sample, is_nearest / is_nearest.sum(axis=1, keepdims=True), floor)
        means = start.means
    for _ in range(parameters.WARM_UP_STEPS if len(points) > size else 0):
        sample = _sample(points, size, generator)
        start = _maximise(sample, softmax(log_densities(sample, start), axis=1), floor)
    return start


def _sample(points: Array, size: int, generator: np.random.Generator) -> Array:
    if len(points) <= size:
        return points
    return points[np.sort(generator.choice(len(points), size, replace=False))]
