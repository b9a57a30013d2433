"""Walking an image's pyramid, band by band, for every part's descriptors."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...image.checked import CheckedImage, NothingCounts
from ...image.pixels import counted_area
from ...kernels.runtime import map_ranges
from ...typing import Array
from . import pyramid
from .kinds import FACTORS, Grid, Tints
from .parts import Part

_USUAL_AREA = 200 * 200


class Batch(NamedTuple):
    """One part's descriptors at one scale of one band."""

    name: str
    level: pyramid.Level
    grids: list[Grid]
    weight: float  # Of each descriptor.

    def descriptors(self) -> Array:
        """Those that read no gap, as rows."""
        rows = [grid.values.reshape(-1, grid.values.shape[3]) for grid in self.grids]
        points = np.concatenate(rows) if len(rows) > 1 else rows[0]
        return points[~np.isnan(points.sum(axis=1))] if self.level.has_gaps else points


class Walk(NamedTuple):
    tones: pyramid.Tones
    parts: dict[str, Part]
    n_scales: int
    density: float

    @property
    def side(self) -> int:
        """The largest patch."""
        return max(part.kind.side for part in self.parts.values())

    def sparseness(self, area: int) -> float:
        """The factor on each spacing. Small images need every descriptor, and large ones few."""
        return float((max(area, 1) / _USUAL_AREA) ** (1 / 3) / self.density**0.5)

    def band_batches(
        self, image: CheckedImage, top: int, bottom: int, sparseness: float
    ) -> Iterator[Batch]:
        """Yield the descriptors whose patches start in rows `top` to `bottom`."""
        reach = 1 / FACTORS[self.n_scales - 1]
        first, last = max(0, top - math.ceil(reach)), bottom + math.ceil(self.side * reach)
        return self.batches(image.crop(slice(first, last)), (first, 0), (top, bottom), sparseness)

    def batches(
        self,
        piece: CheckedImage,
        corner: tuple[int, int],
        rows: tuple[int, int] | None,
        sparseness: float,
    ) -> Iterator[Batch]:
        """Yield the whole image's descriptors that lie in a piece of it, and start in `rows`.

        Coarse scales are sampled more densely, and so count for more than their area. A batch's
        weight makes up for rounding its spacing, which keeps that balance at any density.
        """
        factors = {
            f: self.tones.has_colour and f in Tints.factors for f in FACTORS[: self.n_scales]
        }
        for level in pyramid.levels(piece, corner, rows, self.tones, factors):
            crowding = level.factor**0.7
            for name, (kind, spacing, *_) in self.parts.items():
                if level.factor in kind.factors and (
                    grids := [*kind.grids(level, spacing * sparseness * crowding)]
                ):
                    area = grids[0].step ** 2 / grids[0].values.shape[2] / kind.n_grids
                    yield Batch(name, level, grids, area / crowding**2)

    def descriptors(self, image: CheckedImage) -> dict[str, Array]:
        """Every part's descriptors of a whole image."""
        sparseness = self.sparseness(counted_area(image))

        def band(top: int, bottom: int) -> list[tuple[str, Array]]:
            return [
                (one.name, one.descriptors())
                for one in self.band_batches(image, top, bottom, sparseness)
            ]

        bands = map_ranges(band, image.shape[0], pyramid.band_rows(image.shape[1]))
        found = {
            name: [p for one in bands for n, p in one if n == name and len(p)]
            for name in self.parts
        }
        if not all(found.values()):
            raise self.nothing_in(image)
        return {name: np.concatenate(points) for name, points in found.items()}

    def nothing_in(self, image: CheckedImage) -> NothingCounts:
        return image.lacks("patch", self.side)
