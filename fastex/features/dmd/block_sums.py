"""Sums and means over rectangles of one image."""

import itertools
from typing import Any

import numpy as np

from ...checks import valid_int
from ...image.checked import valid_image
from ...image.pixels import grey_pixels, grid_shape, strip_height, valid_pixels, whole_windows
from ...kernels import block_sums, integral
from ...kernels.runtime import map_ranges
from ...typing import Array


def integral_image(image: Any, *, mask: Any = None) -> Array:
    """Return the (H + 1, W + 1) table whose entry ``[y, x]`` is the sum of ``image[:y, :x]``.

    It is int64, and exact, for grey integers of up to 32 bits, and float64 otherwise. Pixels
    that are masked or not finite add nothing.

    Examples
    --------
    >>> integral_image(np.ones((2, 2), np.uint8))[-1].tolist()
    [0, 2, 4]
    """
    checked = valid_image(image, mask)
    height, width = checked.shape
    dtype = checked.array.dtype
    is_exact = checked.array.ndim == 2 and dtype.kind != "f" and dtype.itemsize <= 4
    out = np.zeros((height + 1, width + 1), np.int64 if is_exact else np.float64)
    rows = strip_height(width, 64)

    def pixels(top: int, bottom: int) -> Array:
        grey, valid = grey_pixels(checked, top, bottom), valid_pixels(checked, top, bottom)
        return grey if valid is None else np.where(valid, grey, 0)

    def strip_totals(top: int, bottom: int) -> Array:
        totals = np.zeros(width + 1, out.dtype)
        integral.add_rows(pixels(top, bottom), totals[1:])
        return totals.cumsum()

    # Each strip starts from the total of those above it, so that all can run at once.
    last_top = (height - 1) // rows * rows
    above = [*itertools.accumulate(map_ranges(strip_totals, last_top, rows), initial=out[0])]

    def fill(top: int, bottom: int) -> None:
        integral.integrate(pixels(top, bottom), above[top // rows], out[top + 1 : bottom + 1])

    map_ranges(fill, height, rows)
    return out


def block_means(image: Any, block_size: int, *, mask: Any = None) -> Array:
    """Return the float64 mean of every square block, as (H − size + 1, W − size + 1).

    A block that holds a masked or non-finite pixel is NaN, and no other block is affected.

    Examples
    --------
    >>> block_means(np.array([[0, 2, 4], [2, 4, 6]]), 2).tolist()
    [[2.0, 4.0]]
    """
    checked, size = valid_image(image, mask), valid_int("block_size", block_size, 1)
    out = np.empty(grid_shape(checked.shape, size))

    def fill(top: int, bottom: int) -> None:
        block_sums.block_means(grey_pixels(checked, top, bottom + size - 1), size, out[top:bottom])
        valid = valid_pixels(checked, top, bottom + size - 1)
        if valid is not None:
            np.copyto(out[top:bottom], np.nan, where=~whole_windows(valid, size))

    if out.size:
        map_ranges(fill, len(out), strip_height(checked.shape[1], size))
    return out
