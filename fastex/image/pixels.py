"""From a checked image to what kernels read: contiguous planes, a strip of rows at a time."""

from collections.abc import Callable

import numpy as np

from ..kernels import masks
from ..kernels.runtime import map_ranges, sum_ranges
from ..typing import Array
from .checked import CheckedImage
from .conversion import for_kernels, hsv_value, luma, within_limit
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

# Such as `grey_pixels`: from an image, a top row and a bottom row, to that strip's pixels.
type Conversion = Callable[[CheckedImage, int, int], Array]

_STRIP_PIXELS = 2**17  # A megabyte of float64: about one core's second-level cache.


def grid_shape(shape: tuple[int, ...], size: int, step: int = 1) -> tuple[int, int]:
    """Count the square windows, down and across, that have their corner at a multiple of `step`."""
    n_rows = max(0, (shape[0] - size) // step + 1)
    n_cols = max(0, (shape[1] - size) // step + 1)
    return n_rows, n_cols


def strip_height(width: int, at_least: int = 1) -> int:
    """Rows in a strip that stays in cache, yet is worth handing to a thread."""
    return max(at_least, _STRIP_PIXELS // max(width, 1))


def grey_pixels(image: CheckedImage, top: int, bottom: int) -> Array:
    """Rows `top` to `bottom` in grey, copied only if need be. Those that do not count stay in."""
    pixels = for_kernels(image.array[top:bottom])
    return pixels if pixels.ndim == 2 else luma(pixels)


def value_pixels(image: CheckedImage, top: int, bottom: int) -> Array:
    """Rows `top` to `bottom` as one plane, in which a colour becomes HSV's V."""
    pixels = for_kernels(image.array[top:bottom])
    return pixels if pixels.ndim == 2 else hsv_value(pixels)


def stored_pixels(image: CheckedImage, top: int, bottom: int) -> Array:
    """Rows `top` to `bottom`, in which a colour keeps its three values."""
    return for_kernels(image.array[top:bottom])


def relative_pixels(image: CheckedImage, top: int, bottom: int) -> Array:
    """Rows `top` to `bottom` in grey. Wide integers lose any offset, which would add rounding."""
    dtype = image.array.dtype
    if dtype.itemsize > 2 and dtype.kind in "iu":
        pixels = image.array[top:bottom]
        counted = pixels if image.mask is None else pixels[image.mask[top:bottom]]
        if counted.size:
            nearest_to_zero = min(max(counted.min(), 0), counted.max())
            shifted = CheckedImage(pixels - nearest_to_zero, mask=None)
            return grey_pixels(shifted, 0, len(pixels))
    return grey_pixels(image, top, bottom)


def gapped_pixels(image: CheckedImage, convert: Conversion = grey_pixels) -> tuple[Array, bool]:
    """The whole image as one plane, with NaN where pixels do not count, and whether any is."""
    height = len(image.array)
    pixels = convert(image, 0, height)
    valid = valid_pixels(image, 0, height)
    if valid is None or valid.all():
        return pixels, False
    return np.where(valid, pixels, np.float32(np.nan)), True


def valid_pixels(image: CheckedImage, top: int, bottom: int) -> Array | None:
    """Mark the pixels that count in rows `top` to `bottom`. None means that all do."""
    valid = None if image.mask is None else np.ascontiguousarray(image.mask[top:bottom])
    if image.array.dtype.kind == "f":
        within = within_limit(image.array[top:bottom], image.limit)
        if within is not None:
            return within if valid is None else valid & within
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


def counted_extremes(image: CheckedImage, convert: Conversion = grey_pixels) -> Extremes:
    """The extremes of the values that count, less a few that lie far from the rest."""
    height, width = image.shape
    length = tail_length(max(3 * height * width, image.array.size))

    def tails_of_strips(find: Callable[[Array, int], Tails]) -> list[Tails]:
        def strip(top: int, bottom: int) -> Tails:
            pixels = convert(image, top, bottom)
            valid = valid_pixels(image, top, bottom)
            counted = pixels if valid is None else pixels[valid]
            return find(counted.reshape(-1), length)

        return map_ranges(strip, height if width else 0, 2 * strip_height(width))

    plain = plain_extremes(tails_of_strips(glimpse_tails))
    return plain or tame_extremes(tails_of_strips(find_tails))


def grey_extremes(image: CheckedImage) -> Extremes:
    """The extremes of the greys that count, less wild pixels. A small object is not wild."""
    extremes = counted_extremes(image)
    if not extremes.has_wild:
        return extremes

    def wild_pixels(top: int, bottom: int) -> tuple[Array, Array]:
        grey = image.crop(slice(top, bottom)).grey()
        is_outside = (grey < extremes.low) | (grey > extremes.high)
        return np.argwhere(is_outside) + np.array([top, 0]), grey[is_outside]

    height, width = image.shape
    points, values = zip(*map_ranges(wild_pixels, height, strip_height(width)), strict=True)
    return unless_an_object(extremes, np.concatenate(points), np.concatenate(values))


def without_wild_pixels(image: CheckedImage) -> CheckedImage:
    """The image less its hot pixels and the like. In 8 bits, none is far enough out to matter."""
    if image.array.dtype.itemsize == 1:
        return image
    low, high, has_wild = grey_extremes(image)
    return within_range(image, low, high) if has_wild else image


def within_range(image: CheckedImage, low: float, high: float) -> CheckedImage:
    """The image without its pixels whose grey lies outside a range."""
    height, width = image.shape
    inside = np.empty((height, width), bool)

    def strip(top: int, bottom: int) -> None:
        grey = grey_pixels(image, top, bottom)
        inside[top:bottom] = (grey >= np.float64(low)) & (grey <= np.float64(high))

    map_ranges(strip, height, strip_height(width))
    return image.within(inside)


def whole_windows(valid: Array, size: int, step: int = 1) -> Array:
    """Mark each window of the grid in which every pixel counts."""
    whole = np.empty(grid_shape(valid.shape, size, step), bool)
    masks.whole_windows(valid, size, step, whole)
    return whole
