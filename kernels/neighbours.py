"""Exact nearest neighbours at float32 speed: filter, then refine.

`pairwise` estimates a block of distances in float32. An estimate, less a bound on its error, rules
out nearly every row. The rest get their distance in float64 and compete in a heap. An estimate
that overflowed rules out nothing, and one that underflowed is too low, so both are safe.

Canberra and D1 also have a lower bound that costs a fraction of an estimate. For as long as it
rules out enough, it goes first, and only the pairs that it lets through are estimated.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import pairwise, simd
from .ratio_bounds import RatioBounds
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES, Values

# The first three allow negative values.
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
_ALWAYS_PREPARED = (COSINE, BRAY_CURTIS, SQUARE_CHORD)  # They need sizes, or other values.
_SHIFTS = {CANBERRA: 0.0, D1: 0.5}  # Added to every value, it makes the metric Canberra's.

_ROUNDING = 2.0**-20  # Sixteen of float32's rounding errors.
_UNDERFLOW = 1e-30  # Smaller estimates may be made of terms that lost their precision.
_LEAST_FLOAT64 = 5e-324  # Makes 0/0 zero, and changes no other fraction.

_LEAST_BOUNDED_QUERIES = 24  # Fewer do not repay the logarithms of the rows.
_LEAST_BOUNDED_DIMS = 64  # With fewer, a pair costs little more than its bookkeeping.
_MOST_SURVIVORS = 1 / 4  # Of a block's pairs. Past this, estimating all of them at once is quicker.
_ROWS_PER_NEIGHBOUR = 12  # Until so many have been seen, too many rows come close to the worst.


class _Prepared(NamedTuple):
    values: Array  # float32: what the estimates are made from.
    sizes: Array  # Each row's length or, for a metric of histograms, its sum.
    is_allowed: bool


class Scan:
    """The `k` nearest rows so far for some queries, in no order."""

    def __init__(self, queries: Array, k: int, metric: str) -> None:
        self._metric, self._step = _METRICS[metric]
        self._queries = queries.astype(np.float64)
        self._values, self._sizes, _ = self._prepare(queries)
        # Each row of these two is one heap, with the furthest first.
        self.distances = np.full((len(queries), k), np.inf)
        self.indices = np.full((len(queries), k), np.iinfo(np.int64).max)

        is_large = (
            len(queries) >= _LEAST_BOUNDED_QUERIES and queries.shape[1] >= _LEAST_BOUNDED_DIMS
        )
        has_bounds = is_large and self._metric in _SHIFTS
        self._n_seen = 0
        self._bounds_start = k * _ROWS_PER_NEIGHBOUR if has_bounds else math.inf

    def add(self, rows: Array, first_index: int, *, is_checked: bool) -> bool:
        """Consider more rows. Return False if a value in them is not allowed."""
        if is_checked and rows.dtype == np.float32 and self._metric not in _ALWAYS_PREPARED:
            prepared = _Prepared(rows, sizes=np.ones(len(rows)), is_allowed=True)
        else:
            prepared = self._prepare(rows)
        if not prepared.is_allowed:
            return False
        bounds = self._useful_bounds(prepared.values)
        if bounds is None:
            screen = pairwise.fold_pairs(self._step, self._values, prepared.values)
        else:
            screen = bounds
        _refiner(self._metric, self._step)(
            self._queries,
            self._values,
            self._sizes,
            rows,
            prepared.values,
            prepared.sizes,
            first_index,
            screen,
            bounds is not None,
            self.distances,
            self.indices,
        )
        self._n_seen += len(rows)
        return True

    def measure(self, rows: Array) -> Array | None:
        """Every query's exact distance to every row, or None if a value is not allowed."""
        _, sizes, is_allowed = self._prepare(rows)
        out = np.empty((len(self._queries), len(rows)))
        _measurer(self._metric)(self._queries, self._sizes, rows, sizes, out)
        return out if is_allowed else None

    def _useful_bounds(self, values: Array) -> Array | None:
        """Lower bounds on the distances to some rows, if they rule out enough."""
        if self._n_seen < self._bounds_start:
            return None
        bounds, n_survivors = self._bounds.below(values, self.distances[:, 0])
        excess = n_survivors / (_MOST_SURVIVORS * len(self._queries) * len(values))
        if excess <= 1:
            return bounds
        # Survivors thin out as the neighbours improve, roughly in proportion to the rows seen.
        self._bounds_start = self._n_seen * excess
        return None

    @functools.cached_property
    def _bounds(self) -> RatioBounds:
        return RatioBounds(self._values, _SHIFTS[self._metric])

    def _prepare(self, rows: Array) -> _Prepared:
        values = simd.aligned_empty(len(rows), rows.shape[1], np.float32)
        sizes = np.empty(len(rows))
        is_allowed = _prepare(rows, self._metric, values, sizes)
        return _Prepared(values, sizes, is_allowed)


@lean_helper
def _read(rows: Array, i: int, d: int) -> Values:
    return simd.cast(simd.load_clipped(rows, (i, d), 1, 1), np.float64)


@kernel
def _prepare(rows: Array, metric: int, out: Output, sizes: Output) -> bool:
    """Fill in the arrays of a `_Prepared`, and return whether every value is allowed."""
    is_signed = metric <= COSINE
    least = simd.full(rows.dtype.type(0), 1, 1)
    poison = least  # Σ 0·x, which is NaN unless every x is finite.
    for i in range(len(rows)):
        total = simd.full(0.0, 1, 1)
        for d in range(0, rows.shape[1], LANES):
            value = simd.load_clipped(rows, (i, d), 1, 1)
            least = simd.minimum(value, least)
            poison = simd.fma(value, 0.0, poison)
            wide = simd.cast(value, np.float64)
            total = simd.fma(wide, wide, total) if is_signed else total + wide
            value = simd.sqrt(value) if metric == SQUARE_CHORD else value
            simd.store_clipped(out, (i, d), simd.cast(value, np.float32))
        sizes[i] = simd.lane_sum(total)[0]
        if is_signed:
            sizes[i] = math.sqrt(sizes[i])
        if metric == COSINE and sizes[i] > 0:
            for d in range(0, rows.shape[1], LANES):
                unit = _read(rows, i, d) * (1 / sizes[i])
                simd.store_clipped(out, (i, d), simd.cast(unit, np.float32))
    is_finite = simd.lane_sum(poison)[0] == 0
    return is_finite and (is_signed or simd.lane_min(least)[0] >= 0)


@lean_helper
def _distance(
    metric: int, queries: Array, i: int, rows: Array, j: int, query_size: float, row_size: float
) -> float:
    """The float64 distance from query `i` to row `j`."""
    if metric == COSINE and not (query_size > 0 and row_size > 0):
        return 1.0
    total = simd.full(0.0, 1, 1)
    for d in range(0, rows.shape[1], LANES):
        a = _read(queries, i, d)
        b = _read(rows, j, d)
        if metric == COSINE:
            a *= 1 / query_size
            b *= 1 / row_size
        elif metric == SQUARE_CHORD:
            a = simd.sqrt(a)
            b = simd.sqrt(b)
        gap = simd.absolute(a - b)
        if metric == CHEBYSHEV:
            total = simd.maximum(gap, total)
        elif metric == BRAY_CURTIS:
            total += gap
        elif metric in (EUCLIDEAN, COSINE, SQUARE_CHORD):
            total = simd.fma(gap, gap, total)
        else:
            share = gap / (a + b + 1.0 if metric == D1 else simd.maximum(a + b, _LEAST_FLOAT64))
            total += share * gap if metric == CHI2 else share
    if metric == CHEBYSHEV:
        return simd.lane_max(total)[0]
    result = simd.lane_sum(total)[0]
    if metric == BRAY_CURTIS:
        return result / (query_size + row_size) if result else 0.0
    if metric == EUCLIDEAN:
        return math.sqrt(result)
    return result / 2 if metric == COSINE else result


@helper
def _bar(metric: int, worst: float, size: float, n_dims: int) -> float:
    """The largest estimate that a row no further than `worst` could have.

    It allows for the rounding of each input to float32, and then of the terms and their sums.
    """
    if metric == EUCLIDEAN:
        bar = (worst + _ROUNDING * size) ** 2
    elif metric == SQUARE_CHORD:
        bar = (math.sqrt(worst) + _ROUNDING * math.sqrt(size)) ** 2
    elif metric == COSINE:
        bar = (math.sqrt(2 * worst) + _ROUNDING) ** 2
    elif metric in (CHEBYSHEV, CHI2):
        bar = worst + _ROUNDING * size
    elif metric == BRAY_CURTIS:
        bar = worst + _ROUNDING
    elif metric == D1:
        bar = worst + _ROUNDING * min(n_dims, size)
    else:
        bar = worst + _ROUNDING * n_dims
    # A lane adds up to 256 terms in turn, and then `pairwise` adds one total for 1,024 columns.
    error = _ROUNDING * (16 + n_dims / 1024)
    if metric in (CANBERRA, D1, CHI2):
        error += simd.FRACTION_ERROR
    return bar * (1 + error) + _UNDERFLOW


@functools.cache
def _refiner(metric: int, step: pairwise.Step) -> Callable[..., None]:
    has_bounds = metric in _SHIFTS

    @kernel
    def refine(
        queries: Array,
        query_values: Array,
        query_sizes: Array,
        rows: Array,
        values: Array,
        sizes: Array,
        first_index: int,
        screen: Array,
        is_bounded: bool,
        distances: Output,
        indices: Output,
    ) -> None:
        """`screen` holds each pair's estimate or, if `is_bounded`, its lower bound."""
        for i in range(len(queries)):
            heap = distances[i]
            members = indices[i]
            size = query_sizes[i]
            bar = _bar(metric, heap[0], size, rows.shape[1])
            for first in range(0, len(rows), LANES):
                limits = simd.full(bar, 1, 1)
                if metric == BRAY_CURTIS:  # It is estimated without its denominator.
                    limits = bar * (size + simd.load_clipped(sizes, first, 1, 1)) + _UNDERFLOW
                screened = _read(screen, i, first)
                ruled_out = simd.bits((limits < screened) & (screened < np.inf))
                survivors = ~ruled_out & ((1 << min(LANES, len(rows) - first)) - 1)
                while survivors:
                    j = first + simd.lowest_bit(survivors)
                    survivors &= survivors - 1
                    if has_bounds and is_bounded:
                        estimate = pairwise.sum_pair(step, query_values, i, values, j)
                        if bar < estimate < np.inf:
                            continue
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


@lean_helper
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
        heap[node] = heap[child]
        members[node] = members[child]
        node = child
    heap[node] = distance
    members[node] = index
