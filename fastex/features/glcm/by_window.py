"""Co-occurrence properties of a grid of windows, by sliding sums or by a matrix for each."""

import functools
import math

import numpy as np

from ...image.window_grid import Windows, tally
from ...kernels import haralick, haralick_windows
from ...kernels.cooccurrence import label_pairs
from ...kernels.simd import LANES
from ...typing import Array
from .matrices import Settings, folded_properties, offset_array, property_numbers

_MOST_CELLS = 2**21  # In the matrices that are held at once.
_WIDEST_SLIDING = 256  # A wider window would need tables of over 8 MiB.

# Rough times, in units of tallying and reading one cell. They only choose the quicker way.
_MATRIX_TIME = 300  # To sum up the cells that are filled.
_PAIR_TIME = 1.2  # For a pair to enter or leave a sliding window,
_PAIR_TIME_WITH_MARGINALS = 2.7  # and likewise if more entropies than the cells' are wanted.
_USUAL_ROW = 64  # Windows that share the cost of filling the first and emptying the last.

_term_tables = functools.lru_cache(maxsize=4)(haralick_windows.term_tables)


def describe_windows(grey: Array, windows: Windows, window: int, settings: Settings) -> Array:
    """(rows, cols, n_columns) float32, with NaN where any offset has no pair.

    `grey` is from a `Quantiser`, and the windows lie inside it.
    """
    shape = *windows.shape, settings.n_columns
    if np.abs(offset_array(settings.offsets)).max() >= window:
        return np.full(shape, np.nan, np.float32)
    out = np.empty(shape, np.float32)
    if _is_sliding_quicker(window, windows.step, settings):
        _slide(grey, windows, window, settings, out)
    else:
        _tally_matrices(grey, windows, settings, out)
    return out


def _is_sliding_quicker(window: int, step: int, settings: Settings) -> bool:
    """The two ways round differently, so the choice does not depend on the block of windows."""
    needs = haralick.needed_sums(property_numbers(settings.properties))
    pair_time = _PAIR_TIME_WITH_MARGINALS if needs.marginals else _PAIR_TIME
    sliding_time = 2 * window * (step + window / _USUAL_ROW) * pair_time
    matrix_time = _MATRIX_TIME + settings.levels**2
    return window <= _WIDEST_SLIDING and sliding_time < matrix_time


def _slide(grey: Array, windows: Windows, window: int, settings: Settings, out: Array) -> None:
    terms, gains, unit = _term_tables(window)
    haralick_windows.slide(
        _with_gaps_after(grey),
        _with_gaps_after(grey.T),
        windows.rows[:, 0].copy(),
        windows.cols[:, 0].copy(),
        window,
        offset_array(settings.offsets),
        settings.levels,
        property_numbers(settings.properties),
        terms,
        gains,
        unit,
        out.reshape(*windows.shape, -1, settings.columns_each),
    )


def _with_gaps_after(grey: Array) -> Array:
    """A copy with room for a whole vector at the end of each row."""
    height, width = grey.shape
    padded = np.full((height, width + LANES), -1, np.int16)
    padded[:, :width] = grey
    return padded


def _tally_matrices(grey: Array, windows: Windows, settings: Settings, out: Array) -> None:
    """Fill `out`, for a square of windows at a time."""
    side = max(1, math.isqrt(_MOST_CELLS // settings.levels**2))
    for row in range(0, len(windows.rows), side):
        for col in range(0, len(windows.cols), side):
            rows = windows.rows[row : row + side]
            cols = windows.cols[col : col + side]
            top = rows[0, 0]
            left = cols[0, 0]
            piece = np.ascontiguousarray(grey[top : rows[-1, 1], left : cols[-1, 1]])
            table = _tallied_properties(piece, rows - top, cols - left, settings)
            table[np.isnan(table).any(axis=(2, 3))] = np.nan
            out[row : row + side, col : col + side] = settings.columns(table)


def _tallied_properties(grey: Array, rows: Array, cols: Array, settings: Settings) -> Array:
    """(len(rows), len(cols), n_properties, n_offsets)."""
    height, width = grey.shape
    levels = settings.levels
    table = np.empty((len(rows), len(cols), len(settings.properties), len(settings.offsets)))
    for index, (dy, dx) in enumerate(settings.offsets):
        labels = np.empty((height - abs(dy), width - abs(dx)), np.int32)
        label_pairs(grey, dy, dx, levels, labels)
        counts = tally(labels, rows - [0, abs(dy)], cols - [0, abs(dx)], levels**2)
        values = folded_properties(counts.reshape(-1, levels, levels), settings.properties)
        table[..., index] = values.T.reshape(table.shape[:3])
    return table
