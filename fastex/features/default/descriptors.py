"""Each part of a recipe as a local descriptor: where its grids lie on every scale of a strip.

The parts have much work in common, so a strip is described for all of them at once.
"""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...image.pixels import strip_height
from ...kernels.edges import TURNS
from ...local.descriptor import Descriptors, LocalDescriptor
from ...local.strips import Grid, Strip, StripPlace
from .bands import Mixing
from .edges_and_colour import Describe, GridTask, Kind
from .pyramid import PyramidPlan, build_pyramid, lay_out_levels
from .recipe import PartRecipe, Recipe, Spacing
from .units import Units

_LEAST_STRIP_ROWS = 256  # Neighbouring strips both read some 50 rows, for the coarsest patches.

type _Batch = tuple[type[Kind], range]  # A class of descriptor, and its planes.
type _DescribeAll = Callable[[Strip], list[Descriptors]]


class _Family(NamedTuple):
    """The parts that are described together."""

    parts: tuple[PartRecipe, ...]
    pyramid: PyramidPlan
    spacing: Spacing
    density: float


class _PartPlan(NamedTuple):
    """Where one part's descriptors lie."""

    batch: _Batch
    rows: slice  # Among the values of its batch.
    grids: tuple[Grid, ...]


class PyramidDescriptor(LocalDescriptor):
    """One part of a recipe."""

    def __init__(self, family: _Family, number: int, describe_all: _DescribeAll) -> None:
        self._number = number
        self._describe_all = describe_all
        self._reach = 1 / min(family.pyramid.scales)  # The image's pixels in one of the coarsest.
        self.side = family.parts[number].kind.side
        self.length = family.parts[number].kind.length

    @property
    def margin(self) -> int:
        return math.ceil(self._reach)

    @property
    def span(self) -> int:
        return math.ceil(self.side * self._reach)

    def strip_rows(self, width: int) -> int:
        # Large images are described sparsely, so their strips can be four times the usual size.
        return strip_height(width // 4, at_least=_LEAST_STRIP_ROWS)

    def describe(self, strip: Strip) -> Descriptors:
        return strip.cached(self._describe_all)[self._number]


def make_descriptors(
    recipe: Recipe, units: Units | Mixing, n_scales: int, density: float
) -> dict[str, PyramidDescriptor]:
    """The local descriptor of each part of a recipe, on its first `n_scales`."""
    parts = tuple(recipe.parts.values())
    scales = tuple(dict.fromkeys([1.0, *recipe.scales[:n_scales]]))
    n_planes = [
        max((part.kind.planes.stop for part in parts if scale in part.scales), default=1)
        for scale in scales
    ]
    n_planes[0] = max(n_planes)  # The others are shrunk from it.
    family = _Family(parts, PyramidPlan(scales, tuple(n_planes)), recipe.spacing, density)
    describe_all = functools.partial(_describe_all, family, units)
    return {
        name: PyramidDescriptor(family, number, describe_all)
        for number, name in enumerate(recipe.parts)
    }


def _describe_all(family: _Family, units: Units | Mixing, strip: Strip) -> list[Descriptors]:
    describers, parts = _plan(family, strip.place)
    pyramid = build_pyramid(family.pyramid, units, strip)
    by_batch = {batch: describe(pyramid) for batch, describe in describers.items()}
    found = []
    for batch, rows, grids in parts:
        values, is_counted = by_batch[batch]
        own_counted = None if is_counted is None else is_counted[rows]
        found.append(Descriptors(values[rows], grids, own_counted))
    return found


@functools.lru_cache(maxsize=256)
def _plan(family: _Family, place: StripPlace) -> tuple[dict[_Batch, Describe], list[_PartPlan]]:
    """How to describe all the grids of each batch in a strip, and which of them are each part's."""
    levels, _ = lay_out_levels(family.pyramid, place)
    sparseness = _sparseness(family, place)
    tasks = defaultdict[_Batch, list[GridTask]](list)
    sizes = Counter[_Batch]()
    plans = []
    for part in family.parts:
        batch = type(part.kind), part.kind.planes
        first = sizes[batch]
        grids = []
        for level, (zoom, _, _, level_top, level_left, _, _) in enumerate(levels.tolist()):
            for grid, angle in _grids(part, family.spacing, place, zoom, sparseness):
                top = grid.rows.start - level_top
                left = grid.cols.start - level_left
                tasks[batch].append(
                    GridTask(part.kind, grid, angle, level, sizes[batch], top, left)
                )
                sizes[batch] += grid.size
                grids.append(grid)
        plans.append(_PartPlan(batch, slice(first, sizes[batch]), tuple(grids)))
    describers = {}
    for batch in dict.fromkeys(plan.batch for plan in plans):
        kind, planes = batch
        describers[batch] = kind.prepare(planes, tasks[batch], sizes[batch])
    return describers, plans


def _sparseness(family: _Family, place: StripPlace) -> float:
    """The factor on every spacing."""
    spacing = family.spacing
    sparseness = (max(place.area, 1) / spacing.usual_area) ** spacing.growth / family.density**0.5
    return max(sparseness, spacing.densest_map) if place.is_for_windows else sparseness


def _grids(
    part: PartRecipe, rules: Spacing, place: StripPlace, zoom: float, sparseness: float
) -> Iterator[tuple[Grid, float]]:
    """Yield a part's grids on one scale, each with the angle of its bank of filters.

    Coarse scales are sampled more densely, and so count for more than their area. A grid's weight
    makes up for rounding its spacing, which keeps that balance at any density.
    """
    if zoom not in part.scales:
        return
    n_turns = part.kind.n_turns
    n_banks = max(1, n_turns // TURNS)
    crowding = zoom**rules.crowding
    spacing = part.spacing * sparseness * crowding * n_banks**0.5
    step = max(1, round(spacing))
    # Closer than a pixel, descriptors are added by taking several turns at each point.
    repeats = min(n_turns, TURNS, 2 ** max(0, round(-2 * math.log2(spacing))))
    weight = step**2 / repeats / n_banks / crowding**2
    for bank in range(n_banks):
        rows, cols, side, *_ = place.grid(part.kind.side, step, zoom, bank * step // n_banks)
        if rows and cols:
            yield Grid(rows, cols, side, zoom, repeats, weight), 2 * math.pi * bank / n_turns
