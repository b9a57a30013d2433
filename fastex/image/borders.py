"""Extending an image past its edges."""

import functools
from typing import Any

import numpy as np

from ..typing import Array
from .checked import CheckedImage


def extended(
    image: CheckedImage, top: int, bottom: int, before: int, after: int, border: str
) -> CheckedImage:
    """Rows `top` to `bottom`, with `before` more pixels above and left, `after` below and right."""
    if not before and not after:
        return image.crop(slice(top, bottom))
    height, width = image.shape
    rows, inner_rows, outer_rows = _plan(height, top - before, bottom + after, border)
    _, inner_cols, outer_cols = _plan(width, -before, width + after, border)

    def extend(array: Array, blank: bool) -> Array:
        shape = bottom - top + before + after, width + before + after, *array.shape[2:]
        out, is_constant = np.empty(shape, array.dtype), border == "constant"
        out[inner_rows, inner_cols] = array[rows]
        for places, sources in outer_rows:
            out[places, inner_cols] = blank if is_constant else array[sources]
        for places, sources in outer_cols:
            out[:, places] = blank if is_constant else out[:, inner_cols][:, sources]
        return out

    mask = None if image.mask is None else extend(image.mask, True)
    return CheckedImage(extend(image.array, False), mask, image.limit, image.rounding)


@functools.lru_cache(maxsize=256)
def _plan(length: int, start: int, stop: int, border: str) -> tuple[slice, slice, list[Any]]:
    """The part of a range inside an axis and its place; then the other places and their sources."""
    first, last = max(start, 0), min(stop, length)
    outside = np.r_[start:first, last:stop].astype(np.intp)
    period = length if border == "wrap" else max(2 * length - 2, 1)
    sources = outside % period
    sources = np.where(sources < length, sources, period - sources)
    copies: list[Any] = [(outside - start, sources)]
    if len(outside) <= 4:  # A few plain indices are quicker than one array of them.
        copies = list(zip((outside - start).tolist(), sources.tolist(), strict=True))
    return slice(first, last), slice(first - start, last - start), copies
