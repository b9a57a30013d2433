"""From pixels to levels, from levels to matrices, and from matrices to named properties."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...image.checked import CheckedImage
from ...image.pixels import gapped_pixels, strip_height
from ...kernels import cooccurrence, haralick
from ...kernels.runtime import map_ranges, thread_count
from ...typing import Array
from .parameters import Offset

_THREADED_PIXELS = 2**17  # Fewer are counted before another thread could start.
_STRIPS_AT_ONCE = 32  # So many are quantised together, and then shared among threads by offset.
_PIXELS_TO_A_CELL = 2  # With more than this, a pass over the matrices costs less than counting.
_LEAST_LARGE = 2**13  # Pixels. Fewer are counted in the time that NumPy takes to begin a pass.
# Spare cells. Counters that are a multiple of 4 KiB apart compete for one place in the cache.
_ROW_STAGGER = 4
_MATRIX_STAGGER = 112
_SLACK = 1e-12  # A value on a boundary stays on it, whatever dtype it comes in.


class Quantiser(NamedTuple):
    """How values become levels."""

    levels: int
    low: float
    high: float
    forgives_rounding: bool = False  # Whether a value a hair under a level's edge reaches it.
    holds_all: bool = False  # Whether every pixel is known to lie below `high`.

    def __call__(self, image: CheckedImage) -> Array:
        """The image's levels as uint8 or int16, with −1 where a pixel does not count."""
        pixels, _ = gapped_pixels(image)
        are_levels = self.low == 0 and self.high == self.levels
        if are_levels and pixels.dtype == np.uint8 and (self.holds_all or self.high > 255):
            return pixels
        out = np.empty(pixels.shape, np.int16)
        span = (self.high - self.low) or np.inf
        slack = rounding_slack(image) if self.forgives_rounding else 0.0
        cooccurrence.quantise(pixels.ravel(), self.low, span, self.levels, slack, out.ravel())
        return out


class Settings(NamedTuple):
    """The checked parameters of a transformer."""

    offsets: tuple[Offset, ...]
    levels: int
    properties: tuple[str, ...]
    average: bool

    @property
    def columns_each(self) -> int:
        """How many columns each property has."""
        return 1 if self.average else len(self.offsets)

    @property
    def n_columns(self) -> int:
        return len(self.properties) * self.columns_each

    def columns(self, table: Array) -> Array:
        """From (..., n_properties, n_offsets) to (..., n_columns)."""
        if self.average:
            return np.add.reduce(table, -1) / table.shape[-1]  # Twice as quick as mean, for so few.
        return table.reshape(*table.shape[:-2], -1)


def rounding_slack(image: CheckedImage) -> float:
    """The share of its size by which a pixel may have fallen short of a level's edge."""
    return _SLACK + 2 * image.rounding


def count_pairs(
    image: CheckedImage,
    quantiser: Quantiser,
    offsets: tuple[Offset, ...],
    dtype: DTypeLike,
    *,
    is_symmetric: bool = False,
    offsets_last: bool = False,
) -> Array:
    """The matrices as (n_offsets, L, L), or with `offsets_last` as (L, L, n_offsets)."""
    levels = quantiser.levels
    if _is_large(image, levels):
        counts = _compact_counts(image, quantiser, offsets, is_folded=False)
        if is_symmetric:
            counts = np.add(counts, counts.swapaxes(1, 2), dtype=dtype, casting="unsafe")
        if offsets_last:
            return np.stack(list(counts), axis=2, dtype=dtype, casting="unsafe")
        return counts.astype(dtype, order="C")

    # A small image is counted straight into the result.
    n_offsets = len(offsets)
    if offsets_last:
        out = np.zeros((levels, levels, n_offsets), dtype)
        matrix_stride = 1
        col_stride = n_offsets
    else:
        out = np.zeros((n_offsets, levels, levels), dtype)
        matrix_stride = levels**2
        col_stride = 1
    row_stride = levels * col_stride
    grey = quantiser(image)
    steps = offset_array(offsets)
    is_folded = False
    orders = [(row_stride, col_stride), (col_stride, row_stride)]
    for by_first, by_second in orders if is_symmetric else orders[:1]:
        cooccurrence.count_pairs(
            grey, len(grey), steps, is_folded, matrix_stride, by_first, by_second, out.ravel()
        )
    return out


def pair_statistics(
    image: CheckedImage, quantiser: Quantiser, offsets: tuple[Offset, ...], names: tuple[str, ...]
) -> Array:
    """(n_names, n_offsets), with NaN for an offset at which no pair counts."""
    counts = _compact_counts(image, quantiser, offsets, is_folded=True)
    return folded_properties(np.ascontiguousarray(counts), names)


def folded_properties(matrices: Array, names: tuple[str, ...]) -> Array:
    """The properties of `matrices`, (n, L, L), as (n_names, n). Entropies are in bits.

    Each stands for its sum with its transpose, and gives NaN if it is empty.
    """
    out = np.empty((len(names), len(matrices)))
    haralick.properties(matrices, property_numbers(names), out)
    return out


def mean_squared_steps(image: CheckedImage, offsets: tuple[Offset, ...]) -> Array:
    """The contrast at each offset in the pixels' own units, or NaN where no pair counts."""
    totals = np.zeros((len(offsets), 2))
    for strip, n_rows in _strips(image, offsets, strip_height(image.shape[1])):
        pixels, _ = gapped_pixels(strip)
        totals += [cooccurrence.squared_steps(pixels, n_rows, dy, dx) for dy, dx in offsets]
    return np.array([total / count if count else np.nan for total, count in totals.tolist()])


@functools.lru_cache(maxsize=64)
def property_numbers(names: tuple[str, ...]) -> Array:
    return np.array([haralick.Property[name.upper()] for name in names], np.int64)


@functools.lru_cache(maxsize=64)
def offset_array(offsets: tuple[Offset, ...]) -> Array:
    return np.array(offsets, np.int64)


def _compact_counts(
    image: CheckedImage, quantiser: Quantiser, offsets: tuple[Offset, ...], *, is_folded: bool
) -> Array:
    """The matrices as (n_offsets, L, L), in the narrowest type that cannot overflow."""
    levels = quantiser.levels
    dtype = np.uint32 if image.array.size < 2**32 else np.int64
    is_large = _is_large(image, levels)
    row_stride = levels + _ROW_STAGGER * is_large
    n_cells = levels * row_stride
    stride = n_cells + _MATRIX_STAGGER * is_large
    out = np.zeros((len(offsets), stride), dtype)
    steps = offset_array(offsets)

    def count(grey: Array, n_rows: int, start: int, stop: int) -> None:
        cells = out[start:stop].ravel()
        cooccurrence.count_pairs(
            grey, n_rows, steps[start:stop], is_folded, stride, row_stride, 1, cells
        )

    for strip, n_rows in _strips(image, offsets, _STRIPS_AT_ONCE * strip_height(image.shape[1])):
        grey = quantiser(strip)
        n_threads = thread_count() if grey.size >= _THREADED_PIXELS else 1
        offsets_each = -(-len(offsets) // n_threads)
        map_ranges(functools.partial(count, grey, n_rows), len(offsets), offsets_each)
    return out[:, :n_cells].reshape(-1, levels, row_stride)[..., :levels]


def _is_large(image: CheckedImage, levels: int) -> bool:
    height, width = image.shape
    return height * width > max(_PIXELS_TO_A_CELL * levels**2, _LEAST_LARGE)


def _strips(
    image: CheckedImage, offsets: tuple[Offset, ...], least_rows: int
) -> Iterator[tuple[CheckedImage, int]]:
    """Strips that overlap by the offsets' reach, each with how many of its rows begin pairs."""
    height, width = image.shape
    if height <= least_rows:
        yield image, height
        return
    reach = max((abs(dy) for dy, _ in offsets if abs(dy) < height), default=0)
    n_rows = max(least_rows, reach)
    for top in range(0, height if width else 0, n_rows):
        yield image.crop(slice(top, top + n_rows + reach)), n_rows
