"""A local summary of some planes, such as grey and two colour differences, from five 3×3 blocks.

The blocks lie in a cross. Each plane gives the middle block's mean and its deviation, then the
slopes down and across. In the invariant form, the slope's size and the middle's excess over the
rest take the place of the slopes.
"""

import numpy as np

from . import simd
from .pyramid import GRID_PLACE, plane_of
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES

SIDE = 9
MEASURES = 4  # Of each plane.

# A grid of patches on one level, and its first row of the output.
GRID = np.dtype([*GRID_PLACE, ("is_invariant", np.int64), ("brightness_weight", np.float64)])

_NOISE = 0.01  # A variance, in units of contrast, below which blocks count as flat alike.
_MIDDLE, _VARIANCE, _NORTH, _SOUTH, _WEST, _EAST = range(6)  # What is kept of a patch's blocks.


@kernel
def describe(values: Array, levels: Array, grids: Array, out: Output) -> None:
    """Fill float32 `out`, (n, planes · `MEASURES`), for `grids` on the first planes of a
    `pyramid`.
    """
    for grid in grids:
        n_cols = grid["n_cols"]
        blocks = simd.aligned_zeros(6, simd.padded(n_cols, LANES), np.float64)
        measures = simd.aligned_empty(MEASURES, blocks.shape[1], np.float32)
        for number in range(out.shape[1] // MEASURES):
            plane = plane_of(values, levels[grid["level"]], number)
            mean_weight = 1.0 if number else grid["brightness_weight"]
            for row in range(grid["n_rows"]):
                top = grid["top"] + row * grid["step"]
                for col in range(n_cols):
                    _read_blocks(plane, top, grid["left"] + col * grid["step"], col, blocks)
                _measure(blocks, grid["is_invariant"], mean_weight, measures)
                target = out[grid["start"] + row * n_cols :]
                for col in range(n_cols):
                    for measure in range(MEASURES):
                        target[col, number * MEASURES + measure] = measures[measure, col]


@lean_helper
def _read_blocks(plane: Array, top: int, left: int, col: int, out: Array) -> None:
    mean = _block_mean(plane, top + 3, left + 3)
    squares = 0.0
    for y in range(3, 6):
        for x in range(3, 6):
            squares += (plane[np.uint64(top + y), np.uint64(left + x)] - mean) ** 2
    out[_MIDDLE, col] = mean
    out[_VARIANCE, col] = squares * (1 / 9)
    out[_NORTH, col] = _block_mean(plane, top, left + 3)
    out[_SOUTH, col] = _block_mean(plane, top + 6, left + 3)
    out[_WEST, col] = _block_mean(plane, top + 3, left)
    out[_EAST, col] = _block_mean(plane, top + 3, left + 6)


@lean_helper
def _block_mean(plane: Array, top: int, left: int) -> float:
    total = 0.0
    for y in range(3):
        row = np.uint64(top + y)
        pair = plane[row, np.uint64(left)] + plane[row, np.uint64(left + 1)]
        total += pair + plane[row, np.uint64(left + 2)]
    return total * (1 / 9)


@lean_helper
def _measure(blocks: Array, is_invariant: bool, mean_weight: float, out: Array) -> None:
    """The factors give the four measures about the same spread."""
    for col in range(0, blocks.shape[1], LANES):
        middle = simd.load(blocks, (_MIDDLE, col))
        north = simd.load(blocks, (_NORTH, col))
        south = simd.load(blocks, (_SOUTH, col))
        west = simd.load(blocks, (_WEST, col))
        east = simd.load(blocks, (_EAST, col))
        first = simd.cast(south - north, np.float32)
        second = simd.cast(east - west, np.float32)
        if is_invariant:
            first = simd.sqrt(simd.fma(first, first, second * second))
            second = simd.cast(middle * 2.0 - (north + south + west + east) * 0.5, np.float32)
        variance = simd.cast(simd.load(blocks, (_VARIANCE, col)) + _NOISE, np.float32)
        simd.store(out, (0, col), _softened(simd.cast(middle * mean_weight, np.float32)) * 2.0)
        simd.store(out, (1, col), simd.sqrt(simd.sqrt(simd.sqrt(variance))) * 2.0)
        simd.store(out, (2, col), _softened(first) * 0.5)
        simd.store(out, (3, col), _softened(second) * 0.5)


@helper
def _softened(values: simd.Values) -> simd.Values:
    """Linear near zero, and a square root further out."""
    return values / simd.sqrt(simd.absolute(values) + 1.0)
