"""Running a set of binary patterns over an image of any size, a strip of rows at a time."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...image.checked import CheckedImage, valid_image
from ...image.pixels import relative_pixels
from ...image.window_grid import tally
from ...io.arrays import is_lazy
from ...kernels import circles
from ...kernels.runtime import map_ranges, sum_ranges
from ...streaming.dask_tiles import lazy_codes
from ...typing import Array
from .comparison import Box, Levels
from .parameters import valid_bins
from .wavelets import Cascade

_UNSMOOTHED = Cascade((1.0,), 0)


class Coder:
    """Codes and histograms of several *maps*, each a `Comparison` or something like one.

    A map counts a pixel if its circles lie inside the image and read no gap.
    """

    def __init__(
        self, maps: Sequence[Any], cascade: Cascade = _UNSMOOTHED, tone: Any = relative_pixels
    ) -> None:
        self.maps, self._cascade, self._tone = maps, cascade, tone
        self.reach = max(one.reach for one in maps)

    @property
    def halo(self) -> int:
        """How far away a pixel can be and still change a code."""
        return self.reach + max(self._cascade.before, self._cascade.after)

    @functools.cached_property
    def bin_ranges(self) -> list[slice]:
        """Where each map's histogram lies, when they are laid end to end."""
        ends = [0, *itertools.accumulate(one.n_bins for one in self.maps)]
        valid_bins(ends[-1])
        return list(itertools.starmap(slice, itertools.pairwise(ends)))

    def codes(
        self, image: CheckedImage, border: str, dtype: Any, task: int = circles.CODE
    ) -> Array:
        """Every pixel's result in every map, as (n_maps, H, W)."""
        height, width = image.shape
        out = np.empty((len(self.maps), height, width), dtype)

        def fill(top: int, bottom: int) -> None:
            levels = self._cascade.levels(image, top, bottom, self.reach, border, self._tone)
            for index, one in enumerate(self.maps):
                one.run(task, levels, Box(0, 0, bottom - top, width), out[index, top:bottom])

        if out.size:
            map_ranges(fill, height, self.strip_rows(width))
        return out

    def image_codes(self, image: Any, border: str) -> Any:
        """`codes` of an unchecked image. For a Dask array, they are lazy."""
        dtype = self.maps[0].code_type
        if is_lazy(image):
            code = functools.partial(self.codes, border=border, dtype=dtype)
            return lazy_codes(image, code, len(self.maps), dtype, self.halo, border == "wrap")
        return self.codes(valid_image(image), border, dtype)

    def histograms(self, image: CheckedImage) -> Array:
        """The int64 counts of every map, end to end."""
        (height, width), ranges = image.shape, self.bin_ranges
        n_bins = ranges[-1].stop

        def count(top: int, bottom: int) -> Array:
            counts = np.zeros(n_bins, np.int64)
            for index, levels, box in self.inner_boxes(image, top, bottom):
                self.maps[index].count(levels, box, counts[ranges[index]])
            return counts

        if not height * width:
            return np.zeros(n_bins, np.int64)
        return sum_ranges(count, height, max(self.strip_rows(width), 16 * n_bins // width))

    def window_histograms(
        self, image: CheckedImage, rows: Array, cols: Array, whole_circles: bool, as_shares: bool
    ) -> list[Array]:
        """Each map's `tally` of some windows.

        `rows` and `cols` hold the windows' first and end positions, in rising order. A window
        counts the circles that lie wholly inside it, or else those whose centre does.
        """
        top = int(rows[0, 0])
        bottom = int(rows[-1, 1])
        histograms = []
        for index, levels, box in self.inner_boxes(image, top, bottom):
            one = self.maps[index]
            inset = [one.reach, -one.reach] if whole_circles else [0, 0]
            down = rows + inset - max(top, one.reach)
            across = cols + inset - one.reach
            histograms.append(tally(one.labels(levels, box), down, across, one.n_bins, as_shares))
        return histograms

    def inner_boxes(
        self, image: CheckedImage, top: int, bottom: int
    ) -> Iterator[tuple[int, Levels, Box]]:
        """Yield each map's index, with the pixels of some rows whose circles fit in the image."""
        height, width = image.shape
        first, last = max(top - self.reach, 0), min(bottom + self.reach, height)
        levels = self._cascade.levels(image, first, last, 0, "reflect", self._tone)
        for index, one in enumerate(self.maps):
            start, stop = max(top, one.reach), min(bottom, height - one.reach)
            size = max(stop - start, 0), max(width - 2 * one.reach, 0)
            yield index, levels, Box(start - first, one.reach, *size)

    def strip_rows(self, width: int) -> int:
        return self._cascade.strip_rows(width, self.reach)
