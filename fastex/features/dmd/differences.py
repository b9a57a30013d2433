"""Dense micro-block differences of one image."""

import functools
import itertools
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from ...checks import valid_int
from ...image.checked import valid_image
from ...image.pixels import grey_pixels, grid_shape, valid_pixels, whole_windows
from ...kernels import dmd as kernels
from ...kernels.runtime import map_ranges
from ...typing import Array
from .pattern import DMDPattern, valid_pattern

_STRIP_PATCHES = 4096  # Their descriptors stay in cache, yet are worth handing to a thread.
_MIN_STRIP_ROWS = 16  # Neighbouring strips both sum the blocks where they meet.


@overload
def dmd(
    image: ArrayLike,
    pattern: DMDPattern | None = None,
    *,
    step: int = 3,
    mask: ArrayLike | None = None,
    return_positions: Literal[False] = False,
) -> Array: ...
@overload
def dmd(
    image: ArrayLike,
    pattern: DMDPattern | None = None,
    *,
    step: int = 3,
    mask: ArrayLike | None = None,
    return_positions: Literal[True],
) -> tuple[Array, Array]: ...
@overload
def dmd(
    image: ArrayLike,
    pattern: DMDPattern | None = None,
    *,
    step: int = 3,
    mask: ArrayLike | None = None,
    return_positions: bool,
) -> Array | tuple[Array, Array]: ...
def dmd(
    image: ArrayLike,
    pattern: DMDPattern | None = None,
    *,
    step: int = 3,
    mask: ArrayLike | None = None,
    return_positions: bool = False,
) -> Array | tuple[Array, Array]:
    """Describe every patch of a grid by projected differences of block means.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        A grey or RGB picture. Colours are turned to grey.
    pattern : DMDPattern, optional
        By default the paper's, ``DMDPattern.random()``.
    step : int
        Patches have their top-left corner at multiples of this.
    mask : (H, W) bool array, optional
        A patch counts only if all of its pixels are True here, and finite.
    return_positions : bool
        Also return each patch's top-left corner.

    Returns
    -------
    descriptors : (n_patches, n_components) float32 ndarray
        In row-major order of the grid. No rows if no patch counts.
    positions : (n_patches, 2) int64 ndarray
        Row and column, if `return_positions`.

    References
    ----------
    Mehta and Egiazarian, "Texture classification using dense micro-block difference (DMD)".

    Examples
    --------
    >>> dmd(np.zeros((200, 200), np.uint8)).shape
    (3844, 40)
    """
    checked = valid_image(image, mask)
    pattern = valid_pattern(pattern)
    step = valid_int("step", step, 1)
    n_rows, n_cols = grid_shape(checked.shape, pattern.patch_size, step)
    strip_rows = strip_grid_rows(n_cols)

    def pixel_rows(start: int, stop: int) -> tuple[int, int]:
        return start * step, (stop - 1) * step + pattern.patch_size

    def count(start: int, stop: int) -> int:
        valid = valid_pixels(checked, *pixel_rows(start, stop))
        if valid is None:
            return (stop - start) * n_cols
        counted[start] = whole_windows(valid, pattern.patch_size, step)
        return int(np.count_nonzero(counted[start]))

    def fill(start: int, stop: int) -> None:
        strip = start // strip_rows
        target = out[edges[strip] : edges[strip + 1]]
        if len(target):
            pixels = grey_pixels(checked, *pixel_rows(start, stop))
            plan = _plan(pattern, pixels.dtype)
            kernels.describe(pixels, counted.get(start), plan, step, gain=1.0, out=target)

    # Strips are counted first, so that each can write straight to its own part of the result.
    counted: dict[int, Array] = {}  # The patches that count, by first row, of strips with gaps.
    if checked.may_have_gaps:
        counts = map_ranges(count, n_rows, strip_rows)
        edges = list(itertools.accumulate(counts, initial=0))
    else:
        edges = [start * n_cols for start in range(0, n_rows, strip_rows)]
        edges.append(n_rows * n_cols)
    out = np.empty((edges[-1], pattern.n_components), np.float32)
    map_ranges(fill, n_rows, strip_rows)
    if not return_positions:
        return out

    grid = np.ones((n_rows, n_cols), bool)
    for start, marks in counted.items():
        grid[start : start + len(marks)] = marks
    return out, np.argwhere(grid) * step


def describe_grid(
    pixels: Array, pattern: DMDPattern, step: int, gain: float, out: Array | None = None
) -> Array:
    """Describe every patch of `pixels` whose corner is at a multiple of `step`, on this thread.

    `pixels` are contiguous and grey, as `grey_pixels` gives them. The result is float32, of shape
    (grid rows, grid columns, n_components), and multiplied by `gain`. A NaN, infinite or huge
    pixel spoils only the patches that hold it. `out` must be contiguous.
    """
    if out is None:
        n_rows, n_cols = grid_shape(pixels.shape, pattern.patch_size, step)
        out = np.empty((n_rows, n_cols, pattern.n_components), np.float32)
    if out.size:
        plan = _plan(pattern, pixels.dtype)
        rows = out.reshape(-1, pattern.n_components, copy=False)
        kernels.describe(pixels, counted=None, plan=plan, step=step, gain=gain, out=rows)
    return out


def strip_grid_rows(n_cols: int) -> int:
    """How many rows of a grid of this width to describe at once."""
    return max(_MIN_STRIP_ROWS, _STRIP_PATCHES // max(n_cols, 1))


@functools.lru_cache(maxsize=64)
def _plan(pattern: DMDPattern, pixel_type: np.dtype) -> kernels.Plan:
    projection = np.eye(len(pattern.pairs)) if pattern.projection is None else pattern.projection
    return kernels.make_plan(
        pattern.pairs, projection, pattern.patch_size, pattern.block_size, pixel_type
    )
