"""One binary pattern, and running the circular-sampling engine for it."""

import copy
import functools
import math
from typing import NamedTuple

import numpy as np

from ...kernels import circles, mappings
from ...kernels.pattern_tasks import COUNT, LABEL, MAGNITUDE, Rectangle
from ...typing import Array
from .parameters import count_bins
from .rays import Rays, Term

_KINDS = {
    None: mappings.NONE,
    "uniform": mappings.UNIFORM,
    "riu2": mappings.RIU2,
    "ri": mappings.TABLE,
    "least_rotation": mappings.LEAST_ROTATION,
}
_UNDERFLOW = 1e-300  # Near this size, rounding is no longer relative.
_SLACK_PER_STEP = 2.0**-49  # Sixteen roundings of float64.
_NO_TABLE = np.zeros(1, np.int32)


class Levels(NamedTuple):
    """The planes of some rows of an image, by level, each with how far it reaches up and left."""

    planes: dict[int, tuple[Array, int]]
    has_gaps: bool
    rounding: float
    n_bytes: int  # Of level 0's integers, even if it is float for its gaps. Otherwise zero.


class Comparison:
    """Bit p is set if the terms at angle 2πp/P add up to `threshold` or more.

    A `threshold` of None is settled later by `at`, or not at all for measuring the differences.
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
        self.n_points = n_points
        self.mapping = mapping
        self._threshold: float | Array = threshold or 0.0
        self.reach = spacing * max(math.ceil(radius) for term in terms for radius in term.radii)
        self._rays = Rays(terms, n_points, spacing, only_signs=threshold == 0)
        self._levels = terms[0].level, terms[-1].level
        self._kind = _KINDS[mapping]
        self._table = _necklace_table(n_points) if mapping == "ri" else _NO_TABLE
        is_plain = terms == (Term(level=0, radii=(1,)),) and threshold == 0
        self._is_square = is_plain and n_points == 8 and spacing == 1
        # Each tap rounds once, a weight's error grows with the radius, and a level has two passes.
        n_steps = self._rays.n_taps // n_points + self.reach + 2 * max(self._levels)
        self._slack = _SLACK_PER_STEP * n_steps

    def at(self, threshold: float | Array) -> Comparison:
        """A copy with this threshold in place of None, which is far quicker than planning anew.

        A comparison of one term can have a threshold for each pixel of its plane.
        """
        settled = copy.copy(self)
        settled._threshold = threshold
        return settled

    @property
    def footprint(self) -> Array:
        """The rows and columns, from the centre, of all the pixels that a code depends on."""
        return self._rays.footprint

    @functools.cached_property
    def n_bins(self) -> int:
        return count_bins(self.n_points, self.mapping)

    @functools.cached_property
    def code_type(self) -> np.dtype:
        return np.min_scalar_type(self.n_bins - 1)

    def count(self, levels: Levels, box: Rectangle, out: Array) -> None:
        """Add the labels of the pixels that count to int64 `out`."""
        self.run(COUNT, levels, box, out[None])

    def labels(self, levels: Levels, box: Rectangle) -> Array:
        """Return each pixel's int32 label, or −1 if it does not count."""
        out = np.empty((box.height, box.width), np.int32)
        self.run(LABEL, levels, box, out)
        return out

    def run(self, task: int, levels: Levels, box: Rectangle, out: Array) -> None:
        """Do one of `pattern_tasks` for the centres in a box, whose circles lie in `levels`."""
        top, left, height, width = box
        if not (height and width):
            return
        first, first_origin = levels.planes[self._levels[0]]
        second, second_origin = levels.planes[self._levels[1]]
        plan = self._rays.plan
        threshold = self._threshold
        if isinstance(threshold, np.ndarray):  # It is subtracted, as a second plane's centre is.
            second = threshold
            threshold = 0.0
            plan = plan._replace(signs=np.append(plan.signs, 1.0))
        if first.dtype != second.dtype:  # One is level 0, the image itself.
            first = np.asarray(first, np.float64)
            second = np.asarray(second, np.float64)

        reads_short_integers = self._levels[0] == 0 and levels.n_bytes in (1, 2)
        if task >= MAGNITUDE:
            arithmetic = circles.WIDE
        elif self._is_square and first.dtype.char == "B":
            arithmetic = circles.SQUARE
        elif reads_short_integers and self._rays.split_plan(levels.n_bytes).n_narrow:
            arithmetic = circles.SPLIT
            plan = self._rays.split_plan(levels.n_bytes)
        else:
            arithmetic = circles.SCREENED

        marks_gaps = levels.has_gaps and task in (COUNT, LABEL)
        circles.sampler(task, arithmetic, marks_gaps)(
            first,
            first_origin + top,
            first_origin + left,
            second,
            second_origin + top,
            second_origin + left,
            height,
            width,
            self.n_points,
            self.reach,
            *plan,
            threshold - _UNDERFLOW,
            self._slack + levels.rounding,
            self._kind,
            self._table,
            out,
        )

    def relabel(self, codes: Array) -> None:
        """Apply this pattern's mapping to unmapped int32 labels, in place."""
        mappings.relabel_any(self.n_points, self._kind, self._table, codes.reshape(-1))


planned = functools.lru_cache(maxsize=256)(Comparison)  # Planning takes longer than a small image.


@functools.cache
def _necklace_table(n_points: int) -> Array:
    """Each code's rank among the least rotations."""
    least = np.arange(2**n_points, dtype=np.int32)
    mappings.relabel_any(n_points, mappings.LEAST_ROTATION, _NO_TABLE, least)
    return np.unique(least, return_inverse=True)[1].astype(np.int32)
