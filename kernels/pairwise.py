"""Every row of one float32 matrix against every row of another.

A pair's result does not depend on where its rows stand, or on the other rows. That is why BLAS is
not used: its results vary with the shape of the call and with its own thread count.

A *step* folds two vectors of each row into a total: `a` against `b`, and `c` against `d`. Taking
two lets a pair of fractions share one division, on a CPU that needs any.
"""

import functools
from collections.abc import Callable

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel, lean_helper, map_ranges
from .simd import LANES, Values

type Step = Callable[[Values, Values, Values, Values, Values], Values]

_TILE_COLS = 4  # Rows of the second matrix at a time. With fewer, their sums would wait in turn.
_DEPTH = 1024  # Columns at a time: a tile's rows then stay in the first-level cache.
_BLOCK = 128  # Rows of the first matrix that stay in the second-level cache.
_TASK_TERMS = 2**24  # Less is not worth handing to a thread.
_TINY = 1e-18  # Makes 0/0 zero, and its square is still a normal float32.


@helper
def products(a: Values, b: Values, c: Values, d: Values, total: Values) -> Values:
    """Σ a·b"""
    return simd.fma(c, d, simd.fma(a, b, total))


@helper
def squares(a: Values, b: Values, c: Values, d: Values, total: Values) -> Values:
    """Σ (a − b)²"""
    return products(a - b, a - b, c - d, c - d, total)


@helper
def magnitudes(a: Values, b: Values, c: Values, d: Values, total: Values) -> Values:
    """Σ |a − b|"""
    return total + (simd.absolute(a - b) + simd.absolute(c - d))


@helper
def peaks(a: Values, b: Values, c: Values, d: Values, total: Values) -> Values:
    """max |a − b|"""
    return simd.maximum(simd.maximum(simd.absolute(a - b), simd.absolute(c - d)), total)


@helper
def canberra_terms(a: Values, b: Values, c: Values, d: Values, total: Values) -> Values:
    """Σ |a − b| / (a + b), roughly"""
    return simd.add_fractions(
        simd.absolute(a - b), a + _TINY + b, simd.absolute(c - d), c + _TINY + d, total
    )


@helper
def d1_terms(a: Values, b: Values, c: Values, d: Values, total: Values) -> Values:
    """Σ |a − b| / (1 + a + b), roughly"""
    return simd.add_fractions(
        simd.absolute(a - b), a + 1.0 + b, simd.absolute(c - d), c + 1.0 + d, total
    )


@helper
def chi2_terms(a: Values, b: Values, c: Values, d: Values, total: Values) -> Values:
    """Σ (a − b)² / (a + b), roughly"""
    return simd.add_fractions(
        (a - b) * (a - b), a + _TINY + b, (c - d) * (c - d), c + _TINY + d, total
    )


def fold_pairs(step: Step, a: Array, b: Array) -> Array:
    """Return the (len(a), len(b)) totals of one of this module's steps."""
    # Products need no registers for partial results, so their tile can be twice as tall.
    if step is products:
        tile_rows = simd.REGISTERS // 8
    else:
        tile_rows = 1 if len(a) == 1 else simd.REGISTERS // 16
    fold = _folder(step, tile_rows)
    out = np.zeros((len(a), len(b)), np.float32)
    task_rows = max(_BLOCK, _TASK_TERMS // max(b.size, 1))
    map_ranges(lambda start, stop: fold(a[start:stop], b, out[start:stop]), len(a), task_rows)
    return out


@functools.cache
def _folder(step: Step, tile_rows: int) -> Callable[..., None]:
    is_maximum = step is peaks

    @kernel
    def pairwise(a: Array, b: Array, out: Output) -> None:
        n_columns = a.shape[1]
        zero = simd.full(np.float32(0), 1, 1)
        for block in range(0, len(a), _BLOCK):
            for start in range(0, n_columns, _DEPTH):
                stop = min(start + _DEPTH, n_columns)
                whole = stop - (stop - start) % (2 * LANES)
                for j in range(0, len(b), _TILE_COLS):
                    for i in range(block, min(block + _BLOCK, len(a)), tile_rows):
                        total = simd.full(zero, tile_rows, _TILE_COLS)
                        for d in range(start, whole, 2 * LANES):
                            total = step(
                                simd.load_tile(a, (i, d), tile_rows, 1),
                                simd.transpose(simd.load_tile(b, (j, d), _TILE_COLS, 1)),
                                simd.load_tile(a, (i, d + LANES), tile_rows, 1),
                                simd.transpose(simd.load_tile(b, (j, d + LANES), _TILE_COLS, 1)),
                                total,
                            )
                        for d in range(whole, stop, LANES):
                            left = simd.load_clipped(a, (i, d), tile_rows, 1)
                            right = simd.transpose(simd.load_clipped(b, (j, d), _TILE_COLS, 1))
                            total = step(left, right, zero, zero, total)
                        cells = simd.lane_max(total) if is_maximum else simd.lane_sum(total)
                        _merge_tile(cells, i, j, is_maximum, out)

    return pairwise


@lean_helper
def _merge_tile(cells: tuple, top: int, left: int, is_maximum: bool, out: Array) -> None:
    """Fold a tile's totals into those of the columns before, where it lies inside `out`."""
    for cell in range(len(cells)):
        row = np.uint64(top + cell // _TILE_COLS)
        col = np.uint64(left + cell % _TILE_COLS)
        if row < np.uint64(out.shape[0]) and col < np.uint64(out.shape[1]):
            value = cells[cell]
            out[row, col] = max(out[row, col], value) if is_maximum else out[row, col] + value


@lean_helper
def sum_pair(step: Step, a: Array, i: int, b: Array, j: int) -> float:
    """What `fold_pairs` gives at [i, j], up to rounding, for a step that sums."""
    result = 0.0
    for start in range(0, a.shape[1], _DEPTH):
        total = simd.full(np.float32(0), 1, 1)
        for d in range(start, min(start + _DEPTH, a.shape[1]), 2 * LANES):
            total = step(
                simd.load_clipped(a, (i, d), 1, 1),
                simd.load_clipped(b, (j, d), 1, 1),
                simd.load_clipped(a, (i, d + LANES), 1, 1),
                simd.load_clipped(b, (j, d + LANES), 1, 1),
                total,
            )
        result += simd.lane_sum(total)[0]
    return result


def inner_products(a: Array, b: Array) -> Array:
    """Return ``a @ b.T``."""
    return fold_pairs(products, a, b)


def squared_distances(a: Array, b: Array) -> Array:
    """Return the squared Euclidean distance between each row of `a` and each of `b`."""
    return fold_pairs(squares, a, b)


def gram(rows: Array) -> Array:
    """Return ``rows @ rows.T``, computing each pair once."""
    out = np.empty((len(rows), len(rows)), np.float32)

    def fill(start: int, stop: int) -> None:
        strip = inner_products(rows[start:stop], rows[start:])
        out[start:stop, start:] = strip
        out[start:, start:stop] = strip.T

    map_ranges(fill, len(rows), _BLOCK)
    return out
