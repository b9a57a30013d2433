"""The kinds of local descriptor that a recipe may name. Each describes grids on a pyramid."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from ...checks import valid_flag, valid_int, valid_number
from ...kernels import bands, colour, edges
from ...local.strips import Grid
from ...typing import Array
from .pyramid import Pyramid

_MAX_TURNS = 64  # Under 6° apart, which 3×3 filters cannot tell.
_MAX_FACTOR = 1e6  # Far over any use, and far under what would overflow.

# Gives the values of all its grids end to end, and which of them count, or None if all do.
type Describe = Callable[[Pyramid], tuple[Array, Array | None]]


class GridTask[K](NamedTuple):
    """One grid to describe."""

    kind: K
    grid: Grid
    angle: float  # Of its filters.
    level: int
    start: int  # Its first row among the values.
    top: int  # Of its first patch, in the level's piece.
    left: int

    @property
    def place(self) -> tuple[int, ...]:
        """The fields of `kernels.pyramid.GRID_PLACE`."""
        rows, cols, *_ = self.grid
        return self.level, self.start, self.top, self.left, len(rows), len(cols), rows.step


class Kind(Hashable, Protocol):
    """A kind of descriptor, with its settings."""

    side: ClassVar[int]

    @property
    def length(self) -> int:
        """The number of values in a descriptor."""

    @property
    def planes(self) -> range:
        """Those that it reads. Descriptors of one class and the same planes are made together."""

    @property
    def n_turns(self) -> int:
        """How many rotations of a patch are pooled."""

    @classmethod
    def from_data(cls, data: Mapping[str, object]) -> Self:
        """Check the settings in one part of a recipe."""

    @classmethod
    def prepare(cls, planes: range, tasks: Sequence[GridTask[Self]], size: int) -> Describe:
        """Prepare to describe some grids together, which have `size` descriptors in all."""


@dataclass(frozen=True)
class Edges:
    """Histograms of edges and lines in four cells."""

    n_turns: int  # 1, 2, 4 or a multiple of 8.
    floor: float  # Added to a patch's mean vote, so that noise on flat ground is not amplified.
    planes: range  # Only one.

    side: ClassVar[int] = edges.SIDE
    length: ClassVar[int] = edges.LENGTH

    @classmethod
    def from_data(cls, data: Mapping[str, object]) -> Self:
        n_turns = valid_int("n_turns", data["n_turns"], 1, _MAX_TURNS)
        if n_turns % edges.TURNS and edges.TURNS % n_turns:
            raise ValueError(f"n_turns must be 1, 2, 4 or a multiple of 8, not {n_turns}")
        floor = valid_number("floor", data["floor"], 1 / _MAX_FACTOR, _MAX_FACTOR)
        plane = valid_int("plane", data.get("plane", 0), 0, bands.MOST_COMPONENTS - 1)
        return cls(n_turns, floor, range(plane, plane + 1))

    @classmethod
    def prepare(cls, planes: range, tasks: Sequence[GridTask[Self]], size: int) -> Describe:
        angles = tuple(dict.fromkeys(task.angle for task in tasks))
        records = []
        for task in tasks:
            rows, cols, *_ = task.grid
            bank = angles.index(task.angle)
            n_turns = min(task.kind.n_turns, edges.TURNS)
            first_turn = edges.turn_at(rows.start // rows.step, cols.start // cols.step)
            settings = bank, n_turns, first_turn, task.grid.repeats, task.kind.floor
            records.append(task.place + settings)
        grids = np.array(records, edges.GRID)
        return functools.partial(cls._describe, planes.start, grids, *edges.banks(angles), size)

    @staticmethod
    def _describe(
        plane: int, grids: Array, factors: Array, corners: Array, size: int, pyramid: Pyramid
    ) -> tuple[Array, Array | None]:
        values = np.empty((size, edges.LENGTH), np.float32)
        edges.describe(pyramid.values, pyramid.levels_from(plane), grids, factors, corners, values)
        return values, ~np.isnan(values[:, 0]) if pyramid.has_gaps else None  # A gap spoils all.


@dataclass(frozen=True)
class Colour:
    """The local mean, deviation and slopes of grey, and of any colour differences or bands."""

    is_invariant: bool  # Whether slopes lose their direction.
    brightness_weight: float  # Lighting moves brightness far more than hue.
    planes: range  # From the first.

    n_turns: ClassVar[int] = 1
    side: ClassVar[int] = colour.SIDE

    @property
    def length(self) -> int:
        return colour.MEASURES * len(self.planes)

    @classmethod
    def from_data(cls, data: Mapping[str, object]) -> Self:
        return cls(
            valid_flag("is_invariant", data["is_invariant"]),
            valid_number("brightness_weight", data["brightness_weight"], 0, _MAX_FACTOR),
            range(valid_int("n_planes", data.get("n_planes", 3), 1, bands.MOST_COMPONENTS)),
        )

    @classmethod
    def prepare(cls, planes: range, tasks: Sequence[GridTask[Self]], size: int) -> Describe:
        records = [(*one.place, one.kind.is_invariant, one.kind.brightness_weight) for one in tasks]
        shape = size, colour.MEASURES * len(planes)
        return functools.partial(cls._describe, np.array(records, colour.GRID), shape)

    @staticmethod
    def _describe(
        grids: Array, shape: tuple[int, int], pyramid: Pyramid
    ) -> tuple[Array, Array | None]:
        values = np.empty(shape, np.float32)
        colour.describe(pyramid.values, pyramid.levels, grids, values)
        return values, ~np.isnan(values.sum(axis=1)) if pyramid.has_gaps else None


KINDS: dict[str, type[Kind]] = {"edges": Edges, "colour": Colour}  # By their names in a recipe.
