"""An image as one float64 plane, in which NaN marks the pixels that do not count."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..image.checked import valid_image
from ..typing import Array


def bands(image: Any, mask: Any = None) -> Array:
    """(H, W, 1 or 3)."""
    checked = valid_image(image, mask)
    pixels = np.atleast_3d(checked.array).astype(np.float64)
    pixels[~np.isfinite(pixels).all(axis=2)] = np.nan
    if checked.mask is not None:
        pixels[~checked.mask] = np.nan
    return pixels


def grey(image: Any, mask: Any = None) -> Array:
    pixels = bands(image, mask)
    if pixels.shape[2] == 1:
        return pixels[..., 0]
    return (299 * pixels[..., 0] + 587 * pixels[..., 1] + 114 * pixels[..., 2]) / 1000


def windows(plane: Array, size: int) -> Array:
    """Every square window, as (rows, cols, size, size)."""
    if min(plane.shape) < size:
        return np.empty((*(max(0, side - size + 1) for side in plane.shape), size, size))
    return sliding_window_view(plane, (size, size))
