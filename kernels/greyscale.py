"""Conversion to one grey plane, from the red, green and blue of each pixel."""

import numpy as np

from .runtime import Array, Output, kernel


@kernel
def luma(rgb: Array, out: Output) -> None:
    """Fill flat float64 `out` with (299 R + 587 G + 114 B) / 1000 of flat, interleaved `rgb`.

    Whole weights make the sum exact for integers, so that equal greys tie.
    """
    for i in range(len(out)):
        red = np.float64(rgb[3 * i])
        green = np.float64(rgb[3 * i + 1])
        blue = np.float64(rgb[3 * i + 2])
        out[i] = (299 * red + 587 * green + 114 * blue) / 1000


@kernel
def hsv_value(rgb: Array, out: Output) -> None:
    """Fill flat `out` with HSV's V, the greatest of the three."""
    for i in range(len(out)):
        out[i] = max(rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2])
