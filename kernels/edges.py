"""Local histograms of oriented edges and lines.

Each pixel votes into 16 channels: 8 directions of gradient, and 4 directions each of dark and
bright lines (second derivatives). A vote is the part of a response above a share of the pixel's
strongest, so few channels get one. Votes are pooled in 5×5 cells, with triangular weights, and a
descriptor is the square root of four cells' shares of their total.

Turning a patch by 45° only reorders the channels and the cells. A finer turn needs a *bank* of
filters of its own. All grids of one level and bank are described in one sweep down it.

A pixel's channels lie side by side, gradients and lines in turn, and rows of them pass through a
ring that stays in cache. NaN marks a gap, and spreads to every value of a descriptor that reads it.
"""

import functools

import numpy as np

from . import simd
from .pyramid import GRID_PLACE
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES

TURNS = 8  # That one bank gives.
SIDE = 13
CHANNELS = 16
_CELLS = 4
LENGTH = _CELLS * CHANNELS

# A grid of patches on one level, and its first row of the output. Neighbouring points take
# different ones of `n_turns`, and `floor` is added to the mean vote that divides.
GRID = np.dtype(
    GRID_PLACE
    + [(name, np.int64) for name in ("bank", "n_turns", "first_turn", "repeats")]
    + [("floor", np.float64)]
)

_LINES = SIDE - 2  # Rows of votes in a patch, whose edge pixels have none.
_CELL_WEIGHT = 81  # The sum of a cell's weights, (1, 2, 3, 2, 1) down and across.
_PAIRS = 4  # Of measures: one for the gradient's channels, and one for the lines'.
_COLS = CHANNELS // LANES
# These make each response nearly the same at any angle.
_BESIDE = 1 / 6  # The weight of the rows beside a gradient's own.
_DIAGONAL = 0.28  # The weight of the corners in the mixed second derivative.


def _channel_order(turn: int) -> list[int]:
    """Where a descriptor's channels lie among a pixel's."""
    gradients = [2 * ((turn + channel) % 8) for channel in range(8)]
    lines = [2 * (first + (turn + channel) % 4) + 1 for first in (0, 4) for channel in range(4)]
    return gradients + lines


_turned = simd.rearranger([_channel_order(turn) for turn in range(TURNS)])


@helper
def turn_at(row: int, col: int) -> int:
    """The turn at a point of a grid, so that any few neighbours have them all."""
    return 3 * row + col


@functools.cache
def banks(offsets: tuple[float, ...]) -> tuple[Array, Array]:
    """The filters of banks whose first directions are at these angles.

    These are the factors from a pixel's measures to its votes, as (banks, 4, 16), and the corners
    of the cells in a patch, as (banks, turns, 4, 2).
    """
    factors = np.zeros((len(offsets), _PAIRS, CHANNELS), np.float32)
    corners = np.empty((len(offsets), TURNS, _CELLS, 2), np.int64)
    threshold = np.cos(np.pi / 4)  # A gradient votes for the directions within 45° of its own.
    for bank, offset in enumerate(offsets):
        angles = offset + np.arange(TURNS) * np.pi / 4
        gradients = np.array([np.cos(angles), np.sin(angles), np.full(TURNS, -threshold)])
        factors[bank, :3, 0::2] = gradients / (1 - threshold)
        lines = np.array([np.ones(4), np.cos(2 * angles[:4]), np.sin(2 * angles[:4])])
        factors[bank, :3, 1::2] = 2 * np.hstack([lines, -lines])
        factors[bank, 3, 1::2] = -1

        # The cells lie on the turned patch's diagonals, two pixels down and across from its middle.
        diagonals = offset + np.pi / 4 * (np.arange(TURNS)[:, None] + [1, 3, 5, 7])
        corners[bank] = np.rint(3 + 8**0.5 * np.dstack([np.sin(diagonals), np.cos(diagonals)]))
    return factors, corners


@kernel
def describe(
    values: Array, levels: Array, grids: Array, factors: Array, corners: Array, out: Output
) -> None:
    """Fill float32 `out`, (n, `LENGTH`), for `grids` on the grey planes of a `pyramid`."""
    widest = levels[0]["width"]
    measures = measures_buffer(widest)
    ring = simd.aligned_empty(1, _LINES * widest * CHANNELS, np.float32)[0]
    line_starts = np.empty(_LINES, np.int64)
    swept = np.empty(len(grids), np.int64)

    for number in range(len(levels)):
        level = levels[number]
        width = level["width"]
        for bank in range(len(factors)):
            n_swept = 0
            for index in range(len(grids)):
                swept[n_swept] = index
                n_swept += grids[index]["level"] == number and grids[index]["bank"] == bank

            for y in range(level["height"] - 2 if n_swept else 0):
                is_voted = False
                for index in swept[:n_swept]:
                    grid = grids[index]
                    row = min((y - grid["top"]) // grid["step"], grid["n_rows"] - 1)
                    if row < 0 or y - grid["top"] - row * grid["step"] >= _LINES:
                        continue
                    if not is_voted:
                        measure_row(values, level["start"] + y * width, width, measures)
                        line = ring[y % _LINES * width * CHANNELS :]
                        _vote_row(measures, factors[bank], width, line)
                        is_voted = True

                    top = y - _LINES + 1
                    row, excess = divmod(top - grid["top"], grid["step"])
                    if row >= 0 and not excess:
                        for offset in range(_LINES):
                            line_starts[offset] = (top + offset) % _LINES * width * CHANNELS
                        _describe_row(ring, line_starts, corners[bank], grid, row, out)


@helper
def measures_buffer(width: int) -> Array:
    """Room for `measure_row` to write."""
    return simd.aligned_empty(1, 2 * _PAIRS * simd.padded(width, LANES), np.float32)[0]


@lean_helper
def measure_row(values: Array, start: int, width: int, out: Array) -> None:
    """Measure the pixels of the row after the one at `start`, from its second on.

    The gradient and its length are paired with a, b and c, for which the second derivative in
    direction θ is a + b cos 2θ + c sin 2θ. The last pair has that derivative's largest size.
    """
    for x in range(0, width - 2, LANES):
        nw, north, ne = _three(values, start + x)
        west, centre, east = _three(values, start + x + width)
        sw, south, se = _three(values, start + x + 2 * width)
        across = simd.fma(east - west, 1 - 2 * _BESIDE, (ne - nw + se - sw) * _BESIDE)
        down = simd.fma(south - north, 1 - 2 * _BESIDE, (sw - nw + se - ne) * _BESIDE)
        length = simd.sqrt(simd.fma(across, across, down * down))
        sides = (west + east + north + south) * (1 / 3)
        a = sides + (nw + ne + sw + se) * (1 / 12) - centre * (5 / 3)
        b = (west + east - north - south) * 0.5
        c = (nw + se - ne - sw) * _DIAGONAL
        largest = simd.absolute(a) + simd.sqrt(simd.fma(b, b, c * c))

        stride = len(out) // _PAIRS
        simd.store(out, 2 * x, simd.interleave(across, a))
        simd.store(out, stride + 2 * x, simd.interleave(down, b))
        simd.store(out, 2 * stride + 2 * x, simd.interleave(length, c))
        simd.store(out, 3 * stride + 2 * x, simd.interleave(largest, largest))


@lean_helper
def _three(values: Array, start: int) -> tuple:
    return simd.load(values, start), simd.load(values, start + 1), simd.load(values, start + 2)


@lean_helper
def sizes_at(measures: Array, x: int) -> tuple:
    """A measured pixel's slope, and its second derivative's mean and largest size."""
    stride = len(measures) // _PAIRS
    return measures[2 * stride + 2 * x], measures[2 * x + 1], measures[3 * stride + 2 * x]


@lean_helper
def load_factors(factors: Array, channel: int, like: simd.Values) -> tuple:
    """One bank's factors, for as many channels from this one on as `like` has."""
    return (
        simd.load_like(factors, (0, channel), like),
        simd.load_like(factors, (1, channel), like),
        simd.load_like(factors, (2, channel), like),
        simd.load_like(factors, (3, channel), like),
    )


@lean_helper
def vote(measures: Array, x: int, weights: tuple) -> simd.Values:
    """A measured pixel's votes, in the channels that `load_factors` gave."""
    stride = len(measures) // _PAIRS
    total = simd.repeat_groups(measures, 2 * x, 1, 2) * weights[0]
    total = simd.fma(simd.repeat_groups(measures, stride + 2 * x, 1, 2), weights[1], total)
    total = simd.fma(simd.repeat_groups(measures, 2 * stride + 2 * x, 1, 2), weights[2], total)
    total = simd.fma(simd.repeat_groups(measures, 3 * stride + 2 * x, 1, 2), weights[3], total)
    return simd.maximum(0.0, total)


@lean_helper
def _vote_row(measures: Array, factors: Array, width: int, out: Array) -> None:
    """Each pixel's votes, pooled along the row by two running sums of three."""
    last_vote = last_two = last_three = last_two_threes = simd.full(np.float32(0), 1, _COLS)
    weights = load_factors(factors, 0, last_vote)
    for x in range(width - 2):
        own = vote(measures, x, weights)
        three = last_two + own
        simd.store(out, max(x - 4, 0) * CHANNELS, last_two_threes + three)
        last_two = last_vote + own
        last_vote = own
        last_two_threes = last_three + three
        last_three = three


@lean_helper
def _describe_row(
    ring: Array, line_starts: Array, corners: Array, grid: np.void, row: int, out: Array
) -> None:
    """Describe one row of a grid, whose lines of votes are in the ring."""
    n_turns = grid["n_turns"]
    repeats = grid["repeats"]
    turn_size = TURNS // n_turns
    repeat_size = TURNS // repeats
    first = grid["start"] + row * grid["n_cols"] * repeats
    index = first
    for col in range(grid["n_cols"]):
        left = grid["left"] + col * grid["step"]
        own_turn = (grid["first_turn"] + turn_at(row, col)) * turn_size
        for repeat in range(repeats):
            turn = np.uint64((own_turn + repeat * repeat_size) & (TURNS - 1))
            for cell in range(_CELLS):
                x = (left + corners[turn, cell, 1]) * CHANNELS
                pooled = _pool_down(ring, line_starts, np.uint64(corners[turn, cell, 0]), x)
                simd.store(out, (index, cell * CHANNELS), _turned(pooled, turn))
            index += 1
    _take_roots(out, first, index, np.float32(_CELL_WEIGHT * grid["floor"]))


@lean_helper
def _pool_down(ring: Array, line_starts: Array, top: np.uint64, x: int) -> simd.Values:
    outer = _votes(ring, line_starts, top, 0, x) + _votes(ring, line_starts, top, 4, x)
    inner = _votes(ring, line_starts, top, 1, x) + _votes(ring, line_starts, top, 3, x)
    return simd.fma(_votes(ring, line_starts, top, 2, x), 3.0, simd.fma(inner, 2.0, outer))


@lean_helper
def _votes(ring: Array, line_starts: Array, top: np.uint64, offset: int, x: int) -> simd.Values:
    return simd.load_tile(ring, line_starts[top + np.uint64(offset)] + x, 1, _COLS)


@lean_helper
def _take_roots(rows: Array, start: int, stop: int, floor: np.float32) -> None:
    for i in range(start, stop):
        total = simd.load(rows, (i, 0))
        for d in range(LANES, LENGTH, LANES):
            total += simd.load(rows, (i, d))
        factor = np.float32(1) / (simd.lane_sum(total)[0] * np.float32(1 / LENGTH) + floor)
        for d in range(0, LENGTH, LANES):
            simd.store(rows, (i, d), simd.sqrt(simd.load(rows, (i, d)) * factor))
