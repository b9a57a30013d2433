"""Fisher terms of a grid of windows that may overlap, one Gaussian at a time.

A point lies in a rectangle of windows. Its terms are noted where that rectangle begins, and noted
with the other sign where it ends, so that running sums down and across give every window's moments.
Most windows use few of the Gaussians, and cost nothing for the others.

A linear classifier needs only each vector's inner products with its own few directions. Those are
added up as the terms appear, and the vectors are never stored.
"""

import functools
from collections.abc import Callable

import numpy as np

from . import simd
from .fisher import flattened, term_factor
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES

_DIRECTIONS = 4  # At a time: their lanes are summed together, at about the cost of one's.
_FIRST_ROW, _END_ROW, _FIRST_COL, _END_COL = range(4)  # The columns of `spans`.
# A point enters a row of windows, from column `first` to `end`. With a negative share, it leaves.
_EVENT = np.dtype([("point", "i4"), ("first", "i4"), ("end", "i4"), ("share", "f4")])
_LOOK_AHEAD = 8  # Events. A Gaussian's points are scattered, so they are fetched in good time.
_LINE = 16  # float32 values in a cache line.


@kernel
def mark_wild(points: Array, limit: float, out: Output) -> None:
    """Mark in bool `out` each of the float32 `points` that has NaN, or a value over `limit`."""
    for i in range(len(points)):
        n_tame = 0
        for d in range(0, points.shape[1], LANES):
            sizes = simd.absolute(simd.load_clipped(points, (i, d), 1, 1))
            n_tame += simd.bits(sizes <= limit) == 2**LANES - 1
        out[i] = n_tame * LANES < points.shape[1]


def pool(
    points: Array,
    spans: Array,
    pairs: Array,
    shares: Array,
    centre: Array,
    parameters: Array,
    weights: Array,
    power: float,
    shape: tuple[int, int],
    directions: Array | None,
) -> tuple[Array, Array]:
    """Return each window's terms, and their length, which is NaN if it holds no point.

    The terms are float32 of shape (*shape, 2·K·D). Given (n, 2·K·D) `directions`, their n inner
    products with those take their place.

    `spans` has the first and end row, then column, of the windows that hold each point. `pairs` and
    `shares` are from `mixture.posteriors`, and `centre` and `parameters` from `mixture.pack`.
    """
    n_gaussians = len(weights)
    n_dims = points.shape[1]
    n_directions = 0 if directions is None else len(directions)
    n_padded = simd.padded(n_directions, _DIRECTIONS)
    # For each Gaussian and direction: the factors on its mean terms, then on its variance terms.
    packed = simd.aligned_zeros(n_gaussians * n_padded, 2 * len(centre), np.float32)
    if directions is not None:
        by_gaussian = directions.reshape(n_directions, 2, n_gaussians, n_dims).transpose(2, 0, 1, 3)
        packed.reshape(n_gaussians, n_padded, 2, -1)[:, :n_directions, :, :n_dims] = by_gaussian

    depth = n_padded or 2 * n_gaussians * n_dims
    out = np.zeros((*shape, depth), np.float32)
    squares = np.full(shape, np.nan)
    slide = _slider(keeps_terms=directions is None)
    origin = centre.astype(np.float32)
    slide(points, spans, pairs, shares, origin, parameters, weights, power, packed, out, squares)
    return out[..., : n_directions or depth], np.sqrt(squares)


@functools.cache
def _slider(keeps_terms: bool) -> Callable[..., None]:
    @kernel
    def slide(
        points: Array,
        spans: Array,
        pairs: Array,
        shares: Array,
        origin: Array,
        parameters: Array,
        weights: Array,
        power: float,
        directions: Array,
        out: Output,
        squares: Output,
    ) -> None:
        n_rows, n_cols = squares.shape
        n_gaussians = len(weights)
        n_dims = points.shape[1]
        width = len(origin)  # Of the mean terms, or of the variance terms, with their padding.
        event_ends, events = _events(spans, pairs, shares, n_gaussians, n_rows)
        changes = simd.aligned_empty(n_cols + 1, 2 * width, np.float64)
        count_changes = np.empty(n_cols + 1, np.int64)
        sums = simd.aligned_empty(1, 2 * width, np.float64)[0]
        terms = simd.aligned_empty(1, 2 * width, np.float32)[0]

        next_event = 0
        for k in range(n_gaussians):
            factors = term_factor(0, weights[k]), term_factor(1, weights[k])
            count_changes[:] = 0
            changes[:] = 0
            for row in range(n_rows):
                for index in range(next_event, event_ends[k * n_rows + row]):
                    coming = events[min(index + _LOOK_AHEAD, len(events) - 1)]["point"]
                    for d in range(0, width, _LINE):
                        simd.prefetch(points, (coming, d))
                    event = events[index]
                    sign = -1 if np.signbit(event["share"]) else 1
                    count_changes[np.uint32(event["first"])] += sign
                    count_changes[np.uint32(event["end"])] -= sign
                    _note_terms(event, points, origin, parameters, k, changes)
                next_event = event_ends[k * n_rows + row]

                count = 0
                for col in range(n_cols):
                    was_empty = count == 0
                    count += count_changes[col]
                    if count == 0:
                        continue
                    total = simd.full(np.float32(0), 1, 1)
                    for order in range(2):
                        for d in range(order * width, (order + 1) * width, LANES):
                            moment = simd.load(changes, (col, d))
                            if not was_empty:
                                moment += simd.load(sums, d)
                            simd.store(sums, d, moment)
                            term = flattened(simd.cast(moment, np.float32) * factors[order], power)
                            simd.store(terms, d, term)
                            total = simd.fma(term, term, total)
                    before = squares[row, col]
                    squares[row, col] = simd.lane_sum(total)[0] + (before if before >= 0 else 0.0)
                    if keeps_terms:
                        _copy_terms(terms, k, n_gaussians, n_dims, out, row, col)
                    else:
                        _add_products(terms, directions, k, out, row, col)

    return slide


@helper
def _events(
    spans: Array, pairs: Array, shares: Array, n_gaussians: int, n_rows: int
) -> tuple[Array, Array]:
    """Sort the posteriors' entries and exits by Gaussian, then by row of windows.

    Return where those of each Gaussian and row end, and the events. An exit below the last row is
    left out.
    """
    places = np.zeros(n_gaussians * n_rows + 1, np.int64)
    for pair in range(len(shares)):
        point = np.uint32(pairs[0, pair])
        for is_exit in range(2):
            row = spans[point, _FIRST_ROW + is_exit]
            if row < n_rows:
                places[np.uint64(pairs[1, pair] * n_rows + row + 1)] += 1
    for i in range(1, len(places)):
        places[i] += places[i - 1]

    events = np.empty(places[-1], _EVENT)
    for pair in range(len(shares)):
        point = np.uint32(pairs[0, pair])
        for is_exit in range(2):
            row = spans[point, _FIRST_ROW + is_exit]
            if row < n_rows:
                key = np.uint64(pairs[1, pair] * n_rows + row)
                event = events[np.uint64(places[key])]
                event["point"] = point
                event["first"] = spans[point, _FIRST_COL]
                event["end"] = spans[point, _END_COL]
                event["share"] = -shares[pair] if is_exit else shares[pair]
                places[key] += 1
    return places, events


@lean_helper
def _note_terms(
    event: np.void, points: Array, origin: Array, parameters: Array, k: int, changes: Array
) -> None:
    """Add one point's γz and γ(z² − 1) at its first column, and take them away at its end."""
    point = event["point"]
    first = event["first"]
    end = event["end"]
    share = event["share"]
    width = len(origin)
    for d in range(0, width, LANES):
        centred = simd.load_clipped(points, (point, d), 1, 1) - simd.load(origin, d)
        slope = simd.load(parameters, (2 * k + 1, d))
        z = (centred - simd.load(parameters, (2 * k, d))) * slope
        spread = simd.select(slope != 0.0, simd.fma(z, z, -1.0), 0.0)  # The padding adds nothing.
        for order in range(2):
            term = simd.cast((spread if order else z) * share, np.float64)
            place = order * width + d
            simd.store(changes, (first, place), simd.load(changes, (first, place)) + term)
            simd.store(changes, (end, place), simd.load(changes, (end, place)) - term)


@lean_helper
def _copy_terms(
    terms: Array, k: int, n_gaussians: int, n_dims: int, out: Array, row: int, col: int
) -> None:
    width = len(terms) // 2
    for order in range(2):
        start = (order * n_gaussians + k) * n_dims
        for d in range(n_dims):
            out[row, col, np.uint64(start + d)] = terms[np.uint64(order * width + d)]


@lean_helper
def _add_products(terms: Array, directions: Array, k: int, out: Array, row: int, col: int) -> None:
    n_directions = out.shape[2]
    for first in range(0, n_directions, _DIRECTIONS):
        totals = simd.full(np.float32(0), _DIRECTIONS, 1)
        for d in range(0, len(terms), LANES):
            factors = simd.load_tile(directions, (k * n_directions + first, d), _DIRECTIONS, 1)
            totals = simd.fma(factors, simd.load(terms, d), totals)
        products = simd.lane_sum(totals)
        for direction in range(_DIRECTIONS):
            out[row, col, np.uint64(first + direction)] += products[direction]
