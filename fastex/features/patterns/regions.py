"""Histograms of many small regions at once: the image is coded whole, and the labels shared out."""

from collections.abc import Callable, Sequence

import numpy as np

from ...image.checked import CheckedImage
from ...image.region_set import RegionSet
from ...kernels import pattern_regions
from ...kernels.pattern_tasks import Box
from ...kernels.windows import shares
from ...typing import Array
from .coder import Coder, PatternMap

# From the regions' numbers in some rows to the maps for those rows.
type MapsForRegions = Callable[[Array], Sequence[PatternMap]]

_REGION_COST = 4096  # As many pixels are coded in the time that Python spends on one region.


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
    counts = np.zeros((len(regions.boxes), coder.n_bins), np.int64)
    n_rows = coder.strip_rows(width)
    for top in range(0, height, n_rows):
        bottom = min(top + n_rows, height)
        first, end = coder.rows_read(height, top, bottom)
        maps = coder.maps if adapt is None else adapt(regions.numbers[first:end])
        for index, levels, box in coder.inner_boxes(image, top, bottom):
            owners = circle_owners(regions, maps[index], top, box)
            labels = maps[index].labels(levels, box)
            pattern_regions.count_by_owner(labels, owners, coder.bin_ranges[index].start, counts)

    out = np.empty(counts.shape, np.float32)
    has_counts = [shares(counts, bins.start, bins.stop, out) for bins in coder.bin_ranges]
    out[~np.all(has_counts, axis=0)] = np.nan
    return out


def circle_owners(regions: RegionSet, pattern: PatternMap, top: int, box: Box) -> Array:
    """The number of the region that holds all of each circle, or 0.

    `box` is the pattern's from `Coder.inner_boxes`, for the strip that starts at `top`.
    """
    owners = np.empty((box.height, box.width), np.int32)
    first_row = max(top, pattern.reach)
    pattern_regions.find_owners(
        regions.numbers, regions.boxes, pattern.footprint, pattern.reach, first_row, owners
    )
    return owners
