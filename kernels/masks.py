"""Which pixels, and which windows of pixels, count."""

import functools
from collections.abc import Callable

import numpy as np

from .block_sums import SUMS, SumType, row_summer, sum_type, workspace
from .runtime import Array, Output, kernel


@kernel
def all_within(values: Array, limit: float) -> bool:
    """Whether every value of a flat float array is under `limit` in size. NaN is not."""
    bound = values.dtype.type(limit)
    outside = np.int32(0)
    for i in range(len(values)):
        outside |= np.int32(not abs(values[i]) < bound)
    return bool(outside == 0)


def whole_windows(valid: Array, size: int, step: int, out: Array) -> None:
    """Mark in `out` each square window, with its corner at a multiple of `step`, that is valid."""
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
            is_afresh = row == 0 or step > size
            first = top if is_afresh else 0
            for y in range(top if is_afresh else top - step + 1, top + 1):
                sum_row(gaps, first, y, size, work)
            for col in range(out.shape[1]):
                out[row, col] = work[SUMS, np.uint64(col * step)] == 0

    return mark_windows
