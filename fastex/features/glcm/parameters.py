"""Checking the parameters of co-occurrence matrices, and the rule for their default range."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...checks import valid_int, valid_number
from ...image.extremes import Extremes
from ...io.source import HUGE

DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))
MAX_LEVELS = 2**14
MAX_CELLS = 2**28

HARALICK = (
    "asm",
    "contrast",
    "correlation",
    "variance",
    "homogeneity",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_1",
    "information_2",
)
PROPERTIES = (*HARALICK, "dissimilarity", "energy", "mean", "std")


def valid_offsets(offsets: Any, levels: Any) -> tuple[list[tuple[int, int]], int]:
    pairs = np.asarray(offsets, object)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise ValueError(f"offsets must be (row, col) pairs, such as [(0, 1)], not {offsets!r}")
    levels = valid_int("levels", levels, 1, MAX_LEVELS)
    if len(pairs) * levels**2 > MAX_CELLS:
        raise ValueError(
            f"{len(pairs)} offsets at levels={levels} pass the limit of {MAX_CELLS:,} cells"
        )
    steps = [valid_int("each of offsets", step, 1 - 2**31) for step in pairs.flat]
    return list(zip(steps[::2], steps[1::2], strict=True)), levels


def valid_range(value_range: Any) -> tuple[float, float]:
    if np.shape(value_range) != (2,):
        raise ValueError(f"value_range must be (low, high), not {value_range!r}")
    low = valid_number("value_range's low end", value_range[0], -1e300)
    return low, valid_number("value_range's high end", value_range[1], low, 1e300, above=True)


def default_range(dtype: np.dtype, levels: int, extremes: Callable[[float], Extremes]) -> Extremes:
    """The range to quantise when none is given, and whether pixels outside it are left out.

    `extremes` finds those of the pixels that count and are under a given size, less wild ones.
    """
    if dtype.kind == "u" and 256**dtype.itemsize <= levels:
        return Extremes(0, levels, False)
    found = extremes(np.inf)
    if max(-found.low, found.high) >= HUGE:  # No-data values, however many, unless all are.
        usual = extremes(HUGE)
        found = usual._replace(has_wild=True) if usual.low < usual.high else found
    if dtype.kind != "f" and found.low >= 0 and found.high < levels:
        return Extremes(0, levels, found.has_wild)
    return Extremes(0, 255, False) if dtype == np.uint8 else found
