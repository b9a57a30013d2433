"""Dense micro-block differences (Mehta and Egiazarian)."""

from typing import Any

import numpy as np

from ..checks import valid_int
from ..features.dmd.pattern import DMDPattern, valid_pattern
from ..image.checked import valid_image
from ..typing import Array
from .pixels import grey, windows


def integral_image(image: Any, *, mask: Any = None) -> Array:
    """The twin of `fastex.integral_image`."""
    pixels, array = np.nan_to_num(grey(image, mask)), valid_image(image).array
    if array.ndim == 2 and array.dtype.kind != "f" and array.dtype.itemsize <= 4:
        pixels = pixels.astype(np.int64)
    return np.pad(pixels.cumsum(axis=0).cumsum(axis=1), (1, 0))


def block_means(image: Any, block_size: int, *, mask: Any = None) -> Array:
    """The twin of `fastex.block_means`."""
    return windows(grey(image, mask), valid_int("block_size", block_size, 1)).mean(axis=(2, 3))


def dmd(
    image: Any,
    pattern: DMDPattern | None = None,
    *,
    step: int = 3,
    mask: Any = None,
    return_positions: bool = False,
) -> Any:
    """The twin of `fastex.dmd`."""
    pattern, step = valid_pattern(pattern), valid_int("step", step, 1)
    patches = windows(grey(image, mask), pattern.patch_size)[::step, ::step]
    counts = ~np.isnan(patches).any(axis=(2, 3))

    corners = np.argwhere(counts) * step
    blocks = corners[:, None, None] + pattern.pairs  # [patch, pair, first or second, row or col]
    means = block_means(image, pattern.block_size, mask=mask)[blocks[..., 0], blocks[..., 1]]
    descriptors = means[..., 0] - means[..., 1]
    if pattern.projection is not None:
        descriptors = descriptors @ pattern.projection.T
    descriptors = descriptors.astype(np.float32)
    return (descriptors, corners) if return_positions else descriptors
