"""Co-occurrence statistics in a grid of windows, without a matrix for each.

The moments are box sums of a term for each pair. The entropies and the second moment are sums of a
term for each count, which change as pairs enter and leave a window that slides along a row. All
these sums are exact, so a window's statistics do not depend on where the sliding began.
"""

import math

import numpy as np

from . import haralick, simd
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES

# A counter holds ``_N_KINDS * count + kind``, which is its place in the tables of terms.
_PLAIN = 0  # A cell on the diagonal, or a bin of a marginal.
_SHARED = 1  # A cell that shares its count with its mirror image.
_IGNORED = 2  # Where the pairs with a gap go.
_N_KINDS = 3

# The terms of a pair (i, j), whose box sums are the moments.
_ONE = 0
_SUM = 1  # i + j
_SUM_SQUARE = 2  # (i + j)²
_STEP = 3  # |i − j|
_STEP_SQUARE = 4  # (i − j)²
_CLOSENESS = 5  # 1 / (1 + (i − j)²)
_N_MOMENTS = 6

# A pair's counters. Each number is also the place of the counter that takes a pair with a gap.
_IN_CELL = 0
_AT_LOW = 1  # The lower of its levels,
_AT_HIGH = 2  # and the higher.
_AT_STEP = 3
_AT_SUM = 4
_N_COUNTERS = 5

# The rows of `gains`: what one more adds to a counter's n log₂ n, and to twice its n².
_BITS = 0
_SQUARES = 1


def term_tables(window: int) -> tuple[Array, Array, float]:
    """Tabulate n log₂ n, in whole units, for each count that a window can hold.

    Also return the `gains` of a counter in each state, and the size of a unit.
    """
    counts = np.arange(2 * window**2 + 2)  # A level can occur twice in each pair.
    exact = counts * np.log2(counts.clip(1))
    units_in_one = 2 ** (62 - math.ceil(math.log2(exact[-1])))  # As many as int64 has room for.
    terms = np.rint(exact * units_in_one).astype(np.int64)
    gains = np.zeros((2, len(counts) - 1, _N_KINDS), np.int64)
    gains[_BITS, :, _PLAIN] = np.diff(terms)
    gains[_BITS, :, _SHARED] = np.diff(terms) - units_in_one
    gains[_SQUARES, :, _PLAIN] = 2 * np.diff(counts**2)
    gains[_SQUARES, :, _SHARED] = np.diff(counts**2)
    return terms, gains.reshape(2, -1), 1 / units_in_one


@kernel
def slide(
    grey: Array,
    turned: Array,
    tops: Array,
    lefts: Array,
    window: int,
    offsets: Array,
    n_levels: int,
    wanted: Array,
    terms: Array,
    gains: Array,
    unit: float,
    out: Output,
) -> None:
    """Fill `out`, (len(tops), len(lefts), k, m), with each window's `wanted` properties.

    m is the number of offsets, or 1 for the mean over them. A window in which any offset has no
    pair gets NaN. `grey` is int16 and `turned` is its transpose, each with `LANES` more gaps at
    the end of every row. Every offset fits in a window. The tables are from `term_tables`.
    """
    padded_width = simd.padded(len(turned), LANES) + LANES
    columns = np.zeros((len(offsets) * _N_MOMENTS, padded_width))
    boxes = np.empty((_N_MOMENTS, padded_width))
    places = np.empty((_N_COUNTERS, len(turned) * window + LANES), np.int32)
    sums = np.zeros((haralick.N_SUMS, simd.padded(len(lefts), LANES)))
    values = np.empty((len(offsets), len(wanted), len(lefts)))

    needs = haralick.needed_sums(wanted)
    needs_counters = needs.cell_squares or needs.cell_bits or needs.marginals
    counters = _new_counters(n_levels if needs_counters else 0)
    # Adding this and taking it away rounds a term so that any window's sum of them is exact.
    rounder = 2.0 ** haralick.level_bits(2 * window**2)

    for row in range(len(tops)):
        for index in range(len(offsets)):
            dy = offsets[index, 0]
            dx = offsets[index, 1]
            height = window - abs(dy)
            width = window - abs(dx)
            top = tops[row]
            last_top = tops[row - 1] if row else top - height
            first_moment = index * _N_MOMENTS
            if row:
                for y in range(last_top, min(last_top + height, top)):
                    _add_row(grey, y, dy, dx, -1.0, rounder, columns, first_moment)
            for y in range(max(last_top + height, top), top + height):
                _add_row(grey, y, dy, dx, 1.0, rounder, columns, first_moment)
            _add_across(columns, first_moment, lefts[-1] + 1, width, boxes)
            _write_moments(boxes, lefts, sums)
            if needs_counters:
                _list_places(turned, top, height, dy, dx, n_levels, needs.marginals, places)
                tables = terms, gains, unit
                _slide_row(places, lefts, height, width, needs.marginals, tables, counters, sums)
            haralick.write_properties(sums, wanted, np.nan, values[index])
        _write_row(values, out[row])


@lean_helper
def _add_row(
    grey: Array, y: int, dy: int, dx: int, sign: float, rounder: float, columns: Array, first: int
) -> None:
    """Add or take away the terms of one row of pairs, in the rows of `columns` from `first` on."""
    for x in range(0, grey.shape[1] - LANES - abs(dx), LANES):
        i = simd.cast(simd.load(grey, (y + max(-dy, 0), x + max(-dx, 0))), np.float64)
        j = simd.cast(simd.load(grey, (y + max(dy, 0), x + max(dx, 0))), np.float64)
        weight = simd.select(simd.minimum(i, j) < 0, 0.0, simd.full(sign, 1, 1))
        both = i + j
        step = simd.absolute(i - j)
        closeness = (1.0 / simd.fma(step, step, 1.0) + rounder) - rounder
        pair_terms = simd.full(1.0, 1, 1), both, both * both, step, step * step, closeness
        for moment in range(_N_MOMENTS):
            at = first + moment, x
            simd.store(columns, at, simd.fma(weight, pair_terms[moment], simd.load(columns, at)))


@lean_helper
def _add_across(columns: Array, first: int, n_boxes: int, width: int, boxes: Array) -> None:
    """Sum each run of `width` columns."""
    for left in range(0, n_boxes, LANES):
        total = simd.full(0.0, _N_MOMENTS, 1)
        for x in range(left, left + width):
            total += simd.load_tile(columns, (first, x), _N_MOMENTS, 1)
        simd.store(boxes, (0, left), total)


@lean_helper
def _write_moments(boxes: Array, lefts: Array, sums: Array) -> None:
    """Fill in the sums that follow from each window's box."""
    if lefts[-1] >= len(lefts):  # Not every box is a window.
        for moment in range(_N_MOMENTS):
            for col in range(len(lefts)):
                boxes[moment, col] = boxes[moment, np.uint64(lefts[col])]
    for col in range(0, len(lefts), LANES):
        levels = simd.load(boxes, (_SUM, col)) * 0.5
        sum_squares = simd.load(boxes, (_SUM_SQUARE, col))
        step_squares = simd.load(boxes, (_STEP_SQUARE, col))
        level_squares = (sum_squares + step_squares) * 0.25
        simd.store(sums, (haralick.COUNT, col), simd.load(boxes, (_ONE, col)))
        simd.store(sums, (haralick.ROWS, col), levels)
        simd.store(sums, (haralick.COLS, col), levels)
        simd.store(sums, (haralick.ROW_SQUARES, col), level_squares)
        simd.store(sums, (haralick.COL_SQUARES, col), level_squares)
        simd.store(sums, (haralick.SUM_SQUARES, col), sum_squares)
        simd.store(sums, (haralick.STEPS, col), simd.load(boxes, (_STEP, col)))
        simd.store(sums, (haralick.STEP_SQUARES, col), step_squares)
        simd.store(sums, (haralick.CLOSENESS, col), simd.load(boxes, (_CLOSENESS, col)))


@helper
def _new_counters(n_levels: int) -> Array:
    """One ignored counter for each of a pair's, then L by level, L by step, 2L by sum, and L²."""
    first_cell = _N_COUNTERS + 4 * n_levels
    counters = np.full(first_cell + n_levels**2, _SHARED, np.uint32)
    counters[:_N_COUNTERS] = _IGNORED
    counters[_N_COUNTERS:first_cell] = _PLAIN
    counters[first_cell :: n_levels + 1] = _PLAIN
    return counters


@lean_helper
def _list_places(
    turned: Array,
    top: int,
    height: int,
    dy: int,
    dx: int,
    n_levels: int,
    needs_marginals: bool,
    places: Array,
) -> None:
    """List the counters of the pairs in a row of windows, a column at a time.

    The pairs of any window are then one run.
    """
    for x in range(len(turned) - abs(dx)):
        for y in range(0, height, LANES):  # The next column overwrites what sticks out.
            first = x + max(-dx, 0), top + y + max(-dy, 0)
            second = x + max(dx, 0), top + y + max(dy, 0)
            i = simd.cast(simd.load(turned, first), np.int32)
            j = simd.cast(simd.load(turned, second), np.int32)
            low = simd.minimum(i, j)
            high = simd.maximum(i, j)
            is_gap = low < 0
            at = x * height + y
            cell = low * n_levels + high + (_N_COUNTERS + 4 * n_levels)
            simd.store(places, (_IN_CELL, at), simd.select(is_gap, _IN_CELL, cell))
            if needs_marginals:
                step = high - low + (_N_COUNTERS + n_levels)
                both = high + low + (_N_COUNTERS + 2 * n_levels)
                low += _N_COUNTERS
                high += _N_COUNTERS
                simd.store(places, (_AT_LOW, at), simd.select(is_gap, _AT_LOW, low))
                simd.store(places, (_AT_HIGH, at), simd.select(is_gap, _AT_HIGH, high))
                simd.store(places, (_AT_STEP, at), simd.select(is_gap, _AT_STEP, step))
                simd.store(places, (_AT_SUM, at), simd.select(is_gap, _AT_SUM, both))


@lean_helper
def _slide_row(
    places: Array,
    lefts: Array,
    height: int,
    width: int,
    needs_marginals: bool,
    tables: tuple[Array, Array, float],
    counters: Array,
    sums: Array,
) -> None:
    """Fill in the sums that follow from each window's counts. `counters` ends as it began."""
    terms, gains, unit = tables
    squares = cells = levels = steps = level_sums = 0
    start = stop = 0
    for col in range(len(lefts) + 1):
        is_past_the_end = col == len(lefts)
        new_start = stop if is_past_the_end else lefts[col] * height
        new_stop = stop if is_past_the_end else new_start + width * height
        for pair in range(np.uint64(start), np.uint64(min(stop, new_start))):
            state = _take_one(counters, places[_IN_CELL, pair])
            cells -= gains[_BITS, state]
            squares -= gains[_SQUARES, state]
            if needs_marginals:
                levels -= gains[_BITS, _take_one(counters, places[_AT_LOW, pair])]
                levels -= gains[_BITS, _take_one(counters, places[_AT_HIGH, pair])]
                steps -= gains[_BITS, _take_one(counters, places[_AT_STEP, pair])]
                level_sums -= gains[_BITS, _take_one(counters, places[_AT_SUM, pair])]
        for pair in range(np.uint64(max(stop, new_start)), np.uint64(new_stop)):
            state = _add_one(counters, places[_IN_CELL, pair])
            cells += gains[_BITS, state]
            squares += gains[_SQUARES, state]
            if needs_marginals:
                levels += gains[_BITS, _add_one(counters, places[_AT_LOW, pair])]
                levels += gains[_BITS, _add_one(counters, places[_AT_HIGH, pair])]
                steps += gains[_BITS, _add_one(counters, places[_AT_STEP, pair])]
                level_sums += gains[_BITS, _add_one(counters, places[_AT_SUM, pair])]
        if is_past_the_end:
            break
        start = new_start
        stop = new_stop

        count = np.uint32(sums[haralick.COUNT, col])
        sums[haralick.CELL_SQUARES, col] = squares * 0.5
        sums[haralick.CELL_BITS, col] = (terms[count] - cells) * unit
        if needs_marginals:
            sums[haralick.LEVEL_BITS, col] = (terms[count + count] - levels) * (unit / 2)
            sums[haralick.STEP_BITS, col] = (terms[count] - steps) * unit
            sums[haralick.SUM_BITS, col] = (terms[count] - level_sums) * unit


@lean_helper
def _add_one(counters: Array, place: int) -> np.uint32:
    """Count one more, and return what the counter held."""
    state = counters[np.uint32(place)]
    counters[np.uint32(place)] = state + _N_KINDS
    return state


@lean_helper
def _take_one(counters: Array, place: int) -> np.uint32:
    """Count one fewer, and return what the counter holds."""
    state = np.uint32(counters[np.uint32(place)] - _N_KINDS)
    counters[np.uint32(place)] = state
    return state


@lean_helper
def _write_row(values: Array, out: Array) -> None:
    """Turn `values`, (n_offsets, k, n_cols), which it spoils, into `out`, (n_cols, k, m)."""
    n_offsets, n_wanted, n_cols = values.shape
    if out.shape[2] == 1:
        for k in range(n_wanted):
            for col in range(0, n_cols, LANES):
                total = simd.full(0.0, 1, 1)
                for index in range(n_offsets):
                    total += simd.load_clipped(values, (index, k, col), 1, 1)
                simd.store_clipped(values, (0, k, col), total / n_offsets)
            for col in range(n_cols):
                out[col, k, 0] = values[0, k, col]
        return
    for col in range(n_cols):
        is_empty = False
        for index in range(n_offsets):
            is_empty |= np.isnan(values[index, 0, col])
        for k in range(n_wanted):
            for index in range(n_offsets):
                out[col, k, index] = np.nan if is_empty else values[index, k, col]
