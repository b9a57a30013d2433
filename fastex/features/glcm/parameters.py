"""Checking the parameters of co-occurrence matrices, and the rule for their default range."""

from collections.abc import Callable, Sequence

import numpy as np

from ...checks import as_tuple, valid_choice, valid_int, valid_number
from ...image.extremes import Extremes
from ...io.source import HUGE

type Offset = tuple[int, int]  # Rows down, and columns to the right.
type OffsetsLike = Sequence[Sequence[int]] | np.ndarray
type RangeLike = Sequence[float] | np.ndarray

DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))
MAX_LEVELS = 2**14  # The sum of two levels fits in int16.
MAX_CELLS = 2**28  # In all matrices together, which is 2 GiB of int64.
MAX_STEP = 2**31 - 1  # Past any image, yet a step times a width fits in int64.
_LARGEST_END = 1e300  # The span of a range must not overflow.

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


def valid_offsets(offsets: object) -> tuple[Offset, ...]:
    if offsets is DIRECTIONS:  # Checking would take longer than counting a small image.
        return DIRECTIONS
    pairs = np.asarray(offsets, object)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise ValueError(f"offsets must be (row, col) pairs, such as [(0, 1)], not {offsets!r}")
    steps = [valid_int("each of offsets", step, -MAX_STEP, MAX_STEP) for step in pairs.flat]
    return tuple(zip(steps[::2], steps[1::2], strict=True))


def valid_levels(levels: object, n_offsets: int) -> int:
    n_levels = valid_int("levels", levels, 1, MAX_LEVELS)
    if n_offsets * n_levels**2 > MAX_CELLS:
        raise ValueError(
            f"{n_offsets} offsets at levels={n_levels} pass the limit of {MAX_CELLS:,} cells"
        )
    return n_levels


def valid_properties(properties: object) -> tuple[str, ...]:
    """The distinct names in lower case. None stands for Haralick's."""
    if properties is None:
        return HARALICK
    given = as_tuple("properties", properties)
    names = [valid_choice("each of properties", str(one).lower(), PROPERTIES) for one in given]
    return tuple(dict.fromkeys(names))


def valid_range(value_range: RangeLike) -> tuple[float, float]:
    if np.shape(value_range) != (2,):
        raise ValueError(f"value_range must be (low, high), not {value_range!r}")
    low = valid_number("value_range's low end", value_range[0], -_LARGEST_END)
    high = valid_number("value_range's high end", value_range[1], low, _LARGEST_END, above=True)
    return low, high


def default_range(dtype: np.dtype, levels: int, extremes: Callable[[float], Extremes]) -> Extremes:
    """The range to quantise when none is given, and whether pixels outside it are left out.

    `extremes` finds those of the pixels that count and are under a given size, less wild ones.
    """
    if dtype.kind == "u" and 256**dtype.itemsize <= levels:
        return Extremes(0, levels, has_wild=False)
    found = extremes(np.inf)
    if max(-found.low, found.high) >= HUGE:  # No-data values, however many, unless all are.
        usual = extremes(HUGE)
        if usual.low < usual.high:
            found = usual._replace(has_wild=True)
    if dtype.kind != "f" and found.low >= 0 and found.high < levels:
        return Extremes(0, levels, found.has_wild)
    return Extremes(0, 255, has_wild=False) if dtype == np.uint8 else found
