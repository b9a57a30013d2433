"""Histograms of many small regions at once: the image is coded whole, and the labels shared out."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from ...image.checked import CheckedImage
from ...image.extremes import might_have_wild
from ...image.pixels import gapped_pixels, without_wild_pixels
from ...image.region_set import RegionSet
from ...kernels import pattern_regions
from ...kernels.pattern_tasks import Rectangle
from ...kernels.runtime import map_ranges
from ...kernels.windows import shares
from ...typing import Array
from .coder import Coder, PatternMap

# From the regions' numbers in some rows to the maps for those rows.
type MapsForRegions = Callable[[Array], Sequence[PatternMap]]

_REGION_COST = 4096  # As many pixels are coded in the time that Python spends on one region.
_BATCH_ROWS = 256  # The regions of a batch begin within so many rows, and no box is longer.


def suits_all_at_once(image: CheckedImage, regions: RegionSet) -> bool:
    """Whether coding the whole image beats cutting out each region, and no different."""
    height, width = image.shape
    dtype = image.array.dtype
    loses_own_offset = dtype.kind in "iu" and dtype.itemsize > 2  # See `relative_pixels`.
    return not loses_own_offset and 0 < height * width <= _REGION_COST * len(regions.boxes)


def region_histograms(
    coder: Coder, image: CheckedImage, regions: RegionSet, adapt: MapsForRegions | None = None
) -> Array:
    """Each region's histograms as float32 shares, end to end. They are NaN if any is empty.

    The coder must be local. `adapt` may replace its maps with ones that suit each region.
    """
    height, width = image.shape
    count_type = np.uint32 if height * width < 2**32 else np.int64
    counts = np.zeros((len(regions.boxes), coder.n_bins), count_type)
    counting = threading.Lock()

    def count(top: int, bottom: int) -> None:
        first, end = coder.rows_read(height, top, bottom)
        maps = coder.maps if adapt is None else adapt(regions.numbers[first:end])
        for index, levels, box in coder.inner_boxes(image, top, bottom):
            owners = circle_owners(regions, maps[index], top, box)
            labels = maps[index].labels(levels, box)
            first_bin = coder.bin_ranges[index].start
            with counting:
                pattern_regions.count_by_owner(labels, owners, first_bin, counts)

    map_ranges(count, height, coder.strip_rows(width))
    out = np.empty(counts.shape, np.float32)
    has_counts = [shares(counts, bins.start, bins.stop, out) for bins in coder.bin_ranges]
    out[~np.all(has_counts, axis=0)] = np.nan
    return out


def circle_owners(regions: RegionSet, pattern: PatternMap, top: int, box: Rectangle) -> Array:
    """The number of the region that holds all of each circle, or 0.

    `box` is the pattern's from `Coder.inner_boxes`, for the strip that starts at `top`.
    """
    owners = np.empty((box.height, box.width), np.int32)
    first_row = max(top, pattern.reach)
    pattern_regions.find_owners(
        regions.numbers, regions.boxes, pattern.footprint, pattern.reach, first_row, owners
    )
    return owners


def tame_regions(image: CheckedImage, regions: RegionSet) -> CheckedImage:
    """The image less the pixels that `without_wild_pixels` takes out of each region on its own."""
    if image.array.itemsize == 1:
        return image
    tops, bottoms, lefts, rights = regions.boxes.T
    is_small = (bottoms - tops <= _BATCH_ROWS) & (rights - lefts <= _BATCH_ROWS)
    is_suspect = ~is_small

    def screen(top: int, bottom: int) -> None:
        chosen = np.flatnonzero(is_small & (top <= tops) & (tops < bottom))
        if len(chosen):
            is_suspect[chosen] = _might_have_wild(image, regions, chosen)

    map_ranges(screen, image.shape[0], _BATCH_ROWS)
    suspects = np.flatnonzero(is_suspect)
    is_tame = np.ones(image.shape, bool)

    def tame(position: int, _: int) -> None:
        index = suspects[position]
        region = regions.cut_out(image, index)
        is_wild = region.mask != without_wild_pixels(region).mask
        is_tame[tops[index] : bottoms[index], lefts[index] : rights[index]][is_wild] = False

    map_ranges(tame, len(suspects), 1)
    return image.within(is_tame)


def _might_have_wild(image: CheckedImage, regions: RegionSet, chosen: Array) -> Array:
    """Mark those of the `chosen` regions whose sorted values have a wide gap near an end."""
    boxes = regions.boxes[chosen]
    rows = slice(boxes[:, 0].min(), boxes[:, 1].max())
    boxes[:, :2] -= rows.start
    pixels, _ = gapped_pixels(image.crop(rows))
    values = np.empty(regions.sizes[chosen].sum())
    ends = np.empty(len(chosen), np.int64)
    pattern_regions.gather_values(pixels, regions.numbers[rows], chosen, boxes, values, ends)
    starts = np.concatenate([[0], ends[:-1]])
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        values[start:end].sort()
    return might_have_wild(values, starts, ends)
