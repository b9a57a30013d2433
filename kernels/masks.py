"""Which pixels, and which windows of pixels, count."""

import numpy as np

from .runtime import Array, Output, kernel


@kernel
def all_within(values: Array, limit: float) -> bool:
    """Whether every value of a flat float array is under `limit` in size. NaN is not."""
    bound, outside = values.dtype.type(limit), np.int32(0)
    for i in range(len(values)):
        outside |= np.int32(not abs(values[i]) < bound)
    return bool(outside == 0)


@kernel
def whole_windows(valid: Array, size: int, step: int, out: Output) -> None:
    """Mark in `out` each square window, with its corner at a multiple of `step`, that is valid."""
    width = valid.shape[1]
    columns = np.empty(width, np.uint8)
    gaps = np.zeros(width + 1, np.int64)
    for row in range(out.shape[0]):
        for x in range(width):
            columns[x] = 1
        for y in range(row * step, row * step + size):
            line = valid[y].view(np.uint8)
            for x in range(width):
                columns[x] = min(columns[x], line[x])
        total = 0
        for x in range(width):
            total += columns[x] == 0
            gaps[x + 1] = total
        for col in range(out.shape[1]):
            out[row, col] = gaps[col * step + size] == gaps[col * step]
