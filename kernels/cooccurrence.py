"""Grey-level co-occurrence: quantising, and counting pairs.

A plane of levels is called `grey`. It has −1 at a *gap*, where a pixel does not count. A *folded*
matrix counts a pair once, in the cell with i ≤ j, and stands for the symmetric one.
"""

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES, Values

# Neighbours are often equal, and would wait on one counter. So counting takes turns between the
# rows of two offsets. More would gain nothing, and crowd the cache.
_OFFSETS_AT_ONCE = 2


@kernel
def quantise(
    values: Array, low: float, span: float, n_levels: int, slack: float, out: Output
) -> None:
    """Fill flat int16 `out` with the level of each value."""
    quantise_row(values, low, span, n_levels, slack, out)


@lean_helper
def quantise_row(
    values: Array, low: float, span: float, n_levels: int, slack: float, out: Array
) -> None:
    """Write floor((value − low) · n_levels / span), clipped, or −1 for NaN.

    A value is first raised by `slack` times its size, so that rounding does not drop it a level.
    """
    for i in range(0, len(values), LANES):
        value = simd.cast(simd.load_clipped(values, i, 1, 1), np.float64)
        raised = simd.fma(simd.absolute(value), slack, value)
        level = (raised - low) * n_levels / span
        level = simd.minimum(simd.maximum(level, 0.0), n_levels - 1)
        level = simd.select(value != value, -1.0, level)
        simd.store_clipped(out, i, simd.cast(simd.cast(level, np.int32), np.int16))


@lean_helper
def label_row(
    first: Array,
    second: Array,
    is_folded: bool,
    origin: int,
    row_stride: int,
    col_stride: int,
    out: Array,
) -> bool:
    """Fill int32 `out` with the place of each pair's cell, or −1. Return whether there is no gap.

    The cell (i, j) is at ``origin + i * row_stride + j * col_stride``.
    """
    least = simd.full(np.int32(0), 1, 1)
    n_whole = len(out) // LANES * LANES
    for x in range(0, n_whole, LANES):
        i = simd.load(first, x)
        j = simd.load(second, x)
        places = _places(i, j, is_folded, origin, row_stride, col_stride)
        simd.store(out, x, places)
        least = simd.minimum(least, places)
    i = simd.load_clipped(first, n_whole, 1, 1)
    j = simd.load_clipped(second, n_whole, 1, 1)
    places = _places(i, j, is_folded, origin, row_stride, col_stride)
    simd.store_clipped(out, n_whole, places)
    return simd.lane_min(simd.minimum(least, places))[0] == 0


@helper
def _places(
    first: Values, second: Values, is_folded: bool, origin: int, row_stride: int, col_stride: int
) -> Values:
    i = simd.cast(first, np.int32)
    j = simd.cast(second, np.int32)
    low = simd.minimum(i, j)
    if is_folded:
        j = simd.maximum(i, j)
        i = low
    return simd.select(low < 0, -1, i * row_stride + j * col_stride + origin)


@helper
def paired_rows(plane: Array, y: int, dy: int, dx: int) -> tuple:
    """The first and the second pixel of each pair whose upper pixel is in row `y`."""
    width = max(plane.shape[1] - abs(dx), 0)
    first = plane[y + max(-dy, 0), max(-dx, 0) :]
    second = plane[y + max(dy, 0), max(dx, 0) :]
    return first[:width], second[:width]


@kernel
def label_pairs(grey: Array, dy: int, dx: int, n_levels: int, out: Output) -> None:
    """Fill int32 `out`, (H − |dy|, W − |dx|), with each pair's folded cell, or −1 at a gap."""
    for y in range(len(out)):
        first, second = paired_rows(grey, y, dy, dx)
        label_row(
            first, second, is_folded=True, origin=0, row_stride=n_levels, col_stride=1, out=out[y]
        )


@kernel
def count_pairs(
    grey: Array,
    n_rows: int,
    offsets: Array,
    is_folded: bool,
    matrix_stride: int,
    row_stride: int,
    col_stride: int,
    out: Output,
) -> None:
    """Count each pair whose upper pixel is in the first `n_rows`, into flat `out`.

    The strides are those of an (n_offsets, L, L) array that lies in `out`.
    """
    labels = np.empty(_OFFSETS_AT_ONCE * grey.shape[1], np.int32)
    for start in range(0, len(offsets), _OFFSETS_AT_ONCE):
        for y in range(min(n_rows, len(grey))):
            n_labels = 0
            is_whole = True
            for index in range(start, min(start + _OFFSETS_AT_ONCE, len(offsets))):
                dy = offsets[index, 0]
                if y + abs(dy) < len(grey):
                    first, second = paired_rows(grey, y, dy, offsets[index, 1])
                    row = labels[n_labels : n_labels + len(first)]
                    origin = index * matrix_stride
                    is_whole &= label_row(
                        first, second, is_folded, origin, row_stride, col_stride, row
                    )
                    n_labels += len(row)
            _count_labels(labels, n_labels, is_whole, out)


@lean_helper
def _count_labels(labels: Array, n_labels: int, is_whole: bool, out: Array) -> None:
    one = out.dtype.type(1)
    half = n_labels // 2 if is_whole else 0
    for x in range(half):
        out[np.uint32(labels[x])] += one
        out[np.uint32(labels[np.uint64(half + x)])] += one
    for x in range(np.uint64(2 * half), np.uint64(n_labels)):
        if labels[x] >= 0:
            out[np.uint32(labels[x])] += one


@kernel
def squared_steps(pixels: Array, n_rows: int, dy: int, dx: int) -> tuple:
    """Σ (a − b)², and the count, of the pairs without NaN whose upper pixel is in `n_rows`."""
    total = 0.0
    n_pairs = 0.0
    for y in range(min(n_rows, len(pixels) - abs(dy))):
        first, second = paired_rows(pixels, y, dy, dx)
        row_total, row_pairs = row_squared_steps(first, second)
        total += row_total
        n_pairs += row_pairs
    return total, n_pairs


@lean_helper
def row_squared_steps(first: Array, second: Array) -> tuple:
    """Σ (a − b)², and the count, of the pairs without NaN in two rows of one length."""
    total = simd.full(0.0, 1, 1)
    n_gaps = simd.full(0.0, 1, 1)
    for x in range(0, len(first), LANES):
        a = simd.cast(simd.load_clipped(first, x, 1, 1), np.float64)
        b = simd.cast(simd.load_clipped(second, x, 1, 1), np.float64)
        square = (a - b) * (a - b)
        is_gap = square != square
        total = total + simd.select(is_gap, 0.0, square)
        n_gaps = simd.select(is_gap, n_gaps + 1.0, n_gaps)
    return simd.lane_sum(total)[0], len(first) - simd.lane_sum(n_gaps)[0]
