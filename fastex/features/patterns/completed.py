"""The completed local binary pattern (Guo, Zhang and Zhang, 2010), and an image's contrast."""

import functools
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...image.checked import CheckedImage
from ...image.pixels import grey_pixels
from ...image.region_set import RegionSet
from ...kernels.pattern_regions import sum_by_owner
from ...kernels.pattern_tasks import CODE, MAGNITUDE, Rectangle
from ...kernels.runtime import map_ranges, sum_ranges
from ...typing import Array
from .coder import Coder
from .comparison import Comparison, Levels, planned
from .rays import Term
from .regions import circle_owners

_CENTRE_TIE = 1e-12  # A centre this close to the mean, relative to it, differs by rounding alone.


class CircleMeans[Mean: (float, Array)](NamedTuple):
    """Means over the circles that count, or zeros if none does."""

    magnitude: Mean  # Of a sample's difference from its centre.
    centre: Mean


def circle_means(
    pieces: Sequence[CheckedImage], n_points: int, radius: float
) -> CircleMeans[float]:
    """The means over all the pieces."""
    coder = _difference_coder(n_points, radius)

    def strip_totals(image: CheckedImage, top: int, bottom: int) -> Array:
        ((_, levels, box),) = coder.inner_boxes(image, top, bottom)
        magnitudes, centres = _measures(coder, levels, box)
        is_counted = ~np.isnan(magnitudes) if levels.has_gaps else True
        magnitude = magnitudes.sum(where=is_counted)
        centre = centres.sum(where=is_counted, dtype=np.float64)
        count = np.count_nonzero(is_counted) if levels.has_gaps else magnitudes.size
        return np.array([magnitude, centre, count])

    totals = np.zeros(3)
    for piece in pieces:
        height, width = piece.shape
        if height * width:
            add_strip = functools.partial(strip_totals, piece)
            totals += sum_ranges(add_strip, height, coder.strip_rows(width))
    magnitude, centre, count = totals
    return CircleMeans(magnitude / max(count, 1), centre / max(count, 1))


def region_means(
    image: CheckedImage, regions: RegionSet, n_points: int, radius: float
) -> CircleMeans[Array]:
    """The means over each region's own circles, by its number. Number 0 is of no use."""
    coder = _difference_coder(n_points, radius)
    height, width = image.shape
    sums = np.zeros((len(CircleMeans._fields), len(regions.boxes) + 1, 3))
    adding = threading.Lock()

    def add_strip(top: int, bottom: int) -> None:
        ((_, levels, box),) = coder.inner_boxes(image, top, bottom)
        magnitudes, centres = _measures(coder, levels, box)
        owners = circle_owners(regions, coder.maps[0], top, box)
        if levels.has_gaps:
            owners[np.isnan(magnitudes)] = 0
        centres = np.ascontiguousarray(centres)
        with adding:
            sum_by_owner(magnitudes, owners, sums[0])
            sum_by_owner(centres, owners, sums[1])

    map_ranges(add_strip, height, coder.strip_rows(width))
    sums[:, 0] = 0  # What no region owns may hold gaps.
    totals, errors, counts = np.moveaxis(sums, -1, 0)
    return CircleMeans(*(totals + errors) / np.maximum(counts, 1))


def signed_difference(
    n_points: int, radius: float, sign: int, mapping: str | None = None
) -> Comparison:
    """How far each sample is above its centre, or below it, with no threshold yet."""
    return planned((Term(0, (radius,), sign),), n_points, mapping, threshold=None)


class CompletedMap:
    """Joint labels of the differences' signs, their magnitudes, and the centre.

    A magnitude or a centre is compared with its mean, which may differ from pixel to pixel.
    """

    def __init__(
        self,
        n_points: int,
        radius: float,
        mapping: str | None,
        means: CircleMeans[float] | CircleMeans[Array],
    ) -> None:
        self._signs = planned((Term(level=0, radii=(radius,)),), n_points, mapping)
        self._above = signed_difference(n_points, radius, sign=1).at(means.magnitude)
        self._below = signed_difference(n_points, radius, sign=-1).at(means.magnitude)
        centre = np.asarray(means.centre, np.float64)
        self._least_centre = centre - _CENTRE_TIE * np.abs(centre)
        self.reach = self._signs.reach
        self.n_bins = 2 * self._signs.n_bins**2

    @property
    def footprint(self) -> Array:
        return self._signs.footprint

    def labels(self, levels: Levels, box: Rectangle) -> Array:
        signs = self._signs.labels(levels, box)
        above, below = np.empty((2, box.height, box.width), np.uint32)
        self._above.run(CODE, levels, box, above)
        self._below.run(CODE, levels, box, below)
        labels = (above | below).view(np.int32)
        self._signs.relabel(labels)
        labels += signs * self._signs.n_bins
        labels *= 2
        least = self._least_centre
        labels += _centres(levels, box) >= (_crop(least, box) if least.ndim else least)
        return np.where(signs < 0, signs, labels) if levels.has_gaps else labels

    def count(self, levels: Levels, box: Rectangle, out: Array) -> None:
        shifted = self.labels(levels, box).reshape(-1) + 1  # −1 gets a bin, which is dropped.
        out += np.bincount(shifted, minlength=self.n_bins + 1)[1:]


@functools.lru_cache(maxsize=64)
def _difference_coder(n_points: int, radius: float) -> Coder[Comparison]:
    return Coder([signed_difference(n_points, radius, sign=1)], convert=grey_pixels)


def _measures(coder: Coder[Comparison], levels: Levels, box: Rectangle) -> tuple[Array, Array]:
    """Each circle's mean magnitude, which is NaN if it reads a gap, and its centre."""
    magnitudes = np.empty((box.height, box.width))
    coder.maps[0].run(MAGNITUDE, levels, box, magnitudes)
    return magnitudes, _centres(levels, box)


def _centres(levels: Levels, box: Rectangle) -> Array:
    plane, _ = levels.planes[0]
    return _crop(plane, box)


def _crop(plane: Array, box: Rectangle) -> Array:
    return plane[box.top : box.top + box.height, box.left : box.left + box.width]
