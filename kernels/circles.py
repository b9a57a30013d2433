"""The circular-sampling engine behind every binary pattern.

Each pixel gets P differences, one for each *ray*. A difference is a weighted sum of pixels around
the centre, less the centre itself, added up over one or two signed *planes*. The ray's bit says
whether it reaches a threshold. NaN marks a gap: a pixel that reads one is not counted.

Ties are exact by interval arithmetic in float64. Pixels are read from a copy in which each is
raised by `slack` times its size, and the centre is lowered as much. So a sum that equals its
threshold in exact arithmetic reaches it after any rounding. Narrower types are faster, and take
over wherever they are sure to give the same bits.

The copy is made a block at a time, and `circle_codes` does the arithmetic on it.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import circle_codes, pattern_tasks, simd
from .circle_codes import (
    CELL_ROUNDINGS,
    INT16_LANES,
    NARROW_ERROR,
    NARROW_STEP,
    ROWS,
    WIDE_STEP,
    Layout,
    Results,
)
from .mappings import relabel
from .pattern_tasks import COUNT, MAGNITUDE, Rectangle
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES, Values

# The arithmetic of a `sampler`.
WIDE = 0  # All in float64, for the tasks that measure.
SCREENED = 1  # In float32, and again in float64 for each tile that comes close to a tie.
SPLIT = 2  # For short integers: float32 for the rays on which they come that close only by tying.
SQUARE = 3  # For 8-bit pixels and eight points at radius 1: all in int16.

_BLOCK_WIDTH = 256  # So that the rows which a tile reads stay in the first cache.
_BLOCK_PIXELS = 8192  # Enough that little of a copy is margin.
_DOUBTFUL_SHARE = 4  # Once one tile in this many is doubtful, screening stops for the call.
_LEAST_SCREENED = 4096  # Fewer pixels of one plane, which may well tie, don't repay the attempt.
_HEADROOM = 2.0**-3  # Scaled by this, no sum of finite pixels overflows.
_FLOAT32_ROUNDING = 2.0**-24
_FLOAT32_RANGE = 1e-30, 1e30  # Inside this, float32 neither overflows nor loses digits.


class _Source(NamedTuple):
    pixels: Array
    top: int  # Where the first centre is.
    left: int


@functools.cache
def sampler(task: int, arithmetic: int, has_gaps: bool) -> Callable[..., None]:
    """Return the kernel for one of `pattern_tasks`. The kernel takes:

    - `first` and `second`: the planes, each with the row and column of its first centre.
    - `signs`: one for each plane that is used.
    - `samples`: int64 rows of a plane, a row and two columns, which are equal for a lone tap. Then
      comes the value of the ray's bit if this is the ray's last sample, or else zero.
    - `weights`: rows of the weights in the first column, upper then lower, and the ratio of the
      second column's to those. A tap has only the first.
    - `n_narrow`: how many of the samples `SPLIT` reads in float32.
    - `longest_ray`: the most samples that a ray has.
    """
    is_measure = task >= MAGNITUDE
    is_screened = arithmetic == SCREENED
    is_split = arithmetic == SPLIT
    uses_int16 = arithmetic == SQUARE
    uses_float32 = is_screened or is_split
    uses_float64 = not uses_int16
    result_type = np.float64 if is_measure else np.uint32
    code_narrow = circle_codes.box_coder(np.float32, has_gaps, adds=False, screens=is_screened)
    code_wide = circle_codes.box_coder(np.float64, has_gaps, adds=is_split, screens=False)

    @kernel
    def sample(
        first: Array,
        first_top: int,
        first_left: int,
        second: Array,
        second_top: int,
        second_left: int,
        height: int,
        width: int,
        n_points: int,
        reach: int,
        signs: Array,
        samples: Array,
        weights: Array,
        n_narrow: int,
        longest_ray: int,
        threshold: float,
        slack: float,
        mapping: int,
        table: Array,
        out: Output,
    ) -> None:
        sources = _Source(first, first_top, first_left), _Source(second, second_top, second_left)
        block_height, block_width = _block_shape(height, width, reach)
        stride = simd.padded(block_width + 2 * reach, INT16_LANES)
        layout = Layout(stride, reach, (block_height + 2 * reach) * stride, len(signs), block_width)
        copy_size = layout.n_planes * layout.plane_size
        block_size = block_height * block_width
        results = Results(
            _buffer(block_size, result_type, 0),
            _buffer(block_size if has_gaps else 0, np.uint32, 0),
            np.empty((block_size // (ROWS * LANES * _DOUBTFUL_SHARE) + 1, 2), np.int64),
        )
        values, gaps, doubts = results
        has_wide_rays = n_narrow < len(samples)
        screening_pays = is_screened and (len(signs) > 1 or height * width >= _LEAST_SCREENED)
        if uses_int16:
            pixels = _buffer(copy_size, np.int16, 0)
        if uses_float32:
            narrow_size = copy_size if is_split or screening_pays else 0
            narrow = _buffer(narrow_size, np.float32, np.nan)  # Zeros would look like ties.
            end = n_narrow if is_split else len(samples)
            narrow_steps = circle_codes.new_steps(samples, weights, 0, end, layout, NARROW_STEP)
        if uses_float64:
            wide = _buffer(copy_size if has_wide_rays else 0, np.float64, 0)
            wide_steps = circle_codes.new_steps(
                samples, weights, n_narrow, len(samples), layout, WIDE_STEP
            )
        mapping_now = mapping
        gap_label = -1
        if task == COUNT:
            counts = pattern_tasks.new_counts(n_points, out.shape[1])
            mapping_now = pattern_tasks.mapping_before_counting(n_points, mapping)
            gap_label = counts.shape[1] - 1

        for top in range(0, height, block_height):
            for left in range(0, width, block_width):
                n_rows = min(block_height, height - top)
                n_cols = min(block_width, width - left)
                block = Rectangle(top, left, n_rows, n_cols)
                tiles = Rectangle(0, 0, n_rows, n_cols)

                if uses_int16:
                    _copy(sources, block, signs, layout, pixels, gain=1.0, slack=None)
                    circle_codes.code_squares(pixels, layout, block, values)
                elif is_measure:
                    _copy(sources, block, signs, layout, wide, gain=1.0, slack=None)
                    circle_codes.measure_block(wide, layout, block, wide_steps, task, values)
                else:
                    # Float32 comes first, and leaves some tiles or the whole block to float64.
                    n_boxes = int(has_wide_rays)
                    if is_split:
                        _copy(sources, block, signs, layout, narrow, gain=1.0, slack=None)
                        bar = -NARROW_ERROR
                        code_narrow(narrow, layout, tiles, narrow_steps, results, bar)
                    elif screening_pays:
                        _copy(sources, block, signs, layout, narrow, gain=1.0, slack=None)
                        error = _float32_error(narrow, layout, threshold, slack, longest_ray)
                        n_doubts = len(doubts)
                        if error < np.inf:
                            n_doubts = code_narrow(
                                narrow, layout, tiles, narrow_steps, results, threshold, error=error
                            )
                        screening_pays = n_doubts < len(doubts)
                        n_boxes = n_doubts if screening_pays else 1
                    for index in range(n_boxes):
                        box = _doubtful_tile(doubts, index, block) if screening_pays else tiles
                        placed = Rectangle(top + box.top, left + box.left, box.height, box.width)
                        _copy(sources, placed, signs, layout, wide, gain=_HEADROOM, slack=slack)
                        bar = threshold * _HEADROOM
                        code_wide(wide, layout, box, wide_steps, results, bar, slack)

                if not is_measure:
                    relabel(values, n_rows * block_width, n_points, mapping_now, table)
                if has_gaps:
                    pattern_tasks.label_gaps(values, gaps, n_rows * block_width, gap_label)
                if task == COUNT:
                    pattern_tasks.count_block(values, block_width, block, counts)
                else:
                    pattern_tasks.write_block(values, block_width, block, out)

        if task == COUNT:
            pattern_tasks.add_counts(counts, n_points, mapping, table, out)

    return sample


@lean_helper
def _block_shape(height: int, width: int, reach: int) -> tuple[int, int]:
    """Whole tiles, in blocks of like widths that their margins do not dwarf."""
    n_across = -(-width // max(_BLOCK_WIDTH, 8 * reach))
    block_width = simd.padded(-(-width // n_across), INT16_LANES)
    block_height = min(height, max(_BLOCK_PIXELS // block_width, 4 * reach))
    return simd.padded(block_height, ROWS), block_width


@helper
def _buffer(length: int, dtype: type, value: float) -> Array:
    buffer = simd.aligned_empty(1, length, dtype)[0]
    for i in range(length):
        buffer[i] = value
    return buffer


@lean_helper
def _doubtful_tile(doubts: Array, index: int, block: Rectangle) -> Rectangle:
    top = doubts[index, 0]
    left = doubts[index, 1]
    return Rectangle(top, left, min(ROWS, block.height - top), min(LANES, block.width - left))


@lean_helper
def _copy(
    sources: tuple[_Source, _Source],
    box: Rectangle,
    signs: Array,
    layout: Layout,
    out: Array,
    gain: float,
    slack: float | None,
) -> None:
    """Copy a box and its margin from each plane, signed and scaled, then raised by any `slack`."""
    like = simd.load_dense(out, 0, INT16_LANES)
    width = box.width + 2 * layout.reach
    for plane in range(layout.n_planes):
        source = sources[plane]
        top = source.top + box.top - layout.reach
        left = source.left + box.left - layout.reach
        factor = signs[plane] * gain
        room = source.pixels.shape[1] - left
        n_whole = min(width, room - room % INT16_LANES)  # Runs that end inside their row.
        for y in range(box.height + 2 * layout.reach):
            start = plane * layout.plane_size + y * layout.stride
            for x in range(0, n_whole, INT16_LANES):
                run = simd.load_like(source.pixels, (top + y, left + x), like)
                _store_scaled(out, start + x, run, factor, slack)
            for x in range(simd.padded(n_whole, INT16_LANES), width, INT16_LANES):
                run = simd.load_onward(source.pixels, (top + y, left + x), like)
                _store_scaled(out, start + x, run, factor, slack)


@lean_helper
def _store_scaled(out: Array, place: int, run: Values, factor: float, slack: float | None) -> None:
    values = simd.cast(run, out.dtype) * factor
    if slack is not None:
        values = simd.fma(simd.absolute(values), slack, values)
    simd.store(out, place, values)


@lean_helper
def _float32_error(
    planes: Array, layout: Layout, threshold: float, slack: float, longest_ray: int
) -> float:
    """How far a difference in this float32 copy can be from float64's. It may be infinite."""
    size = abs(threshold)  # No pixel is larger, and nor is any sum on the way to a difference.
    for plane in range(layout.n_planes):
        lowest = highest = simd.full(np.float32(0), 1, 2)
        for i in range(plane * layout.plane_size, (plane + 1) * layout.plane_size, 2 * LANES):
            values = simd.load_like(planes, i, lowest)
            lowest = simd.minimum(values, lowest)
            highest = simd.maximum(values, highest)
        size += max(simd.lane_max(highest)) - np.float64(min(simd.lane_min(lowest)))
    if not _FLOAT32_RANGE[0] < size < _FLOAT32_RANGE[1]:
        return np.inf
    # The centres and the samples round as they are copied, and each sum rounds: up to two for the
    # centres, and two for each sample.
    n_roundings = 2 + CELL_ROUNDINGS + 2 + 2 * longest_ray
    return size * (n_roundings * _FLOAT32_ROUNDING + 3 * slack)
