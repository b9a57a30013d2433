"""The co-occurrence matrices of one image, and Haralick's statistics of them."""

import numpy as np
from numpy.typing import ArrayLike

from ...checks import valid_flag
from ...image.checked import CheckedImage, valid_image
from ...image.extremes import Extremes
from ...image.pixels import grey_extremes, within_range
from ...typing import Array
from .matrices import Quantiser, count_pairs, pair_statistics
from .parameters import (
    DIRECTIONS,
    HARALICK,
    OffsetsLike,
    RangeLike,
    default_range,
    valid_levels,
    valid_offsets,
    valid_range,
)


def glcm(
    image: ArrayLike,
    *,
    offsets: OffsetsLike = DIRECTIONS,
    levels: int = 256,
    value_range: RangeLike | None = None,
    symmetric: bool = False,
    mask: ArrayLike | None = None,
) -> Array:
    """Count how often each grey level lies at an offset from each other.

    A pixel's level is floor((value − low) · levels / (high − low)), clipped to the levels.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        A colour picture is measured in grey.
    offsets : sequence of (row, col)
        From the first pixel of a pair to the second. By default, its neighbours in four directions.
    levels : int
        The number of grey levels, up to 16,384.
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

    References
    ----------
    Haralick, Shanmugam and Dinstein (1973), "Textural features for image classification".

    Examples
    --------
    >>> glcm([[0, 1, 1]], offsets=[(0, 1)], levels=2).tolist()
    [[[0, 1], [0, 1]]]
    """
    checked = valid_image(image, mask)
    steps = valid_offsets(offsets)
    levels = valid_levels(levels, len(steps))
    symmetric = valid_flag("symmetric", symmetric)
    checked, quantiser = _quantised(checked, levels, value_range)
    return count_pairs(checked, quantiser, steps, np.int64, is_symmetric=symmetric)


def haralick(
    image: ArrayLike,
    *,
    offsets: OffsetsLike = DIRECTIONS,
    levels: int = 256,
    value_range: RangeLike | None = None,
    mask: ArrayLike | None = None,
) -> Array:
    """Return Haralick's 13 statistics of the symmetric co-occurrence matrix at each offset.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        A colour picture is measured in grey.
    offsets : sequence of (row, col)
        From one pixel of a pair to the other. By default, its neighbours in four directions.
    levels : int
        The number of grey levels, up to 16,384.
    value_range : (low, high), optional
        The values that the levels divide evenly. By default, integers that are already in
        [0, levels) are the levels, other uint8 spans 0–255, and anything else spans its own
        pixels, less a few wild ones.
    mask : (H, W) bool array, optional
        A pair counts only if both of its pixels are True here, and finite.

    Returns
    -------
    (n_offsets, 13) float64 ndarray
        Angular second moment, contrast, correlation, variance, homogeneity, sum average, sum
        variance, sum entropy, entropy, difference variance, difference entropy, and two measures
        of information. They are mahotas's with ``use_x_minus_y_variance=True``, and entropies are
        in bits. An offset at which no pair counts gives NaN.

    References
    ----------
    Haralick, Shanmugam and Dinstein (1973), "Textural features for image classification".

    Examples
    --------
    >>> haralick([[0, 3, 0, 3]])[:, 1].tolist()
    [9.0, nan, nan, nan]
    """
    checked = valid_image(image, mask)
    steps = valid_offsets(offsets)
    levels = valid_levels(levels, len(steps))
    checked, quantiser = _quantised(checked, levels, value_range)
    return pair_statistics(checked, quantiser, steps, HARALICK).T.copy()


def _quantised(
    image: CheckedImage, levels: int, value_range: RangeLike | None
) -> tuple[CheckedImage, Quantiser]:
    """The image without any wild pixels, and how to turn it into levels."""
    if value_range is not None:
        low, high = valid_range(value_range)
        return image, Quantiser(levels, low, high)

    def extremes(limit: float) -> Extremes:
        return grey_extremes(image._replace(limit=limit))

    low, high, has_wild = default_range(image.array.dtype, levels, extremes)
    tame = within_range(image, low, high) if has_wild else image
    return tame, Quantiser(levels, low, high)
