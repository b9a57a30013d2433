"""Bringing vectors in any units to a mean length of 1, in the way that suits their features."""

import numpy as np

from ..typing import Array

SCALINGS = (None, "root", "standard")
_ROUNDING = 1e-6  # A smaller share of a float32 value is noise.


def rooted(vectors: Array, scaling: str | None) -> Array:
    return np.copysign(np.sqrt(np.abs(vectors)), vectors) if scaling == "root" else vectors


def column_scales(vectors: Array, scaling: str | None) -> tuple[Array, Array]:
    """The float32 centre and factor of each column, for vectors that have been `rooted`."""
    if not scaling:
        return np.zeros(vectors.shape[1], np.float32), np.ones(vectors.shape[1], np.float32)
    centre = vectors.mean(axis=0, dtype=np.float64)
    variances = vectors.var(axis=0, dtype=np.float64)
    varies = variances > np.square(_ROUNDING * centre)
    factors = varies.astype(np.float64)  # A constant column is left out.
    if scaling == "standard":
        factors[varies] = 1 / np.sqrt(variances[varies])
    mean_squared_length = (variances * factors**2).sum()
    factors /= np.sqrt(mean_squared_length) or 1
    return centre.astype(np.float32), factors.astype(np.float32)
