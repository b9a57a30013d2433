"""The circular-sampling engine behind every binary pattern.

Each pixel gets P differences. Difference p is a weighted sum of *taps* around the pixel, less the
pixel itself, added up over one or two signed *planes*. Bit p says whether it reaches a threshold.

Ties are exact by interval arithmetic. Taps are read from a float copy in which each value is
raised by `slack` times its size, and the centre is lowered as much. So a sum that equals its
threshold in exact arithmetic reaches it after any rounding, at one multiply-add a tap.

The copy is made a block at a time and read as one flat row, so that vectors run on from the end
of an image row to the next. NaN marks a gap: a pixel that reads one is not counted.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import simd
from .mappings import relabel
from .runtime import Array, Output, helper, kernel
from .simd import LANES

_BLOCK_WIDTH = 256
_BLOCK_PIXELS = 4096
_COPIES = 4  # Of a small histogram, so that equal neighbours do not wait for each other.

# What `sampler` does with the differences.
COUNT = 0  # Add each label to int64 out[0, label].
CODE = 1  # Write each pixel's label. A gap clears the bits that read it.
LABEL = 2  # Write each pixel's label, or −1 if it is not counted.
MAGNITUDE = 3  # Write each pixel's mean absolute difference.
VARIANCE = 4  # Write the variance of each pixel's differences.


@functools.cache
def sampler(task: int, has_gaps: bool, real: type) -> Callable[..., None]:
    """Return the kernel for a task, which works in the float type `real`.

    `plan` is int64: P, the reach, the mapping's kind and the number of planes; where the taps of
    each bit end; then the plane, row and column of each tap. `weights` has the planes' signs, then
    each tap's weight. A plane's first centre pixel is at its `origin`, down and across.
    """
    cols = simd.REGISTERS // np.dtype(real).itemsize  # A quarter of the registers hold a sum.
    run = cols * LANES

    @kernel
    def sample(
        first: Array,
        first_origin: int,
        second: Array,
        second_origin: int,
        height: int,
        width: int,
        plan: Array,
        weights: Array,
        table: Array,
        threshold: float,
        slack: float,
        out: Output,
    ) -> None:
        n_points, reach, mapping, n_planes = plan[0], plan[1], plan[2], plan[3]
        ends, taps, tap_weights = plan[4 : 4 + n_points], plan[4 + n_points :], weights[n_planes:]
        n_across = -(-width // max(_BLOCK_WIDTH, 8 * reach))
        block_width = -(-width // n_across)
        stride = simd.padded(block_width + 2 * reach, LANES)
        block_height = min(height, max(_BLOCK_PIXELS // stride, 4 * reach))
        plane_size = simd.padded((block_height + 2 * reach + 1) * stride + run + LANES, LANES)
        planes = simd.aligned_zeros(1, n_planes * plane_size, real)[0]
        n_results = simd.padded(block_height * stride + LANES, run)
        codes = simd.aligned_zeros(1, n_results, np.int32)[0]
        measures = simd.aligned_zeros(1, n_results if has_gaps or task >= MAGNITUDE else 0, real)[0]
        n_copies = _COPIES if task == COUNT and out.shape[1] <= _BLOCK_PIXELS else 1
        counts = np.zeros((n_copies, out.shape[1] + 1 if task == COUNT else 0), np.uint32)

        offsets = np.empty(len(tap_weights), np.int64)
        for tap in range(len(offsets)):
            plane, dy, dx = taps[3 * tap], taps[3 * tap + 1], taps[3 * tap + 2]
            offsets[tap] = plane * plane_size + (reach + dy) * stride + reach + dx

        for top in range(0, height, block_height):
            n_rows = min(block_height, height - top)
            for left in range(0, width, block_width):
                n_cols = min(block_width, width - left)
                for plane in range(n_planes):
                    source, origin = (second, second_origin) if plane else (first, first_origin)
                    corner = origin + top - reach, origin + left - reach
                    size = n_rows + 2 * reach, n_cols + 2 * reach
                    copy = planes[plane * plane_size :]
                    _copy_block(source, corner, size, weights[plane], slack, stride, copy)

                length = simd.padded(n_rows * stride, run)
                for i in range(0, length, run):
                    bar = simd.full(real(threshold), 1, cols)
                    for plane in range(n_planes):
                        at_centre = plane * plane_size + reach * stride + reach + i
                        centre = simd.load_tile(planes, at_centre, 1, cols)
                        bar += simd.fma(simd.absolute(centre), -2 * slack, centre)
                    if task >= MAGNITUDE:
                        spread = _spread(planes, i, bar, ends, offsets, tap_weights, task)
                        simd.store(measures, i, spread)
                        continue
                    code, every, start = simd.full(np.int32(0), 1, cols), bar, 0
                    for bit in range(n_points):
                        total = _sum_taps(planes, i, bar, start, ends[bit], offsets, tap_weights)
                        code = simd.select(total >= bar, code | (1 << bit), code)
                        start = ends[bit]
                        if has_gaps:
                            every += total
                    simd.store(codes, i, code)
                    if has_gaps:
                        simd.store(measures, i, every)

                if task < MAGNITUDE:
                    relabel(codes[:length], n_points, mapping, table)
                if has_gaps and task in (COUNT, LABEL):
                    for i in range(0, length, LANES):
                        is_counted = simd.load(measures, i) <= np.inf
                        uncounted = out.shape[1] if task == COUNT else -1
                        simd.store(
                            codes, i, simd.select(is_counted, simd.load(codes, i), uncounted)
                        )
                for y in range(n_rows):
                    if task == COUNT:
                        _count(codes[y * stride : y * stride + n_cols], counts)
                    elif task >= MAGNITUDE:
                        _write(measures[y * stride :], out[top + y, left : left + n_cols])
                    elif task == LABEL:
                        _write(codes[y * stride :], out[top + y, left : left + n_cols])
                    else:
                        _write(
                            codes[y * stride :].view(np.uint32), out[top + y, left : left + n_cols]
                        )

        if task == COUNT:
            for part in counts:
                for label in range(out.shape[1]):
                    out[0, label] += part[label]

    return sample


@helper
def _copy_block(
    source: Array, corner: Any, size: Any, sign: float, slack: float, stride: int, out: Array
) -> None:
    """Copy a block to rows `stride` apart, with each value signed, then raised by its slack."""
    flat, is_plain = source.reshape(-1), sign == 1 and slack == 0
    for y in range(size[0]):
        start = (corner[0] + y) * source.shape[1] + corner[1]
        if is_plain and start + stride <= len(flat):  # What is read past the row is not used.
            for x in range(0, stride, LANES):
                simd.store(out, y * stride + x, simd.cast(simd.load(flat, start + x), out.dtype))
        else:
            for x in range(0, size[1], LANES):
                value = simd.cast(simd.load_clipped(flat, start + x, 1, 1), out.dtype)
                simd.store(out, y * stride + x, simd.fma(simd.absolute(value), slack, value * sign))


@helper
def _sum_taps(
    planes: Array, i: int, like: Any, start: int, stop: int, offsets: Array, weights: Array
) -> Any:
    first = np.uint64(start)
    total = simd.load_like(planes, i + offsets[first], like) * weights[first]
    for tap in range(np.uint64(start + 1), np.uint64(stop)):
        total = simd.fma(simd.load_like(planes, i + offsets[tap], like), weights[tap], total)
    return total


@helper
def _spread(
    planes: Array, i: int, centre: Any, ends: Array, offsets: Array, weights: Array, task: int
) -> Any:
    """The mean magnitude of the differences, or their variance by Welford's updates."""
    mean = squares = centre * 0.0
    start = 0
    for bit in range(len(ends)):
        difference = _sum_taps(planes, i, centre, start, ends[bit], offsets, weights) - centre
        step = (simd.absolute(difference) if task == MAGNITUDE else difference) - mean
        mean = simd.fma(step, 1 / (bit + 1), mean)
        squares = simd.fma(step, difference - mean, squares)
        start = ends[bit]
    if task == MAGNITUDE:
        return mean
    # The taps of a flat neighbourhood differ by rounding alone.
    return simd.select(squares <= centre * centre * 1e-29, 0.0, squares) / len(ends)


@helper
def _count(labels: Array, counts: Array) -> None:
    last, whole = len(counts) - 1, len(labels) - len(labels) % _COPIES
    a, b, c, d = counts[0], counts[min(1, last)], counts[min(2, last)], counts[last]
    labels, one = labels.view(np.uint32), np.uint32(1)
    for i in range(whole // _COPIES):
        a[labels[4 * i]] += one
        b[labels[4 * i + 1]] += one
        c[labels[4 * i + 2]] += one
        d[labels[4 * i + 3]] += one
    for i in range(whole, len(labels)):
        a[labels[i]] += one


@helper
def _write(values: Array, out: Array) -> None:
    whole = len(out) - len(out) % LANES
    for x in range(0, whole, LANES):
        simd.store(out, x, simd.cast(simd.load(values, x), out.dtype))
    simd.store_clipped(out, whole, simd.cast(simd.load(values, whole), out.dtype))
