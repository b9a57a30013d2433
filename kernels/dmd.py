"""Dense micro-block differences (Mehta and Egiazarian, equations 1 to 3).

For the patch at p, with S the sum over a block and (a_i, b_i) the pairs of block corners,

    descriptor[c] = gain · Σ_i weights[i, c] · (S(p + a_i) − S(p + b_i))

Rows of block sums pass through a ring that stays in cache. Each is split by column modulo the
grid step, so that the same block of neighbouring patches lies in neighbouring memory.

In the *paired* form all is exact integer arithmetic, on two differences packed in each int32.
Otherwise sums and differences are float64, so that a large offset cancels, and products float32.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import simd
from .block_sums import row_buffers, sum_block_row
from .runtime import Array, Output, helper, kernel
from .simd import LANES

_TILE_PATCHES = simd.REGISTERS // 4
_TILE_COLS = 3
_TILE_COMPONENTS = _TILE_COLS * LANES
_RUN_COLS = 4
_RUN = _RUN_COLS * LANES  # Patches whose differences are taken together.
_WEIGHT_UNIT = 2048


def pack_weights(projection: Array, block_size: int, eight_bit: bool) -> tuple[Array, float]:
    """Lay out an (n_components, n_pairs) projection for `describe`, and give its factor.

    The paired form is chosen when it is exact: for 8-bit pixels and weights that are multiples
    of 1/2048, if nothing can overflow.
    """
    n_components, n_pairs = projection.shape
    shape = simd.padded(n_pairs, 2), simd.padded(n_components, _TILE_COMPONENTS)
    weights = np.zeros(shape)
    weights[:n_pairs, :n_components] = projection.T
    whole, widest = weights * _WEIGHT_UNIT, 255 * block_size**2
    if (
        simd.HAS_PAIRED_PRODUCTS
        and eight_bit
        and np.array_equal(whole, np.rint(whole))
        and max(widest, np.abs(whole).max()) < 2**15
        and widest * np.abs(whole).sum(axis=0).max() < 2**31
    ):
        low, high = whole[0::2].astype(np.int32), whole[1::2].astype(np.int32)
        values, factor = (low & 0xFFFF) | (high << 16), 1 / _WEIGHT_UNIT
    else:
        values, factor = weights[:n_pairs].astype(np.float32), 1.0
    packed = simd.aligned_zeros(len(values), shape[1], values.dtype)
    packed[:] = values
    return packed, factor / block_size**2


def describe(
    pixels: Array, pairs: Array, weights: Array, block_size: int, step: int, gain: float, out: Array
) -> None:
    """Fill float32 `out`, (grid rows, grid columns, n_components), for a grid inside `pixels`."""
    _describer(weights.dtype.kind == "i")(pixels, pairs, weights, block_size, step, gain, out)


@functools.cache
def _describer(paired: bool) -> Callable[..., None]:
    sum_type, term_type = (np.int32, np.int32) if paired else (np.float64, np.float32)

    @kernel
    def describe(
        pixels: Array,
        pairs: Array,
        weights: Array,
        block_size: int,
        step: int,
        gain: float,
        out: Output,
    ) -> None:
        n_rows, n_cols, n_components = out.shape
        n_pairs, n_terms = len(pairs), len(weights)
        reach = _reach(pairs)
        n_phases = min(step, reach)
        phase_length = simd.padded(n_cols, _RUN) + simd.padded(reach // step + 1, LANES)
        ring_length = 1
        while ring_length < reach:
            ring_length *= 2
        ring = simd.aligned_zeros(ring_length, n_phases * phase_length, sum_type)
        buffers = row_buffers(pixels.shape[1], block_size, sum_type)
        terms = simd.aligned_zeros(n_terms, _RUN, term_type)

        # An odd last pair is packed with a pair of one block twice, which is zero.
        blocks = np.zeros((n_pairs + 1, 2, 2), np.int64)
        for pair in range(n_pairs):
            for side in range(2):
                shift, phase = divmod(pairs[pair, side, 1], step)
                blocks[pair, side, 0] = pairs[pair, side, 0]
                blocks[pair, side, 1] = phase * phase_length + shift

        summed = 0
        for row in range(n_rows):
            top = row * step
            for y in range(max(summed, top), top + reach):
                sum_block_row(pixels, y, block_size, buffers)
                sums = buffers[0, : (n_cols - 1) * step + reach]
                _split_phases(sums, step, n_phases, ring[y & (ring_length - 1)])
            summed = top + reach

            descriptors = out[row]
            for first in range(0, n_cols, _RUN):
                for term in range(n_terms):
                    if paired:
                        low = _difference(ring, blocks, 2 * term, top, first)
                        high = _difference(ring, blocks, 2 * term + 1, top, first)
                        simd.store(terms, (term, 0), (low & 0xFFFF) | (high << 16))
                    else:
                        difference = _difference(ring, blocks, term, top, first) * gain
                        simd.store(terms, (term, 0), simd.cast(difference, np.float32))

                for component in range(0, n_components, _TILE_COMPONENTS):
                    for patch in range(0, min(_RUN, n_cols - first), _TILE_PATCHES):
                        total = simd.full(term_type(0), _TILE_PATCHES, _TILE_COLS)
                        for term in range(n_terms):
                            values = simd.splat_rows(terms, (term, patch), _TILE_PATCHES, 1)
                            factors = simd.load_tile(weights, (term, component), 1, _TILE_COLS)
                            if paired:
                                total = simd.multiply_add_pairs(values, factors, total)
                            else:
                                total = simd.fma(values, factors, total)
                        result = simd.cast(total, np.float32) * gain if paired else total
                        simd.store_clipped(descriptors, (first + patch, component), result)

    return describe


@helper
def _reach(pairs: Array) -> int:
    """How many block positions, down or across, one patch spans."""
    furthest = 0
    for offset in pairs.flat:
        furthest = max(furthest, offset)
    return furthest + 1


@helper
def _split_phases(sums: Array, step: int, n_phases: int, out: Array) -> None:
    phase_length = len(out) // n_phases
    for phase in range(n_phases):
        for i in range((len(sums) - phase + step - 1) // step):
            out[np.uint64(phase * phase_length + i)] = sums[np.uint64(i * step + phase)]


@helper
def _difference(ring: Array, blocks: Array, pair: int, top: int, first: int) -> Any:
    """One pair's difference for a run of patches."""
    wrap, i = len(ring) - 1, np.uint64(pair)
    a = simd.load_tile(
        ring, ((top + blocks[i, 0, 0]) & wrap, first + blocks[i, 0, 1]), 1, _RUN_COLS
    )
    b = simd.load_tile(
        ring, ((top + blocks[i, 1, 0]) & wrap, first + blocks[i, 1, 1]), 1, _RUN_COLS
    )
    return a - b
