"""One binary pattern, as a plan for the circular-sampling engine."""

import functools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...checks import Array
from ...kernels import circles, mappings
from .parameters import count_bins

_KINDS = {
    None: mappings.NONE,
    "uniform": mappings.UNIFORM,
    "riu2": mappings.RIU2,
    "ri": mappings.TABLE,
    "least_rotation": mappings.LEAST_ROTATION,
}
_UNDERFLOW = 1e-300  # Near this size, rounding is no longer relative.
_NO_TABLE = np.zeros(1, np.int32)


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

    With a `spacing`, pixels that far apart count as neighbours, as they would after decimation.
    """

    def __init__(
        self,
        terms: tuple[Term, ...],
        n_points: int,
        mapping: str | None,
        spacing: int = 1,
        threshold: float = 0.0,
    ) -> None:
        self.n_points, self.mapping, self.threshold = n_points, mapping, threshold
        self.reach = spacing * max(math.ceil(radius) for term in terms for radius in term.radii)
        self._levels = terms[0].level, terms[-1].level
        self._table = _necklace_table(n_points) if mapping == "ri" else _NO_TABLE
        ends, taps, weights = [], [], [float(term.sign) for term in terms]
        for point in range(n_points):
            for plane, term in enumerate(terms):
                for (dy, dx), weight in _ray_taps(term.radii, point, n_points).items():
                    taps += [plane, dy * spacing, dx * spacing]
                    weights.append(weight)
            ends.append(len(taps) // 3)
        header = n_points, self.reach, _KINDS[mapping], len(terms)
        self._plan, self._weights = np.array([*header, *ends, *taps], np.int64), np.array(weights)
        # Each tap rounds once, and a weight's error grows with the radius.
        self._slack = 2.0**-49 * (len(taps) // (3 * n_points) + self.reach + 2 * max(self._levels))

    @functools.cached_property
    def n_bins(self) -> int:
        return count_bins(self.n_points, self.mapping)

    @functools.cached_property
    def code_type(self) -> np.dtype:
        return np.min_scalar_type(self.n_bins - 1)

    def count(self, levels: Levels, box: Box, out: Array) -> None:
        """Add the labels of the pixels that count to int64 `out`."""
        self.run(circles.COUNT, levels, box, out[None])

    def labels(self, levels: Levels, box: Box, threshold: float | None = None) -> Array:
        """Return each pixel's int32 label, or −1 if it does not count."""
        out = np.empty((box.height, box.width), np.int32)
        self.run(circles.LABEL, levels, box, out, threshold)
        return out

    def run(
        self, task: int, levels: Levels, box: Box, out: Array, threshold: float | None = None
    ) -> None:
        """Do one of the engine's tasks."""
        if box.height and box.width:
            first, first_origin = levels.planes[self._levels[0]]
            second, second_origin = levels.planes[self._levels[1]]
            if first.dtype != second.dtype:  # One is level 0, the image itself.
                first, second = np.asarray(first, "f8"), np.asarray(second, "f8")
            skip, is_measure = box.top - box.left, task in (circles.MAGNITUDE, circles.VARIANCE)
            circles.sampler(task, levels.has_gaps and task in (circles.COUNT, circles.LABEL))(
                *(first[skip:], first_origin + box.left, second[skip:], second_origin + box.left),
                *(box.height, box.width, self._plan, self._weights, self._table),
                (self.threshold if threshold is None else threshold)
                - _UNDERFLOW * (not is_measure),
                0.0 if is_measure else self._slack + levels.rounding,
                out,
            )

    def relabel(self, codes: Array) -> None:
        """Apply this pattern's mapping to unmapped int32 labels, in place."""
        mappings.relabel_any(self.n_points, _KINDS[self.mapping], self._table, codes.reshape(-1))


def _ray_taps(radii: tuple[float, ...], point: int, n_points: int) -> dict[tuple[int, int], float]:
    """The bilinear weights of the mean of the samples on one ray, by pixel offset."""
    down, across = -_sine(4 * point, n_points), _sine(4 * point + n_points, n_points)
    taps: dict[tuple[int, int], float] = defaultdict(float)
    for radius in radii:
        for dy, row_weight in _neighbours(radius * down):
            for dx, col_weight in _neighbours(radius * across):
                taps[dy, dx] += row_weight * col_weight / len(radii)
    return taps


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
