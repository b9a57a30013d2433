"""Which pixels each bit of a pattern reads, and with what weights, as a plan for the engine."""

import functools
import itertools
import math
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from ...kernels.circle_codes import NARROW_ERROR
from ...typing import Array

type Taps = dict[tuple[int, int], float]  # Weights by pixel offset.
type Neighbours = list[tuple[int, float]]  # Offsets along one axis, with their weights.

_BRIGHTEST = 255
_TIE = 1e-12  # A smaller difference of 8-bit pixels is only the rounding of their weights.
_LEAST_NARROW_SHARE = 1 / 3  # Fewer rays in float32 would not repay a second copy of the pixels.


class Term(NamedTuple):
    """`sign` times (the mean of the samples at `radii`, less the centre), on one level."""

    level: int
    radii: tuple[float, ...]
    sign: int = 1


class Plan(NamedTuple):
    """The arguments of `circles.sampler` that describe the rays, in its order."""

    signs: Array
    samples: Array
    weights: Array
    n_narrow: int
    longest_ray: int


class _Sample(NamedTuple):
    """A row of `Plan.samples`, and one of `Plan.weights`."""

    place: tuple[int, int, int, int]
    weights: tuple[float, float, float]


class Rays:
    """The terms at each angle 2πp/P. Pixels `spacing` apart count as neighbours."""

    def __init__(
        self, terms: tuple[Term, ...], n_points: int, spacing: int, only_signs: bool
    ) -> None:
        """With `only_signs`, a difference may be scaled by any positive number."""
        self._terms = terms
        self._n_points = n_points
        self._spacing = spacing
        self._may_scale = only_signs and len(terms) == 1
        self.n_taps = sum(len(self._taps(term, p)) for term in terms for p in range(n_points))
        self.plan = self._plan(narrow=[])
        self._split_plans: dict[int, Plan] = {}

    @functools.cached_property
    def footprint(self) -> Array:
        """The int64 row and column of each pixel that is read, and of the centre."""
        offsets = {(0, 0)}
        for term, point in itertools.product(self._terms, range(self._n_points)):
            offsets.update(self._taps(term, point))
        return np.array(sorted(offsets), np.int64) * self._spacing

    def split_plan(self, n_bytes: int) -> Plan:
        """The plan for integers of 1 or 2 bytes, with the rays that float32 decides put first."""
        if n_bytes not in self._split_plans:
            self._split_plans[n_bytes] = self._split(n_bytes)
        return self._split_plans[n_bytes]

    def _split(self, n_bytes: int) -> Plan:
        term = self._terms[0]
        if not self._may_scale or term.sign < 0:
            return self.plan
        narrow = []
        for point in range(self._n_points):
            weights = tuple(sorted(self._taps(term, point).values()))
            is_one_pixel = len(weights) == 1
            if is_one_pixel or (n_bytes == 1 and _eight_bit_gap(weights) > 2 * NARROW_ERROR):
                narrow.append(point)
        if len(narrow) < _LEAST_NARROW_SHARE * self._n_points:
            return self.plan
        return self._plan(narrow)

    def _plan(self, narrow: list[int]) -> Plan:
        wide = [point for point in range(self._n_points) if point not in narrow]
        places = []
        weights = []
        n_narrow = longest_ray = 0
        for point in narrow + wide:
            ray = self._samples(point, is_narrow=point in narrow)
            bits = [0] * (len(ray) - 1) + [1 << point % 32]  # Only measures have more points.
            places += [(*sample.place, bit) for sample, bit in zip(ray, bits, strict=True)]
            weights += [sample.weights for sample in ray]
            n_narrow += len(ray) if point in narrow else 0
            longest_ray = max(longest_ray, len(ray))
        return Plan(
            signs=np.array([term.sign for term in self._terms], np.float64),
            samples=np.array(places, np.int64),
            weights=np.array(weights, np.float64),
            n_narrow=n_narrow,
            longest_ray=longest_ray,
        )

    def _samples(self, point: int, is_narrow: bool) -> list[_Sample]:
        """One ray's cells and lone taps."""
        samples = []
        for plane, term in enumerate(self._terms):
            taps = self._taps(term, point)
            # A cell is quicker than its three taps beside the centre. But they are what was proved
            # exact in float32, and on a tiny circle the centre's slack would swamp their sum.
            fewest_taps = 3 if min(term.radii) >= 1 and not is_narrow else 4
            around = [self._around(radius, point) for radius in term.radii]
            are_cells = all(len(rows) == len(cols) == 2 for rows, cols in around)
            if are_cells and len(taps) >= fewest_taps * len(around) and self._spacing == 1:
                samples += [_cell(plane, rows, cols, 1 / len(around)) for rows, cols in around]
                continue
            for (row, col), weight in taps.items():
                across = col * self._spacing
                place = plane, row * self._spacing, across, across
                samples.append(_Sample(place, (weight, 0.0, 0.0)))
        return samples

    def _taps(self, term: Term, point: int) -> Taps:
        """The bilinear weights of the mean of a term's samples on one ray."""
        taps: Taps = defaultdict(float)
        for radius in term.radii:
            rows, cols = self._around(radius, point)
            for row, row_weight in rows:
                for col, col_weight in cols:
                    taps[row, col] += row_weight * col_weight / len(term.radii)
        return _without_centre(taps) if self._may_scale else taps

    def _around(self, radius: float, point: int) -> tuple[Neighbours, Neighbours]:
        """The rows and the columns that a sample lies between."""
        angle = 4 * point  # In units of which a right angle has P.
        down = -_sine(angle, self._n_points)
        across = _sine(angle + self._n_points, self._n_points)
        return _neighbours(radius * down), _neighbours(radius * across)


def _cell(plane: int, rows: Neighbours, cols: Neighbours, share: float) -> _Sample:
    """The heavier column comes first, so that the other's ratio to it is at most 1."""
    (top, upper), (_, lower) = sorted(rows)
    (far, light), (near, heavy) = sorted(cols, key=lambda neighbour: neighbour[1])
    return _Sample(
        (plane, top, near, far), (upper * heavy * share, lower * heavy * share, light / heavy)
    )


def _without_centre(taps: Taps) -> Taps:
    """Fewer taps that give a difference of the same sign."""
    others = {offset: weight for offset, weight in taps.items() if offset != (0, 0)}
    total = math.fsum(others.values())
    return {offset: weight / total for offset, weight in others.items()}


@functools.lru_cache(maxsize=256)
def _eight_bit_gap(weights: tuple[float, ...]) -> float:
    """A lower bound on the differences, other than ties, that 8-bit pixels give with these weights.

    It tries every sum of the pixels, less the centre, that share a weight. So it gives up, with
    zero, unless there are few.
    """
    *lighter, (heaviest, n_heaviest) = sorted(Counter(weights).items())
    if len(lighter) > 2 or len(weights) > 4:
        return 0.0
    counts = [count for _, count in lighter]
    sums = list(np.ix_(*[np.arange(-_BRIGHTEST * n, _BRIGHTEST * n + 1.0) for n in counts]))
    partial = sum(weight * total for (weight, _), total in zip(lighter, sums, strict=True))
    # Of the sums of the heaviest pixels, only the one that best cancels the others can matter.
    sums.append(np.rint(-partial / heaviest))
    gaps = np.abs(partial + sums[-1] * heaviest)
    means = [total / count for total, count in zip(sums, [*counts, n_heaviest], strict=True)]
    highest = functools.reduce(np.maximum, means, np.zeros(1))
    lowest = functools.reduce(np.minimum, means, np.zeros(1))
    is_possible = highest - lowest <= _BRIGHTEST
    return float(np.where(is_possible & (gaps > _TIE), gaps, 1).min(initial=heaviest / 2))


def _sine(angle: int, right_angle: int) -> float:
    """A sine from the first quadrant's, so that mirrored points get the very same weights."""
    half_turns, angle = divmod(angle, 2 * right_angle)
    angle = min(angle, 2 * right_angle - angle)
    is_half = 3 * angle == right_angle  # Rounded, it would make equal weights differ.
    size = 0.5 if is_half else math.sin(math.pi / 2 * angle / right_angle)
    return (-1) ** half_turns * size


def _neighbours(position: float) -> Neighbours:
    """The pixels on either side of a position, and their weights. On a pixel, only that one."""
    if math.isclose(position, round(position), rel_tol=1e-14):  # Within the rounding of a sine.
        return [(round(position), 1.0)]
    sign = int(math.copysign(1, position))
    share, whole = math.modf(abs(position))
    return [(sign * int(whole), 1 - share), (sign * (int(whole) + 1), share)]
