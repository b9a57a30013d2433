"""One binary pattern, as a plan for the circular-sampling engine."""

import copy
import functools
import itertools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...kernels import circles, mappings
from ...typing import Array
from .parameters import count_bins

_KINDS = {
    None: mappings.NONE,
    "uniform": mappings.UNIFORM,
    "riu2": mappings.RIU2,
    "ri": mappings.TABLE,
    "least_rotation": mappings.LEAST_ROTATION,
}
_UNDERFLOW = 1e-300  # Near this size, rounding is no longer relative.
_FLOAT32_ERROR = 1e-4  # The most that float32 can be out in a few taps of 8-bit pixels.
_NO_TABLE = np.zeros(1, np.int32)

type Taps = dict[tuple[int, int], float]  # Weights by pixel offset.


class Term(NamedTuple):
    """`sign` times (the mean of the samples at `radii`, less the centre), on one level."""

    level: int
    radii: tuple[float, ...]
    sign: int = 1


class Levels(NamedTuple):
    """The planes of some rows of an image, by level, each with how far it reaches up and left."""

    planes: dict[int, tuple[Array, int]]
    has_gaps: bool
    rounding: float


class Box(NamedTuple):
    """The centre pixels to work on, within `Levels`."""

    top: int
    left: int
    height: int
    width: int


class Comparison:
    """Bit p is set if the terms at angle 2πp/P add up to `threshold` or more.

    A `threshold` of None is given with each run, as it is for measuring the differences.
    With a `spacing`, pixels that far apart count as neighbours, as they would after decimation.
    """

    def __init__(
        self,
        terms: tuple[Term, ...],
        n_points: int,
        mapping: str | None,
        spacing: int = 1,
        threshold: float | None = 0.0,
    ) -> None:
        self.n_points, self.mapping, self.threshold = n_points, mapping, threshold
        self.reach = spacing * max(math.ceil(radius) for term in terms for radius in term.radii)
        self._levels = terms[0].level, terms[-1].level
        self._table = _necklace_table(n_points) if mapping == "ri" else _NO_TABLE
        rays = [[_ray_taps(term.radii, p, n_points) for term in terms] for p in range(n_points)]
        self._narrow_threshold = None
        if len(terms) == 1 and threshold == 0:
            rays = [[_without_centre(taps)] for (taps,) in rays]
            if (gap := min(_eight_bit_gap(taps) for (taps,) in rays)) > _FLOAT32_ERROR * 2:
                self._narrow_threshold = -min(gap, 1) / 2

        rows = [
            (plane, dy * spacing, dx * spacing, weight)
            for ray in rays
            for plane, taps in enumerate(ray)
            for (dy, dx), weight in taps.items()
        ]
        header = n_points, self.reach, _KINDS[mapping], len(terms)
        ends = itertools.accumulate(sum(map(len, ray)) for ray in rays)
        self._plan = np.array([*header, *ends, *(n for row in rows for n in row[:3])], np.int64)
        self._weights = np.array([*(term.sign for term in terms), *(row[3] for row in rows)], float)
        # Each tap rounds once, and a weight's error grows with the radius.
        self._slack = 2.0**-49 * (len(rows) // n_points + self.reach + 2 * max(self._levels))

    def at(self, threshold: float) -> Comparison:
        """A copy with this threshold in place of None, which is far quicker than planning anew."""
        settled = copy.copy(self)
        settled.threshold = threshold
        return settled

    @functools.cached_property
    def n_bins(self) -> int:
        return count_bins(self.n_points, self.mapping)

    @functools.cached_property
    def code_type(self) -> np.dtype:
        return np.min_scalar_type(self.n_bins - 1)

    def count(self, levels: Levels, box: Box, out: Array) -> None:
        """Add the labels of the pixels that count to int64 `out`."""
        self.run(circles.COUNT, levels, box, out[None])

    def labels(self, levels: Levels, box: Box) -> Array:
        """Return each pixel's int32 label, or −1 if it does not count."""
        out = np.empty((box.height, box.width), np.int32)
        self.run(circles.LABEL, levels, box, out)
        return out

    def run(self, task: int, levels: Levels, box: Box, out: Array, threshold: float = 0.0) -> None:
        """Do one of the engine's tasks."""
        top, left, height, width = box
        if not (height and width):
            return
        first, first_origin = levels.planes[self._levels[0]]
        second, second_origin = levels.planes[self._levels[1]]
        if first.dtype != second.dtype:  # One is level 0, the image itself.
            first, second = np.asarray(first, "f8"), np.asarray(second, "f8")
        real: type = np.float64
        if task >= circles.MAGNITUDE:
            slack = 0.0
        elif self._narrow_threshold is not None and first.dtype.char == "B":
            real, threshold, slack = np.float32, self._narrow_threshold, 0.0
        else:
            threshold, slack = (
                (self.threshold or threshold) - _UNDERFLOW,
                self._slack + levels.rounding,
            )
        sample = circles.sampler(
            task, levels.has_gaps and task in (circles.COUNT, circles.LABEL), real
        )
        sample(
            first[top - left :], first_origin + left, second[top - left :], second_origin + left,
            height, width, self._plan, self._weights, self._table, threshold, slack, out,
        )  # fmt: skip

    def relabel(self, codes: Array) -> None:
        """Apply this pattern's mapping to unmapped int32 labels, in place."""
        mappings.relabel_any(self.n_points, _KINDS[self.mapping], self._table, codes.reshape(-1))


def _ray_taps(radii: tuple[float, ...], point: int, n_points: int) -> Taps:
    """The bilinear weights of the mean of the samples on one ray."""
    down, across = -_sine(4 * point, n_points), _sine(4 * point + n_points, n_points)
    taps: Taps = defaultdict(float)
    for radius in radii:
        for dy, row_weight in _neighbours(radius * down):
            for dx, col_weight in _neighbours(radius * across):
                taps[dy, dx] += row_weight * col_weight / len(radii)
    return taps


def _without_centre(taps: Taps) -> Taps:
    """Fewer taps that give a difference of the same sign."""
    others = {offset: weight for offset, weight in taps.items() if offset != (0, 0)}
    return {offset: weight / math.fsum(others.values()) for offset, weight in others.items()}


def _eight_bit_gap(taps: Taps) -> float:
    """The smallest difference, other than a tie, that 8-bit pixels can give. Zero if unknown.

    If it is well above float32's error, float32 decides every bit exactly, at twice the speed.
    """
    weights = sorted(set(taps.values()))
    if len(weights) > 2 or len(taps) > 4:
        return 0.0
    small = np.arange(1, 255 * list(taps.values()).count(weights[0]) + 1) * weights[0]
    gaps = abs(small - np.rint(small / weights[-1]) * weights[-1])
    return float(gaps.min(where=gaps > 1e-12, initial=weights[0]))


def _sine(angle: int, right_angle: int) -> float:
    """A sine from the first quadrant's, so that mirrored points get the very same weights."""
    half_turns, angle = divmod(angle, 2 * right_angle)
    angle = min(angle, 2 * right_angle - angle)
    return (-1) ** half_turns * math.sin(math.pi / 2 * angle / right_angle)


def _neighbours(position: float) -> list[tuple[int, float]]:
    """The pixels on either side of a position, and their weights. On a pixel, only that one."""
    if abs(position - round(position)) <= 1e-14 * abs(position):
        return [(round(position), 1.0)]
    sign, (share, whole) = int(math.copysign(1, position)), math.modf(abs(position))
    return [(sign * int(whole), 1 - share), (sign * (int(whole) + 1), share)]


@functools.cache
def _necklace_table(n_points: int) -> Array:
    """Each code's rank among the least rotations."""
    least = np.arange(2**n_points, dtype=np.int32)
    mappings.relabel_any(n_points, mappings.LEAST_ROTATION, _NO_TABLE, least)
    return np.unique(least, return_inverse=True)[1].astype(np.int32)
