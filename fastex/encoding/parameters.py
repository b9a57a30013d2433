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
SEEDING_POINTS = 32  # Seeding passes over its candidates once for each seed, so they are few.
START_POINTS = 128  # Enough to place a mean within a tenth of a deviation.
KMEANS_PASSES = 6  # Later passes move the means less than the first EM step does.
WARM_UP_STEPS = 30  # EM steps on samples, which spare most of the steps on all points.

EMPTY = 1e-3  # A component that explains less of a point than this is restarted.


class Gaussians(NamedTuple):
    """Contiguous float64 parameters."""

    weights: Array  # (K,)
    means: Array  # (K, D)
    variances: Array  # (K, D)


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
