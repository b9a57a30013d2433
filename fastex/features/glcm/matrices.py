"""Co-occurrence matrices of one image."""

from typing import Any, NamedTuple

import numpy as np

from ...checks import valid_flag
from ...image.checked import CheckedImage, valid_image
from ...image.extremes import Extremes
from ...image.pixels import gapped_pixels, grey_extremes, strip_height, within_range
from ...kernels import cooccurrence
from ...kernels.runtime import map_ranges
from ...typing import Array
from .parameters import DIRECTIONS, HARALICK, default_range, valid_offsets, valid_range
from .statistics import matrix_properties

_THREADED_PIXELS = 2**17


def glcm(
    image: Any,
    *,
    offsets: Any = DIRECTIONS,
    levels: int = 256,
    value_range: Any = None,
    symmetric: bool = False,
    mask: Any = None,
) -> Array:
    """Count how often each grey level lies at an offset from each other.

    A pixel's level is floor((value − low) · levels / (high − low)), clipped to the levels.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
    offsets : sequence of (row, col)
    levels : int
    value_range : (low, high), optional
        By default, integers that are already in [0, levels) are the levels, other uint8 spans
        0–255, and anything else spans the lowest to the highest pixel that counts. A few wild
        pixels, which a wide gap parts from all the others, then do not count.
    symmetric : bool
        Count each pair in both orders.
    mask : (H, W) bool array, optional
        A pair counts only if both of its pixels are True here, and finite.

    Returns
    -------
    (n_offsets, levels, levels) int64 ndarray
        ``[k, i, j]`` counts pixels of level i that have one of level j at offset k.

    Examples
    --------
    >>> glcm([[0, 1, 1]], offsets=[(0, 1)], levels=2).tolist()
    [[[0, 1], [0, 1]]]
    """
    checked, (offsets, levels) = valid_image(image, mask), valid_offsets(offsets, levels)
    symmetric = valid_flag("symmetric", symmetric)
    checked, quantiser = _quantised(checked, levels, value_range)
    counts = np.zeros((len(offsets), levels, levels, 1), np.int64)
    count_pairs(checked, quantiser, offsets, False, counts)
    return counts[..., 0] + counts[..., 0].swapaxes(1, 2) if symmetric else counts[..., 0]


def haralick(
    image: Any,
    *,
    offsets: Any = DIRECTIONS,
    levels: int = 256,
    value_range: Any = None,
    mask: Any = None,
) -> Array:
    """Return Haralick's 13 statistics of each symmetric `glcm`, as (n_offsets, 13) float64.

    They are mahotas's with ``use_x_minus_y_variance=True``: angular second moment, contrast,
    correlation, variance, homogeneity, sum average, sum variance, sum entropy, entropy, difference
    variance, difference entropy, and two measures of information. Entropies are in bits. An offset
    at which no pair counts gives NaN.

    Examples
    --------
    >>> haralick([[0, 3, 0, 3]])[:, 1].tolist()
    [9.0, nan, nan, nan]
    """
    checked, (offsets, levels) = valid_image(image, mask), valid_offsets(offsets, levels)
    return pair_statistics(*_quantised(checked, levels, value_range), offsets, HARALICK)


class Quantiser(NamedTuple):
    levels: int
    low: float
    high: float
    slack: float = 0.0

    def __call__(self, image: CheckedImage) -> Array:
        """The image's levels as uint8 or int16, with −1 where a pixel does not count."""
        pixels, _ = gapped_pixels(image)
        if (
            pixels.dtype == np.uint8
            and (self.low, self.high) == (0, self.levels)
            and self.levels > 255
        ):
            return pixels
        out, span = np.empty(pixels.shape, np.int16), (self.high - self.low) or np.inf
        slack = self.slack and self.slack + 2 * image.rounding
        cooccurrence.quantise(
            pixels.reshape(-1), self.low, span, self.levels, slack, out.reshape(-1)
        )
        return out


def pair_statistics(
    image: CheckedImage, quantiser: Quantiser, offsets: list[tuple[int, int]], names: Any
) -> Array:
    """(n_offsets, n_names), with NaN for an offset at which no pair counts."""
    shape = len(offsets), quantiser.levels, quantiser.levels, 1
    counts = np.zeros(shape, np.uint32 if image.array.size < 2**32 else np.int64)
    count_pairs(image, quantiser, offsets, True, counts)
    return matrix_properties(counts, True, names)[:, 0]


def count_pairs(
    image: CheckedImage,
    quantiser: Quantiser,
    offsets: list[tuple[int, int]],
    is_folded: bool,
    out: Array,
) -> None:
    """Add to `out`, (n, L, L, m), in which the offsets run along one of n and m."""
    height, width = image.shape
    reach = max((abs(dy) for dy, _ in offsets if abs(dy) < height), default=0)
    rows = max(32 * strip_height(width), reach)
    for top in range(0, height if width else 0, rows):
        grey = quantiser(image.crop(slice(top, top + rows + reach)))

        def count(start: int, stop: int, grey: Array = grey) -> None:
            for index in range(start, stop):
                matrix, slot = divmod(index, out.shape[3])
                cooccurrence.count_pairs(grey, rows, *offsets[index], is_folded, slot, out[matrix])

        # Interleaved matrices share cache lines, so threads would only get in each other's way.
        is_shared = grey.size >= _THREADED_PIXELS and out.shape[3] == 1
        map_ranges(count, len(offsets), 1 if is_shared else len(offsets))


def mean_squared_steps(image: CheckedImage, offsets: list[tuple[int, int]]) -> Array:
    """The contrast at each offset in the pixels' own units, or NaN where no pair counts."""
    height, width = image.shape
    reach = max((abs(dy) for dy, _ in offsets if abs(dy) < height), default=0)
    rows = max(strip_height(width), reach)
    totals = np.zeros((len(offsets), 2))
    for top in range(0, height if width else 0, rows):
        pixels, _ = gapped_pixels(image.crop(slice(top, top + rows + reach)))
        totals += [cooccurrence.squared_steps(pixels, rows, *offset) for offset in offsets]
    return np.array([total / count if count else np.nan for total, count in totals.tolist()])


def _quantised(
    image: CheckedImage, levels: int, value_range: Any
) -> tuple[CheckedImage, Quantiser]:
    """The image without any wild pixels, and how to turn it into levels."""
    if value_range is not None:
        return image, Quantiser(levels, *valid_range(value_range))

    def extremes(limit: float) -> Extremes:
        return grey_extremes(image._replace(limit=limit))

    low, high, has_wild = default_range(image.array.dtype, levels, extremes)
    return within_range(image, low, high) if has_wild else image, Quantiser(levels, low, high)
