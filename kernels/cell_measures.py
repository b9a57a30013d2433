"""What dense features measure in a plane: its edges and lines, its tones, and its curvature.

A plane is float32 with even sides, in units of the image's deviation, and NaN marks a gap. The
measures are maps as in `cells`. A *framed* plane comes from `frame`, and is flat.
"""

import numpy as np

from . import edges, simd
from .cells import blend
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES, Values

N_BINS = 8  # Of a soft histogram, in which a value is shared between its two nearest bins.
N_EDGE_VALUES = edges.CHANNELS + N_BINS
N_INVARIANTS = 8
N_CURVATURES = 4
SPARE_VALUES = 2 * LANES  # After a framed plane, so that a vector may run on past its last row.

_TONE_LIMIT = 2.2  # The centre of the outermost bins, in deviations.
_VOTE_FLOOR = 0.02  # Added to a cell's mean vote, so that noise on flat ground is not amplified.
# The histogram of the log of the mean vote spans 8-bit rounding to white noise.
_ENERGY_FLOOR = 0.003
_LOWEST_ENERGY = -5.7
_ENERGY_STEP = 0.75
_SUM_FLOOR = np.float32(0.05)  # Keeps a ratio of votes finite.
_QUARTERS = (0.25, 0.25, 0.25, 0.25)
_BIN_NUMBERS = np.arange(max(N_BINS, LANES), dtype=np.float32)


@kernel
def frame(plane: Array, out: Output) -> None:
    """Copy a plane into zeros with a ring of one more pixel, so that a 3×3 filter fits everywhere.

    A gap, or a pixel of the ring, becomes the mean of its neighbours that count, if any do.
    """
    height, width = plane.shape
    framed = out[: (height + 2) * (width + 2)].reshape(height + 2, width + 2)
    for y in range(-1, height + 1):
        has_gaps = y < 0 or y == height
        if not has_gaps:
            for x in range(width):
                framed[y + 1, x + 1] = plane[y, x]
                has_gaps |= np.isnan(plane[y, x])
        for x in range(-1, width + 1, 1 if has_gaps else width + 1):
            is_inside = 0 <= y < height and 0 <= x < width
            if not is_inside or np.isnan(plane[y, x]):
                framed[y + 1, x + 1] = _mean_around(plane, y, x)


@lean_helper
def _mean_around(plane: Array, y: int, x: int) -> np.float32:
    total = count = np.float32(0)
    for row in range(max(y - 1, 0), min(y + 2, plane.shape[0])):
        for col in range(max(x - 1, 0), min(x + 2, plane.shape[1])):
            if not np.isnan(plane[row, col]):
                total += plane[row, col]
                count += np.float32(1)
    return total / count


@kernel
def edge_cells(framed: Array, factors: Array, out: Output) -> None:
    """Fill `out`, (H / 2, W / 2, `N_EDGE_VALUES`), with the votes of `edges` in each 2×2 cell.

    These are the roots of the channels' shares, then a soft histogram of the log of their mean.
    `factors` are those of one bank.
    """
    n_rows, n_cols, _ = out.shape
    width = 2 * n_cols + 2
    upper = edges.measures_buffer(width)
    lower = edges.measures_buffer(width)
    flat_out = out.reshape(-1)
    votes = np.empty((n_cols, edges.CHANNELS), np.float32)
    means = np.ones(simd.padded(n_cols, LANES), np.float32)
    places = np.empty_like(means)
    for y in range(n_rows):
        edges.measure_row(framed, 2 * y * width, width, upper)
        edges.measure_row(framed, (2 * y + 1) * width, width, lower)
        _pool_votes(upper, lower, factors, votes, means)
        for x in range(0, n_cols, LANES):
            mean = simd.load(means, x)
            energy = simd.log(mean + _ENERGY_FLOOR) + mean * 0  # A gap stays one.
            simd.store(places, x, (energy - _LOWEST_ENERGY) * (1 / _ENERGY_STEP))
        for x in range(n_cols):
            start = (y * n_cols + x) * N_EDGE_VALUES
            factor = np.float32(1) / (means[x] + np.float32(_VOTE_FLOOR))
            for i in range(0, edges.CHANNELS, LANES):
                simd.store(flat_out, start + i, simd.sqrt(simd.load(votes, (x, i)) * factor))
            for i in range(0, N_BINS, LANES):
                simd.store_clipped(flat_out, start + edges.CHANNELS + i, _soft_bins(places[x], i))


@lean_helper
def _pool_votes(upper: Array, lower: Array, factors: Array, votes: Array, means: Array) -> None:
    for x in range(len(votes)):
        total = simd.full(np.float32(0), 1, 1)
        for i in range(0, edges.CHANNELS, LANES):
            weights = edges.load_factors(factors, i, total)
            four = (
                edges.vote(upper, 2 * x, weights),
                edges.vote(upper, 2 * x + 1, weights),
                edges.vote(lower, 2 * x, weights),
                edges.vote(lower, 2 * x + 1, weights),
            )
            pooled = blend(four, _QUARTERS)
            simd.store(votes, (x, i), pooled)
            total += pooled
        means[x] = simd.lane_sum(total)[0] * np.float32(1 / edges.CHANNELS)


@lean_helper
def _soft_bins(place: np.float32, first: int) -> Values:
    """The shares that the bins from `first` on get of a value at `place`, in bins."""
    inside = simd.minimum(N_BINS - 1, simd.maximum(0.0, simd.full(place, 1, 1)))
    return simd.maximum(0.0, 1.0 - simd.absolute(inside - simd.load(_BIN_NUMBERS, first)))


@kernel
def tone_cells(plane: Array, out: Output) -> None:
    """Fill `out`, (H / 2, W / 2, `N_BINS`), with the root of each 2×2 cell's soft histogram."""
    n_rows, n_cols, _ = out.shape
    flat_out = out.reshape(-1)
    for y in range(n_rows):
        upper = plane[2 * y]
        lower = plane[2 * y + 1]
        for x in range(n_cols):
            for i in range(0, N_BINS, LANES):
                four = (
                    _tone_bins(upper[2 * x], i),
                    _tone_bins(upper[2 * x + 1], i),
                    _tone_bins(lower[2 * x], i),
                    _tone_bins(lower[2 * x + 1], i),
                )
                start = (y * n_cols + x) * N_BINS + i
                simd.store_clipped(flat_out, start, simd.sqrt(blend(four, _QUARTERS)))


@lean_helper
def _tone_bins(value: np.float32, first: int) -> Values:
    middle = (N_BINS - 1) / 2
    return _soft_bins(value * np.float32(middle / _TONE_LIMIT) + np.float32(middle), first)


@kernel
def curvatures(framed: Array, out: Output) -> None:
    """Fill `out`, (H, W, 4): each pixel's value, slope, and greatest and least curvature."""
    width = out.shape[1] + 2
    measures = edges.measures_buffer(width)
    for y in range(len(out)):
        edges.measure_row(framed, y * width, width, measures)
        for x in range(width - 2):
            slope, mean_bend, largest_bend = edges.sizes_at(measures, x)
            spread = largest_bend - abs(mean_bend)
            out[y, x, 0] = framed[(y + 1) * width + x + 1]
            out[y, x, 1] = slope
            out[y, x, 2] = mean_bend + spread
            out[y, x, 3] = mean_bend - spread


@kernel
def invariants(cells: Array, out: Output) -> None:
    """Fill `out`, (n, `N_INVARIANTS`), with what a quarter turn leaves of (n, 24) `edge_cells`.

    These are the energy; the sums of the edges', dark lines' and bright lines' votes; how far the
    edges agree on an axis, and on a direction; how far the lines agree on an axis; and the balance
    of bright and dark lines.
    """
    for i in range(len(cells)):
        # Edges and lines lie in turn: 8 directions of edge, and 4 dark then 4 bright lines.
        east, south_east, south, south_west = _every_other(cells, i, 0)
        west, north_west, north, north_east = _every_other(cells, i, 8)
        dark = _every_other(cells, i, 1)
        bright = _every_other(cells, i, 9)
        axes = east + west, south_east + north_west, south + north, south_west + north_east
        lines = dark[0] + bright[0], dark[1] + bright[1], dark[2] + bright[2], dark[3] + bright[3]
        falling = (south_east - north_west) * np.float32(0.5**0.5)
        rising = (south_west - north_east) * np.float32(0.5**0.5)
        direction = _length(east - west + falling - rising, south - north + falling + rising)

        energy = np.float32(0)
        for number in range(1, N_BINS):
            energy += np.float32(number) * cells[i, edges.CHANNELS + number]
        per_edge = np.float32(1) / (_sum(axes) + _SUM_FLOOR)
        per_line = np.float32(1) / (_sum(lines) + _SUM_FLOOR)
        out[i, 0] = energy
        out[i, 1] = _sum(axes)
        out[i, 2] = _sum(dark)
        out[i, 3] = _sum(bright)
        out[i, 4] = _agreement(axes) * per_edge
        out[i, 5] = direction * per_edge
        out[i, 6] = _agreement(lines) * per_line
        out[i, 7] = (_sum(bright) - _sum(dark)) * per_line


@lean_helper
def _every_other(cells: Array, i: int, first: int) -> tuple:
    return cells[i, first], cells[i, first + 2], cells[i, first + 4], cells[i, first + 6]


@helper
def _sum(four: tuple) -> np.float32:
    return four[0] + four[1] + four[2] + four[3]


@helper
def _agreement(axes: tuple) -> np.float32:
    """How much votes for four axes, 45° apart, favour one."""
    return _length(axes[0] - axes[2], axes[1] - axes[3])


@helper
def _length(x: np.float32, y: np.float32) -> np.float32:
    return np.sqrt(x * x + y * y)
