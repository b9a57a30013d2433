"""Local histograms of oriented edges and lines.

Each pixel votes into 16 channels: 8 directions of gradient, and 4 directions each of dark and
bright lines (second derivatives). A vote is the part of a response above a share of the pixel's
strongest, so few channels get one. Votes are pooled in 5×5 cells, with triangular weights, and a
descriptor is the square root of some cells' shares of their total.

A pixel's channels lie side by side, and rows of them pass through a ring that stays in cache.
NaN marks a gap, and spreads to every descriptor that reads it.
"""

from typing import Any

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel
from .simd import LANES

CHANNELS = 16
CELL = 7  # Pixels that a cell reads, down or across.
_MEASURES = 7
_SIDE = (
    1 / 6
)  # The weight of the rows beside a gradient's own, which makes it the same at any angle.
_COLS = CHANNELS // LANES
_RING = 8


def vote_matrix(angle: float) -> Array:
    """From the measures of `_measure_row` to channels whose first direction is `angle`."""
    matrix, angles = (
        simd.aligned_zeros(_MEASURES, CHANNELS, np.float32),
        angle + np.arange(8) * np.pi / 4,
    )
    matrix[:3, :8] = np.array([np.cos(angles), np.sin(angles), np.full(8, -(0.5**0.5))])
    matrix[:3] /= 1 - 0.5**0.5
    lines = np.array([np.ones(4), np.cos(2 * angles[:4]), np.sin(2 * angles[:4])])
    matrix[3:6, 8:], matrix[6, 8:] = 2 * np.hstack([lines, -lines]), -1
    return matrix


@helper
def _measure_row(plane: Array, y: int, out: Array) -> None:
    """Measure the pixels of row ``y + 1``.

    First come the gradient and its length. Then come a, b and c, for which the second derivative
    in direction θ is a + b cos 2θ + c sin 2θ, and its largest size.
    """
    for x in range(0, plane.shape[1] - 2, LANES):
        west, centre, east = (
            _at(plane, y + 1, x),
            _at(plane, y + 1, x + 1),
            _at(plane, y + 1, x + 2),
        )
        north, south = _at(plane, y, x + 1), _at(plane, y + 2, x + 1)
        nw, ne = _at(plane, y, x), _at(plane, y, x + 2)
        sw, se = _at(plane, y + 2, x), _at(plane, y + 2, x + 2)
        across = simd.fma(east - west, 1 - 2 * _SIDE, (ne - nw + se - sw) * _SIDE)
        down = simd.fma(south - north, 1 - 2 * _SIDE, (sw - nw + se - ne) * _SIDE)
        a = (
            (west + east + north + south) * (1 / 3)
            + (nw + ne + sw + se) * (1 / 12)
            - centre * (5 / 3)
        )
        b, c = (west + east - north - south) * 0.5, (nw + se - ne - sw) * 0.28
        length = simd.sqrt(simd.fma(across, across, down * down))
        largest = simd.absolute(a) + simd.sqrt(simd.fma(b, b, c * c))
        for row, measure in enumerate((across, down, length, a, b, c, largest)):
            simd.store(out, (row, x), measure)


@helper
def _at(plane: Array, y: int, x: int) -> Any:
    return simd.load_clipped(plane, (y, x), 1, 1)


@helper
def _vote_row(measures: Array, votes: Array, width: int, out: Array) -> None:
    """Each pixel's votes, pooled along the row by two running sums of three."""
    a = b = c = d = simd.full(np.float32(0), 1, _COLS)
    matrix = simd.load_tile(votes, (0, 0), _MEASURES, _COLS)
    for x in range(width - 2):
        vote = simd.maximum(
            0.0, simd.dot_rows(simd.splat_rows(measures, (0, x), _MEASURES, 0), matrix)
        )
        three = a + b + vote
        simd.store(out, max(x - 4, 0) * CHANNELS, c + d + three)
        a, b, c, d = b, vote, d, three


@kernel
def describe(
    plane: Array,
    votes: Array,
    cells: Array,
    orders: Array,
    step: int,
    first_turn: int,
    floor: float,
    out: Output,
) -> None:
    """Fill float32 `out`, (grid rows, grid columns, turns at a point, n_cells · 16).

    For each turn, `cells` has its cells' corners in the patch and `orders` its order of channels.
    Neighbouring points take different turns. `floor` is added to the mean vote that divides.
    """
    n_rows, n_cols, n_repeats, length = out.shape
    n_turns, n_cells = cells.shape[:2]
    width, reach = plane.shape[1], cells.max() + 1
    measures = simd.aligned_empty(_MEASURES, simd.padded(width, LANES), np.float32)
    across = simd.aligned_empty(_RING, width * CHANNELS, np.float32)
    pooled = simd.aligned_empty(reach, width * CHANNELS, np.float32)

    voted = summed = 0
    for row in range(n_rows):
        top = row * step
        for y in range(max(summed, top), top + reach):
            for line in range(max(voted, y), y + 5):
                _measure_row(plane, line, measures)
                _vote_row(measures, votes, width, across[line % _RING])
            voted = y + 5
            _pool_down(across, y, (width - CELL + 1) * CHANNELS, pooled[y % reach])
        summed = top + reach

        lines = (top + cells[:, :, 0]) % reach
        for col in range(n_cols):
            for repeat in range(n_repeats):
                turn = np.uint64(
                    (first_turn + 3 * row + col + repeat * n_turns // n_repeats) % n_turns
                )
                for cell in range(n_cells):
                    source, x = (
                        np.uint64(lines[turn, cell]),
                        np.uint64((col * step + cells[turn, cell, 1]) * CHANNELS),
                    )
                    for channel in range(CHANNELS):
                        value = pooled[source, x + np.uint64(orders[turn, channel])]
                        out[row, col, repeat, np.uint64(cell * CHANNELS + channel)] = value
        _take_roots(out[row].reshape(-1, length), 81 * floor)


@helper
def _pool_down(ring: Array, y: int, length: int, out: Array) -> None:
    for i in range(0, length, LANES):
        outer = simd.load(ring, (y % _RING, i)) + simd.load(ring, ((y + 4) % _RING, i))
        inner = simd.load(ring, ((y + 1) % _RING, i)) + simd.load(ring, ((y + 3) % _RING, i))
        middle = simd.load(ring, ((y + 2) % _RING, i))
        simd.store(out, i, simd.fma(middle, 3.0, simd.fma(inner, 2.0, outer)))


@helper
def _take_roots(rows: Array, floor: float) -> None:
    for i in range(len(rows)):
        total = simd.full(np.float32(0), 1, 1)
        for d in range(0, rows.shape[1], LANES):
            total += simd.load(rows, (i, d))
        factor = 1 / (simd.lane_sum(total)[0] / rows.shape[1] + floor)
        for d in range(0, rows.shape[1], LANES):
            simd.store(rows, (i, d), simd.sqrt(simd.load(rows, (i, d)) * factor))
