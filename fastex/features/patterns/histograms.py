"""What the binary-pattern transformers share: histograms that sum to 1, whole or by cell."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

import numpy as np

from ...image.checked import CheckedImage
from ...image.region_set import RegionSet
from ...image.window_grid import Windows
from ...kernels.runtime import map_ranges
from ...kernels.windows import shares
from ...typing import Array
from ..mappers import Describer, Mapper, side_by_side
from ..protocol import TextureTransformer
from .coder import Coder
from .parameters import Grid, LabelMapping, valid_bins, valid_circles, valid_grid
from .regions import region_histograms, suits_all_at_once

ONE_CELL = (1, 1)


class PatternHistograms(TextureTransformer):
    """A subclass gives `_coder` and `_map_names`."""

    scaling = "root"
    metric = "d1"
    learns = False
    column_pattern = r"\w+_(p\d+_r|map\d)\S*_\d+|ltp_\w+_threshold"

    mapping: LabelMapping
    grid: Grid

    def describer(self) -> Describer:
        self.plane_length()  # This checks the parameters.
        coder_for = self._coders()
        grid = valid_grid(self.grid)
        return lambda image: describe_by(coder_for(image), image, grid)

    def column_names(self) -> Iterator[str]:
        grid = valid_grid(self.grid)
        maps = list(zip(self._map_names(), self._coder().maps, strict=True))
        for row, col in np.ndindex(grid):
            cell = "" if grid == ONE_CELL else f"_cell{row}x{col}"
            for name, one in maps:
                yield from (f"{name}{cell}_{label}" for label in range(one.n_bins))

    def plane_length(self) -> int:
        rows, cols = valid_grid(self.grid)
        return valid_bins(rows * cols * self._coder().n_bins)

    def mapper(self, sample: list[CheckedImage], window: int) -> Mapper:
        if valid_grid(self.grid) != ONE_CELL:
            return super().mapper(sample, window)
        coder = self._coder_for_sample(sample)

        def describe(image: CheckedImage, windows: Windows) -> Array:
            histograms = coder.window_histograms(
                image, windows.rows, windows.cols, whole_circles=True, as_shares=True
            )
            return side_by_side(histograms)

        return Mapper(describe, halo=coder.halo - coder.reach, load=self.plane_length())

    def describe_regions(self, image: CheckedImage, regions: RegionSet) -> Array:
        if self._describes_all_at_once(image, regions):
            return self._region_histograms(image, regions)
        return super().describe_regions(image, regions)

    def invariant_settings(self) -> dict[str, object]:
        if valid_grid(self.grid) != ONE_CELL:
            return {}
        return {"mapping": "ri" if self.mapping == "ri" else "riu2"}

    def _coder(self) -> Coder:
        """Check the parameters, and return the maps to count."""
        raise NotImplementedError

    def _map_names(self) -> list[str]:
        raise NotImplementedError

    # What a subclass gives if its thresholds depend on the image.

    def _coders(self) -> Callable[[CheckedImage], Coder]:
        """Return a function from an image to its coder."""
        coder = self._coder()
        return lambda image: coder

    def _coder_for_sample(self, sample: list[CheckedImage]) -> Coder:
        """Return the coder for all the windows of an image, from some pieces of it."""
        return self._coders()(sample[0])

    def _describes_all_at_once(self, image: CheckedImage, regions: RegionSet) -> bool:
        is_one_cell = valid_grid(self.grid) == ONE_CELL
        return is_one_cell and self._coder().is_local and suits_all_at_once(image, regions)

    def _region_histograms(self, image: CheckedImage, regions: RegionSet) -> Array:
        return region_histograms(self._coders()(image), image, regions)


class CircleHistograms(PatternHistograms):
    """Patterns on one or more circles, each with its own histogram."""

    prefix: ClassVar[str]  # Of the columns' names.

    n_points: int | Sequence[int]
    radius: float | Sequence[float]

    def _circles(self) -> list[tuple[int, float]]:
        return valid_circles(self.n_points, self.radius, self.mapping)

    def _map_names(self) -> list[str]:
        return [f"{self.prefix}_p{n_points}_r{radius:g}" for n_points, radius in self._circles()]


def describe_by(coder: Coder, image: CheckedImage, grid: tuple[int, int]) -> Array:
    """Each cell's histograms, end to end."""
    counts = coder.histograms(image)[None] if grid == ONE_CELL else _cells(coder, image, grid)
    out = np.empty(counts.shape, np.float32)
    for bins in coder.bin_ranges:
        has_counts = shares(counts, bins.start, bins.stop, out)
        if not has_counts.any():
            raise image.lacks("neighbourhood", side=2 * coder.reach + 1)
    return out.reshape(-1)


def _cells(coder: Coder, image: CheckedImage, grid: tuple[int, int]) -> Array:
    """Counts as (n_cells, n_bins). A circle belongs to the cell that holds its centre."""
    height, width = image.shape
    n_down, n_across = grid
    row_edges = np.arange(n_down + 1) * height // n_down
    col_edges = np.arange(n_across + 1) * width // n_across
    cols = np.column_stack([col_edges[:-1], col_edges[1:]])
    counts = np.zeros((n_down, n_across, coder.n_bins), np.int64)
    strip_rows = coder.strip_rows(width)

    def count_row(row: int, _: int) -> None:
        end = row_edges[row + 1]
        for top in range(row_edges[row], end, strip_rows):
            rows = np.array([[top, min(top + strip_rows, end)]])
            parts = coder.window_histograms(image, rows, cols, whole_circles=False, as_shares=False)
            for bins, part in zip(coder.bin_ranges, parts, strict=True):
                counts[row, :, bins] += part[0]

    if width:
        map_ranges(count_row, n_down, 1)
    return counts.reshape(-1, coder.n_bins)
