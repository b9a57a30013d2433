"""The integral image: out[y, x] is the sum of pixels[:y, :x] (Crow; Viola and Jones).

`valid` marks the pixels that add something, and None means all.
"""

import functools
from collections.abc import Callable

import numpy as np

from . import simd
from .block_sums import CHUNK, CHUNK_VECTORS, SumType, as_flags
from .runtime import Array, Output, kernel, lean_helper


def integrate(pixels: Array, valid: Array | None, above: Array, out: Array) -> None:
    """Fill the rows of `out`, (H, W + 1), that follow the integral image's row `above`."""
    # Narrow sums are quicker. Integers that come in 4 bytes or fewer had 16 bits at most.
    is_narrow = out.dtype.kind == "i" and pixels.itemsize <= 4 and pixels.shape[1] <= 2**15
    row_type: SumType = np.int32 if is_narrow else out.dtype.type
    _integrator(row_type)(pixels, as_flags(valid), above, out)


@functools.cache
def _integrator(row_type: SumType) -> Callable[..., None]:
    @kernel
    def integrate(pixels: Array, valid: Array, above: Array, out: Output) -> None:
        height, width = pixels.shape
        for x in range(width + 1):
            out[0, x] = above[x]  # The first row adds to this, and each other to the one before.
        for y in range(height):
            out[y, 0] = 0
            carry = simd.full(row_type(0), 1, 1)
            for x in range(0, width, CHUNK):
                running = simd.running_sums(simd.cast(_counted(pixels, valid, y, x), row_type))
                previous = simd.load_clipped(out, (max(y - 1, 0), x + 1), 1, CHUNK_VECTORS)
                entries = previous + simd.cast(running + carry, out.dtype)
                simd.store_clipped(out, (y, x + 1), entries)
                carry += simd.repeat_last(running)

    return integrate


def add_rows(pixels: Array, valid: Array | None, out: Array) -> None:
    """Add every row of `pixels` to `out`, (W,)."""
    _add_rows(pixels, as_flags(valid), out)


@kernel
def _add_rows(pixels: Array, valid: Array, out: Output) -> None:
    height, width = pixels.shape
    for y in range(height):
        for x in range(0, width, CHUNK):
            values = simd.cast(_counted(pixels, valid, y, x), out.dtype)
            simd.store_clipped(out, x, simd.load_clipped(out, x, 1, CHUNK_VECTORS) + values)


@lean_helper
def _counted(pixels: Array, valid: Array, y: int, x: int) -> simd.Values:
    """A chunk of pixels, with 0 for those that do not count. It may run on into the next row."""
    zeros = simd.full(pixels.dtype.type(0), 1, CHUNK_VECTORS)
    values = simd.load_onward(pixels, (y, x), zeros)
    if valid.size:
        return simd.select(simd.load_onward(valid, (y, x), zeros) != 0, values, zeros)
    return values
