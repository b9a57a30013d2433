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

type SumType = type  # np.int16, np.int32, np.int64 or np.float64.
type RowSummer = Callable[[Array, int, int, int, Array], None]

# A step of the loops along a row. As int16, it fills one register.
CHUNK_VECTORS = 2
CHUNK = CHUNK_VECTORS * simd.LANES
_SLACK = (simd.MAX_STRIDE + 1) * CHUNK  # Past the end of a row, for whole and strided chunks.

# Floats in blocks up to this size are added one by one. That is faster than keeping running
# sums, and gives equal blocks equal sums to the last bit.
_LARGEST_SMALL_BLOCK = 11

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


def row_summer(dtype: SumType) -> RowSummer:
    """The helper ``sum_row(pixels, first, top, size, work)``, for a kernel to close over.

    It puts in ``work[SUMS]`` the sum of each block whose top edge is row `top`. Each call builds
    on the last, so `top` must count up by ones from `first`. Start again to skip rows.
    """
    return _sum_float_row if dtype is np.float64 else _sum_integer_row


@helper
def workspace(pixels: Array, size: int, dtype: SumType) -> Array:
    """Room for a row summer to work in."""
    height, width = pixels.shape
    n_rows = _HEADS
    if dtype(0.5) > 0 and size > _LARGEST_SMALL_BLOCK:  # Only a float keeps the half.
        n_rows = _TAILS + min(size, height - size + 1)
    return simd.aligned_zeros(n_rows, simd.padded(width + size + _SLACK, CHUNK), dtype)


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
    sum_row = row_summer(dtype)
    is_exact = dtype is not np.float64

    @kernel
    def block_means(pixels: Array, size: int, whole: Array, out: Output) -> None:
        work = workspace(pixels, size, dtype)
        area = np.float64(size * size)
        for top in range(out.shape[0]):
            sum_row(pixels, 0, top, size, work)
            for x in range(0, out.shape[1], CHUNK):
                sums = simd.cast(simd.load_tile(work, (SUMS, x), 1, CHUNK_VECTORS), np.float64)
                means = simd.divide_whole(sums, area) if is_exact else sums / area
                if whole.size:
                    is_whole = simd.load_onward(whole, (top, x), sums) != 0
                    means = simd.select(is_whole, means, np.nan)
                simd.store_clipped(out, (top, x), means)

    return block_means


@lean_helper
def _sum_integer_row(pixels: Array, first: int, top: int, size: int, work: Array) -> None:
    width = pixels.shape[1]
    bottom = top + size - 1
    if top == first:
        _clear(work, _COLUMNS)
        for y in range(top, bottom):
            _add_row(pixels, y, work, _COLUMNS)

    # D[x] goes to place CHUNK − 1 + x: stores stay aligned, and the zeros before them are D[0].
    carry = simd.repeat_last(simd.load_dense(work, (_RUNNING, 0), CHUNK))
    for x in range(0, width, CHUNK):
        columns = simd.load_dense(work, (_COLUMNS, x), CHUNK)
        columns += _chunk(pixels, bottom, x, work)
        simd.store(work, (_COLUMNS, x), columns - _chunk(pixels, top, x, work))
        running = simd.running_sums(columns)
        simd.store(work, (_RUNNING, CHUNK + x), running + carry)
        carry += simd.repeat_last(running)

    for x in range(0, width - size + 1, CHUNK):
        left = simd.load_dense(work, (_RUNNING, CHUNK - 1 + x), CHUNK)
        right = simd.load_dense(work, (_RUNNING, CHUNK - 1 + x + size), CHUNK)
        simd.store(work, (SUMS, x), right - left)


@lean_helper
def _sum_float_row(pixels: Array, first: int, top: int, size: int, work: Array) -> None:
    if size <= _LARGEST_SMALL_BLOCK:
        _add_one_by_one(pixels, top, size, work)
    else:
        _add_runs_down(pixels, top, (top - first) % size, size, work)
        _add_runs_across(pixels.shape[1], size, work)


@lean_helper
def _add_one_by_one(pixels: Array, top: int, size: int, work: Array) -> None:
    width = pixels.shape[1]
    for x in range(0, width, CHUNK):
        total = _chunk(pixels, top, x, work)
        for y in range(top + 1, top + size):
            total += _chunk(pixels, y, x, work)
        simd.store(work, (_COLUMNS, x), total)
    for x in range(0, width - size + 1, CHUNK):
        total = simd.load_dense(work, (_COLUMNS, x), CHUNK)
        for shifted in range(x + 1, x + size):
            total += simd.load_dense(work, (_COLUMNS, shifted), CHUNK)
        simd.store(work, (SUMS, x), total)


@lean_helper
def _add_runs_down(pixels: Array, top: int, place: int, size: int, work: Array) -> None:
    """Sum `size` rows from `top`, which is at this `place` in its run."""
    width = pixels.shape[1]
    if place == 0:
        # Until the run's tails are found, the row of heads is free to hold their running sum.
        _clear(work, _HEADS)
        for tail in range(size - 1, -1, -1):
            _add_row(pixels, top + tail, work, _HEADS)
            if _TAILS + tail < len(work):
                for x in range(0, width, CHUNK):
                    simd.store(work, (_TAILS + tail, x), simd.load_dense(work, (_HEADS, x), CHUNK))
        _clear(work, _HEADS)
    else:
        _add_row(pixels, top + size - 1, work, _HEADS)
    for x in range(0, width, CHUNK):
        tails = simd.load_dense(work, (_TAILS + place, x), CHUNK)
        simd.store(work, (_COLUMNS, x), tails + simd.load_dense(work, (_HEADS, x), CHUNK))


@lean_helper
def _add_runs_across(width: int, size: int, work: Array) -> None:
    """Sum each `size` neighbouring columns."""
    for start in range(0, width + 1, size):
        head = 0.0
        tail = 0.0
        # One loop for both, so that neither waits long for its last addition.
        for i in range(size):
            forward = np.uint64(start + i)
            work[_RUNNING, forward] = head
            head += work[_COLUMNS, forward]
            backward = np.uint64(start + size - 1 - i)
            tail += work[_COLUMNS, backward]
            work[SUMS, backward] = tail
    for x in range(0, width - size + 1, CHUNK):
        tails = simd.load_dense(work, (SUMS, x), CHUNK)
        simd.store(work, (SUMS, x), tails + simd.load_dense(work, (_RUNNING, x + size), CHUNK))


@lean_helper
def _clear(work: Array, row: int) -> None:
    for x in range(work.shape[1]):
        work[row, x] = 0


@lean_helper
def _add_row(pixels: Array, y: int, work: Array, row: int) -> None:
    for x in range(0, pixels.shape[1], CHUNK):
        total = simd.load_dense(work, (row, x), CHUNK)
        simd.store(work, (row, x), total + _chunk(pixels, y, x, work))


@lean_helper
def _chunk(pixels: Array, y: int, x: int, work: Array) -> simd.Values:
    """A chunk of pixels, in the type of `work`.

    Those that it takes from the next row reach no block that fits in this one.
    """
    like = simd.load_dense(work, (SUMS, 0), CHUNK)
    return simd.cast(simd.load_onward(pixels, (y, x), like), work.dtype)
