"""Numbering and boxing the regions of a label image, a run of equal labels at a time."""

import numpy as np

from . import simd
from .runtime import Array, Output, kernel
from .simd import WORD_COLS


@kernel
def number_regions(
    labels: Array, top: int, present: Array, numbers: Output, boxes: Output, sizes: Output
) -> None:
    """Number a strip of `labels` by their places in sorted `present`, from 1, in zeroed `numbers`.

    The strip begins at row `top` of `numbers`. Each region's box and size grow to take it in.
    """
    width = labels.shape[1]
    for row in range(len(labels)):
        y = top + row
        left = 0
        for start in range(0, width, 64):
            here = simd.load_clipped(labels, (row, start), 1, WORD_COLS)
            following = simd.load_clipped(labels, (row, start + 1), 1, WORD_COLS)
            run_ends = simd.bits(here != following)  # Background follows the last pixel.
            while run_ends:
                right = start + simd.lowest_bit(run_ends) + 1
                run_ends &= run_ends - 1
                label = labels[row, left]
                if label:
                    middle = (left + right) // 2
                    if row and labels[row - 1, middle] == label:
                        index = numbers[y - 1, middle] - 1
                    else:
                        index = np.searchsorted(present, label)
                    for x in range(np.uint64(left), np.uint64(right)):
                        numbers[y, x] = index + 1
                    boxes[index, 0] = min(boxes[index, 0], y)
                    boxes[index, 1] = y + 1
                    boxes[index, 2] = min(boxes[index, 2], left)
                    boxes[index, 3] = max(boxes[index, 3], right)
                    sizes[index] += right - left
                left = right
