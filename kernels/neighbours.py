"""Exact nearest neighbours at float32 speed: filter, then refine.

`pairwise` estimates a block of distances in float32. An estimate, less a bound on its error, rules
out nearly every row. The rest get their distance in float64 and compete in a heap. An estimate
that overflowed rules out nothing, and one that underflowed is too low, so both are safe.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import pairwise, simd
from .runtime import Array, Output, helper, kernel
from .simd import LANES

EUCLIDEAN, CHEBYSHEV, COSINE, CANBERRA, BRAY_CURTIS, SQUARE_CHORD, D1, CHI2 = range(8)
_METRICS = {
    "euclidean": (EUCLIDEAN, pairwise.squares),
    "chebyshev": (CHEBYSHEV, pairwise.peaks),
    "cosine": (COSINE, pairwise.squares),  # Of unit vectors.
    "canberra": (CANBERRA, pairwise.canberra_terms),
    "bray_curtis": (BRAY_CURTIS, pairwise.magnitudes),
    "square_chord": (SQUARE_CHORD, pairwise.squares),  # Of square roots.
    "d1": (D1, pairwise.d1_terms),
    "chi2": (CHI2, pairwise.chi2_terms),
}
_ROUNDING = 2.0**-20  # Sixteen of float32's rounding errors.


class Scan:
    """The `k` nearest rows so far for some queries, in no order."""

    def __init__(self, queries: Array, k: int, metric: str) -> None:
        self._metric, self._step = _METRICS[metric]
        self._queries = queries.astype(np.float64)
        self._estimable, self._sizes, _ = self._prepare(queries)
        self.distances = np.full((len(queries), k), np.inf)
        self.indices = np.full((len(queries), k), np.iinfo(np.int64).max)

    def add(self, rows: Array, first_index: int, is_checked: bool) -> bool:
        """Consider more rows. Return False if a value in them is not allowed."""
        is_plain = self._metric not in (COSINE, BRAY_CURTIS, SQUARE_CHORD) and rows.itemsize == 4
        if is_checked and is_plain:
            estimable, sizes = rows, np.ones(len(rows))
        else:
            estimable, sizes, is_allowed = self._prepare(rows)
            if not is_allowed:
                return False
        estimates = pairwise.fold_pairs(self._step, self._estimable, estimable)
        _refiner(self._metric)(
            *(self._queries, self._sizes, rows, sizes, first_index, estimates),
            *(self.distances, self.indices),
        )
        return True

    def measure(self, rows: Array) -> Array | None:
        """Every query's exact distance to every row, or None if a value is not allowed."""
        _, sizes, is_allowed = self._prepare(rows)
        out = np.empty((len(self._queries), len(rows)))
        _measurer(self._metric)(self._queries, self._sizes, rows, sizes, out)
        return out if is_allowed else None

    def _prepare(self, rows: Array) -> tuple[Array, Array, bool]:
        out, sizes = simd.aligned_empty(len(rows), rows.shape[1], np.float32), np.empty(len(rows))
        return out, sizes, _prepare(rows, self._metric, out, sizes)


@helper
def _read(rows: Array, i: int, d: int) -> Any:
    return simd.cast(simd.load_clipped(rows, (i, d), 1, 1), np.float64)


@kernel
def _prepare(rows: Array, metric: int, out: Output, sizes: Output) -> bool:
    """Write what the estimates are made from, and each row's size: its length or its sum."""
    least = poison = simd.full(rows.dtype.type(0), 1, 1)
    for i in range(len(rows)):
        total = simd.full(0.0, 1, 1)
        for d in range(0, rows.shape[1], LANES):
            value = simd.load_clipped(rows, (i, d), 1, 1)
            least, poison = simd.minimum(value, least), simd.fma(value, 0.0, poison)
            wide = simd.cast(value, np.float64)
            total = simd.fma(wide, wide, total) if metric <= COSINE else total + wide
            value = simd.sqrt(value) if metric == SQUARE_CHORD else value
            simd.store_clipped(out, (i, d), simd.cast(value, np.float32))
        sizes[i] = simd.lane_sum(total)[0]
        if metric <= COSINE:
            sizes[i] = math.sqrt(sizes[i])
        if metric == COSINE and sizes[i] > 0:
            for d in range(0, rows.shape[1], LANES):
                unit = _read(rows, i, d) * (1 / sizes[i])
                simd.store_clipped(out, (i, d), simd.cast(unit, np.float32))
    return simd.lane_sum(poison)[0] == 0 and (metric <= COSINE or simd.lane_min(least)[0] >= 0)


@helper
def _distance(
    metric: int, queries: Array, i: int, rows: Array, j: int, size: float, other: float
) -> float:
    if metric == COSINE and not (size > 0 and other > 0):
        return 1.0
    total = simd.full(0.0, 1, 1)
    for d in range(0, rows.shape[1], LANES):
        a, b = _read(queries, i, d), _read(rows, j, d)
        if metric == COSINE:
            a, b = a * (1 / size), b * (1 / other)
        elif metric == SQUARE_CHORD:
            a, b = simd.sqrt(a), simd.sqrt(b)
        gap = simd.absolute(a - b)
        if metric == CHEBYSHEV:
            total = simd.maximum(gap, total)
        elif metric == BRAY_CURTIS:
            total += gap
        elif metric in (EUCLIDEAN, COSINE, SQUARE_CHORD):
            total = simd.fma(gap, gap, total)
        else:
            share = gap / (a + b + 1.0 if metric == D1 else simd.maximum(a + b, 5e-324))
            total += share * gap if metric == CHI2 else share
    if metric == CHEBYSHEV:
        return simd.lane_max(total)[0]
    result = simd.lane_sum(total)[0]
    if metric == BRAY_CURTIS:
        return result / (size + other) if result else 0.0
    return math.sqrt(result) if metric == EUCLIDEAN else result / 2 if metric == COSINE else result


@helper
def _bar(metric: int, worst: float, size: float, n_dims: int) -> float:
    """The largest estimate that a row no further than `worst` could have.

    It allows for the rounding of each input to float32, and then of the sums.
    """
    if metric == EUCLIDEAN:
        bar = (worst + _ROUNDING * size) ** 2
    elif metric == SQUARE_CHORD:
        bar = (math.sqrt(worst) + _ROUNDING * math.sqrt(size)) ** 2
    elif metric == COSINE:
        bar = (math.sqrt(2 * worst) + _ROUNDING) ** 2
    elif metric in (CHEBYSHEV, CHI2):
        bar = worst + _ROUNDING * size
    else:
        bar = worst + _ROUNDING * (
            1 if metric == BRAY_CURTIS else min(n_dims, size) if metric == D1 else n_dims
        )
    return bar * (1 + _ROUNDING * (16 + n_dims / 1024)) + 1e-30


@functools.cache
def _refiner(metric: int) -> Callable[..., None]:
    @kernel
    def refine(
        queries: Array,
        query_sizes: Array,
        rows: Array,
        sizes: Array,
        first_index: int,
        estimates: Array,
        distances: Output,
        indices: Output,
    ) -> None:
        for i in range(len(queries)):
            heap, members, size = distances[i], indices[i], query_sizes[i]
            bar = _bar(metric, heap[0], size, rows.shape[1])
            for j in range(len(rows)):
                estimate = estimates[i, j]
                limit = bar * (size + sizes[j]) + 1e-30 if metric == BRAY_CURTIS else bar
                if not limit < estimate < np.inf:
                    distance = _distance(metric, queries, i, rows, j, size, sizes[j])
                    if (distance, first_index + j) < (heap[0], members[0]):
                        _replace_worst(heap, members, distance, first_index + j)
                        bar = _bar(metric, heap[0], size, rows.shape[1])

    return refine


@functools.cache
def _measurer(metric: int) -> Callable[..., None]:
    @kernel
    def measure(queries: Array, query_sizes: Array, rows: Array, sizes: Array, out: Output) -> None:
        for i in range(len(queries)):
            for j in range(len(rows)):
                out[i, j] = _distance(metric, queries, i, rows, j, query_sizes[i], sizes[j])

    return measure


@helper
def _replace_worst(heap: Array, members: Array, distance: float, index: int) -> None:
    """Sift down a heap whose root is the furthest, or of equals the last."""
    node = 0
    while 2 * node + 1 < len(heap):
        child = 2 * node + 1
        other = min(child + 1, len(heap) - 1)
        if (heap[other], members[other]) > (heap[child], members[child]):
            child = other
        if (heap[child], members[child]) <= (distance, index):
            break
        heap[node], members[node], node = heap[child], members[child], child
    heap[node], members[node] = distance, index
