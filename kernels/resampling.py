"""Shrinking a plane by area: each new pixel is the mean of what it covers.

NaN marks a gap. Gaps are left out of the mean, and a new pixel is a gap if they cover most of it.
"""

import math

import numpy as np

from .runtime import Array, Output, helper, kernel


@helper
def _cover(index: int, factor: float, pixel: int) -> float:
    """How much of `pixel` the new pixel at `index` covers."""
    cover = min(pixel + 1, (index + 1) / factor) - max(pixel, index / factor)
    return cover if cover > 1e-6 else 0.0


@kernel
def shrink(
    source: Array,
    source_top: int,
    source_left: int,
    factor: float,
    top: int,
    left: int,
    out: Output,
) -> None:
    """Fill float32 `out`, a piece of the result, from a piece of the plane that covers it."""
    height, width = source.shape
    n_taps = math.ceil(1 / factor) + 1
    firsts, covers = np.empty(out.shape[1], np.uint64), np.empty((n_taps, out.shape[1]), np.float32)
    for x in range(out.shape[1]):
        first = int((left + x) / factor + 1e-6)
        firsts[x] = first - source_left
        for tap in range(n_taps):
            covers[tap, x] = _cover(left + x, factor, first + tap)

    sums, areas = np.zeros(width + n_taps, np.float32), np.zeros(width + n_taps, np.float32)
    zero, whole = np.float32(0), np.float32(1 / factor**2)
    for y in range(out.shape[0]):
        for x in range(width):
            sums[x] = areas[x] = 0
        first = int((top + y) / factor + 1e-6)
        for row in range(first, min(first + n_taps, source_top + height)):
            cover, line = np.float32(_cover(top + y, factor, row)), source[row - source_top]
            for x in range(width if cover else 0):
                is_gap = line[x] != line[x]
                sums[x] += zero if is_gap else cover * line[x]
                areas[x] += zero if is_gap else cover
        for x in range(out.shape[1]):
            total = area = zero
            for tap in range(np.uint64(n_taps)):
                total += covers[tap, x] * sums[firsts[x] + tap]
                area += covers[tap, x] * areas[firsts[x] + tap]
            out[y, x] = total / area if area > 0.499 * whole else np.nan
