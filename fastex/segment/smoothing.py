"""Smoothing the classes of a piece's cells, so that boundaries are short and follow its edges."""

from typing import NamedTuple

import numpy as np

from ..kernels import potts
from ..local.cell_maps import CellMap
from ..typing import Array

_EDGE_REACH = 10  # In cells: what judging an edge reads, and rounding to wide cells.
_LEAST_PROBABILITY = 0.01  # So that no one cell can outvote all its neighbours.
_LEAST_WEIGHT = 0.1  # What a boundary costs along the strongest edge, where flat ground costs 1.1.
_FLAT_STEP = 0.02  # A squared step, in deviations, below which nothing is an edge.
_DRAWN_COST = 10.0  # Of going against a stroke: more than any boundary.
_START_SHARPNESS = 3  # The power of the probabilities from which the steps start.
_OVERRULING = 0.55  # The smoothed shares' part in the result. The rest shows any doubt.


class Smoothing(NamedTuple):
    """How much to smooth."""

    strength: float  # What a cell's length of boundary costs, in nats.
    n_steps: int  # On cells twice as wide, and then as many on the cells themselves.

    @property
    def reach(self) -> int:
        """In cells."""
        return 3 * self.n_steps + _EDGE_REACH


class Smoother:
    """A Potts model on the cells of one piece. `guide` is its planes, pooled into those cells."""

    def __init__(self, guide: CellMap) -> None:
        self.counts = ~np.isnan(guide.values[..., 0])
        self._weights = _boundary_weights(guide)
        quarters = _quarters(self._weights)
        # A boundary between wide cells may take the cheapest course through them.
        self._wide_weights = (np.minimum.reduce(quarters) + _total(quarters) / 4) / 2

    def smooth(self, probabilities: Array, how: Smoothing, strokes: Array | None = None) -> Array:
        """Turn (n_classes, rows, cols) float32 probabilities into shares, which are nearly 0 or 1.

        `strokes` has 1 more than a class's number in each cell that must take it, and 0 elsewhere.
        """
        costs = np.log(probabilities + np.float32(_LEAST_PROBABILITY))
        costs *= self.counts * np.float32(-1 / how.strength)
        if strokes is not None:
            rows, cols = np.nonzero(strokes)
            costs[:, rows, cols] = _DRAWN_COST
            costs[strokes[rows, cols] - 1, rows, cols] = 0

        wide_costs = _total(_quarters(costs)) / 2  # Four times the area, for twice the boundary.
        state = np.zeros((3, *wide_costs.shape), np.float32)
        state[0] = softmax(wide_costs * np.float32(-_START_SHARPNESS * how.strength / 2))
        state = relax(wide_costs, self._wide_weights, state, how.n_steps)
        state = state.repeat(2, axis=3).repeat(2, axis=2)
        return relax(costs, self._weights, state, how.n_steps)[0]

    def overrule(self, probabilities: Array, how: Smoothing) -> Array:
        """Probabilities that favour the smoothed class, but only just where it was a change."""
        shares = self.smooth(probabilities, how)
        shares = shares * (np.float32(_OVERRULING) / shares.sum(axis=0))
        return shares + (1 - _OVERRULING) * probabilities


def softmax(scores: Array) -> Array:
    """Probabilities from scores, along the first axis."""
    # Any less would give subnormal numbers, which are slow.
    weights = np.exp(np.maximum(scores - scores.max(axis=0), -30))
    return weights / weights.sum(axis=0)


def _quarters(values: Array) -> list[Array]:
    """The four cells of each 2×2 square, over the last two axes."""
    return [values[..., row::2, col::2] for row in (0, 1) for col in (0, 1)]


def _total(quarters: list[Array]) -> Array:
    return quarters[0] + quarters[1] + quarters[2] + quarters[3]


def _boundary_weights(guide: CellMap) -> Array:
    """Low where the step to the next cells is large, beside the steps that are usual nearby."""
    planes = guide.values
    squares = np.zeros((*planes.shape[:2], 1), np.float32)
    squares[:-1] += (np.diff(planes, axis=0) ** 2).sum(axis=2, keepdims=True)
    squares[:, :-1] += (np.diff(planes, axis=1) ** 2).sum(axis=2, keepdims=True)
    usual = CellMap(squares, guide.octave).halved().halved().enlarged(guide.octave).values
    steps = np.sqrt(np.fmax(squares, 0) / (usual + _FLAT_STEP))[..., 0]
    return _LEAST_WEIGHT + np.exp(-steps)


def relax(costs: Array, weights: Array, state: Array, n_steps: int) -> Array:
    """Run the kernel on (..., rows, cols) arrays, and return the new state."""
    height, width = weights.shape
    margin = potts.margin(width)
    cells = slice(margin, margin + weights.size)

    def flat(planes: Array, fill: float) -> Array:
        out = np.full((*planes.shape[:-2], cells.stop + margin), fill, np.float32)
        out[..., cells] = planes.reshape(*planes.shape[:-2], -1)
        return out

    flat_state = flat(state, 0)
    potts.relax(flat(costs, 0), flat(weights, 1), height, width, n_steps, flat_state)
    return flat_state[..., cells].reshape(state.shape)
