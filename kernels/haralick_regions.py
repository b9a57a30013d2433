"""Co-occurrence statistics of many small regions, at a cost that follows their pixels.

Each region's box is laid out flat, with gaps for the pixels of others and after each row. An offset
is then one distance along it. Only the cells that a region fills are read and cleared.
"""

import numpy as np

from . import haralick, simd
from .cooccurrence import label_run, quantise_row, row_squared_steps
from .runtime import Array, Output, kernel, lean_helper
from .simd import LANES, WORD_COLS


@kernel
def cut_out(
    pixels: Array,
    top: int,
    left: int,
    numbers: Array,
    chosen: Array,
    boxes: Array,
    strides: Array,
    laid_out: Output,
    values: Output,
    ends: Output,
) -> None:
    """Lay the boxes of the `chosen` regions end to end, with rows of `strides`, and NaN for gaps.

    `pixels` is the piece of the image from `top` and `left` on, with NaN where none counts.
    `values` gets each region's pixels that count, up to its place in `ends`. It has one spare.
    """
    start = 0
    n_values = np.uint64(0)
    for index in range(len(chosen)):
        number = chosen[index] + 1
        box_top, box_bottom, box_left, box_right = boxes[index]
        width = box_right - box_left
        for y in range(box_top, box_bottom):
            for x in range(width):
                value = np.float64(pixels[np.uint64(y - top), np.uint64(box_left - left + x)])
                is_own = numbers[np.uint64(y), np.uint64(box_left + x)] == number
                laid_out[np.uint64(start + x)] = value if is_own else np.nan
            for x in range(start + width, start + strides[index]):
                laid_out[np.uint64(x)] = np.nan
            start += strides[index]
        for x in range(start - (box_bottom - box_top) * strides[index], start):
            value = laid_out[np.uint64(x)]
            values[n_values] = value
            n_values += np.uint64(value == value)
        ends[index] = n_values


@kernel
def properties(
    laid_out: Array,
    boxes: Array,
    strides: Array,
    lows: Array,
    spans: Array,
    slack: float,
    n_levels: int,
    offsets: Array,
    wanted: Array,
    counts: Output,
    out: Output,
    contrasts: Output,
) -> None:
    """Fill `out`, (k, n_regions · n_offsets), with the `wanted` properties, or NaN for no pair.

    The regions are from `cut_out`, and each has its own range. `contrasts`, (n_regions, n_offsets),
    gets the mean squared steps of their pixels, unless it is empty. `counts` is a flat uint32
    matrix of zeros, whose side is the power of two from `n_levels` up, and is left so.
    """
    longest = 0
    for index in range(len(boxes)):
        longest = max(longest, (boxes[index, 1] - boxes[index, 0]) * strides[index])
    grey = np.empty(longest + LANES, np.int16)
    labels = np.empty(longest + 64, np.int32)
    places = np.empty(longest, np.int32)
    values = np.empty(longest, np.uint32)
    marginals = haralick.new_marginals(n_levels)
    sums = np.zeros((haralick.N_SUMS, simd.padded(out.shape[1], LANES)))
    needs = haralick.needed_sums(wanted)
    shift = haralick.level_bits(n_levels)
    is_folded = True
    layout = is_folded, 0, 1 << shift, 1

    start = 0
    for index in range(len(boxes)):
        height = boxes[index, 1] - boxes[index, 0]
        width = boxes[index, 3] - boxes[index, 2]
        size = height * strides[index]
        pixels = laid_out[start : start + size]
        start += size
        quantise_row(pixels, lows[index], spans[index], n_levels, slack, grey)
        for offset in range(len(offsets)):
            dy = offsets[offset, 0]
            dx = offsets[offset, 1]
            fits = abs(dy) < height and abs(dx) < width
            distance = abs(dy * strides[index] + dx) if fits else size
            n_pairs = size - distance
            if len(contrasts):
                total, n_whole = row_squared_steps(pixels[:n_pairs], pixels[distance:])
                contrasts[index, offset] = total / n_whole
            label_run(grey, 0, distance, n_pairs, layout, labels, 0)
            n_cells = _list_cells(labels, n_pairs, counts, places, values)
            matrix = index * len(offsets) + offset
            cells = places[:n_cells], values[:n_cells], shift
            haralick.add_cells(cells, needs, marginals, sums, matrix)
            haralick.close_sums(needs, marginals, sums, matrix)
    haralick.write_properties(sums, wanted, np.nan, out)


@lean_helper
def _list_cells(
    labels: Array, n_labels: int, counts: Array, places: Array, values: Array
) -> np.int64:
    """Count the labels, which it spoils, list the cells that they fill, and return how many."""
    simd.store(labels, n_labels, simd.full(np.int32(-1), 1, WORD_COLS))
    for start in range(0, n_labels, 64):
        word = _mark_labels(labels, start)
        while word:
            pair = np.uint64(start + simd.lowest_bit(word))
            word &= word - 1
            place = np.uint32(labels[pair])
            count = counts[place]
            counts[place] = count + 1
            # Only a cell's first label is kept. Listing it here would wait on every count.
            labels[pair] = place | -np.int64(count != 0)

    n_cells = np.uint64(0)
    for start in range(0, n_labels, 64):
        word = _mark_labels(labels, start)
        while word:
            place = np.uint32(labels[np.uint64(start + simd.lowest_bit(word))])
            word &= word - 1
            places[n_cells] = place
            values[n_cells] = counts[place]
            counts[place] = 0
            n_cells += np.uint64(1)
    return np.int64(n_cells)


@lean_helper
def _mark_labels(labels: Array, start: int) -> int:
    """A bit for each of the next 64 labels that is not a gap."""
    return simd.bits(simd.load_tile(labels, start, 1, WORD_COLS) >= 0)
