"""Checking a fitted diagonal mixture, ours or scikit-learn's, and a Fisher vector's power."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import valid_number
from ..typing import Array


class Gaussians(NamedTuple):
    """Contiguous float64 parameters."""

    weights: Array  # (K,)
    means: Array  # (K, D)
    variances: Array  # (K, D)


def valid_gaussians(gmm: Any) -> Gaussians:
    names = "weights_", "means_", "covariances_"
    if getattr(gmm, "covariance_type", "diag") != "diag" or not all(hasattr(gmm, n) for n in names):
        raise ValueError(
            "gmm must be a fitted DiagonalGMM, or a fitted GaussianMixture(covariance_type='diag')"
        )
    weights, means, variances = (np.ascontiguousarray(getattr(gmm, n), np.float64) for n in names)
    if not (means.ndim == 2 and means.size) or (weights.shape, variances.shape) != (
        means.shape[:1],
        means.shape,
    ):
        raise ValueError("gmm must have weights_ (K,), means_ (K, D) and covariances_ (K, D)")
    total = weights.sum() + means.sum() + variances.sum()
    if not (np.isfinite(total) and weights.min() > 0 and variances.min() > 0):
        raise ValueError("gmm must have finite means, and positive weights and covariances")
    return Gaussians(weights, means, variances)


def valid_power(power: Any) -> float:
    return valid_number("power", power, 0, 1, above=True)
