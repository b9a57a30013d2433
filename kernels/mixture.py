"""Posteriors under a diagonal Gaussian mixture, and the moments that EM and Fisher vectors need.

With z = (x − μ_k) / σ_k, the *cost* of component k is Σ z² + bias_k, which is −2 log(w_k p_k(x))
up to a constant. Taking z and then its square is two multiply-adds a term, as many as the usual
matrix product on [x, x²], and it does not cancel in float32.

Few posteriors γ are far from zero, so only those are exponentiated and added to the moments.
"""

import math
from typing import NamedTuple

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel
from .simd import LANES

_TILE_POINTS = 8
_BLOCK = 32  # Points whose costs are in the first-level cache together.
_WORD_COLS = 4
_WORD = _WORD_COLS * LANES  # Components whose survival is held in the bits of one integer.
_MAX_COST = 1e30  # Past this, a sum of squares could overflow float32.


class Packed(NamedTuple):
    """A mixture as the kernels read it. Rows are padded to whole vectors."""

    centre: Array  # (D,) float64. Points are taken from here, so that float32 keeps their detail.
    slopes: Array  # Row g·D + d: 1/σ, then −μ/σ, in dimension d for the g-th vector of components.
    biases: Array  # (K,), infinite in the padding.
    rows: Array  # (2K, D): for each component a row of μ, then one of 1/σ.
    log_scale: float  # log(w_k p_k(x)) = log_scale − cost / 2.


def pack(weights: Array, means: Array, variances: Array) -> Packed:
    """Lay out float64 parameters of shapes (K,), (K, D) and (K, D)."""
    return Packed(*_pack(weights, means, variances))


@kernel
def _pack(weights: Array, means: Array, variances: Array) -> tuple:
    n_components, n_dims = means.shape
    centre = np.zeros(simd.padded(n_dims, LANES))
    for k in range(n_components):
        for d in range(n_dims):
            centre[d] += weights[k] * means[k, d]
    for d in range(n_dims):
        centre[d] = np.float32(centre[d])  # So that float32 points subtract the same value.

    slopes = simd.aligned_zeros(-(-n_components // LANES) * n_dims, 2 * LANES, np.float32)
    rows = simd.aligned_zeros(2 * n_components, len(centre), np.float32)
    exact_biases, least = np.empty(n_components), np.inf
    for k in range(n_components):
        group, lane = divmod(k, LANES)
        log_volume, volume = 0.0, 1.0
        for d in range(n_dims):
            slope, mean = 1 / math.sqrt(variances[k, d]), means[k, d] - centre[d]
            rows[2 * k, d], rows[2 * k + 1, d] = mean, slope
            slopes[group * n_dims + d, lane] = slope
            slopes[group * n_dims + d, LANES + lane] = -mean * slope
            volume *= variances[k, d]
            if not 1e-100 < volume < 1e100:  # A logarithm for each term would dominate.
                log_volume, volume = log_volume + math.log(volume), 1.0
        exact_biases[k] = log_volume + math.log(volume) - 2 * math.log(weights[k])
        least = min(least, exact_biases[k])

    biases = np.empty(simd.padded(n_components, _WORD), np.float32)
    for k in range(len(biases)):
        biases[k] = exact_biases[k] - least if k < n_components else np.inf
    return centre, slopes, biases, rows, -0.5 * (least + n_dims * math.log(2 * math.pi))


@helper
def _cost_buffers(centre: Array, biases: Array) -> tuple[Array, Array]:
    costs = simd.aligned_zeros(_BLOCK, len(biases), np.float32)
    for i in range(_BLOCK):
        for k in range(0, len(biases), LANES):
            simd.store(costs, (i, k), simd.load(biases, k))
    return simd.aligned_zeros(_BLOCK, len(centre), np.float32), costs


@helper
def _fill_costs(
    points: Array, centre: Array, slopes: Array, biases: Array, block: Array, costs: Array
) -> None:
    """Centre up to `_BLOCK` points into `block`, and fill `costs` for them."""
    n_points, n_dims = points.shape
    for d in range(0, n_dims, LANES):
        origin = simd.cast(simd.load(centre, d), points.dtype)
        for i in range(n_points):
            centred = simd.load_clipped(points, (i, d), 1, 1) - origin
            simd.store(block, (i, d), simd.cast(centred, np.float32))
    for group in range(len(slopes) // n_dims):
        for i in range(0, n_points, _TILE_POINTS):
            cost = simd.full(simd.load(biases, group * LANES), _TILE_POINTS, 1)
            for d in range(n_dims):
                row = group * n_dims + d
                x = simd.splat_rows(block, (i, d), _TILE_POINTS, 0)
                z = simd.fma(x, simd.load(slopes, (row, 0)), simd.load(slopes, (row, LANES)))
                cost = simd.fma(z, z, cost)
            simd.store(costs, (i, group * LANES), cost)


@kernel
def log_densities(
    points: Array, centre: Array, slopes: Array, biases: Array, log_scale: float, out: Output
) -> None:
    """Fill float64 `out`, (n_points, K), with log(w_k p_k(x))."""
    block, costs = _cost_buffers(centre, biases)
    for first in range(0, len(points), _BLOCK):
        some = points[first : first + _BLOCK]
        _fill_costs(some, centre, slopes, biases, block, costs)
        for i in range(len(some)):
            for k in range(out.shape[1]):
                out[first + i, k] = log_scale - 0.5 * costs[i, k]


@kernel
def moments(
    points: Array,
    centre: Array,
    slopes: Array,
    biases: Array,
    rows: Array,
    log_scale: float,
    cutoff: float,
    out_counts: Output,
    out_moments: Output,
) -> float:
    """Fill float64 (K,) with Σγ, and (2, K, D) with Σγz and Σγ(z² − 1). Return Σ log p(x).

    A posterior under `cutoff` times a point's largest is taken as zero, so a cutoff of 1 gives
    hard assignments. The result is NaN if a point is not finite or is out of float32's range.
    Sums are float32 inside: pass a few thousand points at a time.
    """
    n_components, n_dims = out_moments.shape[1:]
    block, costs = _cost_buffers(centre, biases)
    sums = simd.aligned_zeros(len(rows), len(centre), np.float32)
    least, totals, queue, shares = _share_buffers(biases)
    for k in range(n_components):
        out_counts[k] = 0

    log_likelihood = len(points) * log_scale
    for first in range(0, len(points), _BLOCK):
        some = points[first : first + _BLOCK]
        _fill_costs(some, centre, slopes, biases, block, costs)
        n_survivors, block_likelihood = _share_out(
            costs, len(some), cutoff, least, totals, queue, shares
        )
        log_likelihood += block_likelihood
        for j in range(n_survivors):
            out_counts[np.uint64(queue[1, j])] += shares[j]
        for d in range(0, n_dims, LANES):
            for j in range(n_survivors):
                point, row, posterior = queue[0, j], 2 * queue[1, j], shares[j]
                z = simd.load(block, (point, d)) - simd.load(rows, (row, d))
                z *= simd.load(rows, (row + 1, d))
                simd.store(sums, (row, d), simd.fma(z, posterior, simd.load(sums, (row, d))))
                spread = simd.fma(simd.fma(z, z, -1.0), posterior, simd.load(sums, (row + 1, d)))
                simd.store(sums, (row + 1, d), spread)

    for k in range(n_components):
        for order in range(2):
            for d in range(0, n_dims, LANES):
                total = simd.cast(simd.load(sums, (2 * k + order, d)), np.float64)
                simd.store_clipped(out_moments, (order, k, d), total)
    return log_likelihood


@kernel
def posteriors(points: Array, centre: Array, slopes: Array, biases: Array, cutoff: float) -> tuple:
    """The posteriors that `moments` keeps: their points and components, (2, n), and values."""
    block, costs = _cost_buffers(centre, biases)
    least, totals, queue, shares = _share_buffers(biases)
    found, count = np.empty((len(points) * len(biases), 2), np.int32), 0
    values = np.empty(len(found), np.float32)
    for first in range(0, len(points), _BLOCK):
        some = points[first : first + _BLOCK]
        _fill_costs(some, centre, slopes, biases, block, costs)
        n_survivors, _ = _share_out(costs, len(some), cutoff, least, totals, queue, shares)
        for j in range(n_survivors):
            found[count, 0], found[count, 1], values[count] = (
                first + queue[0, j],
                queue[1, j],
                shares[j],
            )
            count += 1
    return found[:count].T.copy(), values[:count].copy()


@helper
def _share_buffers(biases: Array) -> tuple[Array, Array, Array, Array]:
    capacity = _BLOCK * len(biases) + LANES
    least, totals = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    return least, totals, np.empty((3, capacity), np.int64), np.zeros(capacity, np.float32)


@helper
def _share_out(
    costs: Array,
    n_points: int,
    cutoff: float,
    least: Array,
    totals: Array,
    queue: Array,
    shares: Array,
) -> tuple[int, float]:
    """List the surviving posteriors of a block. Return their number, and the log-likelihood."""
    for i in range(n_points):
        least[i], totals[i] = _least_cost(costs, i), 0
        if not least[i] < _MAX_COST:
            return 0, np.nan
    n_survivors = _list_survivors(costs, least[:n_points], -2 * math.log(cutoff), queue, shares)
    for j in range(0, n_survivors, LANES):
        simd.store(shares, j, simd.exp(simd.load(shares, j) * -0.5))
    for j in range(n_survivors):
        totals[np.uint64(queue[0, j])] += shares[j]

    log_likelihood, product = 0.0, 1.0
    for i in range(n_points):
        log_likelihood -= 0.5 * least[i]
        product *= totals[i]
        totals[i] = np.float32(1) / totals[i]
    for j in range(n_survivors):
        shares[j] *= totals[np.uint64(queue[0, j])]
    return n_survivors, log_likelihood + math.log(product)


@helper
def _least_cost(costs: Array, point: int) -> float:
    least = simd.load(costs, (point, 0))
    for k in range(LANES, costs.shape[1], LANES):
        least = simd.minimum(simd.load(costs, (point, k)), least)
    return simd.lane_min(least)[0]


@helper
def _list_survivors(costs: Array, least: Array, margin: float, queue: Array, excess: Array) -> int:
    """List the costs within `margin` of each point's least, and return how many there are.

    ``queue[0]`` gets their points, ``queue[1]`` their components and `excess` their distance
    from the least. Which survive is unpredictable, so nothing branches on it: a word of survivors
    gives up one bit and goes to the back of the queue, which grows only if bits remain.
    """
    one, head, tail = np.uint64(1), np.uint64(0), np.uint64(0)
    for point in range(len(least)):
        for k in range(0, costs.shape[1], _WORD):
            above = simd.load_tile(costs, (point, k), 1, _WORD_COLS) - least[point]
            word = simd.bits(above <= margin)
            queue[0, tail], queue[1, tail], queue[2, tail] = point, k, word
            tail += np.uint64(word != 0)
    while head < tail:
        point, k, word = queue[0, head], queue[1, head], queue[2, head]
        rest = word & (word - 1)
        queue[0, tail], queue[1, tail], queue[2, tail] = point, k, rest
        tail += np.uint64(rest != 0)
        k += simd.lowest_bit(word)
        queue[1, head] = k
        excess[head] = costs[np.uint64(point), np.uint64(k)] - least[np.uint64(point)]
        head += one
    return int(np.int64(tail))
