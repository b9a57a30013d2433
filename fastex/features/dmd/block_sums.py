"""Sums and means over rectangles of one image."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from ...checks import valid_int
from ...image.checked import CheckedImage, valid_image
from ...image.pixels import grey_pixels, grid_shape, strip_height, valid_pixels, whole_windows
from ...kernels import block_sums, integral
from ...kernels.runtime import map_ranges, thread_count
from ...typing import Array

_MIN_STRIP_ROWS = 64  # Each strip of an integral image keeps a row of totals.
_TALLER_FOR_INTEGERS = 4  # Their strips are summed so quickly that each call from Python shows.


def integral_image(image: ArrayLike, *, mask: ArrayLike | None = None) -> Array:
    """Return the table whose entry ``[y, x]`` is the sum of ``image[:y, :x]``.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        A grey or RGB picture. Colours are turned to grey.
    mask : (H, W) bool array, optional
        Pixels that are False here, or not finite, add nothing.

    Returns
    -------
    table : (H + 1, W + 1) ndarray
        int64, and exact, for grey integers of up to 32 bits, and float64 otherwise.

    Examples
    --------
    >>> integral_image(np.ones((2, 2), np.uint8))[-1].tolist()
    [0, 2, 4]
    """
    checked = valid_image(image, mask)
    height, width = checked.shape
    dtype = checked.array.dtype
    is_exact = checked.array.ndim == 2 and dtype.kind != "f" and dtype.itemsize <= 4
    out = np.empty((height + 1, width + 1), np.int64 if is_exact else np.float64)
    out[0] = 0
    rows = strip_height(width, at_least=_MIN_STRIP_ROWS)
    if is_exact:
        rows *= _TALLER_FOR_INTEGERS

    def fill(top: int, bottom: int, above: Array) -> None:
        _integrate(checked, top, bottom, above, out[top + 1 : bottom + 1])

    if height <= rows or thread_count() == 1:
        for top in range(0, height, rows):
            fill(top, top + rows, out[top])
    else:
        aboves = _rows_above_strips(checked, rows, zeros=out[0])
        map_ranges(lambda top, bottom: fill(top, bottom, aboves[top // rows]), height, rows)
    return out


def _integrate(image: CheckedImage, top: int, bottom: int, above: Array, out: Array) -> None:
    pixels = grey_pixels(image, top, bottom)
    valid = valid_pixels(image, top, bottom)
    integral.integrate(pixels, valid, above, out)


def _rows_above_strips(image: CheckedImage, rows: int, zeros: Array) -> list[Array]:
    """The row of the integral image that each strip starts from, so that all can run at once."""

    def totals(top: int, bottom: int) -> Array:
        last_row = np.empty_like(zeros)
        _integrate(image, top, bottom, above=zeros, out=last_row[None])
        return last_row

    last_top = (image.shape[0] - 1) // rows * rows
    return list(itertools.accumulate(map_ranges(totals, last_top, rows), initial=zeros))


def block_means(image: ArrayLike, block_size: int, *, mask: ArrayLike | None = None) -> Array:
    """Return the mean of every square block, in a time that does not grow with its size.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        A grey or RGB picture. Colours are turned to grey.
    block_size : int
        The side of a block, in pixels.
    mask : (H, W) bool array, optional
        A block that holds a pixel that is False here, or not finite, is NaN. No other block is
        affected.

    Returns
    -------
    means : (H − block_size + 1, W − block_size + 1) float64 ndarray
        Entry ``[y, x]`` is for the block with that top-left corner.

    Examples
    --------
    >>> block_means(np.array([[0, 2, 4], [2, 4, 6]]), 2).tolist()
    [[2.0, 4.0]]
    """
    checked = valid_image(image, mask)
    size = valid_int("block_size", block_size, 1)
    out = np.empty(grid_shape(checked.shape, size))

    def fill(top: int, bottom: int) -> None:
        end = bottom + size - 1
        valid = valid_pixels(checked, top, end)
        whole = None if valid is None else whole_windows(valid, size)
        block_sums.block_means(grey_pixels(checked, top, end), size, whole, out[top:bottom])

    if out.size:
        # A strip first adds up `size` rows, so it must be taller than that to be worth it.
        rows = 2 * strip_height(checked.shape[1], at_least=size)
        map_ranges(fill, len(out), rows)
    return out
