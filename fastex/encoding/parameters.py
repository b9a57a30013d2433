"""A diagonal mixture's parameters, chosen and fitted, and their checks.

The reference twins share all of this, so it imports no kernel. Nor does it import scikit-learn,
which is slow to load and which `fisher_vector` does not need.
"""

from typing import NamedTuple, Protocol

import numpy as np

from ..checks import valid_number
from ..typing import Array

MAX_COMPONENTS = 2**16  # Far past any vocabulary in use: more is a slip that would fill memory.

# How a fit starts. Points are counted for each component.
_START_POINTS = 128  # Enough to place a mean within a tenth of a deviation.
_SEEDING_POINTS = 32  # Seeding passes over its candidates once for each seed, so they are few.
_LEAST_CANDIDATES = 2048  # So many cost next to nothing.
KMEANS_PASSES = 6  # A rough start will do, since EM follows.
ROUND_STEPS = 30  # Of the warm-up. Over fewer steps, a gain is lost in the noise of sampling.
_SHAKING_STEPS = 20  # Of a later round take half a sample. The other ten calm the noise of that.
_WARM_UP_SHARE = 0.25  # Of the points that `max_iter` full steps would read.

EMPTY = 1e-3  # A component that explains less of a point than this is restarted.
LEAST_REG_COVAR = 1e-12  # A smaller share of the data's variance is lost in float32's rounding.
ROUNDING = 1e-12  # A dimension that varies by less than this share of its mean is constant.


class Gaussians(NamedTuple):
    """Contiguous float64 parameters."""

    weights: Array  # (K,)
    means: Array  # (K, D)
    variances: Array  # (K, D)


class Schedule(NamedTuple):
    """The settings of a fit, and the sizes of its stages."""

    n_components: int
    max_iter: int
    tol: float

    @property
    def sample_size(self) -> int:
        """The points that k-means sees, and a step of the warm-up at most."""
        return _START_POINTS * self.n_components

    @property
    def n_candidates(self) -> int:
        """The points among which k-means is seeded."""
        return max(_SEEDING_POINTS * self.n_components, _LEAST_CANDIDATES)

    def step_sizes(self, round_number: int) -> list[int]:
        """The points that each step of one round of the warm-up sees."""
        n_small = _SHAKING_STEPS if round_number else 0
        return [self.sample_size // 2] * n_small + [self.sample_size] * (ROUND_STEPS - n_small)

    def most_rounds(self, n_points: int) -> int:
        """The rounds that the warm-up may take: none, if a sample would be all the points."""
        if n_points <= self.sample_size:
            return 0
        budget = _WARM_UP_SHARE * self.max_iter * n_points
        left = max(0, budget - sum(self.step_sizes(0)))
        return 1 + int(left / sum(self.step_sizes(1)))


class FittedMixture(Protocol):
    """A fitted `DiagonalGMM`, or scikit-learn's `GaussianMixture` with diagonal covariances."""

    weights_: Array
    means_: Array
    covariances_: Array


def valid_gaussians(gmm: object) -> Gaussians:
    """Check a `FittedMixture`, and return its parameters."""
    names = "weights_", "means_", "covariances_"
    is_diagonal = getattr(gmm, "covariance_type", "diag") == "diag"
    if not (is_diagonal and all(hasattr(gmm, name) for name in names)):
        raise ValueError(
            "gmm must be a fitted DiagonalGMM, or a fitted GaussianMixture(covariance_type='diag')"
        )
    arrays = [np.ascontiguousarray(getattr(gmm, name), np.float64) for name in names]
    weights, means, variances = arrays

    is_matrix = means.ndim == 2 and means.size > 0
    if not (is_matrix and weights.shape == means.shape[:1] and variances.shape == means.shape):
        raise ValueError("gmm must have weights_ (K,), means_ (K, D) and covariances_ (K, D)")
    total = weights.sum() + means.sum() + variances.sum()
    if not (np.isfinite(total) and weights.min() > 0 and variances.min() > 0):
        raise ValueError("gmm must have finite means, and positive weights and covariances")
    return Gaussians(weights, means, variances)


def valid_power(power: object) -> float:
    """Check the power to which a Fisher vector's terms are raised."""
    return valid_number("power", power, 0, 1, above=True)
