"""Statistics of co-occurrence matrices (Haralick, Shanmugam and Dinstein, 1973).

Every statistic is a formula of a few sums over a matrix's cells. Folded matrices, unfolded
ones and sliding windows each find the sums in their own way. `write_properties` holds the formulas.

`sums` is an (N_SUMS, n) float64 array with a column for each matrix. Below, v is the value of the
cell (i, j). A folded matrix shares each value equally between its cell and the mirror image.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES, WORD_COLS, Values

# Some filled cells: their places, as ``i << shift | j``, their values, and the shift.
type Cells = tuple[Array, Array, int]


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
    steps: bool  # Whether any property needs more than those.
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
ROW_ORIGIN = 1  # In the next five sums, i is measured from this level, and j from any one.
ROWS = 2  # Σ v i
COLS = 3  # Σ v j
ROW_SQUARES = 4  # Σ v i²
COL_SQUARES = 5  # Σ v j²
SUM_SQUARES = 6  # Σ v (i + j)²
STEPS = 7  # Σ v |i − j|
STEP_SQUARES = 8  # Σ v (i − j)²
CLOSENESS = 9  # Σ v / (1 + (i − j)²)
CELL_SQUARES = 10  # Σ v²
CELL_BITS = 11  # Σ v times the entropy of (i, j),
LEVEL_BITS = 12  # of i,
STEP_BITS = 13  # of |i − j|,
SUM_BITS = 14  # and of i + j. The last three are found only for folded matrices.
N_SUMS = 15

# The rows of a matrix's marginals.
_BY_LEVEL = 0
_BY_STEP = 1
_BY_SUM = 2

_BATCH = 1024  # Filled cells are added up in lists of about this many, which stay in cache.
_COMMON_COUNTS = np.arange(1024)  # Their logarithms are looked up, in a table of 8 KiB.
_N_LOG_N = _COMMON_COUNTS * np.log2(_COMMON_COUNTS.clip(1))
_LEAST_VARIANCE = 1e-20  # Below this, a level does not vary.
_LEAST_INFORMATION = 1e-11  # Fewer bits are rounding errors, which a root would magnify.
_ROUNDER = 1.5 * 2**52  # A float64 that is added to this loses its fraction.
_HALVINGS = 10  # These bring twice the most information, 28 bits, to where a short series is exact.


@kernel
def properties(matrices: Array, wanted: Array, out: Output) -> None:
    """Fill `out`, (k, n), with the `wanted` properties of folded `matrices`, (n, L, L).

    An empty matrix gives NaN.
    """
    n_matrices, n_levels, _ = matrices.shape
    shift = level_bits(n_levels)
    places = np.empty(_BATCH + n_levels, np.int32)
    values = np.empty(_BATCH + n_levels, matrices.dtype)
    marginals = new_marginals(n_levels)
    sums = np.zeros((N_SUMS, simd.padded(n_matrices, LANES)))
    needs = needed_sums(wanted)

    for matrix in range(n_matrices):
        length = np.uint64(0)
        for i in range(n_levels):
            # Most cells are zero, and are passed over 64 at a time.
            for start in range(i, n_levels, 64):
                word = simd.bits(simd.load_clipped(matrices, (matrix, i, start), 1, WORD_COLS) != 0)
                while word:
                    j = start + simd.lowest_bit(word)
                    word &= word - 1
                    places[length] = i << shift | j
                    values[length] = matrices[matrix, i, np.uint64(j)]
                    length += np.uint64(1)
            if length > _BATCH or i == n_levels - 1:
                cells = places[:length], values[:length], shift
                add_cells(cells, needs, marginals, sums, matrix)
                length = np.uint64(0)
        close_sums(needs, marginals, sums, matrix)
    write_properties(sums, wanted, np.nan, out)


@helper
def level_bits(n_levels: int) -> int:
    """How many bits hold any level."""
    n_bits = 0
    while 1 << n_bits < n_levels:
        n_bits += 1
    return n_bits


@helper
def new_marginals(n_levels: int) -> Array:
    """Room for a matrix's counts by level, by |i − j| and by i + j, in whole words."""
    return np.zeros((3, simd.padded(2 * n_levels, 64)), np.int64)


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
def add_cells(cells: Cells, needs: Needs, marginals: Array, sums: Array, matrix: int) -> None:
    """Add some cells of a folded matrix to its column of `sums`, which `close_sums` completes."""
    places, values, shift = cells
    count = 0.0
    if needs.levels:
        count = _add_level_terms(cells, sums, matrix)
    if needs.steps:
        count = _add_step_terms(cells, sums, matrix)
    sums[COUNT, matrix] += count

    if needs.cell_bits:
        terms = 0.0
        for index in range(len(places)):
            terms += n_log_n(values[index])
        sums[CELL_BITS, matrix] -= terms
    if needs.marginals:
        for index in range(len(places)):
            i = places[index] >> shift
            j = places[index] & ((1 << shift) - 1)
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
    """Add the sums of the levels and their squares, and return Σ v."""
    places, _, shift = cells
    if len(places) and not sums[COUNT, matrix]:
        # From a level that occurs, the squares of a huge and nearly flat image stay exact.
        sums[ROW_ORIGIN, matrix] = places[0] >> shift
    origin = sums[ROW_ORIGIN, matrix]

    count = level_sums = level_squares = sum_squares = simd.full(0.0, 1, 1)
    for index in range(0, len(places), LANES):
        i, j, value = _load_cells(cells, index)
        i -= origin
        j -= origin
        count += value
        level_sums = simd.fma(value, i + j, level_sums)
        level_squares = simd.fma(value, simd.fma(i, i, j * j), level_squares)
        sum_squares = simd.fma(value * (i + j), i + j, sum_squares)
    sums[ROWS, matrix] += simd.lane_sum(level_sums)[0] / 2
    sums[ROW_SQUARES, matrix] += simd.lane_sum(level_squares)[0] / 2
    sums[SUM_SQUARES, matrix] += simd.lane_sum(sum_squares)[0]
    return simd.lane_sum(count)[0]


@lean_helper
def _add_step_terms(cells: Cells, sums: Array, matrix: int) -> float:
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
        halved = simd.select(step != 0, value, 0.0)
        cell_squares = simd.fma(simd.fma(halved, -0.5, value), value, cell_squares)
        shared += halved
    sums[STEPS, matrix] += simd.lane_sum(steps)[0]
    sums[STEP_SQUARES, matrix] += simd.lane_sum(step_squares)[0]
    sums[CLOSENESS, matrix] += simd.lane_sum(closeness)[0]
    sums[CELL_SQUARES, matrix] += simd.lane_sum(cell_squares)[0]
    sums[CELL_BITS, matrix] += simd.lane_sum(shared)[0]
    return simd.lane_sum(count)[0]


@lean_helper
def close_sums(needs: Needs, marginals: Array, sums: Array, matrix: int) -> None:
    """Complete a column of `sums` once all of its cells are in, and clear `marginals`."""
    count = sums[COUNT, matrix]
    whole = n_log_n(count)
    sums[CELL_BITS, matrix] += whole
    sums[COLS, matrix] = sums[ROWS, matrix]
    sums[COL_SQUARES, matrix] = sums[ROW_SQUARES, matrix]
    if needs.marginals:
        level_terms = _take_terms(marginals, _BY_LEVEL)
        sums[LEVEL_BITS, matrix] = (n_log_n(2 * count) - level_terms) / 2  # Two levels a pair.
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
            terms += n_log_n(marginals[row, index])
            marginals[row, index] = 0
    return terms


@lean_helper
def n_log_n(n: float) -> float:
    """n log₂ n, and 0 for 0."""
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
