"""Co-occurrence matrices and their statistics (Haralick, Shanmugam and Dinstein, 1973)."""

from typing import Any

import numpy as np

from ..checks import valid_flag
from ..features.glcm.parameters import (
    DIRECTIONS,
    default_range,
    valid_offsets,
    valid_range,
)
from ..image.checked import valid_image
from ..image.extremes import Extremes, Tails, tame_extremes, unless_an_object
from ..typing import Array
from .pixels import grey


def glcm(
    image: Any,
    *,
    offsets: Any = DIRECTIONS,
    levels: int = 256,
    value_range: Any = None,
    symmetric: bool = False,
    mask: Any = None,
) -> Array:
    """The twin of `fastex.glcm`."""
    plane, (offsets, levels) = grey(image, mask), valid_offsets(offsets, levels)

    def extremes(limit: float) -> Extremes:
        values = np.sort(plane[np.abs(plane) < limit])
        found = tame_extremes([Tails(len(values), values, values)])
        is_wild = (np.abs(plane) < limit) & ((plane < found.low) | (plane > found.high))
        return unless_an_object(found, np.argwhere(is_wild), plane[is_wild])

    if value_range is None:
        low, high, has_wild = default_range(valid_image(image).array.dtype, levels, extremes)
        if has_wild:
            plane = np.where((low <= plane) & (plane <= high), plane, np.nan)
    else:
        low, high = valid_range(value_range)
    points = np.argwhere(~np.isnan(plane))
    plane = np.floor((plane - low) * levels / (high - low or np.inf)).clip(0, levels - 1)

    counts = np.zeros((len(offsets), levels, levels), np.int64)
    for matrix, offset in zip(counts, offsets, strict=True):
        inside = points[((points + offset >= 0) & (points + offset < plane.shape)).all(axis=1)]
        pairs = np.array([plane[tuple(inside.T)], plane[tuple((inside + offset).T)]])
        np.add.at(matrix, tuple(pairs[:, ~np.isnan(pairs[1])].astype(int)), 1)
    return counts + counts.swapaxes(1, 2) if valid_flag("symmetric", symmetric) else counts


def haralick(
    image: Any,
    *,
    offsets: Any = DIRECTIONS,
    levels: int = 256,
    value_range: Any = None,
    mask: Any = None,
) -> Array:
    """The twin of `fastex.haralick`."""
    matrices = glcm(
        image, offsets=offsets, levels=levels, value_range=value_range, symmetric=True, mask=mask
    )
    return np.array([_statistics(m / m.sum()) if m.any() else [np.nan] * 13 for m in matrices])


def mean_squared_steps(image: Any, offsets: Any, mask: Any = None) -> Array:
    """The twin of a table's contrast in stored units."""
    plane, means = grey(image, mask), []
    points = np.argwhere(~np.isnan(plane))
    for offset in offsets:
        inside = points[((points + offset >= 0) & (points + offset < plane.shape)).all(axis=1)]
        steps = plane[tuple(inside.T)] - plane[tuple((inside + offset).T)]
        means.append(np.nan if np.isnan(steps).all() else np.nanmean(steps**2))
    return np.array(means)


def _statistics(p: Array) -> list[float]:
    i, j = np.meshgrid(range(len(p)), range(len(p)), indexing="ij")

    def mean(values: Array) -> float:
        return float((p * values).sum())

    def variance(values: Array) -> float:
        return mean((values - mean(values)) ** 2)

    def entropy(values: Array) -> float:
        shares = np.bincount(values.ravel(), p.ravel())
        return float(-(shares[shares > 0] * np.log2(shares[shares > 0])).sum())

    varies, joint = np.count_nonzero(p) > 1, entropy(i * len(p) + j)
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
