"""Extending an image past its edges."""

import functools

import numpy as np

from ..checks import Array
from .checking import CheckedImage


def extended(
    image: CheckedImage, top: int, bottom: int, before: int, after: int, border: str
) -> CheckedImage:
    """Rows `top` to `bottom`, with `before` more pixels above and left, `after` below and right."""
    if not before and not after:
        return image.crop(slice(top, bottom))
    height, width = image.shape
    rows, inner, outer, sources = _plan(height, top - before, bottom + after, border)
    _, inner_cols, outer_cols, source_cols = _plan(width, -before, width + after, border)

    def extend(array: Array, blank: bool) -> Array:
        shape = bottom - top + before + after, width + before + after, *array.shape[2:]
        out = np.empty(shape, array.dtype)
        out[inner, inner_cols] = array[rows]
        if len(outer):
            out[outer, inner_cols] = blank if border == "constant" else array[sources]
        out[:, outer_cols] = blank if border == "constant" else out[:, source_cols + before]
        return out

    mask = None if image.mask is None else extend(image.mask, True)
    return CheckedImage(extend(image.array, False), mask, image.limit, image.rounding)


@functools.lru_cache(maxsize=256)
def _plan(length: int, start: int, stop: int, border: str) -> tuple[slice, slice, Array, Array]:
    """The part of a range inside an axis and its place; the other places and what they repeat."""
    first, last = max(start, 0), min(stop, length)
    outside = np.r_[start:first, last:stop].astype(np.intp)
    period = length if border == "wrap" else max(2 * length - 2, 1)
    sources = outside % period
    sources = np.where(sources < length, sources, period - sources)
    return slice(first, last), slice(first - start, last - start), outside - start, sources
