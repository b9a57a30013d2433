"""Statistics of co-occurrence matrices (Haralick, Shanmugam and Dinstein, 1973).

Every statistic is a formula of a few sums over a matrix's cells. Whole matrices, regions and
sliding windows each find the sums in their own way, and `write_properties` holds the formulas.

`sums` is an (N_SUMS, n) float64 array with a column for each matrix. Below, v is the value of the
cell (i, j). A folded matrix shares each value equally between its cell and the mirror image.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES, Values

# Some filled cells: their places, as ``i << shift | j``, their values, and the shift.
type Cells = tuple[Array, Array, int]
# The column and the matrix of each cell in a row of several matrices, and then the bits of a word
# that are in the same matrix as its first.
type _Interleaving = tuple[Array, Array, int]


class Property(IntEnum):
    """Haralick's 13, in his order, and then four more."""

    ASM = 0
    CONTRAST = 1
    CORRELATION = 2
    VARIANCE = 3
    HOMOGENEITY = 4
    SUM_AVERAGE = 5
    SUM_VARIANCE = 6
    SUM_ENTROPY = 7
    ENTROPY = 8
    DIFFERENCE_VARIANCE = 9
    DIFFERENCE_ENTROPY = 10
    INFORMATION_1 = 11
    INFORMATION_2 = 12
    DISSIMILARITY = 13
    ENERGY = 14
    MEAN = 15
    STD = 16


class Needs(NamedTuple):
    """Which groups of sums to find."""

    levels: bool  # `ROWS` to `SUM_SQUARES`.
    steps: bool  # `STEPS` to `CELL_SQUARES`, and the bit that a shared value adds to `CELL_BITS`.
    cell_squares: bool
    cell_bits: bool
    marginals: bool  # The other entropies.


def _bit_set(*members: Property) -> int:
    return sum(1 << member for member in members)


_OF_LEVELS = _bit_set(
    Property.CORRELATION,
    Property.VARIANCE,
    Property.SUM_AVERAGE,
    Property.SUM_VARIANCE,
    Property.MEAN,
    Property.STD,
)
_OF_CELL_SQUARES = _bit_set(Property.ASM, Property.ENERGY)
_OF_INFORMATION = _bit_set(Property.INFORMATION_1, Property.INFORMATION_2)
_OF_CELL_BITS = _OF_INFORMATION | _bit_set(Property.ENTROPY)
_OF_MARGINALS = _OF_INFORMATION | _bit_set(Property.SUM_ENTROPY, Property.DIFFERENCE_ENTROPY)

# The rows of `sums`.
COUNT = 0  # Σ v
ROW_ORIGIN = 1  # In the next five sums, i is measured from this level,
COL_ORIGIN = 2  # and j from this one.
ROWS = 3  # Σ v i
COLS = 4  # Σ v j
ROW_SQUARES = 5  # Σ v i²
COL_SQUARES = 6  # Σ v j²
SUM_SQUARES = 7  # Σ v (i + j)²
STEPS = 8  # Σ v |i − j|
STEP_SQUARES = 9  # Σ v (i − j)²
CLOSENESS = 10  # Σ v / (1 + (i − j)²)
CELL_SQUARES = 11  # Σ v²
CELL_BITS = 12  # Σ v times the entropy of (i, j),
LEVEL_BITS = 13  # of i,
STEP_BITS = 14  # of |i − j|,
SUM_BITS = 15  # and of i + j. The last three are found only for folded matrices.
N_SUMS = 16

# The rows of a matrix's marginals.
_BY_LEVEL = 0
_BY_STEP = 1
_BY_SUM = 2

WORD_COLS = 64 // LANES  # So many vectors of truth values make the bits of a word.
_BATCH = 1024  # Filled cells are added up in lists of about this many, which stay in cache.
_COMMON_COUNTS = np.arange(1024)  # Their logarithms are looked up, in a table of 8 KiB.
_N_LOG_N = _COMMON_COUNTS * np.log2(_COMMON_COUNTS.clip(1))
_LEAST_VARIANCE = 1e-20  # Below this, a level does not vary.
_LEAST_INFORMATION = 1e-11  # Fewer bits are rounding errors, which a root would magnify.
_ROUNDER = 1.5 * 2**52  # A float64 that is added to this loses its fraction.
_HALVINGS = 10  # These bring twice the most information, 28 bits, to where a short series is exact.


@kernel
def properties(matrices: Array, is_folded: bool, wanted: Array, out: Output) -> None:
    """Fill `out`, (k, n · m), with the `wanted` properties of `matrices`, (n, L, L, m).

    An empty folded matrix gives NaN. Any other empty one counts as all zeros.
    """
    n_matrices, n_levels, _, n_slots = matrices.shape
    rows = matrices.reshape(n_matrices * n_levels, -1)
    interleaving = _interleaving(n_levels, n_slots)

    # Each of m interleaved matrices has a list of its filled cells. They lie end to end.
    shift = level_bits(n_levels)
    capacity = min(n_levels**2, _BATCH + n_levels)
    places = np.empty(n_slots * capacity, np.int32)
    values = np.empty(n_slots * capacity, matrices.dtype)
    ends = np.arange(n_slots) * capacity
    marginals = new_marginals(n_slots, n_levels)
    sums = np.zeros((N_SUMS, simd.padded(out.shape[1], LANES)))
    needs = needed_sums(wanted)

    for n in range(n_matrices):
        for i in range(n_levels):
            first = i * n_slots if is_folded else 0
            _list_row(rows, n * n_levels + i, first, i << shift, interleaving, places, values, ends)
            is_last = i == n_levels - 1
            for slot in range(n_slots):
                start = slot * capacity
                end = ends[slot]
                if end - start > _BATCH or is_last:
                    matrix = n * n_slots + slot
                    cells = places[start:end], values[start:end], shift
                    add_cells(cells, is_folded, needs, marginals[slot], sums, matrix)
                    ends[slot] = start
                    if is_last:
                        close_sums(is_folded, needs, marginals[slot], sums, matrix)
    write_properties(sums, wanted, np.nan if is_folded else 1.0, out)


@helper
def _interleaving(n_levels: int, n_slots: int) -> _Interleaving:
    cols = np.empty(n_levels * n_slots, np.int32)
    slots = np.empty(n_levels * n_slots, np.uint32)
    for x in range(len(cols)):
        cols[x] = x // n_slots
        slots[x] = x % n_slots
    one_matrix = 0
    for bit in range(0, 64, n_slots):
        one_matrix |= 1 << bit
    return cols, slots, one_matrix


@lean_helper
def _list_row(
    rows: Array,
    row: int,
    first: int,
    row_place: int,
    interleaving: _Interleaving,
    places: Array,
    values: Array,
    ends: Array,
) -> None:
    """Add each filled cell of a row, from `first` on, to the end of its matrix's list."""
    cols, slots, one_matrix = interleaving
    # Most cells are zero, and are passed over 64 at a time.
    for start in range(first, len(cols), 64):
        word = simd.bits(simd.load_clipped(rows, (row, start), 1, WORD_COLS) != 0)
        while word:
            # One matrix's cells are listed together, so that its end stays in a register.
            bit = simd.lowest_bit(word)
            own = word & (one_matrix << bit)
            word ^= own
            slot = slots[np.uint64(start + bit)]
            end = np.uint64(ends[slot])
            while own:
                x = np.uint64(start + simd.lowest_bit(own))
                own &= own - 1
                places[end] = row_place | cols[x]
                values[end] = rows[np.uint64(row), x]
                end += np.uint64(1)
            ends[slot] = end


@helper
def level_bits(n_levels: int) -> int:
    """How many bits hold any level."""
    n_bits = 0
    while 1 << n_bits < n_levels:
        n_bits += 1
    return n_bits


@helper
def new_marginals(n_matrices: int, n_levels: int) -> Array:
    """Room for each matrix's counts by level, by |i − j| and by i + j, in whole words."""
    return np.zeros((n_matrices, 3, simd.padded(2 * n_levels, 64)), np.int64)


@helper
def needed_sums(wanted: Array) -> Needs:
    """Which groups of sums these properties need."""
    chosen = 0
    for number in wanted:
        chosen |= 1 << number
    return Needs(
        levels=(chosen & _OF_LEVELS) != 0,
        steps=(chosen & ~_OF_LEVELS) != 0,
        cell_squares=(chosen & _OF_CELL_SQUARES) != 0,
        cell_bits=(chosen & _OF_CELL_BITS) != 0,
        marginals=(chosen & _OF_MARGINALS) != 0,
    )


@lean_helper
def add_cells(
    cells: Cells, is_folded: bool, needs: Needs, marginals: Array, sums: Array, matrix: int
) -> None:
    """Add a list of filled cells to one column of `sums`, which `close_sums` completes.

    `marginals` is one matrix's part of `new_marginals`.
    """
    places, values, shift = cells
    col_mask = (1 << shift) - 1
    if not is_folded and len(places) and not sums[COUNT, matrix]:
        # The values may be fractions, whose sums are not exact. Small terms lose less.
        sums[ROW_ORIGIN, matrix] = places[0] >> shift
        sums[COL_ORIGIN, matrix] = places[0] & col_mask
    count = 0.0
    if needs.levels:
        count = _add_level_terms(cells, sums, matrix)
    if needs.steps:
        count = _add_step_terms(cells, is_folded, sums, matrix)
    sums[COUNT, matrix] += count

    if needs.cell_bits:
        terms = 0.0
        for index in range(len(places)):
            terms += _n_log_n(values[index])
        sums[CELL_BITS, matrix] -= terms
    if needs.marginals:
        for index in range(len(places)):
            i = places[index] >> shift
            j = places[index] & col_mask
            n_pairs = np.int64(values[index])
            marginals[_BY_LEVEL, np.uint64(i)] += n_pairs
            marginals[_BY_LEVEL, np.uint64(j)] += n_pairs
            marginals[_BY_STEP, np.uint64(abs(i - j))] += n_pairs
            marginals[_BY_SUM, np.uint64(i + j)] += n_pairs


@lean_helper
def _load_cells(cells: Cells, index: int) -> tuple[Values, Values, Values]:
    """One vector each of i, j and v, as float64. Past the end of the list, v is 0."""
    places, values, shift = cells
    place = simd.load_clipped(places, index, 1, 1)
    i = simd.cast(place >> shift, np.float64)
    j = simd.cast(place & ((1 << shift) - 1), np.float64)
    return i, j, simd.cast(simd.load_clipped(values, index, 1, 1), np.float64)


@lean_helper
def _add_level_terms(cells: Cells, sums: Array, matrix: int) -> float:
    """Add the sums that are measured from the origin, and return Σ v."""
    row_origin = sums[ROW_ORIGIN, matrix]
    col_origin = sums[COL_ORIGIN, matrix]
    count = rows = cols = row_squares = col_squares = sum_squares = simd.full(0.0, 1, 1)
    for index in range(0, len(cells[0]), LANES):
        i, j, value = _load_cells(cells, index)
        i -= row_origin
        j -= col_origin
        count += value
        rows = simd.fma(value, i, rows)
        cols = simd.fma(value, j, cols)
        row_squares = simd.fma(value * i, i, row_squares)
        col_squares = simd.fma(value * j, j, col_squares)
        sum_squares = simd.fma(value * (i + j), i + j, sum_squares)
    sums[ROWS, matrix] += simd.lane_sum(rows)[0]
    sums[COLS, matrix] += simd.lane_sum(cols)[0]
    sums[ROW_SQUARES, matrix] += simd.lane_sum(row_squares)[0]
    sums[COL_SQUARES, matrix] += simd.lane_sum(col_squares)[0]
    sums[SUM_SQUARES, matrix] += simd.lane_sum(sum_squares)[0]
    return simd.lane_sum(count)[0]


@lean_helper
def _add_step_terms(cells: Cells, is_folded: bool, sums: Array, matrix: int) -> float:
    """Add the other sums that need no logarithm, and return Σ v."""
    count = steps = step_squares = closeness = cell_squares = shared = simd.full(0.0, 1, 1)
    for index in range(0, len(cells[0]), LANES):
        i, j, value = _load_cells(cells, index)
        step = simd.absolute(i - j)
        count += value
        steps = simd.fma(value, step, steps)
        step_squares = simd.fma(value * step, step, step_squares)
        closeness += value / simd.fma(step, step, 1.0)
        # A value that two cells share has half the square, and one more bit of entropy.
        halved = simd.select(step != 0, value * (1.0 if is_folded else 0.0), 0.0)
        cell_squares = simd.fma(simd.fma(halved, -0.5, value), value, cell_squares)
        shared += halved
    sums[STEPS, matrix] += simd.lane_sum(steps)[0]
    sums[STEP_SQUARES, matrix] += simd.lane_sum(step_squares)[0]
    sums[CLOSENESS, matrix] += simd.lane_sum(closeness)[0]
    sums[CELL_SQUARES, matrix] += simd.lane_sum(cell_squares)[0]
    sums[CELL_BITS, matrix] += simd.lane_sum(shared)[0]
    return simd.lane_sum(count)[0]


@lean_helper
def close_sums(is_folded: bool, needs: Needs, marginals: Array, sums: Array, matrix: int) -> None:
    """Complete a column of `sums` once all of its cells are in, and clear `marginals`."""
    count = sums[COUNT, matrix]
    whole = _n_log_n(count)
    sums[CELL_BITS, matrix] += whole
    if is_folded:
        sums[ROWS, matrix] = (sums[ROWS, matrix] + sums[COLS, matrix]) / 2
        sums[COLS, matrix] = sums[ROWS, matrix]
        sums[ROW_SQUARES, matrix] = (sums[ROW_SQUARES, matrix] + sums[COL_SQUARES, matrix]) / 2
        sums[COL_SQUARES, matrix] = sums[ROW_SQUARES, matrix]
    if needs.marginals:
        level_terms = _take_terms(marginals, _BY_LEVEL)
        sums[LEVEL_BITS, matrix] = (_n_log_n(2 * count) - level_terms) / 2  # Two levels a pair.
        sums[STEP_BITS, matrix] = whole - _take_terms(marginals, _BY_STEP)
        sums[SUM_BITS, matrix] = whole - _take_terms(marginals, _BY_SUM)


@lean_helper
def _take_terms(marginals: Array, row: int) -> float:
    """Σ n log₂ n over a row of counts, which are then cleared."""
    terms = 0.0
    for start in range(0, marginals.shape[1], 64):
        word = simd.bits(simd.load_tile(marginals, (row, start), 1, WORD_COLS) != 0)
        while word:
            index = np.uint64(start + simd.lowest_bit(word))
            word &= word - 1
            terms += _n_log_n(marginals[row, index])
            marginals[row, index] = 0
    return terms


@lean_helper
def _n_log_n(n: float) -> float:
    if 0 <= n < len(_N_LOG_N) and n == int(n):
        return _N_LOG_N[np.uint64(n)]
    return n * math.log2(n)


@lean_helper
def write_properties(sums: Array, wanted: Array, count_if_empty: float, out: Array) -> None:
    """Fill `out`, (k, n), with each wanted `Property`. `sums` is padded to whole vectors."""
    for k in range(len(wanted)):
        for at in range(0, out.shape[1], LANES):
            count = simd.load(sums, (COUNT, at))
            count = simd.select(count != 0, count, count_if_empty)
            simd.store_clipped(out, (k, at), _property(wanted[k], sums, at, count))


@lean_helper
def _property(number: int, sums: Array, at: int, count: Values) -> Values:
    """One property of the matrices from `at` on. Entropies are in bits.

    The sum average and the measures of information are those of a symmetric matrix.
    """
    if number == Property.ASM or number == Property.ENERGY:
        asm = simd.load(sums, (CELL_SQUARES, at)) / (count * count)
        return asm if number == Property.ASM else simd.sqrt(asm)
    if number == Property.CONTRAST:
        return simd.load(sums, (STEP_SQUARES, at)) / count
    if number == Property.DISSIMILARITY:
        return simd.load(sums, (STEPS, at)) / count
    if number == Property.HOMOGENEITY:
        return simd.load(sums, (CLOSENESS, at)) / count
    if number == Property.MEAN or number == Property.SUM_AVERAGE:
        mean = simd.load(sums, (ROW_ORIGIN, at)) + simd.load(sums, (ROWS, at)) / count
        return mean if number == Property.MEAN else 2 * mean
    if number == Property.ENTROPY:
        return _entropy(sums, CELL_BITS, at, count)
    if number == Property.SUM_ENTROPY:
        return _entropy(sums, SUM_BITS, at, count)
    if number == Property.DIFFERENCE_ENTROPY:
        return _entropy(sums, STEP_BITS, at, count)
    if number == Property.DIFFERENCE_VARIANCE:
        return _variance(simd.load(sums, (STEPS, at)), simd.load(sums, (STEP_SQUARES, at)), count)

    if number == Property.INFORMATION_1 or number == Property.INFORMATION_2:
        level_entropy = _entropy(sums, LEVEL_BITS, at, count)
        information = 2 * level_entropy - _entropy(sums, CELL_BITS, at, count)
        information = simd.select(information < _LEAST_INFORMATION, 0.0, information)
        if number == Property.INFORMATION_1:
            return (0 - information) / simd.select(level_entropy <= 0, 1.0, level_entropy)
        return simd.sqrt(_one_less_decay(2 * information))

    rows = simd.load(sums, (ROWS, at))
    variance = _variance(rows, simd.load(sums, (ROW_SQUARES, at)), count)
    if number == Property.VARIANCE or number == Property.STD:
        return variance if number == Property.VARIANCE else simd.sqrt(variance)
    cols = simd.load(sums, (COLS, at))
    sum_variance = _variance(rows + cols, simd.load(sums, (SUM_SQUARES, at)), count)
    if number == Property.SUM_VARIANCE:
        return sum_variance
    other_variance = _variance(cols, simd.load(sums, (COL_SQUARES, at)), count)
    covariance = (sum_variance - variance - other_variance) * 0.5
    correlation = covariance / simd.sqrt(variance * other_variance)
    is_flat = simd.minimum(variance, other_variance) <= _LEAST_VARIANCE
    return simd.select(is_flat, 1.0, correlation)


@lean_helper
def _entropy(sums: Array, row: int, at: int, count: Values) -> Values:
    return simd.maximum(0.0, simd.load(sums, (row, at)) / count)


@helper
def _variance(total: Values, squares: Values, count: Values) -> Values:
    """From Σx and Σx². Moving them to the whole number nearest the mean first loses nothing."""
    inverse = 1.0 / count
    centre = (total * inverse + _ROUNDER) - _ROUNDER
    moved_total = total - centre * count
    moved_squares = squares - centre * (total + moved_total)
    return simd.maximum(0.0, (moved_squares - moved_total * moved_total * inverse) * inverse)


@helper
def _one_less_decay(x: Values) -> Values:
    """1 − e⁻ˣ, to a few rounding errors even if `x` is tiny. LLVM has no vector `expm1`."""
    x = x * 0.5**_HALVINGS
    series = simd.full(1.0, 1, 1)
    for power in range(6, 1, -1):
        series = simd.fma(series, x * (-1 / power), 1.0)
    result = x * series
    for _ in range(_HALVINGS):
        result = result * (2 - result)  # From 1 − e⁻ˣ to 1 − e⁻²ˣ.
    return result
