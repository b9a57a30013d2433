"""The local descriptors of the default features: edges and colour, on every scale of a pyramid.

The parts of a recipe have much work in common, so a strip is described for all of them at once.
"""

import functools
import math
from collections.abc import Iterator
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ...image.pixels import strip_height
from ...kernels import colour, edges
from ...local.descriptor import Descriptors, LocalDescriptor
from ...local.strips import Grid, Strip, StripPlace
from ...typing import Array
from .pyramid import PyramidPlan, build_pyramid, lay_out_levels
from .recipe import ColourRecipe, EdgeRecipe, PartRecipe, Recipe, Spacing
from .units import Units

_LEAST_STRIP_ROWS = 256  # Neighbouring strips both read some 50 rows, for the coarsest patches.


class _Family(NamedTuple):
    """The parts that are described together."""

    parts: tuple[PartRecipe, ...]
    pyramid: PyramidPlan
    spacing: Spacing
    density: float


class _Plan(NamedTuple):
    """What is to be described in a strip."""

    grids: tuple[tuple[Grid, ...], ...]  # Of each part.
    rows: tuple[slice, ...]  # Of each part, among the values of its kind of descriptor.
    edge_grids: Array  # Of `edges.GRID`.
    turn_offsets: tuple[float, ...]  # The angle of each bank of edge filters.
    n_edges: int
    colour_grids: Array  # Of `colour.GRID`.
    n_colours: int


class PyramidDescriptor(LocalDescriptor):
    """One part of a recipe."""

    def __init__(self, family: _Family, number: int) -> None:
        self._family = family
        self._number = number
        self._describe_all = functools.partial(_describe_all, family)
        self._reach = 1 / min(family.pyramid.scales)  # The image's pixels in one of the coarsest.
        self.side = _kernel_of(family.parts[number]).SIDE
        self.length = _kernel_of(family.parts[number]).LENGTH
        self.margin = math.ceil(self._reach)

    @property
    def span(self) -> int:
        return math.ceil(self.side * self._reach)

    def strip_rows(self, width: int) -> int:
        # Large images are described sparsely, so their strips can be four times the usual size.
        return strip_height(width // 4, at_least=_LEAST_STRIP_ROWS)

    def describe(self, strip: Strip) -> Descriptors:
        return strip.shared(id(self._family), self._describe_all)[self._number]


def make_descriptors(
    recipe: Recipe, units: Units, n_scales: int, density: float
) -> dict[str, PyramidDescriptor]:
    """The local descriptor of each part of a recipe, on its first `n_scales`."""
    parts = tuple(recipe.parts.values())
    scales = tuple(dict.fromkeys([1.0, *recipe.scales[:n_scales]]))
    colour_scales = tuple(
        scale
        for scale in scales
        if any(_kernel_of(part) is colour and scale in part.scales for part in parts)
    )
    family = _Family(parts, PyramidPlan(units, scales, colour_scales), recipe.spacing, density)
    return {name: PyramidDescriptor(family, number) for number, name in enumerate(recipe.parts)}


def _describe_all(family: _Family, strip: Strip) -> list[Descriptors]:
    plan = _plan(family, strip.place)
    values, levels, has_gaps = build_pyramid(family.pyramid, strip)
    edge_values = np.empty((plan.n_edges, edges.LENGTH), np.float32)
    colour_values = np.empty((plan.n_colours, colour.LENGTH), np.float32)
    if plan.n_edges:
        edges.describe(
            values, levels, plan.edge_grids, *edges.banks(plan.turn_offsets), edge_values
        )
    if plan.n_colours:
        colour.describe(values, levels, plan.colour_grids, colour_values)

    found = []
    for part, grids, rows in zip(family.parts, plan.grids, plan.rows, strict=True):
        if isinstance(part.descriptor, EdgeRecipe):
            own = edge_values[rows]
            counts = ~np.isnan(own[:, 0]) if has_gaps else None  # A gap spoils every value.
        else:
            own = colour_values[rows]
            counts = ~np.isnan(own.sum(axis=1)) if has_gaps else None
        found.append(Descriptors(own, grids, counts))
    return found


@functools.lru_cache(maxsize=256)
def _plan(family: _Family, place: StripPlace) -> _Plan:
    levels, _ = lay_out_levels(family.pyramid, place)
    corners = levels[["top", "left"]].tolist()
    sparseness = _sparseness(family, place)
    records: dict[type, list[tuple[float, ...]]] = {EdgeRecipe: [], ColourRecipe: []}
    sizes = {EdgeRecipe: 0, ColourRecipe: 0}
    banks: dict[float, int] = {}
    part_grids = []
    part_rows = []
    for part in family.parts:
        kind = type(part.descriptor)
        first = sizes[kind]
        grids = []
        for level, zoom in enumerate(family.pyramid.scales):
            for grid, offset in _grids(part, family.spacing, place, zoom, sparseness):
                top = grid.rows.start - corners[level][0]
                left = grid.cols.start - corners[level][1]
                where = level, sizes[kind], top, left, *grid.shape[:2], grid.rows.step
                if isinstance(part.descriptor, EdgeRecipe):
                    bank = banks.setdefault(offset, len(banks))
                    records[kind].append((*where, bank, *_turns(part.descriptor, grid)))
                else:
                    records[kind].append((*where, *part.descriptor))
                sizes[kind] += grid.size
                grids.append(grid)
        part_grids.append(tuple(grids))
        part_rows.append(slice(first, sizes[kind]))

    return _Plan(
        grids=tuple(part_grids),
        rows=tuple(part_rows),
        edge_grids=np.array(records[EdgeRecipe], edges.GRID),
        turn_offsets=tuple(banks),
        n_edges=sizes[EdgeRecipe],
        colour_grids=np.array(records[ColourRecipe], colour.GRID),
        n_colours=sizes[ColourRecipe],
    )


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
    n_turns = part.descriptor.n_turns if isinstance(part.descriptor, EdgeRecipe) else 1
    n_banks = max(1, n_turns // edges.TURNS)
    crowding = zoom**rules.crowding
    spacing = part.spacing * sparseness * crowding * n_banks**0.5
    step = max(1, round(spacing))
    # Closer than a pixel, descriptors are added by taking several turns at each point.
    repeats = min(n_turns, edges.TURNS, 2 ** max(0, round(-2 * math.log2(spacing))))
    weight = step**2 / repeats / n_banks / crowding**2
    for bank in range(n_banks):
        rows, cols, side, *_ = place.grid(_kernel_of(part).SIDE, step, zoom, bank * step // n_banks)
        if rows and cols:
            yield Grid(rows, cols, side, zoom, repeats, weight), 2 * math.pi * bank / n_turns


def _turns(recipe: EdgeRecipe, grid: Grid) -> tuple[int, int, int, float]:
    """The last fields of `edges.GRID`."""
    step = grid.rows.step
    first_turn = edges.turn_at(grid.rows.start // step, grid.cols.start // step)
    return min(recipe.n_turns, edges.TURNS), first_turn, grid.repeats, recipe.floor


def _kernel_of(part: PartRecipe) -> ModuleType:
    return edges if isinstance(part.descriptor, EdgeRecipe) else colour
