"""One plane from the red, green and blue of each pixel."""

import numpy as np

from .runtime import Array, Output, kernel


@kernel
def grey(rgb: Array, out: Output) -> None:
    """Fill flat float64 `out` with (299 R + 587 G + 114 B) / 1000 of flat, interleaved `rgb`."""
    for i in range(len(out)):
        total = 299 * np.float64(rgb[3 * i]) + 587 * np.float64(rgb[3 * i + 1])
        out[i] = (total + 114 * np.float64(rgb[3 * i + 2])) / 1000


@kernel
def value(rgb: Array, out: Output) -> None:
    """Fill flat `out` with HSV's V, the greatest of the three."""
    for i in range(len(out)):
        out[i] = max(rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2])
