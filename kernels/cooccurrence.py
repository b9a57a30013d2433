"""Grey-level co-occurrence: quantising, and counting pairs."""

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel
from .simd import LANES


@kernel
def quantise(
    values: Array, low: float, span: float, levels: int, slack: float, out: Output
) -> None:
    """Fill flat int16 `out` with floor((value − low) · levels / span), clipped. NaN gives −1.

    A value is first raised by `slack` times its size, so that rounding does not drop it a level.
    """
    for i in range(0, len(values), LANES):
        value = simd.cast(simd.load_clipped(values, i, 1, 1), np.float64)
        level = (simd.fma(simd.absolute(value), slack, value) - low) * levels / span
        level = simd.select(
            value <= value, simd.minimum(simd.maximum(level, 0.0), levels - 1), -1.0
        )
        simd.store_clipped(out, i, simd.cast(simd.cast(level, np.int32), np.int16))


@helper
def _label_row(
    first: Array, second: Array, n_levels: int, is_folded: bool, stride: int, out: Array
) -> bool:
    """Write `stride` times each pair's cell, or −1 at a gap. Return whether there is no gap."""
    least = simd.full(np.int32(0), 1, 1)
    for x in range(0, len(out), LANES):
        a = simd.cast(simd.load_clipped(first, x, 1, 1), np.int32)
        b = simd.cast(simd.load_clipped(second, x, 1, 1), np.int32)
        low, high = simd.minimum(a, b), simd.maximum(a, b)
        label = low * n_levels + high if is_folded else a * n_levels + b
        simd.store_clipped(out, x, simd.select(low < 0, -1, label * stride))
        least = simd.minimum(least, low)
    return simd.lane_min(least)[0] == 0


@kernel
def label_pairs(grey: Array, dy: int, dx: int, n_levels: int, out: Output) -> None:
    """Fill int32 `out`, (H − |dy|, W − |dx|), with each pair's folded cell, or −1 at a gap."""
    for y in range(len(out)):
        first, second = grey[y + max(-dy, 0), max(-dx, 0) :], grey[y + max(dy, 0), max(dx, 0) :]
        _label_row(first, second, n_levels, True, 1, out[y])


@kernel
def count_pairs(
    grey: Array, n_rows: int, dy: int, dx: int, is_folded: bool, slot: int, out: Output
) -> None:
    """Add to ``out[i, j, slot]`` each pair of levels whose upper pixel is in the first `n_rows`.

    If `is_folded`, a pair is counted once, with i ≤ j.
    """
    labels = np.empty(max(grey.shape[1] - abs(dx), 0), np.int32)
    cells, places, one = out.reshape(-1)[slot:], labels.view(np.uint32), out.dtype.type(1)
    for y in range(min(n_rows, len(grey) - abs(dy))):
        first, second = grey[y + max(-dy, 0), max(-dx, 0) :], grey[y + max(dy, 0), max(dx, 0) :]
        if _label_row(first, second, len(out), is_folded, out.shape[2], labels):
            for x in range(len(labels)):
                cells[places[x]] += one
        else:
            for x in range(len(labels)):
                if labels[x] >= 0:
                    cells[places[x]] += one


@kernel
def squared_steps(pixels: Array, n_rows: int, dy: int, dx: int) -> tuple:
    """Σ (a − b)², and the count, of the pairs without NaN whose upper pixel is in `n_rows`."""
    width = max(pixels.shape[1] - abs(dx), 0)
    total, n_gaps, n_pairs = simd.full(0.0, 1, 1), simd.full(0.0, 1, 1), 0
    for y in range(min(n_rows, len(pixels) - abs(dy))):
        first = pixels[y + max(-dy, 0), max(-dx, 0) :][:width]
        second = pixels[y + max(dy, 0), max(dx, 0) :][:width]
        n_pairs += width
        for x in range(0, width, LANES):
            a = simd.cast(simd.load_clipped(first, x, 1, 1), np.float64)
            b = simd.cast(simd.load_clipped(second, x, 1, 1), np.float64)
            square = (a - b) * (a - b)
            total = total + simd.select(square <= square, square, 0.0)
            n_gaps = simd.select(square <= square, n_gaps, n_gaps + 1.0)
    return simd.lane_sum(total)[0], n_pairs - simd.lane_sum(n_gaps)[0]
