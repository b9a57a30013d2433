"""Grey-level co-occurrence: quantising, and counting pairs.

A plane of levels is called `grey`. It has −1 at a *gap*, where a pixel does not count. A *folded*
matrix counts a pair once, in the cell with i ≤ j, and stands for the symmetric one.
"""

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES, Values

# Whether a matrix is folded, where its first cell lies, and its strides by row and by column.
type Layout = tuple[bool, int, int, int]

# A flat area waits on one counter, so small matrices are filled two at a time. Two that are larger
# than this, in cells, would crowd each other out of the cache.
_MOST_PAIRED_CELLS = 2**15
_PAIRS_AT_ONCE = 512  # Short rows are labelled together, so that the counting loop runs long.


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
def label_run(
    grey: Array, first: int, second: int, length: int, layout: Layout, out: Array, at: int
) -> Values:
    """Write the places of the cells of a run of pairs, or −1 at a gap, from ``out[at]`` on.

    The pairs begin at `first` and `second` in flat `grey`. Up to a vector of junk may follow them
    in `out`. The result has a value below zero if there is a gap, and perhaps if one lies beyond.
    """
    least = simd.full(np.int32(0), 1, 1)
    last = max(length - 1, 0) // LANES * LANES
    for x in range(0, last, LANES):
        places, low = _places(simd.load(grey, first + x), simd.load(grey, second + x), layout)
        simd.store(out, at + x, places)
        least = simd.minimum(least, low)
    i = simd.load_clipped(grey, first + last, 1, 1)
    j = simd.load_clipped(grey, second + last, 1, 1)
    places, low = _places(i, j, layout)
    simd.store_clipped(out, at + last, places)
    return simd.minimum(least, low)


@helper
def _places(first: Values, second: Values, layout: Layout) -> tuple[Values, Values]:
    """The places of some pairs' cells, and each pair's lower level."""
    is_folded, origin, row_stride, col_stride = layout
    i = simd.cast(first, np.int32)
    j = simd.cast(second, np.int32)
    low = simd.minimum(i, j)
    if is_folded:
        j = simd.maximum(i, j)
        i = low
    return simd.select(low < 0, -1, i * row_stride + j * col_stride + origin), low


@lean_helper
def _label_rows(
    grey: Array,
    width: int,
    top: int,
    bottom: int,
    dy: int,
    dx: int,
    layout: Layout,
    out: Array,
    at: int,
) -> tuple[int, bool]:
    """Label the pairs whose upper pixel is in some rows of flat `grey`, from ``out[at]`` on.

    Return where they end, and whether there is surely no gap.
    """
    least = simd.full(np.int32(0), 1, 1)
    length = width - abs(dx)
    for y in range(top, bottom if length > 0 else top):
        first = (y + max(-dy, 0)) * width + max(-dx, 0)
        second = first + dy * width + dx
        least = simd.minimum(least, label_run(grey, first, second, length, layout, out, at))
        at += length
        # The next row then arrives while this one is counted.
        for x in range(0, length, simd.CACHE_LINE // grey.itemsize):
            simd.prefetch(grey, max(first, second) + width + x)
    return at, simd.lane_min(least)[0] == 0


@kernel
def label_pairs(grey: Array, dy: int, dx: int, n_levels: int, out: Output) -> None:
    """Fill int32 `out`, (H − |dy|, W − |dx|), with each pair's folded cell, or −1 at a gap."""
    is_folded = True
    layout = is_folded, 0, n_levels, 1
    _label_rows(grey.reshape(-1), grey.shape[1], 0, len(out), dy, dx, layout, out.reshape(-1), 0)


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
    height, width = grey.shape
    pixels = grey.reshape(-1)
    rows_at_once = _PAIRS_AT_ONCE // (width + 1) + 1
    offsets_at_once = 2 if len(out) <= _MOST_PAIRED_CELLS * len(offsets) else 1
    labels = np.empty(offsets_at_once * rows_at_once * width + LANES, np.int32)
    for start in range(0, len(offsets), offsets_at_once):
        for top in range(0, min(n_rows, height), rows_at_once):
            n_labels = 0
            is_whole = True
            for index in range(start, min(start + offsets_at_once, len(offsets))):
                dy = offsets[index, 0]
                dx = offsets[index, 1]
                bottom = min(top + rows_at_once, n_rows, height - abs(dy))
                layout = is_folded, index * matrix_stride, row_stride, col_stride
                n_labels, has_no_gap = _label_rows(
                    pixels, width, top, bottom, dy, dx, layout, labels, n_labels
                )
                is_whole &= has_no_gap
            _count_labels(labels, n_labels, is_whole, out)


@lean_helper
def _count_labels(labels: Array, n_labels: int, is_whole: bool, out: Array) -> None:
    """Take turns between the quarters of the list, since neighbours would wait on one counter."""
    one = out.dtype.type(1)
    quarter = np.uint64(n_labels // 4 if is_whole else 0)
    half = quarter + quarter
    for x in range(quarter):
        # Reading all four before any is counted is a fifth quicker.
        first = np.uint32(labels[x])
        second = np.uint32(labels[quarter + x])
        third = np.uint32(labels[half + x])
        fourth = np.uint32(labels[half + quarter + x])
        out[first] += one
        out[second] += one
        out[third] += one
        out[fourth] += one
    for x in range(half + half, np.uint64(n_labels)):
        if labels[x] >= 0:
            out[np.uint32(labels[x])] += one


@kernel
def squared_steps(pixels: Array, n_rows: int, dy: int, dx: int) -> tuple[float, float]:
    """Σ (a − b)², and the count, of the pairs without NaN whose upper pixel is in `n_rows`."""
    total = 0.0
    n_pairs = 0.0
    length = max(pixels.shape[1] - abs(dx), 0)
    for y in range(min(n_rows, len(pixels) - abs(dy))):
        first = pixels[y + max(-dy, 0), max(-dx, 0) :][:length]
        second = pixels[y + max(dy, 0), max(dx, 0) :][:length]
        row_total, row_pairs = row_squared_steps(first, second)
        total += row_total
        n_pairs += row_pairs
    return total, n_pairs


@lean_helper
def row_squared_steps(first: Array, second: Array) -> tuple[float, float]:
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
