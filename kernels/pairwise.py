"""Every row of one float32 matrix against every row of another.

A pair's result does not depend on where its rows stand, or on the other rows. That is why BLAS is
not used: its results vary with the shape of the call and with its own thread count.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel, map_ranges
from .simd import LANES

_TILE_ROWS = simd.REGISTERS // 8
_TILE_COLS = 4
_DEPTH = 1024  # Columns at a time: a tile's rows then stay in the first-level cache.
_BLOCK = 64  # Rows of the second matrix that stay in the second-level cache.


@helper
def _product(a: Any, b: Any, total: Any) -> Any:
    return simd.fma(a, b, total)


@helper
def _squared_difference(a: Any, b: Any, total: Any) -> Any:
    return simd.fma(a - b, a - b, total)


@functools.cache
def _summer(add_term: Callable[..., Any]) -> Callable[..., None]:
    @kernel
    def pairwise(a: Array, b: Array, out: Output) -> None:
        n_columns = a.shape[1]
        for block in range(0, len(b), _BLOCK):
            for start in range(0, n_columns, _DEPTH):
                stop = min(start + _DEPTH, n_columns)
                whole = stop - (stop - start) % LANES
                for i in range(0, len(a), _TILE_ROWS):
                    for j in range(block, min(block + _BLOCK, len(b)), _TILE_COLS):
                        total = simd.full(np.float32(0), _TILE_ROWS, _TILE_COLS)
                        for d in range(start, whole, LANES):
                            left = simd.load_tile(a, (i, d), _TILE_ROWS, 1)
                            right = simd.load_tile(b, (j, d), _TILE_COLS, 1)
                            total = add_term(left, simd.transpose(right), total)
                        if whole < stop:
                            left = simd.load_clipped(a, (i, whole), _TILE_ROWS, 1)
                            right = simd.load_clipped(b, (j, whole), _TILE_COLS, 1)
                            total = add_term(left, simd.transpose(right), total)
                        sums = simd.lane_sum(total)
                        for row in range(min(_TILE_ROWS, len(a) - i)):
                            for col in range(min(_TILE_COLS, len(b) - j)):
                                out[i + row, j + col] += sums[row * _TILE_COLS + col]

    return pairwise


def _all_pairs(add_term: Callable[..., Any], a: Array, b: Array) -> Array:
    out = np.zeros((len(a), len(b)), np.float32)
    rows = max(_BLOCK, 2**24 // max(b.size, 1))
    map_ranges(lambda i, j: _summer(add_term)(a[i:j], b, out[i:j]), len(a), rows)
    return out


def inner_products(a: Array, b: Array) -> Array:
    """Return ``a @ b.T``."""
    return _all_pairs(_product, a, b)


def squared_distances(a: Array, b: Array) -> Array:
    """Return the squared Euclidean distance between each row of `a` and each of `b`."""
    return _all_pairs(_squared_difference, a, b)


def gram(rows: Array) -> Array:
    """Return ``rows @ rows.T``, computing each pair once."""
    out = np.empty((len(rows), len(rows)), np.float32)

    def fill(start: int, stop: int) -> None:
        band = inner_products(rows[start:stop], rows[start:])
        out[start:stop, start:], out[start:, start:stop] = band, band.T

    map_ranges(fill, len(rows), 2 * _BLOCK)
    return out
