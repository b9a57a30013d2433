"""Sums over every square block of an image.

Each block is added up from its own pixels: down the columns, then along the row. An integral
image would need fewer additions, but in floats one huge no-data value would spoil every block
below and to the right of it.
"""

from typing import Any

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel

_COLS = 4
_STRIDE = _COLS * simd.LANES


@helper
def row_buffers(width: int, size: int, dtype: Any) -> Array:
    """Room for `sum_block_row` to work in."""
    return simd.aligned_zeros(2, simd.padded(width + size + _STRIDE, _STRIDE), dtype)


@helper
def sum_block_row(pixels: Array, top: int, size: int, buffers: Array) -> None:
    """Put in ``buffers[0]`` the sum of each block whose top edge is row `top`."""
    width = pixels.shape[1]
    for x in range(0, width, _STRIDE):
        total = simd.cast(simd.load_clipped(pixels, (top, x), 1, _COLS), buffers.dtype)
        for y in range(top + 1, top + size):
            total += simd.cast(simd.load_clipped(pixels, (y, x), 1, _COLS), buffers.dtype)
        simd.store(buffers, (1, x), total)
    for x in range(0, width - size + 1, _STRIDE):
        total = simd.load_tile(buffers, (1, x), 1, _COLS)
        for shifted in range(x + 1, x + size):
            total += simd.load_tile(buffers, (1, shifted), 1, _COLS)
        simd.store(buffers, (0, x), total)


@kernel
def block_means(pixels: Array, size: int, out: Output) -> None:
    """Fill float64 `out`, (H − size + 1, W − size + 1), with the mean of each block."""
    buffers = row_buffers(pixels.shape[1], size, np.float64)
    for top in range(out.shape[0]):
        sum_block_row(pixels, top, size, buffers)
        for x in range(0, out.shape[1], simd.LANES):
            simd.store_clipped(out, (top, x), simd.load(buffers, (0, x)) / (size * size))
