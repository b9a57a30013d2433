"""Planes of an image at several scales, end to end in one array.

A level is shrunk by area: each new pixel is the mean of what it covers. NaN marks a gap. Gaps are
left out of the mean, and a new pixel is a gap if they cover most of it.
"""

import math

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel, lean_helper

# A piece of one scale: where its planes start in the array, and where it lies in the whole of that
# scale. The first level is the piece of the image itself.
LEVEL = np.dtype(
    [("zoom", np.float64)]
    + [(name, np.int64) for name in ("start", "n_planes", "top", "left", "height", "width")]
)
# How each descriptor kernel's record of a grid begins: its level, its first row of the output, and
# its patches within that level's piece.
GRID_PLACE = [
    (name, np.int64) for name in ("level", "start", "top", "left", "n_rows", "n_cols", "step")
]
SPARE_VALUES = 2 * simd.LANES  # After the last plane, so that a vector may run on past any row.

_LARGEST = 1e9  # In units of contrast. The squares of larger values could overflow float32.
_ROUNDING = 1e-6  # So that a quotient such as 7 / 0.7 counts as the whole number that it is.
_LEAST_KNOWN = 0.499  # Of a new pixel's area. Just half is enough, whatever the rounding.


@helper
def plane_of(values: Array, level: np.void, number: int) -> Array:
    """One plane of a level, as (height, width)."""
    size = level["height"] * level["width"]
    start = level["start"] + number * size
    return values[start : start + size].reshape(level["height"], level["width"])


@kernel
def fill_planes(
    grey: Array, colours: Array, origin: float, factor: float, levels: Array, out: Output
) -> None:
    """Fill the first level: grey less `origin`, then any blue and red less grey, all by `factor`.

    `grey` is flat. `colours` has each pixel's red, green and blue, or nothing for a grey image.
    """
    size = len(grey)
    for i in range(size):
        out[i] = _bounded((np.float64(grey[i]) - origin) * factor)
    for plane in range(1, levels[0]["n_planes"]):
        target = out[plane * size : (plane + 1) * size]
        if len(colours):
            source = colours[2:] if plane == 1 else colours
            for i in range(size):
                target[i] = _bounded((np.float64(source[3 * i]) - grey[i]) * factor)
        else:
            for i in range(size):
                target[i] = out[i] * np.float32(0)  # A gap stays one.
    for i in range(len(out) - SPARE_VALUES, len(out)):
        out[i] = 0


@helper
def _bounded(value: float) -> float:
    return _LARGEST if value > _LARGEST else -_LARGEST if value < -_LARGEST else value


@kernel
def shrink_levels(levels: Array, has_gaps: bool, values: Output) -> None:
    """Fill every level after the first, from the first."""
    source = levels[0]
    for number in range(1, len(levels)):
        level = levels[number]
        zoom = level["zoom"]
        down = _taps(level["top"], level["height"], zoom, source["top"], source["height"])
        across = _taps(level["left"], level["width"], zoom, source["left"], source["width"])
        for plane in range(level["n_planes"]):
            target = plane_of(values, level, plane)
            _shrink(plane_of(values, source, plane), down, across, zoom, has_gaps, target)


@helper
def _taps(start: int, length: int, zoom: float, source_start: int, source_length: int) -> tuple:
    """Along one axis: each new pixel's first old one, and how much it covers of the next few."""
    n_taps = math.ceil(1 / zoom) + 1
    firsts = np.empty(length, np.uint32)
    covers = np.zeros((n_taps, length), np.float32)
    used = 1
    for i in range(length):
        low = (start + i) / zoom
        high = (start + i + 1) / zoom
        first = max(int(low + _ROUNDING), source_start)  # Rounding may put it just before.
        firsts[i] = first - source_start
        for tap in range(min(n_taps, source_start + source_length - first)):
            cover = min(first + tap + 1, high) - max(first + tap, low)
            if cover > _ROUNDING:
                covers[tap, i] = cover
                used = max(used, tap + 1)
    return firsts, covers[:used]


@helper
def _shrink(
    source: Array, down: tuple, across: tuple, zoom: float, has_gaps: bool, out: Array
) -> None:
    first_rows, row_covers = down
    first_cols, col_covers = across
    width = source.shape[1]
    sums = np.zeros(width + len(col_covers), np.float32)
    areas = np.zeros(width + len(col_covers), np.float32)
    known = np.empty(out.shape[1], np.float32)
    zero = np.float32(0)
    whole = np.float32(1 / zoom**2)
    for y in range(len(out)):
        for x in range(width):
            sums[x] = areas[x] = 0
        for tap in range(len(row_covers)):
            cover = row_covers[tap, y]
            if cover:
                line = source[first_rows[y] + tap]
                for x in range(width):
                    is_gap = line[x] != line[x]
                    sums[x] += zero if is_gap else cover * line[x]
                    areas[x] += zero if is_gap else cover

        target = out[y]
        _sum_across(sums, first_cols, col_covers, target)
        if has_gaps:
            _sum_across(areas, first_cols, col_covers, known)
        for x in range(len(target)):
            area = known[x] if has_gaps else whole
            target[x] = target[x] / area if area > _LEAST_KNOWN * whole else np.float32(np.nan)


@lean_helper
def _sum_across(line: Array, firsts: Array, covers: Array, out: Array) -> None:
    for x in range(len(out)):
        total = np.float32(0)
        for tap in range(np.uint64(len(covers))):
            total += covers[tap, x] * line[firsts[x] + tap]
        out[x] = total
