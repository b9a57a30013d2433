"""Sums over every square block of an image, a row of blocks at a time, whatever their size.

*Integers* use the integral image I (Crow; Viola and Jones). The blocks whose top edge is row y
need only the difference of two of its rows, D = I[y + size] − I[y], so only that is kept:

    sum[y, x] = D[x + size] − D[x]

D may wrap around, since the wrapping cancels in any sum that fits its type.

*Floats* cannot be subtracted so, because one huge no-data value would spoil every block below and
to the right of it. Instead each axis is cut into runs as long as a block, which then covers the
tail of one run and the head of the next. Tails and heads are running sums of its own pixels alone.
"""

import functools
from collections.abc import Callable

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import CACHE_LINE, FLOAT64_LANES

type SumType = type  # np.int16, np.int32, np.int64 or np.float64.
type RowSummer = Callable[[Array, int, int, int, Array], None]

# A step of the loops along a row. As int16, it fills one register.
CHUNK_VECTORS = 2
CHUNK = CHUNK_VECTORS * simd.LANES
_MARGIN = CHUNK  # Before the start of some rows, for what is read or written to the left of it.
_SLACK = (simd.MAX_STRIDE + 1) * CHUNK  # Past the end of a row, for whole and strided chunks.

_LINE_VALUES = CACHE_LINE // np.dtype(np.float64).itemsize
_PREFETCHED_VALUES = 256  # Far enough ahead to arrive in time from the last level of cache.

# Floats in blocks up to this size are added one by one. That is faster than keeping running
# sums, and gives equal blocks equal sums to the last bit.
_LARGEST_SMALL_BLOCK = 7

# The rows of a workspace.
SUMS = 0  # The result.
_COLUMNS = 1  # Sums down the columns.
_RUNNING = 2  # Running sums along the row.
_HEADS = 3  # For floats: sums down the columns, of the heads of blocks.
_TAILS = 4  # From here on: the same of their tails, for each row of a run.


@functools.lru_cache(maxsize=64)
def sum_type(pixel_type: np.dtype, size: int) -> SumType:
    """The narrowest type that holds the sum of any block, and the difference of any two."""
    if pixel_type.kind == "f":
        return np.float64
    brightest = 1 if pixel_type.kind == "b" else np.iinfo(pixel_type).max
    for narrow in (np.int16, np.int32):
        if brightest * size**2 <= np.iinfo(narrow).max:
            return narrow
    return np.int64


@functools.cache
def row_summer(dtype: SumType) -> RowSummer:
    """The helper ``sum_row(pixels, first, top, size, work)``, for a kernel to close over.

    It puts in ``work[SUMS]`` the sum of each block whose top edge is row `top`. Each call builds
    on the last, so `top` must count up by ones from `first`. Start again to skip rows.
    """
    prepare_row, chunk_of_sums = _stages(dtype)

    @lean_helper
    def sum_row(pixels: Array, first: int, top: int, size: int, work: Array) -> None:
        prepare_row(pixels, first, top, size, work)
        for x in range(0, pixels.shape[1] - size + 1, CHUNK):
            simd.store(work, (SUMS, x), chunk_of_sums(work, x, size))

    return sum_row


def _stages(dtype: SumType) -> tuple[RowSummer, Callable[[Array, int, int], simd.Values]]:
    """One helper that prepares a row of blocks, and one that then gives their sums from `x` on."""
    if dtype is np.float64:
        return _prepare_float_row, _float_sums
    return _prepare_integer_row, _integer_sums


@helper
def workspace(pixels: Array, size: int, dtype: SumType) -> Array:
    """Room for a row summer to work in."""
    height, width = pixels.shape
    n_rows = _HEADS
    if dtype(0.5) > 0 and size > _LARGEST_SMALL_BLOCK:  # Only a float keeps the half.
        n_rows = _TAILS + min(size, height - size + 1)
    return simd.aligned_zeros(n_rows, simd.padded(_MARGIN + width + size + _SLACK, CHUNK), dtype)


def block_means(pixels: Array, size: int, whole: Array | None, out: Array) -> None:
    """Fill float64 `out`, (H − size + 1, W − size + 1), with the mean of each block.

    Those that are False in `whole`, which has the same shape, get NaN.
    """
    _averager(sum_type(pixels.dtype, size))(pixels, size, as_flags(whole), out)


_NO_FLAGS = np.empty((0, 0), np.uint8)


def as_flags(mask: Array | None) -> Array:
    """A mask as kernels take it: bytes, which they can load as tiles, and empty for None."""
    return _NO_FLAGS if mask is None else mask.view(np.uint8)


@functools.cache
def _averager(dtype: SumType) -> Callable[..., None]:
    prepare_row, chunk_of_sums = _stages(dtype)
    is_exact = dtype is not np.float64

    @kernel
    def block_means(pixels: Array, size: int, whole: Array, out: Output) -> None:
        work = workspace(pixels, size, dtype)
        flat = out.ravel()
        area = np.float64(size * size)
        for top in range(out.shape[0]):
            prepare_row(pixels, 0, top, size, work)
            for x in range(0, out.shape[1], CHUNK):
                sums = simd.cast(chunk_of_sums(work, x, size), np.float64)
                means = simd.divide_whole(sums, area)
                if not is_exact:  # A sum that overflowed stays infinite.
                    means = simd.select(simd.absolute(sums) < np.inf, means, sums)
                if whole.size:
                    is_whole = simd.load_onward(whole, (top, x), sums) != 0
                    means = simd.select(is_whole, means, np.nan)
                store_next(flat, top * out.shape[1] + x, means)

    return block_means


@lean_helper
def _prepare_integer_row(pixels: Array, first: int, top: int, size: int, work: Array) -> None:
    width = pixels.shape[1]
    bottom = top + size - 1
    if top == first:
        _clear(work, _COLUMNS)
        for y in range(top, bottom):
            _add_row(pixels, y, work, source=_COLUMNS, target=_COLUMNS)

    # D[x] goes to place _MARGIN − 1 + x: stores stay aligned, and the margin's zeros are D[0].
    carry = simd.repeat_last(simd.load_dense(work, (_RUNNING, 0), CHUNK))
    for x in range(0, width, CHUNK):
        columns = simd.load_dense(work, (_COLUMNS, x), CHUNK)
        columns += _chunk(pixels, bottom, x, work)
        simd.store(work, (_COLUMNS, x), columns - _chunk(pixels, top, x, work))
        running = simd.running_sums(columns)
        simd.store(work, (_RUNNING, _MARGIN + x), running + carry)
        carry += simd.repeat_last(running)


@lean_helper
def _integer_sums(work: Array, x: int, size: int) -> simd.Values:
    left = simd.load_dense(work, (_RUNNING, _MARGIN - 1 + x), CHUNK)
    right = simd.load_dense(work, (_RUNNING, _MARGIN - 1 + x + size), CHUNK)
    return right - left


@lean_helper
def _prepare_float_row(pixels: Array, first: int, top: int, size: int, work: Array) -> None:
    if size <= _LARGEST_SMALL_BLOCK:
        _add_each_down(pixels, top, size, work)
    else:
        _add_runs_down(pixels, top, (top - first) % size, size, work)
        _add_runs_across(pixels.shape[1], size, work)


@lean_helper
def _float_sums(work: Array, x: int, size: int) -> simd.Values:
    if size > _LARGEST_SMALL_BLOCK:
        tails = simd.load_dense(work, (SUMS, _MARGIN + x), CHUNK)
        heads = simd.load_dense(work, (_RUNNING, _MARGIN + x + size), CHUNK)
        return tails + heads
    total = simd.load_dense(work, (_COLUMNS, _MARGIN + x), CHUNK)
    for shift in range(1, _LARGEST_SMALL_BLOCK):  # A fixed count, so that it is unrolled.
        if shift < size:
            total += simd.load_dense(work, (_COLUMNS, _MARGIN + x + shift), CHUNK)
    return total


@lean_helper
def _add_each_down(pixels: Array, top: int, size: int, work: Array) -> None:
    for x in range(0, pixels.shape[1], CHUNK):
        total = _chunk(pixels, top, x, work)
        for shift in range(1, _LARGEST_SMALL_BLOCK):  # A fixed count, so that it is unrolled.
            if shift < size:
                total += _chunk(pixels, top + shift, x, work)
        simd.store(work, (_COLUMNS, _MARGIN + x), total)


@lean_helper
def _add_runs_down(pixels: Array, top: int, place: int, size: int, work: Array) -> None:
    """Sum `size` rows from `top`, which is at this `place` in its run."""
    if place == 0:
        # Tails at which no block starts are not kept: they pile up in the last row.
        last = len(work) - 1
        _clear(work, last)
        for tail in range(size - 1, -1, -1):
            row = min(_TAILS + tail, last)
            _add_row(pixels, top + tail, work, min(row + 1, last), row)
        _clear(work, _HEADS)
    for x in range(0, pixels.shape[1], CHUNK):
        heads = simd.load_dense(work, (_HEADS, x), CHUNK)
        if place > 0:
            heads += _chunk(pixels, top + size - 1, x, work)
            simd.store(work, (_HEADS, x), heads)
        tails = simd.load_dense(work, (_TAILS + place, x), CHUNK)
        simd.store(work, (_COLUMNS, _MARGIN + x), tails + heads)


@lean_helper
def _add_runs_across(width: int, size: int, work: Array) -> None:
    """Find the heads of the runs along a row, in `_RUNNING`, and their tails, in `SUMS`.

    A run's last vector may spill into the run that is summed next, which then writes over that.
    """
    zeros = simd.zeros(np.float64, 1, FLOAT64_LANES)
    last_start = _MARGIN + width // size * size
    for start in range(_MARGIN, last_start + 1, size):
        work[_RUNNING, start] = 0  # A head stops short of its own place.
        carry = zeros
        for x in range(start, start + size - 1, FLOAT64_LANES):
            running = simd.running_sums(simd.load_like(work, (_COLUMNS, x), zeros))
            simd.store(work, (_RUNNING, x + 1), running + carry)
            carry += simd.repeat_last(running)

    for end in range(last_start, _MARGIN, -size):
        carry = zeros
        for x in range(end - FLOAT64_LANES, end - size - FLOAT64_LANES, -FLOAT64_LANES):
            running = simd.running_sums_back(simd.load_like(work, (_COLUMNS, x), zeros))
            simd.store(work, (SUMS, x), running + carry)
            carry += simd.repeat_first(running)


@lean_helper
def store_next(flat: Array, place: int, chunk: simd.Values) -> None:
    """Write a chunk of 8-byte values to a result that is filled in order, and fetch ahead.

    What runs past the end of a row is written over later, which is quicker than clipping it.
    """
    simd.store_clipped(flat, place, chunk)
    for line in range(0, CHUNK, _LINE_VALUES):
        simd.prefetch(flat, place + line + _PREFETCHED_VALUES)


@lean_helper
def _clear(work: Array, row: int) -> None:
    for x in range(work.shape[1]):
        work[row, x] = 0


@lean_helper
def _add_row(pixels: Array, y: int, work: Array, source: int, target: int) -> None:
    """Make one row of `work` the sum of another, or itself, and a row of pixels."""
    for x in range(0, pixels.shape[1], CHUNK):
        total = simd.load_dense(work, (source, x), CHUNK)
        simd.store(work, (target, x), total + _chunk(pixels, y, x, work))


@lean_helper
def _chunk(pixels: Array, y: int, x: int, work: Array) -> simd.Values:
    """A chunk of pixels, in the type of `work`.

    Those that it takes from the next row reach no block that fits in this one.
    """
    like = simd.load_dense(work, (SUMS, 0), CHUNK)
    return simd.cast(simd.load_onward(pixels, (y, x), like), work.dtype)
