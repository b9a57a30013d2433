"""Scratch arrays that suit vectors: padded, and aligned to a cache line."""

from typing import Any

import numpy as np

from ..runtime import Array, helper

CACHE_LINE = 64  # Bytes that a cache fetches together.


@helper
def padded(length: int, multiple: int) -> int:
    """Round `length` up to a multiple."""
    return (length + multiple - 1) // multiple * multiple


@helper
def aligned_zeros(rows: int, cols: int, dtype: Any) -> Array:
    """A matrix that starts on a cache line, since a vector that straddles two costs double."""
    return _aligned(np.zeros(rows * cols + CACHE_LINE, dtype), rows, cols)


@helper
def aligned_empty(rows: int, cols: int, dtype: Any) -> Array:
    return _aligned(np.empty(rows * cols + CACHE_LINE, dtype), rows, cols)


@helper
def _aligned(buffer: Array, rows: int, cols: int) -> Array:
    skip = -np.int64(buffer.ctypes.data) % CACHE_LINE // buffer.itemsize
    return buffer[skip : skip + rows * cols].reshape(rows, cols)
