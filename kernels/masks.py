"""Which pixels, and which windows of pixels, count."""

import functools
from collections.abc import Callable

import numpy as np

from . import simd
from .block_sums import CHUNK, CHUNK_VECTORS, SUMS, SumType, row_summer, sum_type, workspace
from .runtime import Array, Output, kernel

_AFRESH_ROWS = 4  # So many rows are added up in the time that one row of windows takes.


@kernel
def all_within(values: Array, limit: float) -> bool:
    """Whether every value of a flat float array is under `limit` in size. NaN is not."""
    bound = values.dtype.type(limit)
    for i in range(0, len(values), CHUNK):
        sizes = simd.absolute(simd.load_clipped(values, i, 1, CHUNK_VECTORS))
        if simd.bits(sizes < bound) != 2**CHUNK - 1:
            return False
    return True


def whole_windows(valid: Array, size: int, step: int, out: Array) -> None:
    """Mark in `out` each square window, with its corner at a multiple of `step`, with no gaps."""
    if out.size:
        gaps = np.logical_not(valid, order="C")
        _window_marker(sum_type(gaps.dtype, size))(gaps.view(np.uint8), size, step, out)


@functools.cache
def _window_marker(dtype: SumType) -> Callable[..., None]:
    sum_row = row_summer(dtype)

    @kernel
    def mark_windows(gaps: Array, size: int, step: int, out: Output) -> None:
        work = workspace(gaps, size, dtype)
        for row in range(out.shape[0]):
            top = row * step
            # Starting afresh adds up `size` rows, and going on sums the windows between.
            first = top if size < _AFRESH_ROWS * (step - 1) else 0
            for y in range(max(first, top - step + 1), top + 1):
                sum_row(gaps, first, y, size, work)
            if step == 1:  # Without a stride, the loop compiles to vectors.
                for col in range(out.shape[1]):
                    out[row, col] = work[SUMS, col] == 0
            else:
                for col in range(out.shape[1]):
                    out[row, col] = work[SUMS, np.uint64(col * step)] == 0

    return mark_windows
