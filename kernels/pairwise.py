"""Every row of one float32 matrix against every row of another.

A pair's result does not depend on where its rows stand, or on the other rows. That is why BLAS is
not used: its results vary with the shape of the call and with its own thread count.

A *step* folds two vectors of each row into a total. Taking two lets a pair of fractions share
one division, which is the slowest instruction.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel, map_ranges
from .simd import LANES

_TILE_COLS = 4
_DEPTH = 1024  # Columns at a time: a tile's rows then stay in the first-level cache.
_BLOCK = 128  # Rows of the first matrix that stay in the second-level cache.
_TINY = 1e-18  # Makes 0/0 zero, and its square is still a normal float32.


@helper
def products(a: Any, b: Any, c: Any, d: Any, total: Any) -> Any:
    return simd.fma(c, d, simd.fma(a, b, total))


@helper
def squares(a: Any, b: Any, c: Any, d: Any, total: Any) -> Any:
    return products(a - b, a - b, c - d, c - d, total)


@helper
def magnitudes(a: Any, b: Any, c: Any, d: Any, total: Any) -> Any:
    return total + (simd.absolute(a - b) + simd.absolute(c - d))


@helper
def peaks(a: Any, b: Any, c: Any, d: Any, total: Any) -> Any:
    return simd.maximum(simd.maximum(simd.absolute(a - b), simd.absolute(c - d)), total)


@helper
def _add_fractions(p: Any, q: Any, r: Any, s: Any, total: Any) -> Any:
    return total + simd.fma(p, s, r * q) / (q * s)


@helper
def canberra_terms(a: Any, b: Any, c: Any, d: Any, total: Any) -> Any:
    return _add_fractions(
        simd.absolute(a - b), a + _TINY + b, simd.absolute(c - d), c + _TINY + d, total
    )


@helper
def d1_terms(a: Any, b: Any, c: Any, d: Any, total: Any) -> Any:
    return _add_fractions(
        simd.absolute(a - b), a + 1.0 + b, simd.absolute(c - d), c + 1.0 + d, total
    )


@helper
def chi2_terms(a: Any, b: Any, c: Any, d: Any, total: Any) -> Any:
    return _add_fractions((a - b) * (a - b), a + _TINY + b, (c - d) * (c - d), c + _TINY + d, total)


@functools.cache
def _folder(step: Callable[..., Any], tile_rows: int) -> Callable[..., None]:
    is_maximum = step is peaks

    @kernel
    def pairwise(a: Array, b: Array, out: Output) -> None:
        n_columns = a.shape[1]
        for block in range(0, len(a), _BLOCK):
            for start in range(0, n_columns, _DEPTH):
                stop = min(start + _DEPTH, n_columns)
                whole = stop - (stop - start) % (2 * LANES)
                for j in range(0, len(b), _TILE_COLS):
                    for i in range(block, min(block + _BLOCK, len(a)), tile_rows):
                        total = simd.full(np.float32(0), tile_rows, _TILE_COLS)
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
                            zero = simd.full(np.float32(0), 1, 1)
                            total = step(left, right, zero, zero, total)
                        folded = simd.lane_max(total) if is_maximum else simd.lane_sum(total)
                        for cell in range(tile_rows * _TILE_COLS):
                            row, col = (
                                np.uint64(i + cell // _TILE_COLS),
                                np.uint64(j + cell % _TILE_COLS),
                            )
                            if row < np.uint64(len(a)) and col < np.uint64(len(b)):
                                old, value = out[row, col], folded[cell]
                                out[row, col] = max(old, value) if is_maximum else old + value

    return pairwise


def fold_pairs(step: Callable[..., Any], a: Array, b: Array) -> Array:
    """Return the (len(a), len(b)) totals of one of this module's steps."""
    out = np.zeros((len(a), len(b)), np.float32)
    tile_rows = simd.REGISTERS // (8 if step is products else 16)
    fold = _folder(step, 1 if len(a) == 1 and step is not products else tile_rows)
    map_ranges(lambda i, j: fold(a[i:j], b, out[i:j]), len(a), max(_BLOCK, 2**24 // max(b.size, 1)))
    return out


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
        band = inner_products(rows[start:stop], rows[start:])
        out[start:stop, start:], out[start:, start:stop] = band, band.T

    map_ranges(fill, len(rows), _BLOCK)
    return out
