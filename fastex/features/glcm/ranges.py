"""Robust ranges of values: of a training set, of one image, and of many regions at once."""

import math

import numpy as np

from ...image.checked import CheckedImage
from ...image.extremes import Tails, plain_extremes, tail_length
from ...image.pixels import (
    counted_area,
    grey_pixels,
    strip_height,
    valid_pixels,
    without_wild_pixels,
)
from ...typing import Array

SAMPLE = 2**20  # Pixels, which are plenty to place a range's ends.
_TAIL = 0.002  # The share of pixels, at each end, that a range may clip.
_BYTE_RANGES = {"b": (0.0, 1.0), "u": (0.0, 255.0), "i": (-128.0, 127.0)}  # By dtype's kind.


def fixed_range(image: CheckedImage) -> tuple[float, float] | None:
    """The whole range of a dtype of 8 bits or fewer, or None for a wider one."""
    dtype = image.array.dtype
    return _BYTE_RANGES[dtype.kind] if dtype.itemsize == 1 else None


def own_range(image: CheckedImage) -> tuple[CheckedImage, float, float]:
    """The image without its wild pixels, and a range that depends on nothing else."""
    if fixed := fixed_range(image):
        return image, *fixed
    pixels, rate = some_pixels(image, SAMPLE)
    pixels.sort()
    length = tail_length(len(pixels))
    tails = Tails(len(pixels), pixels[:length], pixels[-length:])
    if rate < 1 or not plain_extremes([tails]):
        image = without_wild_pixels(image)
        pixels, rate = some_pixels(image, SAMPLE)
        pixels.sort()
    return image, *robust_range(pixels, n_hot=rate)


def some_pixels(image: CheckedImage, count: int, seed: int = 0) -> tuple[Array, float]:
    """About `count` of the pixels that count, as float64, and the share that they are."""
    height, width = image.shape
    skip = (counted_area(image) // count) | 1 if height * width > count else 1
    while math.gcd(skip, max(width, 1)) > 1:  # Or only some columns would be seen.
        skip += 2
    parts = [np.empty(0)]
    n_rows = strip_height(width)
    for top in range(0, height, n_rows):
        pixels = grey_pixels(image, top, top + n_rows)
        valid = valid_pixels(image, top, top + n_rows)
        counted = pixels.reshape(-1) if valid is None else pixels[valid]
        parts.append(counted[(seed + top) % skip :: skip].copy())
    return np.concatenate(parts), 1 / skip


def robust_range(pixels: Array, n_hot: float) -> tuple[float, float]:
    """The range of sorted pixels without its tails or, if nearly all are equal, the others' tails.

    One hot pixel in every image would put about `n_hot` among these, so a tail is longer.
    """
    if not len(pixels):
        return 0.0, 0.0
    tail = int(_tails(len(pixels), n_hot))
    low = pixels[tail]
    high = pixels[-1 - tail]
    if low == high:
        others = pixels[pixels != low]
        if len(others):
            tail = len(others) // 20  # They are few, so a hot pixel is a larger share of them.
            low = min(low, others[tail])
            high = max(high, others[-1 - tail])
    return float(low), float(high)


def robust_ranges(values: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """The two ends of the `robust_range` of many sorted runs, each of one image's pixels.

    `values` has one more after them, which an empty run may read.
    """
    tails = _tails(ends - starts, n_hot=1)
    lows = values[starts + tails]
    highs = values[ends - 1 - tails]
    is_nearly_flat = (lows == highs) & (values[starts] < values[ends - 1])
    for run in np.flatnonzero(is_nearly_flat):
        lows[run], highs[run] = robust_range(values[starts[run] : ends[run]], n_hot=1)
    return lows, highs


def _tails(sizes: Array | int, n_hot: float) -> Array:
    """How many of so many pixels a range clips at each end. A tiny region keeps most of its own."""
    return np.minimum(sizes * _TAIL + 2 * n_hot + 1, sizes // 10).astype(np.int64)
