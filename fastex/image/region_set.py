"""The labelled regions of one image, numbered in order and boxed."""

from typing import NamedTuple

import numpy as np

from ..kernels.region_boxes import number_regions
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
    height, width = labels.shape
    dtype = labels.dtype.newbyteorder("=")
    n_rows = strip_height(width)
    tops = range(0, height if width else 0, n_rows)

    def strip(top: int) -> Array:
        return np.require(labels[top : top + n_rows], dtype, ["C", "A"])

    found = [_labels_in(strip(top)) for top in tops]
    present = _distinct(np.concatenate([np.empty(0, dtype), *found]))
    present = present[present != 0]

    numbers = np.zeros(labels.shape, np.int32)
    boxes = np.tile(np.array([height, 0, width, 0], np.int64), (len(present), 1))
    sizes = np.zeros(len(present), np.int64)
    for top in tops:
        number_regions(strip(top), top, present, numbers, boxes, sizes)
    return RegionSet(numbers, boxes, sizes, present)


def _labels_in(strip: Array) -> Array:
    """The distinct labels. Each has a first pixel, unlike those to its left and above it."""
    pixels = strip.reshape(-1)
    width = strip.shape[1]
    is_new = np.ones(len(pixels), bool)
    is_new[1:] = pixels[1:] != pixels[:-1]
    is_new[width:] &= pixels[width:] != pixels[:-width]
    return _distinct(pixels[np.flatnonzero(is_new)])


def _distinct(values: Array) -> Array:
    """In rising order. Asking for counts makes NumPy sort, which is quicker than its hashing."""
    return np.unique(values, return_counts=True)[0]
