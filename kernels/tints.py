"""A local summary of one plane of a colour image, from five 3×3 blocks in a cross."""

import math

from .runtime import Array, Output, helper, kernel

SIDE = 9
LENGTH = 4


@helper
def _block_mean(plane: Array, top: int, left: int) -> float:
    total = 0.0
    for y in range(top, top + 3):
        line = plane[y, left : left + 3]
        total += line[0] + line[1] + line[2]
    return total / 9


@helper
def _soften(value: float) -> float:
    """Linear near zero, and a square root further out."""
    return value / math.sqrt(1 + abs(value))


@kernel
def describe(
    plane: Array, step: int, is_invariant: bool, mean_factor: float, first: int, out: Output
) -> None:
    """Fill four columns of float32 `out`, (grid rows, grid columns, n), from column `first`.

    They are the middle block's mean and its deviation, then the slopes down and across. If
    `is_invariant`, the slope's size and the middle's excess over the rest take their place.
    """
    for row in range(out.shape[0]):
        for col in range(out.shape[1]):
            top, left = row * step, col * step
            mean, squares = _block_mean(plane, top + 3, left + 3), 0.0
            for y in range(top + 3, top + 6):
                line = plane[y, left + 3 : left + 6]
                squares += (line[0] - mean) ** 2 + (line[1] - mean) ** 2 + (line[2] - mean) ** 2
            north, south = _block_mean(plane, top, left + 3), _block_mean(plane, top + 6, left + 3)
            west, east = _block_mean(plane, top + 3, left), _block_mean(plane, top + 3, left + 6)
            a, b = south - north, east - west
            if is_invariant:
                a, b = math.sqrt(a * a + b * b), 2 * mean - (north + south + west + east) / 2
            out[row, col, first] = _soften(mean * mean_factor) * 2
            out[row, col, first + 1] = 2 * math.sqrt(math.sqrt(math.sqrt(squares / 9 + 0.01)))
            out[row, col, first + 2], out[row, col, first + 3] = _soften(a) / 2, _soften(b) / 2
