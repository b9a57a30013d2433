"""Dense micro-block differences (Mehta and Egiazarian)."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import valid_int
from ..features.dmd.pattern import DMDPattern, valid_pattern
from ..image.checked import valid_image
from ..typing import Array
from .pixels import grey, windows


def integral_image(image: ArrayLike, *, mask: ArrayLike | None = None) -> Array:
    """The twin of `fastex.integral_image`."""
    pixels = np.nan_to_num(grey(image, mask))
    stored = valid_image(image).array
    if stored.ndim == 2 and stored.dtype.kind != "f" and stored.dtype.itemsize <= 4:
        pixels = pixels.astype(np.int64)
    table = pixels.cumsum(axis=0).cumsum(axis=1)
    return np.pad(table, pad_width=(1, 0))


def block_means(image: ArrayLike, block_size: int, *, mask: ArrayLike | None = None) -> Array:
    """The twin of `fastex.block_means`."""
    pixels = grey(image, mask)
    size = valid_int("block_size", block_size, 1)
    return windows(pixels, size).mean(axis=(2, 3))


def dmd(
    image: ArrayLike,
    pattern: DMDPattern | None = None,
    *,
    step: int = 3,
    mask: ArrayLike | None = None,
    return_positions: bool = False,
) -> Array | tuple[Array, Array]:
    """The twin of `fastex.dmd`."""
    pattern = valid_pattern(pattern)
    step = valid_int("step", step, 1)
    patches = windows(grey(image, mask), pattern.patch_size)[::step, ::step]
    is_counted = ~np.isnan(patches).any(axis=(2, 3))

    corners = np.argwhere(is_counted) * step
    blocks = corners[:, None, None] + pattern.pairs  # [patch, pair, first or second, row or col]
    every_mean = block_means(image, pattern.block_size, mask=mask)
    means = every_mean[blocks[..., 0], blocks[..., 1]]
    descriptors = means[..., 0] - means[..., 1]
    if pattern.projection is not None:
        descriptors = descriptors @ pattern.projection.T
    descriptors = descriptors.astype(np.float32)
    return (descriptors, corners) if return_positions else descriptors
