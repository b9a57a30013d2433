"""Moving maps of square cells between octaves. A map is float32 (rows, cols, channels).

NaN marks a gap, which every mean leaves out. Past its edges, a map repeats its last cells.

A vector may hold more than a cell's channels. What it writes past them is overwritten later.
"""

import numpy as np

from . import simd
from .runtime import Array, Output, kernel, lean_helper
from .simd import LANES, Values

TILE = 8  # The side of a square of cells whose values are laid out together.

_TENT = (1 / 8, 3 / 8, 3 / 8, 1 / 8)
_TINY = np.float32(1e-30)  # In place of no weight at all, so that a gap gives 0.


@lean_helper
def blend(values: tuple, weights: tuple) -> Values:
    """The weighted mean of four vectors, less their gaps. The weights sum to 1."""
    total = values[0] * weights[0]
    for index in range(1, 4):
        total = simd.fma(values[index], weights[index], total)
    if not simd.bits(total != total):
        return total

    known_total = known_weight = simd.full(np.float32(0), 1, 1)
    for index in range(4):
        is_gap = values[index] != values[index]
        known_total += simd.select(is_gap, 0.0, values[index] * weights[index])
        known_weight = simd.select(is_gap, known_weight, known_weight + weights[index])
    return simd.select(total != total, known_total / known_weight, total)


@lean_helper
def _load_four(flat: Array, starts: tuple, offset: int) -> tuple:
    """Four vectors, of which the last starts furthest on."""
    if starts[3] + offset + LANES <= len(flat):
        return (
            simd.load(flat, starts[0] + offset),
            simd.load(flat, starts[1] + offset),
            simd.load(flat, starts[2] + offset),
            simd.load(flat, starts[3] + offset),
        )
    return (
        simd.load_clipped(flat, starts[0] + offset, 1, 1),
        simd.load_clipped(flat, starts[1] + offset, 1, 1),
        simd.load_clipped(flat, starts[2] + offset, 1, 1),
        simd.load_clipped(flat, starts[3] + offset, 1, 1),
    )


@lean_helper
def _tent_starts(index: int, length: int, stride: int) -> tuple:
    """Where the four old cells under a new one start, along one axis."""
    first = 2 * index
    before = max(first - 1, 0)
    after = min(first + 2, length - 1)
    return before * stride, first * stride, (first + 1) * stride, after * stride


@kernel
def halve(source: Array, out: Output) -> None:
    """Pool a map of even sides into cells twice as wide, by (1, 3, 3, 1) down and then across."""
    height, width, depth = source.shape
    flat = source.reshape(-1)
    flat_out = out.reshape(-1)
    line = np.zeros(width * depth + 2 * LANES, np.float32)
    for y in range(height // 2):
        rows = _tent_starts(y, height, width * depth)
        for i in range(0, width * depth, LANES):
            simd.store(line, i, blend(_load_four(flat, rows, i), _TENT))
        for x in range(width // 2):
            cols = _tent_starts(x, width, depth)
            start = (y * (width // 2) + x) * depth
            for i in range(0, depth, LANES):
                simd.store_clipped(flat_out, start + i, blend(_load_four(line, cols, i), _TENT))


@lean_helper
def _between(index: int, octaves: int, length: int) -> tuple:
    """The two cells either side of a finer one's centre, and the second's weight."""
    place = 2 * index + 1 - (1 << octaves)  # From the first cell's centre, in half fine cells.
    first = place >> (octaves + 1)
    weight = np.float32(place - (first << (octaves + 1))) * np.float32(0.5 / (1 << octaves))
    return max(first, 0), min(first + 1, length - 1), weight


@lean_helper
def _corners(down: tuple, across: tuple, width: int) -> tuple:
    """The numbers of the four cells round a place, and their bilinear weights."""
    top, bottom, below = down
    left, right, beside = across
    above = np.float32(1) - below
    before = np.float32(1) - beside
    cells = top * width + left, top * width + right, bottom * width + left, bottom * width + right
    return cells, (above * before, above * beside, below * before, below * beside)


@lean_helper
def _times(cells: tuple, depth: int) -> tuple:
    return cells[0] * depth, cells[1] * depth, cells[2] * depth, cells[3] * depth


@kernel
def interpolate(
    source: Array, octaves: int, rows: Array, cols: Array, first_column: int, out: Output
) -> None:
    """Read a map at some cells that are `octaves` finer, bilinearly. A gap gives 0.

    Row i of `out` gets the cell at (rows[i], cols[i]), from `first_column` on. Later columns may
    be spoilt.
    """
    height, width, depth = source.shape
    flat = source.reshape(-1)
    for i in range(len(rows)):
        down = _between(rows[i], octaves, height)
        cells, weights = _corners(down, _between(cols[i], octaves, width), width)
        starts = _times(cells, depth)
        for channel in range(0, depth, LANES):
            mean = blend(_load_four(flat, starts, channel), weights)
            simd.store_clipped(out, (i, first_column + channel), simd.select(mean != mean, 0, mean))


@kernel
def interpolate_tiles(
    source: Array, octaves: int, top: int, left: int, first_channel: int, out: Output
) -> None:
    """Read the same values in a row of tiles from (top, left), first across and then down.

    `out` is (n_tiles, n_channels, `TILE`²), and is filled from `first_channel` on.
    """
    height, width, depth = source.shape
    across = np.empty((TILE + 2, TILE), np.float32)
    window = np.empty((TILE + 2, TILE + 2, depth), np.float32)
    lines = np.empty((TILE + 2, depth, TILE), np.float32)
    known = np.empty((depth, TILE**2), np.float32)
    first_row, n_rows = _tile_weights(top, octaves, height, across)  # Only its rows are kept.
    for tile in range(len(out)):
        first_col, n_cols = _tile_weights(left + tile * TILE, octaves, width, across)
        own = out[tile, first_channel : first_channel + depth]
        _sum_across(source, first_row, n_rows, first_col, n_cols, across, lines)
        if _sum_down(lines, top, octaves, height, own):
            continue

        # There are gaps. Sum the known values and their weights, and divide.
        for is_weight in (False, True):
            for y in range(n_rows):
                for x in range(n_cols):
                    for channel in range(depth):
                        value = source[first_row + y, first_col + x, channel]
                        window[y, x, channel] = 0 if np.isnan(value) else 1 if is_weight else value
            _sum_across(window, 0, n_rows, 0, n_cols, across, lines)
            _sum_down(lines, top, octaves, height, known if is_weight else own)
        for channel in range(depth):
            for cell in range(TILE**2):
                own[channel, cell] /= max(known[channel, cell], _TINY)


@lean_helper
def _tile_weights(start: int, octaves: int, length: int, out: Array) -> tuple:
    """Along one axis: the first cell that a tile reads and how many, and in `out` their weights."""
    first = last = _between(start, octaves, length)[0]
    for place in range(TILE):
        before, last, weight = _between(start + place, octaves, length)
        for cell in range(len(out)):
            out[cell, place] = 0
        out[before - first, place] += np.float32(1) - weight
        out[last - first, place] += weight
    return first, last - first + 1


@lean_helper
def _sum_across(
    source: Array, top: int, n_rows: int, left: int, n_cols: int, weights: Array, lines: Array
) -> None:
    zeros = simd.zeros(np.float32, 1, TILE)
    for y in range(n_rows):
        for channel in range(source.shape[2]):
            simd.store(lines, (y, channel, 0), zeros)
        for x in range(n_cols):
            weight = simd.load_like(weights, (x, 0), zeros)
            for channel in range(source.shape[2]):
                value = source[np.uint64(top + y), np.uint64(left + x), channel]
                total = simd.fma(weight, value, simd.load_like(lines, (y, channel, 0), zeros))
                simd.store(lines, (y, channel, 0), total)


@lean_helper
def _sum_down(lines: Array, top: int, octaves: int, height: int, out: Array) -> bool:
    """Fill one tile, and return whether it met no gap."""
    gaps = simd.zeros(np.float32, 1, TILE)
    first = _between(top, octaves, height)[0]
    for y in range(TILE):
        above, below, weight = _between(top + y, octaves, height)
        for channel in range(len(out)):
            upper = simd.load_like(lines, (above - first, channel, 0), gaps)
            lower = simd.load_like(lines, (below - first, channel, 0), gaps)
            mean = simd.fma(lower - upper, weight, upper)
            simd.store(out, (channel, y * TILE), mean)
            gaps = simd.select(mean != mean, mean, gaps)
    return not simd.bits(gaps != gaps)


@kernel
def spread_to_pixels(
    shares: Array,
    cell_guide: Array,
    pixel_guide: Array,
    octaves: int,
    top: int,
    left: int,
    numbers: Output,
    highest: Output,
    out: Output,
) -> None:
    """Give pixels the shares of the four cells round them, favouring the cells that they resemble.

    `shares` is (n_classes, rows, cols), with no gaps. A bilinear weight is divided by (1 + d²)²,
    where d is the distance between the pixel and the cell in their guides, which are maps.

    The float32 outputs are for the pixels from (top, left) on: the class of the highest share, that
    share, and as many shares as `out` has channels. All are NaN where the pixel is a gap.
    """
    n_classes, height, width = shares.shape
    n_planes = cell_guide.shape[2]
    n_cols = numbers.shape[1]
    length = simd.padded(n_cols, LANES)
    sides = np.zeros((2, length), np.uint32)  # The cells left and right of each pixel,
    besides = np.zeros(length, np.float32)  # and the weight of the second.
    for x in range(n_cols):
        sides[0, x], sides[1, x], besides[x] = _between(left + x, octaves, width)
    # Two rows of cells, by parity, laid out under the pixels: their guides, and then their shares.
    spread = np.empty((2, 2, n_planes + n_classes, length), np.float32)
    pixels = np.zeros((n_planes, length), np.float32)
    means = np.empty((n_classes, length), np.float32)

    next_row = 0
    for y in range(len(numbers)):
        upper, lower, below = _between(top + y, octaves, height)
        for row in range(max(upper, next_row), lower + 1):
            _spread_row(cell_guide[row], shares, row, sides, spread[row % 2])
        next_row = lower + 1
        line = pixel_guide[top + y, left:]
        for plane in range(n_planes):
            for x in range(n_cols):
                pixels[plane, x] = line[x, plane]

        rows = spread[upper % 2], spread[lower % 2]
        for x in range(0, n_cols, LANES):
            weights = _guided_weights(pixels, rows, below, simd.load(besides, x), x)
            number, best = _mix(rows, n_planes, weights, x, means)
            simd.store_clipped(numbers, (y, x), number)
            simd.store_clipped(highest, (y, x), best)
        for channel in range(out.shape[2]):
            for x in range(n_cols):
                out[y, x, channel] = means[channel, x]


@lean_helper
def _spread_row(guide: Array, shares: Array, row: int, sides: Array, out: Array) -> None:
    n_planes = guide.shape[1]
    for side in range(2):
        for plane in range(n_planes):
            for x in range(sides.shape[1]):
                out[side, plane, x] = guide[sides[side, x], plane]
        for number in range(len(shares)):
            channel = np.uint64(n_planes + number)
            for x in range(sides.shape[1]):
                out[side, channel, x] = shares[number, np.uint64(row), sides[side, x]]


@lean_helper
def _guided_weights(pixels: Array, rows: tuple, below: np.float32, beside: Values, x: int) -> tuple:
    """NaN if the pixel is a gap. The cells round any other pixel are not."""
    above = np.float32(1) - below
    before = 1.0 - beside
    first = above * before * _likeness(pixels, rows[0], 0, x)
    second = above * beside * _likeness(pixels, rows[0], 1, x)
    third = below * before * _likeness(pixels, rows[1], 0, x)
    fourth = below * beside * _likeness(pixels, rows[1], 1, x)
    factor = 1.0 / (first + second + third + fourth)
    return first * factor, second * factor, third * factor, fourth * factor


@lean_helper
def _likeness(pixels: Array, row: Array, side: int, x: int) -> Values:
    divisor = simd.full(np.float32(1), 1, 1)
    for plane in range(len(pixels)):
        difference = simd.load(pixels, (plane, x)) - simd.load(row, (side, plane, x))
        divisor = simd.fma(difference, difference, divisor)
    return 1.0 / (divisor * divisor)


@lean_helper
def _mix(rows: tuple, n_planes: int, weights: tuple, x: int, out: Array) -> tuple:
    """Write each class's mean share, and return the first class of the highest, and that share."""
    winner = best = weights[0] * 0.0  # A gap stays one.
    for number in range(len(out)):
        channel = n_planes + number
        mean = simd.load(rows[0], (0, channel, x)) * weights[0]
        mean = simd.fma(simd.load(rows[0], (1, channel, x)), weights[1], mean)
        mean = simd.fma(simd.load(rows[1], (0, channel, x)), weights[2], mean)
        mean = simd.fma(simd.load(rows[1], (1, channel, x)), weights[3], mean)
        simd.store(out, (number, x), mean)
        winner = simd.select(best < mean, number, winner)
        best = simd.maximum(best, mean)
    return winner, best
