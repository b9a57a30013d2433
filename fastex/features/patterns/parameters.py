"""Checking the parameters of binary patterns and wavelet levels."""

import functools
import itertools
from collections.abc import Sequence
from typing import Literal, Protocol

import numpy as np
lazy import pywt

from ...checks import as_tuple, valid_choice, valid_int, valid_number


class FilterBank(Protocol):
    """What is used of a `pywt.Wavelet`."""

    @property
    def dec_lo(self) -> Sequence[float]: ...


type Wavelet = str | FilterBank
type LabelMapping = Literal["uniform", "ri", "riu2"] | None
type Border = Literal["reflect", "wrap", "constant"]
type Compare = Literal["both", "radii", "levels"]
type Grid = int | tuple[int, int] | None
type Ring = tuple[int, float]  # A wavelet level, and a radius.

MAPPINGS: tuple[LabelMapping, ...] = (None, "uniform", "ri", "riu2")
MAX_RADIUS = 1024  # The engine's blocks grow with its square.
MAX_BINS = 2**24  # 128 MB of counts.
MAX_SUPPORT = 8192  # Pixels that a wavelet level's filter may span.
_MAX_POINTS = 32  # The bits of a code.
_MAX_RI_POINTS = 16  # Merging rotations needs a table of every code.
_MAX_CELLS_ACROSS = 256  # More are a mistake, such as a cell's size for the number of cells.


def valid_points(n_points: object, mapping: object) -> int:
    count = valid_int("n_points", n_points, 1, _MAX_POINTS)
    if valid_choice("mapping", mapping, MAPPINGS) == "ri" and count > _MAX_RI_POINTS:
        raise ValueError(
            f"mapping='ri' allows up to {_MAX_RI_POINTS} points, not {count}: use 'riu2'"
        )
    return count


def valid_radius(radius: object) -> float:
    return valid_number("radius", radius, 0, MAX_RADIUS, above=True)


def valid_circles(n_points: object, radius: object, mapping: object) -> list[tuple[int, float]]:
    """The points and the radius of each circle. A single value of either serves all."""
    points = as_tuple("n_points", n_points)
    radii = as_tuple("radius", radius)
    n_circles = max(len(points), len(radii))
    if {len(points), len(radii)} - {1, n_circles}:
        raise ValueError("n_points and radius must be of one length, or either a single value")
    circles = []
    for index in range(n_circles):
        count = valid_points(points[index % len(points)], mapping)
        circles.append((count, valid_radius(radii[index % len(radii)])))
    if len(set(circles)) < n_circles:
        raise ValueError("n_points and radius name the same circle twice")
    return circles


def valid_grid(grid: object) -> tuple[int, int]:
    """The number of cells down and across."""
    if grid is None:
        return 1, 1
    sides = as_tuple("grid", grid)
    if len(sides) > 2:
        raise ValueError(f"grid must be (rows, cols), not {grid!r}")
    rows = valid_int("grid", sides[0], 1, _MAX_CELLS_ACROSS)
    cols = valid_int("grid", sides[-1], 1, _MAX_CELLS_ACROSS)
    return rows, cols


def count_bins(n_points: int, mapping: str | None) -> int:
    if mapping == "ri":  # Burnside's count of necklaces.
        return int(sum(2 ** np.gcd(np.arange(n_points), n_points))) // n_points
    sizes = {None: 2**n_points, "uniform": n_points * (n_points - 1) + 3, "riu2": n_points + 2}
    return sizes[mapping]


def valid_bins(n_bins: int) -> int:
    if n_bins > MAX_BINS:
        raise ValueError(
            f"the histograms would have {n_bins:,} bins, of {MAX_BINS:,} allowed: "
            "use mapping='riu2', or fewer points"
        )
    return n_bins


def valid_filter(wavelet: object) -> tuple[float, ...]:
    """The low-pass decomposition filter of a PyWavelets wavelet, or of its name."""
    return tuple(wavelet.dec_lo) if hasattr(wavelet, "dec_lo") else _named_filter(str(wavelet))


@functools.cache
def _named_filter(name: str) -> tuple[float, ...]:
    if name.lower() not in pywt.wavelist(kind="discrete"):
        raise ValueError(f"wavelet must be one of pywt.wavelist(kind='discrete'), not {name!r}")
    return tuple(pywt.Wavelet(name).dec_lo)


def valid_wavelet_levels(levels: object, low_pass: tuple[float, ...]) -> tuple[int, ...]:
    """Level 0 is the image itself. Level k spans 2^k − 1 times as much as the filter."""
    deepest = (MAX_SUPPORT // (len(low_pass) - 1) + 1).bit_length() - 1
    return tuple(valid_int("each of levels", one, 0, deepest) for one in as_tuple("levels", levels))


def mrrd_rings(
    levels: tuple[int, ...], radii: object, compare: object
) -> tuple[tuple[Ring, Ring], ...]:
    """The two rings that each MRRD map compares."""
    sizes = tuple(map(valid_radius, as_tuple("radii", radii, at_least=2)))
    if len(levels) != 2 or levels[0] == levels[1]:
        raise ValueError(f"levels must be two different levels, not {levels}")
    if len(set(sizes)) < len(sizes):
        raise ValueError(f"radii must all differ, not {sizes}")
    return _rings(levels, sizes, valid_choice("compare", compare, ("both", "radii", "levels")))


@functools.lru_cache(maxsize=64)
def _rings(
    levels: tuple[int, ...], radii: tuple[float, ...], compare: str
) -> tuple[tuple[Ring, Ring], ...]:
    first, second = levels
    if compare == "both":
        return tuple(((first, n), (second, m)) for n, m in itertools.permutations(radii, 2))
    if compare == "levels":
        return tuple(((first, radius), (second, radius)) for radius in radii)
    cases = itertools.product(levels, itertools.combinations(radii, 2))
    return tuple(((level, n), (level, m)) for level, (n, m) in cases)
