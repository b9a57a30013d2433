"""Co-occurrence matrices and their statistics (Haralick, Shanmugam and Dinstein, 1973)."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import valid_flag
from ..features.glcm.parameters import (
    DIRECTIONS,
    HARALICK,
    Offset,
    OffsetsLike,
    RangeLike,
    default_range,
    valid_levels,
    valid_offsets,
    valid_range,
)
from ..image.checked import valid_image
from ..image.extremes import Extremes, Tails, tame_extremes, unless_an_object
from ..typing import Array
from .pixels import grey


def glcm(
    image: ArrayLike,
    *,
    offsets: OffsetsLike = DIRECTIONS,
    levels: int = 256,
    value_range: RangeLike | None = None,
    symmetric: bool = False,
    mask: ArrayLike | None = None,
) -> Array:
    """The twin of `fastex.glcm`."""
    plane = grey(image, mask)
    steps = valid_offsets(offsets)
    levels = valid_levels(levels, len(steps))

    def extremes(limit: float) -> Extremes:
        is_usual = np.abs(plane) < limit
        values = np.sort(plane[is_usual])
        found = tame_extremes([Tails(len(values), values, values)])
        is_wild = is_usual & ((plane < found.low) | (plane > found.high))
        return unless_an_object(found, np.argwhere(is_wild), plane[is_wild])

    if value_range is None:
        low, high, has_wild = default_range(valid_image(image).array.dtype, levels, extremes)
        if has_wild:
            plane = np.where((low <= plane) & (plane <= high), plane, np.nan)
    else:
        low, high = valid_range(value_range)
    span = (high - low) or np.inf
    quantised = np.floor((plane - low) * levels / span).clip(0, levels - 1)

    counts = np.zeros((len(steps), levels, levels), np.int64)
    for matrix, offset in zip(counts, steps, strict=True):
        first, second = _pairs(quantised, offset)
        np.add.at(matrix, (first.astype(int), second.astype(int)), 1)
    return counts + counts.swapaxes(1, 2) if valid_flag("symmetric", symmetric) else counts


def haralick(
    image: ArrayLike,
    *,
    offsets: OffsetsLike = DIRECTIONS,
    levels: int = 256,
    value_range: RangeLike | None = None,
    mask: ArrayLike | None = None,
) -> Array:
    """The twin of `fastex.haralick`."""
    matrices = glcm(
        image, offsets=offsets, levels=levels, value_range=value_range, symmetric=True, mask=mask
    )
    table = np.full((len(matrices), len(HARALICK)), np.nan)
    for row, matrix in zip(table, matrices, strict=True):
        if matrix.any():
            row[:] = _statistics(matrix / matrix.sum())
    return table


def mean_squared_steps(
    image: ArrayLike, offsets: OffsetsLike, mask: ArrayLike | None = None
) -> Array:
    """The twin of a table's contrast in stored units."""
    plane = grey(image, mask)
    means = []
    for offset in valid_offsets(offsets):
        first, second = _pairs(plane, offset)
        means.append(np.mean((first - second) ** 2) if len(first) else np.nan)
    return np.array(means)


def _pairs(plane: Array, offset: Offset) -> tuple[Array, Array]:
    """The first and the second value of each pair that has no NaN."""
    starts = np.argwhere(~np.isnan(plane))
    ends = starts + offset
    is_inside = ((ends >= 0) & (ends < plane.shape)).all(axis=1)
    first = plane[*starts[is_inside].T]
    second = plane[*ends[is_inside].T]
    return first[~np.isnan(second)], second[~np.isnan(second)]


def _statistics(p: Array) -> list[float]:
    """Those of a symmetric matrix whose sum is 1."""
    i, j = np.meshgrid(range(len(p)), range(len(p)), indexing="ij")

    def mean(values: Array) -> float:
        return float((p * values).sum())

    def variance(values: Array) -> float:
        return mean((values - mean(values)) ** 2)

    def entropy(values: Array) -> float:
        shares = np.bincount(values.ravel(), p.ravel())
        return float(-(shares[shares > 0] * np.log2(shares[shares > 0])).sum())

    varies = np.count_nonzero(p) > 1
    joint = entropy(i * len(p) + j)
    mutual = max(entropy(i) + entropy(j) - joint, 0)
    return [
        mean(p),
        mean((i - j) ** 2),
        mean((i - mean(i)) * (j - mean(j))) / variance(i) if varies else 1,
        variance(i),
        mean(1 / (1 + (i - j) ** 2)),
        mean(i + j),
        variance(i + j),
        entropy(i + j),
        joint,
        variance(abs(i - j)),
        entropy(abs(i - j)),
        -mutual / entropy(i) if varies else 0,
        np.sqrt(1 - np.exp(-2 * mutual)),
    ]
