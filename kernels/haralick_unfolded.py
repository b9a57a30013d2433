"""Statistics of scikit-image's co-occurrence matrices, which are interleaved and not folded.

They may hold fractions. Adding whole rows of cells together gives every matrix's marginals at once,
and those are short enough to be summed a value at a time.
"""

import numpy as np

from . import haralick, simd
from .haralick import Needs
from .runtime import Array, Output, kernel, lean_helper
from .simd import LANES, WORD_COLS

# The rows of `totals`, in each of which the m matrices are interleaved too.
_BY_ROW = 0
_BY_COL = 1
_BY_STEP = 2  # By j − i, from 1 − L on.
_SQUARES = 3  # Σ v² in each column,
_LOGS = 4  # and Σ v log₂ v.
_THIS_ROW = 5  # One row's cells, wrapped round in whole vectors and whole runs of m.
_N_TOTALS = 6


@kernel
def properties(matrices: Array, wanted: Array, out: Output) -> None:
    """Fill `out`, (k, m), with the `wanted` properties of `matrices`, (L, L, m).

    An empty matrix counts as all zeros. The entropies of the marginals are not found.
    """
    n_levels, _, n_matrices = matrices.shape
    rows = matrices.reshape(n_levels, -1)
    needs = haralick.needed_sums(wanted)
    period = LANES * n_matrices
    totals = np.zeros((_N_TOTALS, 2 * rows.shape[1] + period))
    for i in range(n_levels):
        if _add_row(rows, i, n_matrices, needs, totals) and needs.levels:
            for first in range(0, period, n_matrices):
                for matrix in range(n_matrices):
                    totals[_BY_ROW, i * n_matrices + matrix] += totals[_THIS_ROW, first + matrix]
                    totals[_THIS_ROW, first + matrix] = 0

    sums = np.zeros((haralick.N_SUMS, simd.padded(n_matrices, LANES)))
    for matrix in range(n_matrices):
        _write_sums(totals[:, matrix::n_matrices], n_levels, sums[:, matrix])
    haralick.write_properties(sums, wanted, 1.0, out)


@lean_helper
def _add_row(rows: Array, i: int, n_matrices: int, needs: Needs, totals: Array) -> bool:
    """Add row `i` of every matrix to `totals`, and return whether it has any value."""
    period = LANES * n_matrices
    first_step = (len(rows) - 1 - i) * n_matrices
    has_values = False
    for start in range(0, rows.shape[1], 64):
        word = simd.bits(simd.load_clipped(rows, (i, start), 1, WORD_COLS) != 0)
        if not word:  # Most cells of a small image's matrices are zero.
            continue
        has_values = True
        wrapped = start % period if needs.levels else 0
        for x in range(start, min(start + 64, rows.shape[1]), LANES):
            value = simd.cast(simd.load_clipped(rows, (i, x), 1, 1), np.float64)
            _add(totals, _BY_STEP, first_step + x, value)
            if needs.cell_squares:
                _add(totals, _SQUARES, x, value * value)
            if needs.levels:
                _add(totals, _BY_COL, x, value)
                _add(totals, _THIS_ROW, wrapped, value)
                wrapped = wrapped + LANES if wrapped + LANES < period else 0
        while needs.cell_bits and word:
            cell = np.uint64(start + simd.lowest_bit(word))
            word &= word - 1
            totals[_LOGS, cell] += haralick.n_log_n(rows[i, cell])
    return has_values


@lean_helper
def _add(totals: Array, row: int, x: int, values: simd.Values) -> None:
    simd.store(totals, (row, x), simd.load(totals, (row, x)) + values)


@lean_helper
def _write_sums(totals: Array, n_levels: int, sums: Array) -> None:
    """Fill one matrix's `sums` from its own `totals`."""
    row_origin, rows, row_squares = _moments(totals, _BY_ROW, n_levels)
    col_origin, cols, col_squares = _moments(totals, _BY_COL, n_levels)
    count = steps = step_squares = closeness = moved_squares = 0.0
    for index in range(2 * n_levels - 1):
        value = totals[_BY_STEP, index]
        step = index - (n_levels - 1)
        count += value
        steps += value * abs(step)
        step_squares += value * (step * step)
        closeness += value / (1 + step * step)
        moved_squares += value * (step - col_origin + row_origin) ** 2
    cell_squares = logs = 0.0
    for j in range(n_levels):
        cell_squares += totals[_SQUARES, j]
        logs += totals[_LOGS, j]

    sums[haralick.COUNT] = count
    sums[haralick.ROW_ORIGIN] = row_origin
    sums[haralick.ROWS] = rows
    sums[haralick.COLS] = cols
    sums[haralick.ROW_SQUARES] = row_squares
    sums[haralick.COL_SQUARES] = col_squares
    # (i + j)² + (i − j)² = 2 i² + 2 j²
    sums[haralick.SUM_SQUARES] = 2 * (row_squares + col_squares) - moved_squares
    sums[haralick.STEPS] = steps
    sums[haralick.STEP_SQUARES] = step_squares
    sums[haralick.CLOSENESS] = closeness
    sums[haralick.CELL_SQUARES] = cell_squares
    sums[haralick.CELL_BITS] = haralick.n_log_n(count) - logs


@lean_helper
def _moments(totals: Array, row: int, n_levels: int) -> tuple[int, float, float]:
    """A marginal's fullest level, and Σ v x and Σ v x² with x measured from there.

    Sums of fractions are not exact, and small terms lose less.
    """
    origin = 0
    most = 0.0
    for level in range(n_levels):
        if totals[row, level] > most:
            origin = level
            most = totals[row, level]
    total = squares = 0.0
    for level in range(n_levels):
        x = level - origin
        total += totals[row, level] * x
        squares += totals[row, level] * (x * x)
    return origin, total, squares
