"""The integral image: out[y, x] is the sum of pixels[:y, :x] (Crow; Viola and Jones).

A strip's own sums are kept apart from the row above it, and added to that last. So floats are
rounded the same whether that row came from the strip before, or from the totals of all before.
"""

import functools
from collections.abc import Callable

import numpy as np

from . import simd
from .block_sums import CHUNK, SumType, as_flags, store_next
from .runtime import Array, Output, kernel, lean_helper

# The rows of the kernel's workspace.
_ABOVE = 0  # A padded copy of the row above the strip.
_OWN = 1  # The latest row of the strip's own integral image.


def integrate(pixels: Array, valid: Array | None, above: Array, out: Array) -> None:
    """Continue an integral image from its row `above`, (W + 1,), over a strip of `pixels`.

    `out` takes the last of the new rows, as many as it has room for. `valid` marks the pixels that
    add something, and None means all.
    """
    _integrator(pixels.dtype, out.dtype)(pixels, as_flags(valid), above, out)


def _chunk_type(pixel_type: np.dtype, table_type: np.dtype) -> SumType:
    """The narrowest type that holds the sum of a chunk, since narrow sums are quick."""
    if table_type.kind == "f":
        return np.float64
    # Pixels come as uint8, as uint16 or float32 if they had 16 bits, and as float64 if 32.
    return {1: np.int16, 2: np.int32, 4: np.int32, 8: np.int64}[pixel_type.itemsize]


@functools.cache
def _integrator(pixel_type: np.dtype, table_type: np.dtype) -> Callable[..., None]:
    chunk_type = _chunk_type(pixel_type, table_type)
    is_exact = table_type.kind != "f"
    start_row = _OWN if is_exact else _ABOVE  # Integers round nothing, so need not be kept apart.

    @kernel
    def integrate(pixels: Array, valid: Array, above: Array, out: Output) -> None:
        height, width = pixels.shape
        flat = out.ravel()
        work = simd.aligned_zeros(2, simd.padded(width, CHUNK), out.dtype)
        for x in range(width):
            work[start_row, x] = above[x + 1]

        for y in range(height):
            row = y - height + len(out)
            carry = simd.zeros(out.dtype, 1, CHUNK)
            for x in range(0, width, CHUNK):
                values = simd.cast(_counted(pixels, valid, y, x), chunk_type)
                running = carry + simd.cast(simd.running_sums(values), out.dtype)
                own = simd.load_like(work, (_OWN, x), running) + running
                simd.store(work, (_OWN, x), own)
                carry = simd.repeat_last(running)
                if row >= 0:
                    entries = own if is_exact else own + simd.load_like(work, (_ABOVE, x), own)
                    store_next(flat, row * (width + 1) + x + 1, entries)
            if row >= 0:
                out[row, 0] = 0

    return integrate


@lean_helper
def _counted(pixels: Array, valid: Array, y: int, x: int) -> simd.Values:
    """A chunk of pixels, with 0 for those that do not count. It may run on into the next row."""
    zeros = simd.zeros(pixels.dtype, 1, CHUNK)
    values = simd.load_onward(pixels, (y, x), zeros)
    if valid.size:
        return simd.select(simd.load_onward(valid, (y, x), zeros) != 0, values, zeros)
    return values
