"""The labelled regions of one image, numbered in order and boxed."""

from typing import NamedTuple

import numpy as np
lazy from scipy.ndimage import find_objects

from ..typing import Array
from .checked import CheckedImage
from .pixels import strip_height


class RegionSet(NamedTuple):
    """Region `index` is where `numbers` is ``index + 1``. The arrays are ready for kernels."""

    numbers: Array  # (H, W) int32, with 0 for the background.
    boxes: Array  # (n, 4) int64: each region's first and end row, then its first and end column.
    sizes: Array  # (n,) int64: its pixels, whether they count or not.
    labels: Array  # (n,): what it is called in the label image, rising.

    def cut_out(self, image: CheckedImage, index: int) -> CheckedImage:
        """One region's box, in which only its own pixels count."""
        top, bottom, left, right = self.boxes[index].tolist()
        box = slice(top, bottom), slice(left, right)
        return image.crop(*box).within(self.numbers[box] == index + 1)


def find_regions(labels: Array) -> RegionSet:
    """Number the non-zero values of an (H, W) integer array, which may be of any size or sign."""
    is_inside = labels != 0
    present, sizes = np.unique(labels[is_inside], return_counts=True)
    numbers = np.zeros(labels.shape, np.int32)
    for top in range(0, len(labels), rows := strip_height(labels.shape[1])):
        strip = slice(top, top + rows)
        numbers[strip][is_inside[strip]] = present.searchsorted(labels[strip][is_inside[strip]]) + 1
    found = find_objects(numbers) if len(present) else []
    boxes = [(rows.start, rows.stop, cols.start, cols.stop) for rows, cols in found]
    return RegionSet(numbers, np.array(boxes, np.int64).reshape(-1, 4), sizes, present)
