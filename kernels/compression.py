"""Shortening long descriptors, so that a few strong edges do not outweigh the rest."""

import math

import numpy as np

from . import simd
from .runtime import Output, kernel
from .simd import LANES


@kernel
def compress(knee: float, rows: Output) -> None:
    """Give each row the root-mean-square value log(1 + its own / `knee`), in place."""
    for i in range(len(rows)):
        total = simd.full(np.float32(0), 1, 1)
        for d in range(0, rows.shape[1], LANES):
            value = simd.load_clipped(rows, (i, d), 1, 1)
            total = simd.fma(value, value, total)
        size = math.sqrt(simd.lane_sum(total)[0] / rows.shape[1]) + 1e-6 * knee
        factor = math.log(1 + size / knee) / size
        for d in range(0, rows.shape[1], LANES):
            simd.store_clipped(rows, (i, d), simd.load_clipped(rows, (i, d), 1, 1) * factor)
