"""From a checked image to what kernels read: contiguous planes, a strip of rows at a time."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels import masks, tones
from ..kernels.runtime import map_ranges, sum_ranges
from ..typing import Array
from .checked import CheckedImage
from .extremes import (
    Extremes,
    Tails,
    find_tails,
    glimpse_tails,
    plain_extremes,
    tail_length,
    tame_extremes,
    unless_an_object,
)

_STRIP_PIXELS = 2**17


def grid_shape(shape: tuple[int, ...], size: int, step: int = 1) -> tuple[int, int]:
    """Count the square windows, down and across, that have their corner at a multiple of `step`."""
    return max(0, (shape[0] - size) // step + 1), max(0, (shape[1] - size) // step + 1)


def strip_height(width: int, at_least: int = 1) -> int:
    """Rows in a strip that stays in cache, yet is worth handing to a thread."""
    return max(at_least, _STRIP_PIXELS // max(width, 1))


def grey_pixels(image: CheckedImage, top: int, bottom: int) -> Array:
    """Rows `top` to `bottom` in grey, copied only if need be. Those that do not count stay in."""
    pixels = _for_kernels(image.array[top:bottom])
    if pixels.ndim == 2:
        return pixels
    grey = np.empty(pixels.shape[:2])
    tones.grey(pixels.reshape(-1), grey.reshape(-1))
    return grey


def value_pixels(image: CheckedImage, top: int, bottom: int) -> Array:
    """As `grey_pixels`, but a colour becomes HSV's V."""
    pixels = _for_kernels(image.array[top:bottom])
    if pixels.ndim == 2:
        return pixels
    value = np.empty(pixels.shape[:2], pixels.dtype)
    tones.value(pixels.reshape(-1), value.reshape(-1))
    return value


def stored_pixels(image: CheckedImage, top: int, bottom: int) -> Array:
    """As `grey_pixels`, but a colour keeps its three values."""
    return _for_kernels(image.array[top:bottom])


def relative_pixels(image: CheckedImage, top: int, bottom: int) -> Array:
    """As `grey_pixels`, but wide integers lose any offset, which would only add rounding."""
    pixels = image.array[top:bottom]
    if pixels.dtype.kind in "iu" and pixels.dtype.itemsize > 2:
        counted = pixels if image.mask is None else pixels[image.mask[top:bottom]]
        if counted.size:
            offset = min(max(counted.min(), 0), counted.max())
            return grey_pixels(CheckedImage(pixels - offset, None), 0, len(pixels))
    return grey_pixels(image, top, bottom)


def gapped_pixels(image: CheckedImage, tone: Any = grey_pixels) -> tuple[Array, bool]:
    """The whole image in one tone, with NaN where pixels do not count, and whether any is."""
    height = len(image.array)
    pixels, valid = tone(image, 0, height), valid_pixels(image, 0, height)
    if valid is None or valid.all():
        return pixels, False
    return np.where(valid, pixels, np.float32(np.nan)), True


def valid_pixels(image: CheckedImage, top: int, bottom: int) -> Array | None:
    """Mark the pixels that count in rows `top` to `bottom`. None means that all do."""
    valid = None if image.mask is None else np.ascontiguousarray(image.mask[top:bottom])
    if image.array.dtype.kind == "f":
        pixels = _for_kernels(image.array[top:bottom])
        if not masks.all_within(pixels.reshape(-1), image.limit):
            within = np.abs(pixels) < image.limit
            if pixels.ndim == 3:
                within = functools.reduce(np.logical_and, np.moveaxis(within, 2, 0))
            valid = within if valid is None else valid & within
    return valid


def counted_area(image: CheckedImage) -> int:
    """How many pixels count."""
    height, width = image.shape
    if not image.may_have_gaps:
        return height * width

    def count(top: int, bottom: int) -> int:
        valid = valid_pixels(image, top, bottom)
        return (bottom - top) * width if valid is None else int(np.count_nonzero(valid))

    return sum_ranges(count, height, strip_height(width))


def counted_extremes(image: CheckedImage, tone: Any = grey_pixels) -> Extremes:
    """The extremes of the values that count, less a few that lie far from the rest."""
    height, width = image.shape
    length = tail_length(3 * height * width)

    def tails(find: Callable[[Array, int], Tails]) -> list[Tails]:
        def strip(top: int, bottom: int) -> Tails:
            pixels, valid = tone(image, top, bottom), valid_pixels(image, top, bottom)
            return find((pixels if valid is None else pixels[valid]).reshape(-1), length)

        return map_ranges(strip, height if width else 0, 2 * strip_height(width))

    return plain_extremes(tails(glimpse_tails)) or tame_extremes(tails(find_tails))


def grey_extremes(image: CheckedImage) -> Extremes:
    """The extremes of the greys that count, less wild pixels. A small object is not wild."""
    extremes = counted_extremes(image)
    if not extremes.has_wild:
        return extremes

    def strip(top: int, bottom: int) -> tuple[Array, Array]:
        grey = gapped_pixels(image.crop(slice(top, bottom)))[0].astype(np.float64)
        is_outside = (grey < extremes.low) | (grey > extremes.high)
        return np.argwhere(is_outside) + np.array([top, 0]), grey[is_outside]

    strips = map_ranges(strip, image.shape[0], strip_height(image.shape[1]))
    return unless_an_object(extremes, *map(np.concatenate, zip(*strips, strict=True)))


def without_wild_pixels(image: CheckedImage) -> CheckedImage:
    """The image less its hot pixels and the like. In 8 bits, none is far enough out to matter."""
    if image.array.dtype.itemsize == 1:
        return image
    low, high, has_wild = grey_extremes(image)
    return within_range(image, low, high) if has_wild else image


def within_range(image: CheckedImage, low: float, high: float) -> CheckedImage:
    """The image without its pixels whose grey lies outside a range."""
    inside = np.empty(image.shape, bool)

    def strip(top: int, bottom: int) -> None:
        grey = grey_pixels(image, top, bottom)
        inside[top:bottom] = (grey >= np.float64(low)) & (grey <= np.float64(high))

    map_ranges(strip, image.shape[0], strip_height(image.shape[1]))
    return image.within(inside)


def whole_windows(valid: Array, size: int, step: int = 1) -> Array:
    """Mark each window of the grid in which every pixel counts."""
    whole = np.empty(grid_shape(valid.shape, size, step), bool)
    masks.whole_windows(valid, size, step, whole)
    return whole


def _for_kernels(pixels: Array) -> Array:
    """Convert to the narrowest of the four types that kernels are compiled for."""
    if pixels.size > _STRIP_PIXELS // 2 and 0 < pixels.strides[0] < pixels.strides[1]:
        pixels = _by_rows(pixels)
    if pixels.dtype.char == "B":
        return np.ascontiguousarray(pixels)
    kind, size = pixels.dtype.kind, pixels.dtype.itemsize
    dtype: Any
    if kind in "bu" and size <= 2:
        dtype = np.uint8 if size == 1 else np.uint16
    else:
        dtype = np.float32 if size <= (4 if kind == "f" else 2) else np.float64
    if kind == "b":
        pixels = pixels.view(np.uint8) != 0  # Pillow stores True as 255.
    pixels = np.ascontiguousarray(pixels, dtype)
    return pixels if pixels.flags.aligned else pixels.copy()


def _by_rows(pixels: Array) -> Array:
    """Reorder column-major pixels through a buffer, since far-apart columns fight for cache."""
    out = np.empty(pixels.shape, pixels.dtype)
    for top in range(0, len(pixels), 48):
        out[top : top + 48] = pixels[top : top + 48].copy(order="K")
    return out
