"""The two kinds of local descriptor, each on a grid of one level of the pyramid."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from ...kernels import edges, tints
from ...typing import Array
from .pyramid import Level

FACTORS: tuple[float, ...] = (1, 0.7, 0.5, 0.35, 0.25)


class Grid(NamedTuple):
    """Descriptors as (rows, cols, repeats, length). Those that read a gap hold NaN."""

    values: Array
    top: int  # Of the first patch, in the level's pixels.
    left: int
    step: int


class Kind(Protocol):
    side: int
    length: int
    factors: tuple[float, ...]
    n_grids: int

    def grids(self, level: Level, spacing: float) -> Iterator[Grid]:
        """Yield grids that together have about one descriptor to `spacing` squared."""


def _blank_grid(
    kind: Kind, level: Level, step: int, down: int = 0, repeats: int = 1
) -> tuple[Grid, list[Array]]:
    """The level's part of the grid that starts `down` rows in, and the planes from there."""
    height, width = level.planes[0].shape
    top, left = (down - level.top) % step, -level.left % step
    rows, cols = (
        range(top, min(level.n_own, height - kind.side + 1), step),
        range(left, width - kind.side + 1, step),
    )
    values = np.empty((len(rows), len(cols), repeats, kind.length), np.float32)
    planes = [np.ascontiguousarray(plane[top:, left:]) for plane in level.planes]
    return Grid(values, level.top + top, level.left + left, step), planes


class Edges:
    """Histograms of edges and lines in four cells, at 2 turns, or a multiple of 8."""

    side, length, factors = edges.CELL + 6, 4 * edges.CHANNELS, FACTORS
    floor = 0.15

    def __init__(self, n_turns: int) -> None:
        # Turning by 45° only reorders the channels. A finer turn needs a bank of its own.
        turns = np.arange(0, 8, 8 // min(n_turns, 8))
        orders = [
            [np.roll(part, -turn) for part in np.split(np.arange(16), [8, 12])] for turn in turns
        ]
        self._orders = np.array([np.concatenate(order) for order in orders], np.uint8)
        self._banks, self.n_grids = [], max(1, n_turns // 8)
        for offset in 2 * np.pi / n_turns * np.arange(self.n_grids):
            angles = offset + np.pi / 4 * (turns[:, None] + [1, 3, 5, 7])
            cells = np.rint(3 + 8**0.5 * np.dstack([np.sin(angles), np.cos(angles)]))
            self._banks.append((edges.vote_matrix(offset), cells.astype(np.int64)))

    def grids(self, level: Level, spacing: float) -> Iterator[Grid]:
        level = level._replace(planes=level.planes[:1])  # Edges are of grey alone.
        spacing *= self.n_grids**0.5
        step = max(1, round(spacing))
        repeats = min(len(self._orders), 2 ** max(0, round(-2 * math.log2(spacing))))
        for number, bank in enumerate(self._banks):
            grid, (plane,) = _blank_grid(self, level, step, number * step // self.n_grids, repeats)
            if grid.values.size:
                turn = 3 * (grid.top // step) + grid.left // step
                edges.describe(plane, *bank, self._orders, step, turn, self.floor, grid.values)
                yield grid


class Tints:
    """Each colour plane's local mean, deviation and slopes."""

    side, length, factors, n_grids = tints.SIDE, 3 * tints.LENGTH, FACTORS[::2], 1

    def __init__(self, is_invariant: bool) -> None:
        self._is_invariant = is_invariant

    def grids(self, level: Level, spacing: float) -> Iterator[Grid]:
        grid, planes = _blank_grid(self, level, max(1, round(spacing)))
        if grid.values.size:
            for index, plane in enumerate(planes):
                mean_factor = 1.0 if index else 0.15  # Lighting moves brightness far more than hue.
                tints.describe(
                    plane,
                    grid.step,
                    self._is_invariant,
                    mean_factor,
                    index * tints.LENGTH,
                    grid.values[:, :, 0],
                )
            yield grid
