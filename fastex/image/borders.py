"""Extending an image past its edges."""

import functools
from typing import NamedTuple

import numpy as np

from ..typing import Array
from .checked import CheckedImage

type Positions = int | Array

_FEW = 4  # This many plain indices are quicker than one array of them.


class _Extension(NamedTuple):
    """How to fill a range of positions along one axis, some of which lie outside it."""

    inside: slice  # The part that lies inside, as positions on the axis.
    place: slice  # The same, as positions in the range.
    copies: list[tuple[Positions, Positions]]  # Other places in the range, with their sources.


def extended(
    image: CheckedImage, top: int, bottom: int, before: int, after: int, border: str
) -> CheckedImage:
    """Rows `top` to `bottom`, with `before` more pixels above and left, `after` below and right."""
    if not before and not after:
        return image.crop(slice(top, bottom))
    height, width = image.shape
    rows = _extension(height, top - before, bottom + after, border)
    cols = _extension(width, -before, width + after, border)
    shape = bottom - top + before + after, width + before + after
    is_constant = border == "constant"

    def extend(array: Array, blank: bool) -> Array:
        out = np.empty(shape + array.shape[2:], array.dtype)
        middle = out[:, cols.place]
        middle[rows.place] = array[rows.inside]
        for places, sources in rows.copies:
            middle[places] = blank if is_constant else array[sources]
        for places, sources in cols.copies:
            out[:, places] = blank if is_constant else middle[:, sources]
        return out

    mask = None if image.mask is None else extend(image.mask, blank=True)
    return CheckedImage(extend(image.array, blank=False), mask, image.limit, image.rounding)


@functools.lru_cache(maxsize=256)
def _extension(length: int, start: int, stop: int, border: str) -> _Extension:
    first = max(start, 0)
    end = min(stop, length)
    outside = np.r_[start:first, end:stop].astype(np.intp)
    places = outside - start
    period = length if border == "wrap" else max(2 * length - 2, 1)
    sources = outside % period
    sources = np.where(sources < length, sources, period - sources)
    copies: list[tuple[Positions, Positions]] = [(places, sources)]
    if len(outside) <= _FEW:
        copies = list(zip(places.tolist(), sources.tolist(), strict=True))
    return _Extension(slice(first, end), slice(first - start, end - start), copies)
