"""Lower bounds on Canberra and D1 distances, from bytes and with no division.

A Canberra term |a − b| / (a + b) is tanh(g / 2), where g is the gap between log a and log b. D1 is
the same with a half added to both values. That curve is concave, so up to any *reach* it lies above
its chord, and it only rises afterwards:

    tanh(g / 2) ≥ min(g, reach) · tanh(reach / 2) / reach

Logarithms are taken once a row, clamped, and rounded to 256 *levels*. Clamping only narrows a gap,
and what the rounding could add is taken off as *slack*, so the bound holds for any values. It falls
short by about a third. That rules out nearly every row if a query's neighbours stand out from the
rest, and few if they do not.

Each row has a lane of its own, which holds a *word* of eight levels, so that nothing is ever summed
across a vector.
"""

import math

import numpy as np

from . import simd
from .runtime import Array, Output, kernel, lean_helper
from .simd import LANES, Values

_TOP = 255
_WORD = 8
_REACH = 1.5  # A longer chord is too low for close values, and a shorter one for distant ones.
_COARSEST = _REACH / 36  # A level's width. The levels then span a factor of 40,000.
_FINEST = 2e-5  # Still a hundred times the error of a float32 logarithm near that of a half.
_FLOAT_SLACK = 1 / 16  # Levels that float32's errors could add to a gap, with room to spare.
_COVERED = 0.99  # Of the queries' values. To reach the rest, every level would be far wider.
_SAMPLED_VALUES = 2**13  # Enough to find that quantile.
_LEAST_BOTTOM = 1e-37  # With the bottom level between these, all are normal float32.
_MOST_BOTTOM = 1e33

_LOG_VECTORS = 4  # At a time, since each logarithm is a long chain of steps.
_TILE_VECTORS = 8  # Sums that stay in registers.
_TILE_BYTES = _TILE_VECTORS * 4 * LANES
_TILE_ROWS = _TILE_BYTES // _WORD
_ROWS_PER_VECTOR = _TILE_ROWS // _TILE_VECTORS


class RatioBounds:
    """Bounds on the Canberra distances from float32 `queries`, with `shift` added to all values."""

    def __init__(self, queries: Array, shift: float) -> None:
        self._shift = shift
        self._bottom, self._width = _choose_levels(queries, shift)
        cap = min(_TOP, round(_REACH / self._width))
        self._level_worth = math.tanh(cap * self._width / 2) / cap

        tiles, slack = self._levels(queries)
        rows = tiles.view(np.int64).transpose(0, 2, 1).reshape(len(slack), -1)[: len(queries)]
        levels = np.ascontiguousarray(rows).view(np.uint8).reshape(len(queries), -1, _WORD)
        # A row's level is brought between these two, which caps its gap.
        lows = np.maximum(levels, cap) - cap
        highs = np.minimum(levels, _TOP - cap) + cap
        self._queries = np.concatenate([levels, lows, highs], axis=2).view(np.int32)
        self._slack = slack + np.float32(_FLOAT_SLACK * queries.shape[1])

    def below(self, rows: Array, limits: Array) -> tuple[Array, int]:
        """Return the bounds for float32 `rows`, and how many are not above their query's limit.

        The bounds are float32 (n_queries, n_rows), and are padded with infinite columns.
        """
        tiles, slack = self._levels(rows)
        bounds = np.empty((len(self._queries), len(slack)), np.float32)
        limits = limits.astype(np.float32)
        count = _bound(self._queries, self._slack, tiles, slack, self._level_worth, limits, bounds)
        return bounds, count

    def _levels(self, rows: Array) -> tuple[Array, Array]:
        return _levels(rows, self._shift, self._bottom, self._width)


def _choose_levels(queries: Array, shift: float) -> tuple[float, float]:
    """The value of the bottom level, and the logarithm of the ratio of each level to the last."""
    sample = queries[:: max(1, queries.size // _SAMPLED_VALUES)]
    positive = np.sort(sample[sample > 0])
    high = shift + float(positive[int(_COVERED * len(positive))] if len(positive) else 1)
    bottom = max(shift, high * math.exp(-_TOP * _COARSEST))
    bottom = min(max(bottom, _LEAST_BOTTOM), _MOST_BOTTOM)
    width = math.log(high / bottom) / _TOP
    return bottom, min(max(width, _FINEST), _COARSEST)


@kernel
def _levels(rows: Array, shift: float, bottom: float, width: float) -> tuple:
    """Return the levels, (n_tiles, n_words, `_TILE_BYTES`), and the slack of each of their rows.

    Columns past the end get the level of zero, so they add no gap.
    """
    n_words = simd.padded(rows.shape[1], _WORD) // _WORD
    n_tiles = simd.padded(len(rows), _TILE_ROWS) // _TILE_ROWS
    tiles = simd.aligned_zeros(n_tiles * n_words, _TILE_BYTES, np.uint8)
    tile_words = tiles.view(np.int64)
    slack = np.full(n_tiles * _TILE_ROWS, -np.inf, np.float32)
    row = np.empty(simd.padded(rows.shape[1], _LOG_VECTORS * LANES), np.uint8)
    row_words = row.view(np.int64)

    top = bottom * math.exp(_TOP * width)
    offset = -math.log(bottom) / width
    for i in range(len(rows)):
        errors = simd.full(np.float32(0), 1, _LOG_VECTORS)
        for d in range(0, len(row), _LOG_VECTORS * LANES):
            value = simd.load_clipped(rows, (i, d), 1, _LOG_VECTORS) + shift
            value = simd.minimum(simd.maximum(value, bottom), top)
            exact = simd.fma(simd.log(value), 1 / width, offset)
            level = simd.cast(exact + 0.5, np.int32)
            errors += simd.absolute(exact - simd.cast(level, np.float32))
            simd.store(row, d, simd.cast(level, np.uint8))
        slack[i] = sum(simd.lane_sum(errors))
        tile, lane = divmod(i, _TILE_ROWS)
        for word in range(n_words):
            tile_words[np.uint64(tile * n_words + word), np.uint64(lane)] = row_words[word]
    return tiles.reshape(n_tiles, n_words, _TILE_BYTES), slack


@kernel
def _bound(
    queries: Array,
    query_slack: Array,
    tiles: Array,
    row_slack: Array,
    level_worth: float,
    limits: Array,
    out: Output,
) -> int:
    """Fill `out`, and return the number of bounds that are not above their limits."""
    tally = np.zeros(_TILE_ROWS, np.float32)
    for tile in range(len(tiles)):
        for i in range(len(queries)):
            total = simd.transpose(simd.zeros(np.int64, _TILE_VECTORS, _ROWS_PER_VECTOR))
            for word in range(tiles.shape[1]):
                levels = simd.load_dense(tiles, (tile, word, 0), _TILE_BYTES)
                lows = _repeat_word(queries, i, word, 1)
                highs = _repeat_word(queries, i, word, 2)
                near = simd.clamp_bytes(levels, lows, highs)
                total += simd.sum_byte_gaps(near, _repeat_word(queries, i, word, 0))
            # AVX2 cannot convert int64, and a sum that wrapped would only be too low.
            gaps = simd.cast(simd.cast(total, np.int32), np.float32)
            slack = simd.load_like(row_slack, tile * _TILE_ROWS, gaps) + query_slack[i]
            bounds = (gaps - slack) * level_worth
            simd.store(out, (i, tile * _TILE_ROWS), bounds)
            counts = simd.load_like(tally, 0, bounds)
            simd.store(tally, 0, simd.select(bounds <= limits[i], counts + 1, counts))
    return int(tally.sum())


@lean_helper
def _repeat_word(queries: Array, i: int, word: int, part: int) -> Values:
    """One of a query's three words, in every lane. Each is stored as two int32."""
    return simd.reinterpret(simd.repeat_groups(queries, (i, word, 2 * part), 1, 2), np.uint8)
