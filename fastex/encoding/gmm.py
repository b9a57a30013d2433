"""A Gaussian mixture with diagonal covariances, as a scikit-learn estimator."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from ..checks import valid_array, valid_generator, valid_jobs, valid_matrix
from ..kernels import mixture
from ..kernels.runtime import limit_threads, map_ranges
from ..sampling import subsample
from ..typing import Array
from .em import fit_mixture
from .estimator import MixtureEstimator
from .moments import CHUNK
from .parameters import LEAST_REG_COVAR, ROUNDING, valid_gaussians


class DiagonalGMM(MixtureEstimator):
    """A Gaussian mixture with diagonal covariances, fitted by EM from a k-means start.

    Parameters
    ----------
    n_components : int
        The number of Gaussians, K.
    max_iter : int
        The most EM steps on all rows. On large data, a warm-up on samples comes first.
    tol : float
        EM stops when a step gains less than this in mean log-likelihood.
    reg_covar : float
        The least variance of a component, as a share of the data's in that dimension. Being
        relative, it suits data of any scale.
    max_samples : int
        The fit uses a random sample of at most this many rows.
    random_state : int, Generator, RandomState or None
        Seeds the samples and the start.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    weights_ : (K,) ndarray
        Each component's share of the data.
    means_, covariances_ : (K, D) ndarray
        Each component's mean and variance in each dimension.
    n_iter_ : int
        The EM steps that were taken on all rows.
    converged_ : bool
        Whether the last of them gained less than `tol`.
    lower_bound_ : float
        The mean log-likelihood of the rows, before the last step.

    Examples
    --------
    >>> points = np.random.default_rng(0).normal(size=(400, 2))
    >>> points[:100] += 10
    >>> gmm = DiagonalGMM(2).fit(points)
    >>> sorted(gmm.weights_.round(2).tolist())
    [0.25, 0.75]
    >>> gmm.predict_proba(points).shape
    (400, 2)
    """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fit the mixture to the rows of `X`.

        Parameters
        ----------
        X : (n, D) array
            One point a row.
        y : ignored

        Returns
        -------
        self
        """
        points = self._valid_points(X, is_training=True)
        generator = valid_generator(self.random_state)
        with limit_threads(valid_jobs(self.n_jobs)):
            standard = _standardise(subsample(points, self.max_samples, generator))
            floor = max(self.reg_covar, LEAST_REG_COVAR) * standard.variances
            fit = fit_mixture(standard.points, self._schedule(), floor, generator)

        self.weights_ = fit.gaussians.weights
        self.means_ = fit.gaussians.means * standard.unit + standard.centre
        self.covariances_ = fit.gaussians.variances * standard.unit**2
        self.n_iter_ = fit.n_steps
        self.converged_ = fit.converged
        self.lower_bound_ = float(fit.log_likelihood - points.shape[1] * np.log(standard.unit))
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        """Return the log-likelihood of each row.

        Parameters
        ----------
        X : (n, D) array
            One point a row.

        Returns
        -------
        (n,) float64 ndarray
        """
        return self._reduce_log_densities(X, logsumexp)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the mean log-likelihood of the rows.

        Parameters
        ----------
        X : (n, D) array
            One point a row.
        y : ignored

        Returns
        -------
        float
        """
        return float(self.score_samples(X).mean())

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each row's posterior for each component.

        Parameters
        ----------
        X : (n, D) array
            One point a row.

        Returns
        -------
        (n, K) float64 ndarray
        """
        return self._reduce_log_densities(X, softmax)

    def predict(self, X: ArrayLike) -> Array:
        """Return each row's likeliest component.

        Parameters
        ----------
        X : (n, D) array
            One point a row.

        Returns
        -------
        (n,) int64 ndarray
        """
        return self._reduce_log_densities(X, np.argmax)

    def _reduce_log_densities(self, X: ArrayLike, reduce: Callable[..., Array]) -> Array:
        points = self._valid_points(X)
        gaussians = valid_gaussians(self)
        valid_matrix("X", points, gaussians.means.shape[1])
        centre, slopes, biases, _, log_scale = mixture.pack(*gaussians)

        def chunk(start: int, stop: int) -> Array:
            out = np.empty((stop - start, len(gaussians.weights)))
            mixture.log_densities(points[start:stop], centre, slopes, biases, log_scale, out)
            return reduce(out, axis=1)

        with limit_threads(valid_jobs(self.n_jobs)):
            return np.concatenate(map_ranges(chunk, len(points), CHUNK))

    def check_state(self) -> None:
        """Raise `ValueError` if the fitted arrays are not what the kernels expect."""
        valid_array("means_", self.means_, np.float64, self.n_components, self.n_features_in_)
        valid_gaussians(self)


class _Standardised(NamedTuple):
    points: Array  # float32: (x − centre) / unit.
    centre: Array
    unit: float  # One for all dimensions, so that k-means sees the data's own geometry.
    variances: Array  # Of `points`, but 1 for a constant dimension.


def _standardise(points: Array) -> _Standardised:
    centre = points.mean(axis=0, dtype=np.float64)

    def squares(start: int, stop: int) -> Array:
        return np.square(points[start:stop] - centre).sum(axis=0)

    variances = np.sum(map_ranges(squares, len(points), CHUNK), axis=0) / len(points)
    unit = float(np.sqrt(variances.mean())) or 1.0
    standard = np.empty(points.shape, np.float32)

    def fill(start: int, stop: int) -> None:
        standard[start:stop] = (points[start:stop] - centre) / unit

    map_ranges(fill, len(points), CHUNK)
    is_constant = variances <= np.square(ROUNDING * centre)
    return _Standardised(standard, centre, unit, np.where(is_constant, 1, variances / unit**2))
