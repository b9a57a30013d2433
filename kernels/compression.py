"""Shortening long descriptors, so that a few strong edges do not outweigh the rest."""

import math

import numpy as np

from . import simd
from .runtime import Output, kernel
from .simd import LANES


@kernel
def compress(knee: float, rows: Output) -> None:
    """Give each row the root-mean-square value log(1 + its own / `knee`), in place."""
    factors = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        total = simd.full(np.float32(0), 1, 1)
        for d in range(0, rows.shape[1], LANES):
            value = simd.load_clipped(rows, (i, d), 1, 1)
            total = simd.fma(value, value, total)
        factors[i] = simd.lane_sum(total)[0]
    for i in range(len(rows)):
        size = np.float32(math.sqrt(factors[i] / np.float32(rows.shape[1])) + 1e-3 * knee)
        factors[i] = math.log(np.float32(1 + size / knee)) / size
    for i in range(len(rows)):
        for d in range(rows.shape[1]):
            rows[i, d] *= factors[i]
