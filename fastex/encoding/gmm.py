"""A Gaussian mixture with diagonal covariances, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from scipy.special import logsumexp, softmax

from ..checks import valid_array, valid_generator, valid_jobs, valid_matrix
from ..kernels import mixture
from ..kernels.runtime import limit_threads, map_ranges
from ..sampling import subsample
from ..typing import Array
from .em import fit_em, kmeans_start
from .estimator import MixtureEstimator
from .moments import CHUNK
from .parameters import valid_gaussians


class DiagonalGMM(MixtureEstimator):
    """A Gaussian mixture with diagonal covariances, fitted by EM from a k-means start.

    Parameters
    ----------
    n_components : int
    max_iter : int
        The most EM steps.
    tol : float
        EM stops when a step gains less than this in mean log-likelihood.
    reg_covar : float
        The least variance of a component, as a share of the data's in that dimension. Being
        relative, it suits data of any scale.
    max_samples : int
        The fit uses a random sample of at most this many rows.
    random_state : int, Generator, RandomState or None
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    weights_ : (K,) ndarray
    means_, covariances_ : (K, D) ndarray
    n_iter_, converged_, lower_bound_
        As in scikit-learn's `GaussianMixture`.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the mixture to the rows of `X`."""
        points, generator = (
            self._valid_points(X, is_training=True),
            valid_generator(self.random_state),
        )
        with limit_threads(valid_jobs(self.n_jobs)):
            points, centre, unit, spread = _standardise(
                subsample(points, self.max_samples, generator)
            )
            floor = max(self.reg_covar, 1e-12) * spread  # Less is lost in float32's rounding.
            start = kmeans_start(points, int(self.n_components), floor, generator)
            fit = fit_em(points, start, floor, self.max_iter, self.tol)

        self.weights_ = fit.gaussians.weights
        self.means_ = fit.gaussians.means * unit + centre
        self.covariances_ = fit.gaussians.variances * unit**2
        self.n_iter_, self.converged_ = len(fit.log_likelihoods), fit.converged
        self.lower_bound_ = float(fit.log_likelihoods[-1] - points.shape[1] * np.log(unit))
        return self

    def score_samples(self, X: Any) -> Array:
        """Return the log-likelihood of each row."""
        return self._reduce_log_densities(X, logsumexp)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())

    def predict_proba(self, X: Any) -> Array:
        """Return each row's posterior for each component."""
        return self._reduce_log_densities(X, softmax)

    def predict(self, X: Any) -> Array:
        """Return each row's likeliest component."""
        return self._reduce_log_densities(X, np.argmax)

    def _reduce_log_densities(self, X: Any, reduce: Any) -> Array:
        points, gaussians = self._valid_points(X), valid_gaussians(self)
        centre, slopes, biases, _, log_scale = mixture.pack(*gaussians)
        valid_matrix("X", points, gaussians.means.shape[1])

        def chunk(start: int, stop: int) -> Array:
            out = np.empty((stop - start, len(gaussians.weights)))
            mixture.log_densities(points[start:stop], centre, slopes, biases, log_scale, out)
            return reduce(out, axis=1)

        with limit_threads(valid_jobs(self.n_jobs)):
            return np.concatenate(map_ranges(chunk, len(points), CHUNK))

    def check_state(self) -> None:
        valid_array("means_", self.means_, np.float64, self.n_components, self.n_features_in_)
        valid_gaussians(self)


def _standardise(points: Array) -> tuple[Array, Array, float, Array]:
    """Return float32 points less their centre and over one unit, both, and each variance left.

    One unit serves every dimension, so that k-means sees the data's own geometry.
    """
    centre = points.mean(axis=0, dtype=np.float64)

    def squares(start: int, stop: int) -> Array:
        return np.square(points[start:stop] - centre).sum(axis=0)

    variances = np.sum(map_ranges(squares, len(points), CHUNK), axis=0) / len(points)
    unit = float(np.sqrt(variances.mean())) or 1.0
    standard = np.empty(points.shape, np.float32)

    def fill(start: int, stop: int) -> None:
        standard[start:stop] = (points[start:stop] - centre) / unit

    map_ranges(fill, len(points), CHUNK)
    is_constant = variances <= np.square(1e-12 * centre)
    return standard, centre, unit, np.where(is_constant, 1, variances / unit**2)
