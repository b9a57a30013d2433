"""Primal-dual steps on the total-variation relaxation of a Potts model."""

import numpy as np

from ..typing import Array

_PRIMAL_STEP = 1 / 2
_DUAL_STEP = 1 / 4


def relax(costs: Array, weights: Array, state: Array, n_steps: int) -> Array:
    """Advance (3, n_classes, rows, cols) `state`: the shares, the flow across and the flow down."""
    shares, across, down = state.astype(np.float64)
    ahead = shares
    for _ in range(n_steps):
        across = across + _DUAL_STEP * np.diff(ahead, axis=2, append=ahead[:, :, -1:])
        down = down + _DUAL_STEP * np.diff(ahead, axis=1, append=ahead[:, -1:])
        excess = np.maximum(np.hypot(across, down) / weights, 1)
        across /= excess
        down /= excess
        inflow = np.diff(across, axis=2, prepend=0) + np.diff(down, axis=1, prepend=0)
        moved = _towards_simplex(shares + _PRIMAL_STEP * (inflow - costs))
        ahead = 2 * moved - shares
        shares = moved
    return np.array([shares, across, down])


def _towards_simplex(values: Array) -> Array:
    """Two of Newton's steps towards the threshold above which the values sum to 1."""
    threshold = values.max(axis=0) - 1
    for _ in range(2):
        excess = np.maximum(values - threshold, 0)
        threshold += (excess.sum(axis=0) - 1) / np.count_nonzero(excess, axis=0)
    return np.maximum(values - threshold, 0)
