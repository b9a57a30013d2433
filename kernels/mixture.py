"""Posteriors under a diagonal Gaussian mixture, and the moments that EM and Fisher vectors need.

With z = (x − μ_k) / σ_k, the *cost* of component k is Σ z² + bias_k, which is −2 log(w_k p_k(x))
up to a constant. Taking z and then its square is two multiply-adds a term, as many as the usual
matrix product on [x, x²], and it does not cancel in float32.

Points are taken a block at a time, each in a lane of its own, so that nothing is ever summed
across a vector. Few posteriors γ are far from zero. Each component marks its *survivors* in the
bits of one integer, and adds up only those, in registers.
"""

import math
from typing import NamedTuple

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES

BLOCK = 64  # Points at a time: one for each bit of an integer.
_BLOCK_VECTORS = BLOCK // LANES

# A tile of costs takes a quarter of the registers: with more, LLVM keeps some of them in memory.
# The widest vectors need several components to fill it from half a block.
_TILE_COMPONENTS = 4 if LANES == 16 else 1
_TILE_VECTORS = simd.REGISTERS // 4 // _TILE_COMPONENTS
_TILE_POINTS = _TILE_VECTORS * LANES

# The vectors of a descriptor that are summed in one pass over the survivors. The wide pass holds
# the usual 40 values if their two sums fit in registers, and the narrow one spares short ones.
# Only x86 can read the mean and the slope from memory as it uses them, which spares registers.
_WIDE = min(math.ceil(40 / LANES), simd.REGISTERS // (3 if simd.IS_X86 else 6))
_NARROW = 16 // LANES

_MAX_COST = 1e30  # Past this, a sum of squares could overflow float32.
_FAR = 1e100  # A running product gives up its logarithm here, well before float64 overflows.


class Packed(NamedTuple):
    """A mixture as the kernels read it. Rows are padded with zeros to whole vectors."""

    centre: Array  # (D,) float64. Points are taken from here, so that float32 keeps their detail.
    slopes: Array  # Row g·D + d: 1/σ, then −μ/σ, in dimension d for the g-th tile of components.
    biases: Array  # (K,), infinite in the padding.
    rows: Array  # (2K, D): for each component a row of μ, then one of 1/σ.
    log_scale: float  # log(w_k p_k(x)) = log_scale − cost / 2.


class _Block(NamedTuple):
    """What is known of up to `BLOCK` points."""

    points: Array  # (BLOCK, D), less the centre.
    columns: Array  # (D, BLOCK): the same, transposed.
    costs: Array  # (K, BLOCK). A survivor's gives way to its likelihood over the point's largest.
    least: Array  # (BLOCK,): each point's least cost, or NaN if it is out of range.
    scales: Array  # (BLOCK,): what turns a point's likelihoods into posteriors.
    survivors: Array  # (K,): a bit for each point.
    live: Array  # (K,): room to list the components that have survivors in one vector.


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

    biases = np.empty(simd.padded(n_components, _TILE_COMPONENTS), np.float32)
    n_tiles = len(biases) // _TILE_COMPONENTS
    slopes = simd.aligned_zeros(n_tiles * n_dims, 2 * _TILE_COMPONENTS, np.float32)
    rows = simd.aligned_zeros(2 * n_components, _padded_width(n_dims), np.float32)
    exact_biases = np.empty(n_components)
    least = np.inf
    for k in range(n_components):
        tile, place = divmod(k, _TILE_COMPONENTS)
        for d in range(n_dims):
            mean = means[k, d] - centre[d]
            slope = 1 / math.sqrt(variances[k, d])
            rows[2 * k, d] = mean
            rows[2 * k + 1, d] = slope
            slopes[tile * n_dims + d, place] = slope
            slopes[tile * n_dims + d, _TILE_COMPONENTS + place] = -mean * slope
        exact_biases[k] = _log_product(variances[k]) - 2 * math.log(weights[k])
        least = min(least, exact_biases[k])

    for k in range(len(biases)):
        biases[k] = exact_biases[k] - least if k < n_components else np.inf
    log_scale = -0.5 * (least + n_dims * math.log(2 * math.pi))
    return centre, slopes, biases, rows, log_scale


@helper
def _padded_width(n_dims: int) -> int:
    """The length of a row that the passes over the survivors cover wholly."""
    vectors = _NARROW if n_dims <= _NARROW * LANES else _WIDE
    return simd.padded(n_dims, vectors * LANES)


@lean_helper
def _log_product(factors: Array) -> float:
    """The sum of the logarithms, of which few are taken, because they are slow."""
    logarithm = 0.0
    product = 1.0
    for i in range(len(factors)):
        product *= factors[i]
        if not 1 / _FAR < product < _FAR:
            logarithm += math.log(product)
            product = 1.0
    return logarithm + math.log(product)


@kernel
def log_densities(
    points: Array, centre: Array, slopes: Array, biases: Array, log_scale: float, out: Output
) -> None:
    """Fill float64 `out`, (n_points, K), with log(w_k p_k(x))."""
    block = new_block(points.shape[1], len(biases))
    for first in range(0, len(points), BLOCK):
        some = points[first : first + BLOCK]
        _fill_costs(some, centre, slopes, biases, block)
        for i in range(len(some)):
            for k in range(out.shape[1]):
                out[first + i, k] = log_scale - 0.5 * block.costs[k, i]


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
    block = new_block(out_moments.shape[2], len(biases))
    sums = simd.aligned_zeros(len(rows), rows.shape[1], np.float32)
    weights = np.ones(BLOCK, np.float32)
    out_counts[:] = 0
    out_moments[:] = 0

    log_likelihood = len(points) * log_scale
    for first in range(0, len(points), BLOCK):
        some = points[first : first + BLOCK]
        log_likelihood += add_block(
            some, weights, centre, slopes, biases, rows, cutoff, block, out_counts, sums
        )
    move_sums(sums, out_moments)
    return log_likelihood


@helper
def add_block(
    points: Array,
    weights: Array,
    centre: Array,
    slopes: Array,
    biases: Array,
    rows: Array,
    cutoff: float,
    block: _Block,
    counts: Array,
    sums: Array,
) -> float:
    """Add the weighted moments of up to `BLOCK` points to `counts`, and to `sums`, like `rows`.

    Return Σ log p(x), less `log_scale` for each point.
    """
    n_points, n_dims = points.shape
    _fill_costs(points, centre, slopes, biases, block)
    _share_out(block, n_points, cutoff)
    log_likelihood = -_log_product(block.scales[:n_points])
    for i in range(n_points):
        log_likelihood -= 0.5 * block.least[i]
        block.scales[i] *= weights[i]

    narrow = simd.full(np.float32(0), 1, _NARROW)
    wide = simd.full(np.float32(0), 1, _WIDE)
    for k in range(len(counts)):
        if not block.survivors[k]:
            continue
        if n_dims <= _NARROW * LANES:
            count = _add_survivors(block, rows, k, 0, narrow, sums)
        else:
            for d in range(0, n_dims, _WIDE * LANES):
                count = _add_survivors(block, rows, k, d, wide, sums)
        counts[k] += count
    return log_likelihood


@helper
def move_sums(sums: Array, totals: Array) -> None:
    """Add the float32 `sums` of `add_block` to float64 `totals`, (2, K, D), and clear them."""
    _, n_components, n_dims = totals.shape
    for k in range(n_components):
        for order in range(2):
            for d in range(0, n_dims, LANES):
                part = simd.cast(simd.load(sums, (2 * k + order, d)), np.float64)
                total = simd.load_clipped(totals, (order, k, d), 1, 1) + part
                simd.store_clipped(totals, (order, k, d), total)
                simd.store(sums, (2 * k + order, d), simd.full(np.float32(0), 1, 1))


@kernel
def posteriors(
    points: Array, centre: Array, slopes: Array, biases: Array, cutoff: float, out_survivors: Output
) -> Array:
    """Return the float32 posteriors that `moments` keeps: by block, then component, then point.

    Int64 `out_survivors`, (n_blocks, K), gets a bit for each. A point that is not finite, or is out
    of float32's range, has none.
    """
    block = new_block(points.shape[1], len(biases))
    values = np.empty(len(points) * out_survivors.shape[1], np.float32)  # Few pages are touched.
    count = np.uint64(0)
    for number in range(len(out_survivors)):
        some = points[number * BLOCK : (number + 1) * BLOCK]
        _fill_costs(some, centre, slopes, biases, block)
        _share_out(block, len(some), cutoff)
        for k in range(out_survivors.shape[1]):
            word = out_survivors[number, k] = block.survivors[k]
            while word:
                values[count] = _posterior(block, k, simd.lowest_bit(word))
                word &= word - 1
                count += np.uint64(1)
    return values[:count].copy()


@helper
def new_block(n_dims: int, n_components: int) -> _Block:
    width = _padded_width(n_dims)
    return _Block(
        points=simd.aligned_zeros(BLOCK, width, np.float32),
        columns=simd.aligned_empty(width, BLOCK, np.float32),
        costs=simd.aligned_empty(n_components, BLOCK, np.float32),
        least=np.empty(BLOCK, np.float32),
        scales=np.empty(BLOCK, np.float32),
        survivors=np.empty(n_components, np.int64),
        live=np.empty(n_components, np.int64),
    )


@lean_helper
def _fill_costs(points: Array, centre: Array, slopes: Array, biases: Array, block: _Block) -> None:
    """Take up to `BLOCK` points into `block`, and fill in their costs."""
    n_points, n_dims = points.shape
    for d in range(0, n_dims, LANES):
        origin = simd.cast(simd.load(centre, d), points.dtype)
        for i in range(n_points):
            centred = simd.load_clipped(points, (i, d), 1, 1) - origin
            simd.store(block.points, (i, d), simd.cast(centred, np.float32))
        for i in range(0, simd.padded(n_points, _TILE_POINTS), LANES):
            square = simd.load_tile(block.points, (i, d), LANES, 1)
            simd.store(block.columns, (d, i), simd.transpose_lanes(square))

    zeros = simd.full(np.float32(0), 1, _TILE_VECTORS)
    n_tiles = len(biases) // _TILE_COMPONENTS
    for tile in range(n_tiles):
        # Memory is idle here, so each tile fetches its share of the points that come next.
        for i in range(BLOCK + tile, 2 * BLOCK, n_tiles):
            for d in range(0, n_dims, simd.CACHE_LINE // points.itemsize):
                simd.prefetch(points, (i, d))

        k = tile * _TILE_COMPONENTS
        for i in range(0, n_points, _TILE_POINTS):
            cost = simd.splat_rows(biases, k, _TILE_COMPONENTS, 1) + zeros
            for d in range(n_dims):
                row = tile * n_dims + d
                slope = simd.splat_rows(slopes, (row, 0), _TILE_COMPONENTS, 1)
                offset = simd.splat_rows(slopes, (row, _TILE_COMPONENTS), _TILE_COMPONENTS, 1)
                z = simd.fma(simd.load_like(block.columns, (d, i), zeros), slope, offset)
                cost = simd.fma(z, z, cost)
            simd.store(block.costs, (k, i), cost)


@lean_helper
def _share_out(block: _Block, n_points: int, cutoff: float) -> None:
    """From a block's costs, find the survivors and what their posteriors are made of."""
    _, _, costs, least, scales, survivors, live = block
    _find_least(costs, n_points, least)
    margin = np.float32(-2 * math.log(cutoff))
    for k in range(len(costs)):
        survivors[k] = 0

    for i in range(0, n_points, LANES):
        lowest = simd.load(least, i)
        # Most vectors have no survivor. Which do is unpredictable, so nothing branches on it.
        n_live = np.uint64(0)
        for k in range(len(costs)):
            word = simd.bits(simd.load(costs, (k, i)) - lowest <= margin)
            survivors[k] |= word << i
            live[n_live] = k
            n_live += np.uint64(word != 0)

        total = simd.full(np.float32(0), 1, 1)
        for j in range(n_live):
            k = live[j]
            excess = simd.load(costs, (k, i)) - lowest
            likelihood = simd.exp(simd.minimum(excess, margin) * -0.5)
            simd.store(costs, (k, i), likelihood)
            total += simd.select(excess <= margin, likelihood, 0.0)
        simd.store(scales, i, 1.0 / total)


@lean_helper
def _find_least(costs: Array, n_points: int, least: Array) -> None:
    """Fill in each point's least cost. Where that is NaN, nothing survives."""
    lowest = simd.full(np.float32(np.inf), 1, _BLOCK_VECTORS)
    for k in range(len(costs)):
        lowest = simd.minimum(simd.load_like(costs, (k, 0), lowest), lowest)
    simd.store(least, 0, simd.select(lowest < _MAX_COST, lowest, np.nan))
    for i in range(n_points, BLOCK):
        least[i] = np.nan


@lean_helper
def _posterior(block: _Block, k: int, point: int) -> float:
    i = np.uint64(point)
    return block.costs[np.uint64(k), i] * block.scales[i]


@lean_helper
def _add_survivors(
    block: _Block, rows: Array, k: int, d: int, zeros: simd.Values, sums: Array
) -> np.float32:
    """Add component `k`'s terms to `sums`, from dimension `d` and as wide as `zeros`. Return Σγ."""
    mean = simd.load_like(rows, (2 * k, d), zeros)
    slope = simd.load_like(rows, (2 * k + 1, d), zeros)
    firsts = seconds = zeros
    count = np.float32(0)
    word = block.survivors[k]
    while word:
        i = simd.lowest_bit(word)
        word &= word - 1
        posterior = _posterior(block, k, i)
        z = (simd.load_like(block.points, (i, d), zeros) - mean) * slope
        weighted = z * posterior
        firsts += weighted
        seconds = simd.fma(weighted, z, seconds)
        count += posterior
    seconds -= count
    simd.store(sums, (2 * k, d), simd.load_like(sums, (2 * k, d), zeros) + firsts)
    simd.store(sums, (2 * k + 1, d), simd.load_like(sums, (2 * k + 1, d), zeros) + seconds)
    return count
