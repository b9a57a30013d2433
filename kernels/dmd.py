"""Dense micro-block differences (Mehta and Egiazarian, equations 1 to 3).

For the patch at p, with S the sum over a block and (a_i, b_i) the pairs of block corners,

    descriptor[c] = gain · Σ_i weights[i, c] · (S(p + a_i) − S(p + b_i))

Rows of block sums pass through a ring that stays in cache. Each is split by column modulo the
grid step, so that the same block of neighbouring patches lies in neighbouring memory. The
differences of a run of patches are its *terms*, which are projected a tile at a time.

In the *paired* form all is exact integer arithmetic, on two differences packed in each int32.
Otherwise the products are float32, but the differences are taken first, so that an offset cancels.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import simd
from .block_sums import CHUNK, SUMS, SumType, as_flags, row_summer, sum_type, workspace
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES

_WEIGHT_UNIT = 2048  # Weights that are multiples of its inverse, and under 16, fit in an int16.

_RUN = 4 * LANES  # Patches whose differences are taken together.

# A vector of products holds 8 components at most, so that the paper's 40 fill five of them.
# A longer vector holds those of a group of patches.
_VECTOR_COMPONENTS = min(LANES, 8)
_GROUP = LANES // _VECTOR_COMPONENTS

# For each width of a tile, in vectors, the rows that leave registers for the factors.
_TILE_ROWS = {5: simd.REGISTERS // 8, 3: simd.REGISTERS // 4}


class Plan(NamedTuple):
    """A pattern, laid out for one type of pixel, and the kernel that reads it."""

    pairs: Array
    weights: Array
    patch_size: int
    block_size: int
    factor: float  # Takes projected sums to projected means.
    kernel: Callable[..., None]


def make_plan(
    pairs: Array, projection: Array, patch_size: int, block_size: int, pixel_type: np.dtype
) -> Plan:
    """Prepare (n_pairs, 2, 2) block corners and their (n_components, n_pairs) projection."""
    n_components, n_pairs = projection.shape
    n_vectors = -(-n_components // _VECTOR_COMPONENTS)
    tile_cols = min(_TILE_ROWS, key=lambda cols: simd.padded(n_vectors, cols))
    n_padded = simd.padded(n_vectors, tile_cols) * _VECTOR_COMPONENTS
    weights = np.zeros((simd.padded(n_pairs, 2), n_padded))
    weights[:n_pairs, :n_components] = projection.T

    dtype = sum_type(pixel_type, block_size)
    factor = 1 / block_size**2
    is_paired = simd.IS_X86 and dtype is np.int16 and _fits_pairs(weights, block_size)
    if is_paired:
        # Each int32 holds the weights of two terms, in the order of `simd.pack_pairs`.
        whole = (weights * _WEIGHT_UNIT).astype(np.int32)
        values = (whole[0::2] & 0xFFFF) | (whole[1::2] << 16)
        factor /= _WEIGHT_UNIT
    else:
        values = weights[:n_pairs].astype(np.float32)
    packed = simd.aligned_zeros(len(values), n_padded * _GROUP, values.dtype)
    packed[:] = values.repeat(_GROUP, axis=1)

    # An odd last pair is packed with one that has no weight.
    even_pairs = np.pad(pairs, [(0, n_pairs % 2), (0, 0), (0, 0)])
    describer = _describer(dtype, is_paired, tile_cols)
    return Plan(even_pairs, packed, patch_size, block_size, factor, describer)


def _fits_pairs(weights: Array, block_size: int) -> bool:
    """Whether int16 weights and int32 totals would project 8-bit pixels exactly."""
    whole = np.abs(weights) * _WEIGHT_UNIT
    widest_difference = 255 * block_size**2
    return bool(
        np.array_equal(whole, np.rint(whole))
        and whole.max() < 2**15
        and widest_difference * whole.sum(axis=0).max() < 2**31
    )


def describe(
    pixels: Array, counted: Array | None, plan: Plan, step: int, gain: float, out: Array
) -> None:
    """Fill float32 `out`, (n_patches, n_components), from the grid of patches in `pixels`.

    `counted` marks the patches of the grid to describe, and None means all. There must be one.
    """
    plan.kernel(
        pixels,
        as_flags(counted),
        plan.pairs,
        plan.weights,
        plan.patch_size,
        plan.block_size,
        step,
        plan.factor * gain,
        out,
    )


@functools.cache
def _describer(dtype: SumType, is_paired: bool, tile_cols: int) -> Callable[..., None]:
    sum_row = row_summer(dtype)
    term_type = np.int32 if is_paired else np.float32
    # The gain brings float differences into float32's range, so it must come before the cast.
    scaled_type = np.float64 if dtype is np.float64 else np.float32
    tile_rows = _TILE_ROWS[tile_cols]
    tile_patches = tile_rows * _GROUP
    tile_components = tile_cols * _VECTOR_COMPONENTS

    @kernel
    def describe(
        pixels: Array,
        counted: Array,
        pairs: Array,
        weights: Array,
        patch_size: int,
        block_size: int,
        step: int,
        gain: float,
        out: Output,
    ) -> None:
        n_rows = (pixels.shape[0] - patch_size) // step + 1
        n_cols = (pixels.shape[1] - patch_size) // step + 1
        reach = _reach(pairs)
        n_sums = (n_cols - 1) * step + reach
        n_phases = min(step, reach)
        # A phase has room for a whole run from the last patch's furthest block.
        phase_length = simd.padded(n_cols + _RUN + reach // step, CHUNK)
        ring = simd.aligned_zeros(reach, n_phases * phase_length, dtype)
        flat_ring = ring.ravel()
        offsets = _offsets(pairs, step, phase_length, ring.shape[1])
        places = np.empty_like(offsets)
        work = workspace(pixels, block_size, dtype)
        terms = simd.aligned_empty(len(weights), _RUN, term_type)

        first = 0  # The row of blocks since which none has been skipped.
        n_summed = 0
        n_written = 0
        for row in range(n_rows):
            top = row * step
            if top > n_summed:
                first = top
                n_summed = top
            for y in range(n_summed, top + reach):
                sum_row(pixels, first, y, block_size, work)
                _split_phases(work, n_sums, step, n_phases, ring, y % reach)
            n_summed = top + reach
            _turn_ring(offsets, top % reach * ring.shape[1], ring.size, places)

            col, n_patches = _next_run(counted, row, 0, n_cols)
            while n_patches:
                for term in range(len(terms)):
                    if is_paired:
                        low = _difference(flat_ring, places, 2 * term, col)
                        high = _difference(flat_ring, places, 2 * term + 1, col)
                        simd.store(terms, (term, 0), simd.pack_pairs(low, high))
                    else:
                        difference = _difference(flat_ring, places, term, col)
                        scaled = simd.cast(difference, scaled_type) * gain
                        simd.store(terms, (term, 0), simd.cast(scaled, np.float32))

                # The last tile may write past the run. The next run then writes over that.
                for component in range(0, out.shape[1], tile_components):
                    for patch in range(0, n_patches, tile_patches):
                        total = simd.full(term_type(0), tile_rows, tile_cols)
                        for term in range(len(terms)):
                            values = simd.repeat_groups(terms, (term, patch), tile_rows, _GROUP)
                            factors = simd.load_like(weights, (term, component * _GROUP), total)
                            if is_paired:
                                total = simd.multiply_add_pairs(values, factors, total)
                            else:
                                total = simd.fma(values, factors, total)
                        result = simd.cast(total, np.float32) * gain if is_paired else total
                        descriptors = simd.deal_rows(result, _GROUP)
                        simd.store_clipped(out, (n_written + patch, component), descriptors)

                n_written += n_patches
                col, n_patches = _next_run(counted, row, col + n_patches, n_cols)

    return describe


@helper
def _reach(pairs: Array) -> int:
    """How many block positions, down or across, one patch spans."""
    furthest = 0
    for offset in pairs.flat:
        furthest = max(furthest, offset)
    return furthest + 1


@helper
def _offsets(pairs: Array, step: int, phase_length: int, row_length: int) -> Array:
    """Where each block of the first patch lies in the flat ring, as pair after pair."""
    offsets = np.empty(2 * len(pairs), np.int64)
    for pair in range(len(pairs)):
        for side in range(2):
            shift, phase = divmod(np.uint32(pairs[pair, side, 1]), np.uint32(step))
            row_start = pairs[pair, side, 0] * row_length
            offsets[2 * pair + side] = row_start + phase * phase_length + shift
    return offsets


@lean_helper
def _turn_ring(offsets: Array, start: int, ring_size: int, places: Array) -> None:
    """Move `offsets` to a row of patches whose top row of blocks lies at `start` in the ring."""
    for i in range(len(offsets)):
        place = offsets[i] + start
        places[i] = place - ring_size if place >= ring_size else place


@lean_helper
def _split_phases(
    work: Array, n_sums: int, step: int, n_phases: int, ring: Array, slot: int
) -> None:
    """Copy a row of block sums to the ring: first every `step`-th from 0, then from 1, and on."""
    phase_length = ring.shape[1] // n_phases
    for phase in range(n_phases):
        place = phase * phase_length
        if step <= simd.MAX_STRIDE:
            for x in range(phase, n_sums, step * CHUNK):
                simd.store(ring, (slot, place), simd.load_strided(work, (SUMS, x), step, CHUNK))
                place += CHUNK
        else:
            for x in range(phase, n_sums, step):
                ring[np.uint64(slot), np.uint64(place)] = work[SUMS, np.uint64(x)]
                place += 1


@lean_helper
def _difference(ring: Array, places: Array, pair: int, col: int) -> simd.Values:
    """One pair's difference for a run of patches."""
    first = simd.load_dense(ring, places[np.uint64(2 * pair)] + col, _RUN)
    second = simd.load_dense(ring, places[np.uint64(2 * pair + 1)] + col, _RUN)
    return first - second


@lean_helper
def _next_run(counted: Array, row: int, col: int, n_cols: int) -> tuple[int, int]:
    """The first column and the length of the next run of patches that count, from `col` on."""
    if not counted.size:
        return col, min(_RUN, n_cols - col)
    while col < n_cols and not counted[row, col]:
        col += 1
    end = col
    while end < min(col + _RUN, n_cols) and counted[row, end]:
        end += 1
    return col, end - col
