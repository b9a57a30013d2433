"""Dense micro-block differences of one image."""

import functools
from typing import Any

import numpy as np

from ...checks import valid_int
from ...image.checked import CheckedImage, valid_image
from ...image.pixels import grey_pixels, grid_shape, valid_pixels, whole_windows
from ...kernels import dmd as kernels
from ...kernels.runtime import map_ranges
from ...typing import Array
from .pattern import DMDPattern, valid_pattern

_STRIP_PATCHES = 4096
_MIN_STRIP_ROWS = 16  # Neighbouring strips both sum the blocks where they meet.


def dmd(
    image: Any,
    pattern: DMDPattern | None = None,
    *,
    step: int = 3,
    mask: Any = None,
    return_positions: bool = False,
) -> Any:
    """Describe every patch of a grid by projected differences of block means.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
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
    grid = PatchGrid(valid_image(image, mask), valid_pattern(pattern), valid_int("step", step, 1))
    out = np.empty((grid.n_patches, grid.pattern.n_components), np.float32)

    def fill(start: int, stop: int) -> None:
        grid.describe(start, stop, out[grid.patches_before(start) : grid.patches_before(stop)])

    map_ranges(fill, grid.n_rows, grid.strip_rows)
    return (out, grid.positions()) if return_positions else out


def describe_grid(
    pixels: Array, pattern: DMDPattern, step: int, gain: float, out: Array | None = None
) -> Array:
    """Describe every patch of `pixels` whose corner is at a multiple of `step`, on this thread.

    `pixels` are contiguous and grey, as `grey_pixels` gives them. The result is float32, of shape
    (grid rows, grid columns, n_components), and multiplied by `gain`. A NaN, infinite or huge
    pixel spoils only the patches that hold it.
    """
    if out is None:
        n_rows, n_cols = grid_shape(pixels.shape, pattern.patch_size, step)
        out = np.empty((n_rows, n_cols, pattern.n_components), np.float32)
    if out.size:
        weights, factor = _packed_weights(pattern, pixels.dtype == np.uint8)
        gain *= factor
        kernels.describe(pixels, pattern.pairs, weights, pattern.block_size, step, gain, out)
    return out


def strip_grid_rows(n_cols: int) -> int:
    """How many rows of a grid of this width to describe at once."""
    return max(_MIN_STRIP_ROWS, _STRIP_PATCHES // max(n_cols, 1))


class PatchGrid:
    """The patches of one image that count, to be described a strip of grid rows at a time."""

    def __init__(
        self, image: CheckedImage, pattern: DMDPattern, step: int, gain: float = 1
    ) -> None:
        self.image, self.pattern, self.step, self.gain = image, pattern, step, gain
        self.n_rows, self.n_cols = grid_shape(image.shape, pattern.patch_size, step)
        if not self.n_cols:
            self.n_rows = 0
        self.strip_rows = strip_grid_rows(self.n_cols)
        self._counted = self._find_counted()
        if self._counted is not None:
            self._row_starts = np.append(0, np.count_nonzero(self._counted, axis=1).cumsum())
        self.n_patches = self.patches_before(self.n_rows)

    def patches_before(self, row: int) -> int:
        return row * self.n_cols if self._counted is None else int(self._row_starts[row])

    def positions(self) -> Array:
        shape = self.n_rows, self.n_cols
        return (
            np.argwhere(np.ones(shape, bool) if self._counted is None else self._counted)
            * self.step
        )

    def describe(self, start: int, stop: int, out: Array | None = None) -> Array:
        """Return the descriptors of the patches that count in grid rows `start` to `stop`."""
        pattern, n_patches = self.pattern, self.patches_before(stop) - self.patches_before(start)
        if out is None:
            out = np.empty((n_patches, pattern.n_components), np.float32)
        if n_patches:
            shape = stop - start, self.n_cols, pattern.n_components
            is_whole = n_patches == shape[0] * shape[1]
            every = out.reshape(shape) if is_whole else np.empty(shape, np.float32)
            pixels = grey_pixels(self.image, *self._pixel_rows(start, stop))
            describe_grid(pixels, pattern, self.step, self.gain, every)
            if not is_whole and self._counted is not None:
                kept = np.flatnonzero(self._counted[start:stop])
                every.reshape(-1, shape[2]).take(kept, axis=0, out=out, mode="clip")
        return out

    def take(self, chosen: Array) -> Array:
        """Return the descriptors at these sorted positions. Other strips are skipped."""

        def strip(start: int, stop: int) -> Array:
            first, last = self.patches_before(start), self.patches_before(stop)
            inside = chosen[slice(*chosen.searchsorted([first, last]))] - first
            return self.describe(start, stop if len(inside) else start)[inside]

        return np.concatenate(map_ranges(strip, self.n_rows, self.strip_rows))

    def _pixel_rows(self, start: int, stop: int) -> tuple[int, int]:
        return start * self.step, (stop - 1) * self.step + self.pattern.patch_size

    def _find_counted(self) -> Array | None:
        if not self.image.may_have_gaps:
            return None

        def find(start: int, stop: int) -> None:
            valid = valid_pixels(self.image, *self._pixel_rows(start, stop))
            if valid is not None:
                counted[start:stop] = whole_windows(valid, self.pattern.patch_size, self.step)

        counted = np.ones((self.n_rows, self.n_cols), bool)
        map_ranges(find, self.n_rows, 4 * self.strip_rows)
        return None if counted.all() else counted


@functools.lru_cache(maxsize=64)
def _packed_weights(pattern: DMDPattern, eight_bit: bool) -> tuple[Array, float]:
    projection = np.eye(len(pattern.pairs)) if pattern.projection is None else pattern.projection
    return kernels.pack_weights(projection, pattern.block_size, eight_bit)
