"""One level of a separable low-pass filter with holes (à trous), over the positions where it fits.

It works down a block of columns at a time. The rows that the filter spans wait in a ring, where
each is converted once, aligned, and close at hand.

NaN marks a gap. The filter reads the pixel at its own centre in place of a gap, so that nothing
leaks in from outside a region and the region keeps its size.
"""

import functools
from collections.abc import Callable

import numpy as np

from . import simd
from .runtime import Array, Output, kernel, lean_helper
from .simd import Values

_BLOCK_WIDTH = 320  # So that a ring of eight rows takes half of the first cache.
_COLS = min(4, 32 // simd.LANES)  # Enough sums at once to hide the latency of each addition.
_RUN = _COLS * simd.LANES


@functools.cache
def smoother(has_gaps: bool) -> Callable[..., None]:
    """Return the kernel for ``out[y, x] = Σ taps[i] taps[j] source[y + i·spacing, x + j·spacing]``.

    `out` is float64. The pixel that an output stands for lies `centre` further down and right.
    """

    @kernel
    def smooth(source: Array, taps: Array, spacing: int, centre: int, out: Output) -> None:
        height, width = out.shape
        span = (len(taps) - 1) * spacing
        block_width = simd.padded(min(width, max(_BLOCK_WIDTH, 4 * span)), _RUN)
        stride = simd.padded(block_width + span, _RUN)
        ring = simd.aligned_empty(1, len(taps) * stride, np.float64)[0]
        line = simd.aligned_zeros(1, stride, np.float64)[0]
        rows = np.empty(len(taps), np.int64)  # Where each is in the ring, from the top one down.
        cols = np.empty(len(taps), np.int64)
        for tap in range(len(taps)):
            rows[tap] = tap * stride
            cols[tap] = tap * spacing
        own = simd.full(0.0, 1, _COLS)

        for left in range(0, width, block_width):
            n_cols = min(block_width, width - left)
            for phase in range(min(spacing, height)):
                for top in range(phase - span, height, spacing):
                    newest = _rotate(rows)
                    for x in range(0, n_cols + span, _RUN):
                        simd.store(ring, newest + x, _read(source, top + span, left + x, own))
                    if top < 0:  # The ring is not full yet.
                        continue
                    for x in range(0, n_cols + span, _RUN):
                        if has_gaps:
                            own = _read(source, top + centre, left + x, own)
                        simd.store(line, x, _filter(ring, x, rows, taps, has_gaps, own))
                    for x in range(0, n_cols, _RUN):
                        if has_gaps:
                            own = simd.load_like(line, x + centre, own)
                        values = _filter(line, x, cols, taps, has_gaps, own)
                        simd.store_clipped(out, (top, left + x), values)

    return smooth


@lean_helper
def _rotate(rows: Array) -> int:
    """Move the first row to the end, and return it."""
    first = rows[0]
    for index in range(len(rows) - 1):
        rows[index] = rows[index + 1]
    rows[-1] = first
    return first


@lean_helper
def _filter(
    values: Array, x: int, offsets: Array, taps: Array, has_gaps: bool, own: Values
) -> Values:
    total = own * 0.0  # NaN if the centre is a gap.
    for tap in range(len(taps)):
        value = simd.load_like(values, x + offsets[tap], own)
        if has_gaps:
            value = simd.select(value <= value, value, own)
        total = simd.fma(value, taps[tap], total)
    return total


@lean_helper
def _read(source: Array, y: int, x: int, like: Values) -> Values:
    """A run of pixels. Those past a row's end are the next row's, or zeros."""
    if x + _RUN <= source.shape[1]:
        return simd.cast(simd.load_like(source, (y, x), like), np.float64)
    return simd.cast(simd.load_onward(source, (y, x), like), np.float64)
