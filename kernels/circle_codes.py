"""The differences on a circle, and their bits, for a block of pixels that `circles` has copied.

A ray reads lone *taps*, and *cells* of 2×2 pixels. A tile is a few rows of one vector each, so
that the lower half of one row's cell serves as the upper half of the next row's.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import simd
from .pattern_tasks import MAGNITUDE, Rectangle
from .runtime import Array, helper, lean_helper
from .simd import FLOAT64_LANES, LANES, Values

ROWS = 4  # Of a tile. Its sums, its codes and one cell then fit in 16 registers.
INT16_LANES = 2 * LANES

# The roundings in a cell, relative to its greatest pixel: the ratio's, which weighs at most half,
# a row's and a weight's. Unfused, the products round too.
CELL_ROUNDINGS = 2.5 if simd.HAS_FUSED_PRODUCTS else 4.5
# The most that float32 can be out on a ray of one cell, or four taps, of 8-bit pixels: half a
# rounding more, for the sum. Adding this to such a pixel is exact.
NARROW_ERROR = (CELL_ROUNDINGS + 0.5) * 2.0**-16

# A diagonal sample at radius 1 weighs the two pixels beside its corner √2 − 1 times as much as the
# corner. With 16 bits of that ratio, every product with a sum of two differences floors correctly.
_SIDE_WEIGHT = round((2**0.5 - 1) * 2**16)

_ROUNDING_SQUARED = 1e-29  # Relative to the centre's square: all that a flat circle varies by.


def _step_type(real: type, whole: type) -> np.dtype:
    """One sample of a ray, as a record, so that one pointer reaches all that its loop needs."""
    places = [("near", np.int64), ("far", np.int64)]  # Of its columns in the copy, from the centre.
    weights = [("upper", real), ("lower", real), ("ratio", real)]
    return np.dtype([*places, *weights, ("bit", whole)], align=True)


NARROW_STEP = _step_type(np.float32, np.int32)
WIDE_STEP = _step_type(np.float64, np.int64)


class Layout(NamedTuple):
    """Where things are in the flat copy of a block, and in its flat results."""

    stride: int
    reach: int  # The copy's margin.
    plane_size: int
    n_planes: int
    result_stride: int


class Results(NamedTuple):
    """What is found in a block."""

    values: Array  # Flat: codes, or measures.
    gaps: Array  # Flat: not zero for each pixel that reads a gap.
    doubts: Array  # The first row and column of some tiles that float32 cannot decide.


@helper
def new_steps(
    samples: Array, weights: Array, first: int, end: int, layout: Layout, step_type: np.dtype
) -> Array:
    """Place rows `first` to `end` of the arguments of `circles.sampler` in a block's copy."""
    steps = np.empty(end - first, step_type)
    for row in range(first, end):
        step = steps[row - first]
        start = samples[row, 0] * layout.plane_size + samples[row, 1] * layout.stride
        step.near = start + samples[row, 2]
        step.far = start + samples[row, 3]
        step.bit = samples[row, 4]
        step.upper = weights[row, 0]
        step.lower = weights[row, 1]
        step.ratio = weights[row, 2]
    return steps


@functools.cache
def box_coder(real: type, has_gaps: bool, adds: bool, screens: bool) -> Callable[..., int]:
    """Return the helper that codes a box, from a copy of it in the float type `real`.

    It writes to the box's place in the results, with the gaps if it `has_gaps`. If it `adds`, it
    keeps the bits that are there. If it `screens`, it lists each tile that has a difference within
    `error` of the threshold, stops if the list fills up, and returns how many it has listed.
    """
    lanes = LANES if real is np.float32 else FLOAT64_LANES
    whole = np.int32 if real is np.float32 else np.int64  # As wide as a comparison's result.

    @lean_helper
    def code_box(
        planes: Array,
        layout: Layout,
        box: Rectangle,
        steps: Array,
        results: Results,
        threshold: float,
        slack: float = 0.0,
        error: float = 0.0,
    ) -> int:
        codes, gaps, doubts = results
        zeros = simd.zeros(real, ROWS, lanes)
        # A doubtful total lies between this and zero. Read as integers, the least floats are the
        # negative ones closest to zero, so one integer minimum finds any that is doubtful.
        surely_below = simd.reinterpret(simd.full(np.float32(-2 * error), 1, 1), np.int32)
        bar = threshold + error
        n_doubts = 0
        for y in range(0, box.height, ROWS):
            for x in range(0, box.width, lanes):
                centre = (layout.reach + y) * layout.stride + layout.reach + x
                start = _less_centres(planes, centre, layout, slack, zeros - bar)
                code = simd.zeros(whole, ROWS, lanes)
                all_totals = zeros
                closest = surely_below
                index = 0
                while index < len(steps):
                    total, index = _add_ray(planes, centre, layout.stride, steps, index, start)
                    bit = steps[np.uint64(index - 1)].bit
                    code = simd.select(total >= 0, code | bit, code)
                    if has_gaps:
                        all_totals += total
                    if screens:
                        closest = simd.min_rows(simd.reinterpret(total, np.int32), closest)

                place = (box.top + y) * layout.result_stride + box.left + x
                _store_bits(codes, place, layout.result_stride, code, adds)
                if has_gaps:
                    is_gap = simd.select(all_totals <= np.inf, code & 0, 1)
                    _store_bits(gaps, place, layout.result_stride, is_gap, adds)
                if screens and simd.bits(closest < surely_below):
                    doubts[n_doubts, 0] = y
                    doubts[n_doubts, 1] = x
                    n_doubts += 1
                    if n_doubts == len(doubts):
                        return n_doubts
        return n_doubts

    return code_box


@lean_helper
def measure_block(
    planes: Array, layout: Layout, block: Rectangle, steps: Array, task: int, out: Array
) -> None:
    """Write the mean magnitude of the differences, or their variance by Welford's updates."""
    zeros = simd.zeros(np.float64, ROWS, FLOAT64_LANES)
    for y in range(0, block.height, ROWS):
        for x in range(0, block.width, FLOAT64_LANES):
            centre = (layout.reach + y) * layout.stride + layout.reach + x
            start = _less_centres(planes, centre, layout, 0.0, zeros)
            mean = squares = zeros
            n_rays = 0
            index = 0
            while index < len(steps):
                total, index = _add_ray(planes, centre, layout.stride, steps, index, start)
                n_rays += 1
                change = (simd.absolute(total) if task == MAGNITUDE else total) - mean
                mean = simd.fma(change, 1 / n_rays, mean)
                squares = simd.fma(change, total - mean, squares)
            is_flat = squares <= start * start * _ROUNDING_SQUARED
            result = mean if task == MAGNITUDE else simd.select(is_flat, 0.0, squares) / n_rays
            simd.store_rows(out, y * layout.result_stride + x, result, layout.result_stride)


@lean_helper
def code_squares(pixels: Array, layout: Layout, block: Rectangle, codes: Array) -> None:
    """Code eight points at radius 1, from an int16 copy of 8-bit pixels."""
    stride = layout.stride
    for y in range(block.height):
        for x in range(0, block.width, INT16_LANES):
            i = (y + 1) * stride + x + 1
            centre = simd.load_dense(pixels, i, INT16_LANES)
            east = simd.load_like(pixels, i + 1, centre) - centre
            north = simd.load_like(pixels, i - stride, centre) - centre
            west = simd.load_like(pixels, i - 1, centre) - centre
            south = simd.load_like(pixels, i + stride, centre) - centre
            north_east = _diagonal(pixels, i - stride + 1, centre, north + east)
            north_west = _diagonal(pixels, i - stride - 1, centre, north + west)
            south_west = _diagonal(pixels, i + stride - 1, centre, south + west)
            south_east = _diagonal(pixels, i + stride + 1, centre, south + east)
            low = _four_signs(east, north_east, north, north_west)
            high = _four_signs(west, south_west, south, south_east)
            code = ((low >> 12) | (high >> 8)) ^ 0xFF
            simd.store(codes, y * layout.result_stride + x, simd.cast(code, np.uint32))


@lean_helper
def _less_centres(planes: Array, i: int, layout: Layout, slack: float, start: Values) -> Values:
    """Subtract each plane's centre, lowered by as much as its copy was raised."""
    start -= _lowered(simd.load_rows(planes, i, layout.stride, start, 0), slack)
    if layout.n_planes > 1:
        second = simd.load_rows(planes, i + layout.plane_size, layout.stride, start, 0)
        start -= _lowered(second, slack)
    return start


@lean_helper
def _lowered(raised: Values, slack: float) -> Values:
    return simd.fma(simd.absolute(raised), -2 * slack, raised) if slack else raised


@lean_helper
def _add_ray(
    planes: Array, centre: int, stride: int, steps: Array, index: int, total: Values
) -> tuple[Values, int]:
    """Add the ray whose first step is `index`. Also return the next ray's."""
    while True:
        step = steps[np.uint64(index)]
        index += 1
        near = centre + step.near
        far = centre + step.far
        if step.near == step.far:
            total = simd.fma(simd.load_rows(planes, near, stride, total, 0), step.upper, total)
        else:
            # The compiler sees that all but one of the lower rows are upper rows too.
            upper = simd.load_rows(planes, near, stride, total, 0)
            lower = simd.load_rows(planes, near, stride, total, 1)
            upper = simd.fma(simd.load_rows(planes, far, stride, total, 0), step.ratio, upper)
            lower = simd.fma(simd.load_rows(planes, far, stride, total, 1), step.ratio, lower)
            total = simd.fma(upper, step.upper, total)
            total = simd.fma(lower, step.lower, total)
        if step.bit:
            return total, index


@lean_helper
def _store_bits(out: Array, place: int, stride: int, bits: Values, adds: bool) -> None:
    words = simd.cast(bits, np.uint32)
    if adds:
        words |= simd.load_rows(out, place, stride, words, 0)
    simd.store_rows(out, place, words, stride)


@lean_helper
def _diagonal(pixels: Array, corner: int, centre: Values, sides: Values) -> Values:
    """A number that is negative just when a diagonal sample is below the centre."""
    floor = simd.cast((simd.cast(sides, np.int32) * _SIDE_WEIGHT) >> 16, np.int16)
    return simd.load_like(pixels, corner, centre) - centre + floor


@lean_helper
def _four_signs(first: Values, second: Values, third: Values, fourth: Values) -> Values:
    """The signs, in the four highest bits. Each of those repeats the sign of a number so small."""
    return (first & 0x1000) | (second & 0x2000) | (third & 0x4000) | (fourth & 0x8000)
