"""What the binary-pattern transformers share: histograms that sum to 1, whole or by cell."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from ...checks import as_tuple, valid_int
from ...image.checked import CheckedImage
from ...image.window_grid import Windows
from ...kernels.runtime import map_ranges
from ...kernels.windows import shares
from ...typing import Array
from ..mappers import Describer, Mapper, side_by_side
from ..protocol import TextureTransformer
from .coder import Coder
from .parameters import valid_bins, valid_points, valid_radius

MAX_CELLS_ACROSS = 256


class PatternHistograms(TextureTransformer):
    """A subclass gives `_coder` and `_map_names`."""

    scaling, metric, learns = "root", "d1", False
    mapping: str | None
    column_pattern = r"\w+_(p\d+_r|map\d)\S*_\d+|ltp_\w+_threshold"

    def plane_length(self) -> int:
        rows, cols = self._grid()
        return valid_bins(rows * cols * self._coder().bin_ranges[-1].stop)

    def invariant_settings(self) -> dict[str, Any]:
        mapping = "ri" if self.mapping == "ri" else "riu2"
        return {"mapping": mapping} if self._grid() == (1, 1) else {}

    def _coder(self) -> Coder:
        """Check the parameters, and return the maps to count."""
        raise NotImplementedError

    def _coders(self) -> Callable[[CheckedImage], Coder]:
        """Return the coder for each image. A subclass may adapt its thresholds."""
        coder = self._coder()
        return lambda image: coder

    def _map_names(self) -> list[str]:
        raise NotImplementedError

    def describer(self) -> Describer:
        self.plane_length()
        coders, grid = self._coders(), self._grid()
        return lambda image: describe_by(coders(image), image, grid)

    def _map_coder(self, sample: list[CheckedImage]) -> Coder:
        return self._coders()(sample[0])

    def mapper(self, sample: list[CheckedImage], window: int) -> Mapper:
        if self._grid() != (1, 1):
            return super().mapper(sample, window)
        coder, n_features = self._map_coder(sample), self.plane_length()

        def describe(image: CheckedImage, windows: Windows) -> Array:
            histograms = coder.window_histograms(
                image, windows.rows, windows.cols, whole_circles=True, as_shares=True
            )
            return side_by_side(histograms)

        return Mapper(describe, coder.halo - coder.reach, n_features)

    def column_names(self) -> Iterator[str]:
        grid = self._grid()
        for row, col in np.ndindex(grid):
            cell = "" if grid == (1, 1) else f"_cell{row}x{col}"
            for name, one in zip(self._map_names(), self._coder().maps, strict=True):
                yield from (f"{name}{cell}_{label}" for label in range(one.n_bins))

    def _grid(self) -> tuple[int, int]:
        grid = getattr(self, "grid", None)
        sides = as_tuple("grid", 1 if grid is None else grid)
        if len(sides) > 2:
            raise ValueError(f"grid must be (rows, cols), not {grid!r}")
        rows, cols = (
            valid_int("grid", side, 1, MAX_CELLS_ACROSS) for side in (sides[0], sides[-1])
        )
        return rows, cols


class CircleHistograms(PatternHistograms):
    """Patterns on one or more circles, each with its own histogram."""

    n_points: Any
    radius: Any
    prefix: ClassVar[str]

    def _circles(self) -> list[tuple[int, float]]:
        points, radii = as_tuple("n_points", self.n_points), as_tuple("radius", self.radius)
        count = max(len(points), len(radii))
        if {len(points), len(radii)} - {1, count}:
            raise ValueError("n_points and radius must be of one length, or either a single value")
        circles = [
            (
                valid_points(points[i % len(points)], self.mapping),
                valid_radius(radii[i % len(radii)]),
            )
            for i in range(count)
        ]
        if len(set(circles)) < count:
            raise ValueError("n_points and radius name the same circle twice")
        return circles

    def _map_names(self) -> list[str]:
        return [f"{self.prefix}_p{n_points}_r{radius:g}" for n_points, radius in self._circles()]


def describe_by(coder: Coder, image: CheckedImage, grid: tuple[int, int]) -> Array:
    """Each cell's histograms, end to end."""
    counts = coder.histograms(image)[None] if grid == (1, 1) else _cells(coder, image, grid)
    out = np.empty(counts.shape, np.float32)
    for bins in coder.bin_ranges:
        if not shares(counts, bins.start, bins.stop, out).any():
            raise image.lacks("neighbourhood", 2 * coder.reach + 1)
    return out.reshape(-1)


def _cells(coder: Coder, image: CheckedImage, grid: tuple[int, int]) -> Array:
    """Counts as (n_cells, n_bins). A circle belongs to the cell that holds its centre."""
    edges = [np.arange(n + 1) * side // n for n, side in zip(grid, image.shape, strict=True)]
    cols, ranges = np.column_stack([edges[1][:-1], edges[1][1:]]), coder.bin_ranges
    counts, height = np.zeros((*grid, ranges[-1].stop), np.int64), coder.strip_rows(image.shape[1])

    def count_row(row: int, _: int) -> None:
        for top in range(edges[0][row], edges[0][row + 1], height):
            rows = np.array([[top, min(top + height, edges[0][row + 1])]])
            parts = coder.window_histograms(image, rows, cols, whole_circles=False, as_shares=False)
            for bins, part in zip(ranges, parts, strict=True):
                counts[row, :, bins] += part[0]

    if image.shape[1]:
        map_ranges(count_row, grid[0], 1)
    return counts.reshape(-1, counts.shape[2])
