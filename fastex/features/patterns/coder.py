"""Running a set of binary patterns over an image of any size, a strip of rows at a time."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Protocol, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ...image.checked import CheckedImage, valid_image
from ...image.pixels import Conversion, relative_pixels
from ...image.window_grid import tally
from ...io.arrays import is_lazy
from ...kernels.pattern_tasks import CODE, Rectangle
from ...kernels.runtime import map_ranges, sum_ranges
from ...streaming.dask_tiles import lazy_codes
from ...typing import Array
from .comparison import Comparison, Levels
from .parameters import valid_bins
from .wavelets import Cascade

_UNSMOOTHED = Cascade(low_pass=(1.0,), depth=0)
_PIXELS_PER_BIN = 16  # In a strip at least, since each has a histogram to clear and to add up.


class PatternMap(Protocol):
    """A label for each pixel, as a `Comparison` gives."""

    @property
    def reach(self) -> int:
        """How far from the centre its circle may read."""

    @property
    def n_bins(self) -> int: ...

    @property
    def footprint(self) -> Array: ...

    def labels(self, levels: Levels, box: Rectangle) -> Array: ...

    def count(self, levels: Levels, box: Rectangle, out: Array) -> None: ...


class Coder[Map: PatternMap = PatternMap]:
    """Codes and histograms of several maps, on the levels of one cascade.

    A map counts a pixel if its circles lie inside the image and read no gap.
    """

    def __init__(
        self,
        maps: Sequence[Map],
        cascade: Cascade = _UNSMOOTHED,
        convert: Conversion = relative_pixels,
    ) -> None:
        self._maps = maps
        self._cascade = cascade
        self._convert = convert
        self.reach = max(one.reach for one in maps)

    @property
    def maps(self) -> Sequence[Map]:
        return self._maps

    @property
    def is_local(self) -> bool:
        """Whether a code depends only on the pixels that its circle reads."""
        return self._cascade.depth == 0

    @property
    def halo(self) -> int:
        """How far away a pixel can be and still change a code."""
        return self.reach + max(self._cascade.before, self._cascade.after)

    @functools.cached_property
    def bin_ranges(self) -> list[slice]:
        """Where each map's histogram lies, when they are laid end to end."""
        ends = [0, *itertools.accumulate(one.n_bins for one in self._maps)]
        valid_bins(ends[-1])
        return [slice(first, end) for first, end in itertools.pairwise(ends)]

    @property
    def n_bins(self) -> int:
        return self.bin_ranges[-1].stop

    def codes(
        self: Coder[Comparison],
        image: CheckedImage,
        border: str,
        dtype: DTypeLike,
        task: int = CODE,
    ) -> Array:
        """Every pixel's result in every map, as (n_maps, H, W)."""
        height, width = image.shape
        out = np.empty((len(self._maps), height, width), dtype)

        def fill(top: int, bottom: int) -> None:
            levels = self._cascade.levels(image, top, bottom, self.reach, border, self._convert)
            for index, one in enumerate(self._maps):
                one.run(task, levels, Rectangle(0, 0, bottom - top, width), out[index, top:bottom])

        if out.size:
            map_ranges(fill, height, self.strip_rows(width))
        return out

    def image_codes(self: Coder[Comparison], image: ArrayLike, border: str) -> Array:
        """`codes` of an unchecked image. For a Dask array, they are lazy."""
        dtype = self._maps[0].code_type
        if is_lazy(image):
            code = functools.partial(self.codes, border=border, dtype=dtype)
            wraps = border == "wrap"
            return cast(Array, lazy_codes(image, code, len(self._maps), dtype, self.halo, wraps))
        return self.codes(valid_image(image), border, dtype)

    def histograms(self, image: CheckedImage) -> Array:
        """The int64 counts of every map, end to end."""
        height, width = image.shape
        n_bins = self.n_bins
        if not height * width:
            return np.zeros(n_bins, np.int64)

        def count(top: int, bottom: int) -> Array:
            counts = np.zeros(n_bins, np.int64)
            for index, levels, box in self.inner_boxes(image, top, bottom):
                self._maps[index].count(levels, box, counts[self.bin_ranges[index]])
            return counts

        n_rows = max(self.strip_rows(width), _PIXELS_PER_BIN * n_bins // width)
        return sum_ranges(count, height, n_rows)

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
            one = self._maps[index]
            inset = [one.reach, -one.reach] if whole_circles else [0, 0]
            down = rows + inset - max(top, one.reach)
            across = cols + inset - one.reach
            histograms.append(tally(one.labels(levels, box), down, across, one.n_bins, as_shares))
        return histograms

    def inner_boxes(
        self, image: CheckedImage, top: int, bottom: int
    ) -> Iterator[tuple[int, Levels, Rectangle]]:
        """Yield each map's index, with the pixels of some rows whose circles fit in the image."""
        height, width = image.shape
        first, end = self.rows_read(height, top, bottom)
        levels = self._cascade.levels(
            image, first, end, margin=0, border="reflect", convert=self._convert
        )
        for index, one in enumerate(self._maps):
            start = max(top, one.reach)
            n_rows = max(min(bottom, height - one.reach) - start, 0)
            n_cols = max(width - 2 * one.reach, 0)
            yield index, levels, Rectangle(start - first, one.reach, n_rows, n_cols)

    def rows_read(self, height: int, top: int, bottom: int) -> tuple[int, int]:
        """The first and end row of the levels that `inner_boxes` gives."""
        return max(top - self.reach, 0), min(bottom + self.reach, height)

    def strip_rows(self, width: int) -> int:
        return self._cascade.strip_rows(width, self.reach)
