"""Bare arrays of pixels in the forms that kernels read: contiguous, of four dtypes, and grey."""

import functools

import numpy as np

from ..kernels import greyscale, masks
from ..typing import Array

_LEAST_REORDERED = 2**16  # Fewer values stay in cache, in whatever order they are read.
_REORDERED_ROWS = 48  # Enough to use whole cache lines of each column, and few enough to fit.


def for_kernels(pixels: Array) -> Array:
    """Convert to the narrowest of the four types that kernels are compiled for."""
    if pixels.size > _LEAST_REORDERED and 0 < pixels.strides[0] < pixels.strides[1]:
        pixels = _by_rows(pixels)
    if pixels.dtype.char == "B":
        return np.ascontiguousarray(pixels)

    dtype = _kernel_dtype(pixels.dtype)
    if pixels.dtype.kind == "b":
        pixels = pixels.view(np.uint8) != 0  # Pillow stores True as 255.
    pixels = np.ascontiguousarray(pixels, dtype)
    return pixels if pixels.flags.aligned else pixels.copy()


def luma(rgb: Array) -> Array:
    """The (H, W) float64 grey of (H, W, 3) pixels that are ready for kernels."""
    grey = np.empty(rgb.shape[:2])
    greyscale.luma(rgb.reshape(-1), grey.reshape(-1))
    return grey


def hsv_value(rgb: Array) -> Array:
    """The (H, W) greatest of the three colours, of pixels that are ready for kernels."""
    value = np.empty(rgb.shape[:2], rgb.dtype)
    greyscale.hsv_value(rgb.reshape(-1), value.reshape(-1))
    return value


def within_limit(pixels: Array, limit: float) -> Array | None:
    """Mark the pixels whose values are all under `limit` in size. None means that all are."""
    pixels = for_kernels(pixels)
    if masks.all_within(pixels.reshape(-1), limit):
        return None
    within = np.abs(pixels) < limit
    if pixels.ndim == 2:
        return within
    return functools.reduce(np.logical_and, np.moveaxis(within, 2, 0))


@functools.cache
def _kernel_dtype(dtype: np.dtype) -> np.dtype:
    if dtype.kind in "bu" and dtype.itemsize <= 2:
        return np.dtype(np.uint8 if dtype.itemsize == 1 else np.uint16)
    fits_float32 = dtype.itemsize <= (4 if dtype.kind == "f" else 2)
    return np.dtype(np.float32 if fits_float32 else np.float64)


def _by_rows(pixels: Array) -> Array:
    """Reorder column-major pixels through a buffer, since far-apart columns fight for cache."""
    out = np.empty(pixels.shape, pixels.dtype)
    for top in range(0, len(pixels), _REORDERED_ROWS):
        rows = slice(top, top + _REORDERED_ROWS)
        out[rows] = pixels[rows].copy(order="K")
    return out
