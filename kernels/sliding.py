"""Fisher terms of a grid of windows that may overlap, one Gaussian at a time.

A point lies in a rectangle of windows. Its terms are noted, with signs, at that rectangle's four
corners, so that running sums down and across give every window's moments. Corners wait in a ring of
rows until the sweep reaches them. A window costs nothing for a Gaussian that it does not use.

A linear classifier needs only each vector's inner products with its own few directions. Those are
added up as the terms appear, and the vectors are never stored.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import simd
from .fisher import flattened, term_factor
from .mixture import BLOCK, Packed
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES

_DIRECTIONS = 4  # At a time: their lanes are summed together, at about the cost of one's.
_TOP, _BOTTOM, _LEFT, _RIGHT = range(4)  # The columns of `spans`.
_LOOK_AHEAD = 6  # A Gaussian's points are scattered, so they are fetched in good time.


class Posteriors(NamedTuple):
    """Some float32 points, and what `mixture.posteriors` gives for them."""

    points: Array
    survivors: Array
    shares: Array


class _Corners(NamedTuple):
    """What has been noted at the corners of windows: a ring of rows, then the sum of those past."""

    terms: Array  # (rows · cols, 2 · width)
    counts: Array  # (rows · cols,): the change in the number of points.
    is_noted: Array  # (rows · cols,)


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
    posteriors: Posteriors,
    spans: Array,
    weights: Array,
    mixture: Packed,
    priors: Array,
    power: float,
    shape: tuple[int, int],
    directions: Array | None,
) -> tuple[Array, Array]:
    """Return each window's terms, and their length, which is NaN if it holds no point.

    The terms are float32 of shape (*shape, 2·K·D). Given (n, 2·K·D) `directions`, their n inner
    products with those take their place.

    `spans` has the first and end row, then column, of the windows that hold each point. Points come
    in order of their first row. One whose float32 weight is 0 is passed over.
    """
    points, survivors, shares = posteriors
    n_gaussians = len(priors)
    n_dims = points.shape[1]
    origin = mixture.centre.astype(np.float32)
    width = len(origin)  # Of the mean terms, or of the variance terms, with their padding.

    n_directions = 0 if directions is None else len(directions)
    n_padded = simd.padded(n_directions, _DIRECTIONS)
    # For each Gaussian and direction: the factors on its mean terms, then on its variance terms.
    factors = simd.aligned_zeros(n_gaussians * n_padded, 2 * width, np.float32)
    if directions is not None:
        by_gaussian = directions.reshape(n_directions, 2, n_gaussians, n_dims).transpose(2, 0, 1, 3)
        factors.reshape(n_gaussians, n_padded, 2, width)[:, :n_directions, :, :n_dims] = by_gaussian

    # The rounding of float32 sums would show in the least terms of a vector, but not in a product.
    real = np.float64 if directions is None else np.float32
    ring_rows = int((spans[:, _BOTTOM] - spans[:, _TOP]).max(initial=0)) + 1
    corner_terms = simd.aligned_zeros((ring_rows + 1) * (shape[1] + 1), 2 * width, real)
    sizes = np.bitwise_count(survivors.view(np.uint64)).sum(axis=1, dtype=np.int64)

    depth = n_padded or 2 * n_gaussians * n_dims
    out = np.zeros((*shape, depth), np.float32)
    squares = np.full(shape, np.nan)
    _slider(keeps_terms=directions is None)(
        points,
        np.ascontiguousarray(survivors.T),
        shares,
        sizes.cumsum() - sizes,
        spans,
        weights,
        origin,
        mixture.rows,
        priors,
        power,
        factors,
        corner_terms,
        out,
        squares,
    )
    return out[..., : n_directions or depth], np.sqrt(squares)


@functools.cache
def _slider(keeps_terms: bool) -> Callable[..., None]:
    @kernel
    def slide(
        points: Array,
        survivors: Array,
        shares: Array,
        next_shares: Output,
        spans: Array,
        weights: Array,
        origin: Array,
        parameters: Array,
        priors: Array,
        power: float,
        directions: Array,
        corner_terms: Output,
        out: Output,
        squares: Output,
    ) -> None:
        n_rows, n_cols = squares.shape
        width = len(origin)
        size = len(corner_terms)
        corners = _Corners(corner_terms, np.zeros(size, np.int64), np.zeros(size, np.bool_))
        ring_rows = size // (n_cols + 1) - 1
        past = ring_rows * (n_cols + 1)
        row_starts = np.arange(n_rows + 1) % ring_rows * (n_cols + 1)
        members = np.zeros(len(points) + _LOOK_AHEAD, np.uint32)
        member_shares = np.empty(len(points), np.float32)
        sums = simd.aligned_empty(1, 2 * width, corner_terms.dtype)[0]
        terms = simd.aligned_empty(1, 2 * width, np.float32)[0]

        for k in range(len(priors)):
            n_members = _list_members(
                survivors[k], shares, next_shares, weights, members, member_shares
            )
            if not n_members:
                continue
            factors = term_factor(0, priors[k]), term_factor(1, priors[k])
            member = 0
            for row in range(n_rows + 1):
                while member < n_members and spans[members[member], _TOP] == row:
                    for d in range(0, width, simd.CACHE_LINE // points.itemsize):
                        simd.prefetch(points, (members[member + _LOOK_AHEAD], d))
                    point = members[member]
                    places = _corner_places(spans, point, row_starts)
                    share = member_shares[member]
                    _note(points, point, share, origin, parameters, k, places, corners)
                    member += 1
                _take_in_row(corners, row_starts[row], past, n_cols + 1)

                count = 0
                for col in range(n_cols if row < n_rows else 0):
                    was_empty = count == 0
                    count += corners.counts[past + col]
                    if count == 0:
                        continue
                    total = simd.full(np.float32(0), 1, 1)
                    for order in range(2):
                        for d in range(order * width, (order + 1) * width, LANES):
                            moment = simd.load(corner_terms, (past + col, d))
                            if not was_empty:
                                moment += simd.load(sums, d)
                            simd.store(sums, d, moment)
                            term = flattened(simd.cast(moment, np.float32) * factors[order], power)
                            simd.store(terms, d, term)
                            total = simd.fma(term, term, total)
                    before = squares[row, col]
                    squares[row, col] = simd.lane_sum(total)[0] + (before if before >= 0 else 0.0)
                    if keeps_terms:
                        _copy_terms(terms, k, len(priors), points.shape[1], out, row, col)
                    else:
                        _add_products(terms, directions, k, out, row, col)
            corner_terms[past:] = 0  # Only rounding is left.

    return slide


@helper
def _list_members(
    words: Array, shares: Array, next_shares: Array, weights: Array, points: Array, out: Array
) -> int:
    """List one Gaussian's points, and their weighted posteriors. Return how many there are."""
    count = np.uint64(0)
    for block in range(len(words)):
        word = words[block]
        position = np.uint64(next_shares[block])
        while word:
            point = np.uint64(block * BLOCK + simd.lowest_bit(word))
            word &= word - 1
            points[count] = point
            out[count] = shares[position] * weights[point]
            count += np.uint64(weights[point] != 0)
            position += np.uint64(1)
        next_shares[block] = position
    return int(np.int64(count))


@lean_helper
def _corner_places(spans: Array, point: np.uint32, row_starts: Array) -> tuple:
    """The two corners at which a point is added, and the two at which it is taken away."""
    top = row_starts[np.uint32(spans[point, _TOP])]
    bottom = row_starts[np.uint32(spans[point, _BOTTOM])]
    left = spans[point, _LEFT]
    right = spans[point, _RIGHT]
    return top + left, bottom + right, top + right, bottom + left


@lean_helper
def _note(
    points: Array,
    point: np.uint32,
    share: np.float32,
    origin: Array,
    parameters: Array,
    k: int,
    places: tuple,
    corners: _Corners,
) -> None:
    """Note one point's γz and γ(z² − 1) at its four corners."""
    for corner in range(4):
        corners.counts[np.uint64(places[corner])] += 1 if corner < 2 else -1
        corners.is_noted[np.uint64(places[corner])] = True
    width = len(origin)
    for d in range(0, width, LANES):
        centred = simd.load_clipped(points, (point, d), 1, 1) - simd.load(origin, d)
        slope = simd.load(parameters, (2 * k + 1, d))
        z = (centred - simd.load(parameters, (2 * k, d))) * slope
        spread = simd.select(slope != 0.0, simd.fma(z, z, -1.0), 0.0)  # The padding adds nothing.
        for order in range(2):
            term = simd.cast((spread if order else z) * share, corners.terms.dtype)
            for corner in range(4):
                at = places[corner], order * width + d
                noted = simd.load(corners.terms, at)
                simd.store(corners.terms, at, noted + term if corner < 2 else noted - term)


@lean_helper
def _take_in_row(corners: _Corners, start: int, past: int, length: int) -> None:
    """Move what was noted in one row of the ring to the sums of the rows past."""
    terms, counts, is_noted = corners
    for col in range(length):
        if is_noted[start + col]:
            is_noted[start + col] = False
            counts[past + col] += counts[start + col]
            counts[start + col] = 0
            for d in range(0, terms.shape[1], LANES):
                total = simd.load(terms, (past + col, d)) + simd.load(terms, (start + col, d))
                simd.store(terms, (past + col, d), total)
                simd.store(terms, (start + col, d), simd.full(terms.dtype.type(0), 1, 1))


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
