"""Maps that have a value for every pixel, which depends on the pixels round it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..image.checked import Planes
from ..io.source import Box
from ..streaming.raster import PieceReader, Raster
from ..typing import Array
from .block_map import BlockMap, MapJob, box_within

_BLOCK_SIDE = 1024  # In pixels. Smaller blocks spend most of their work on their surroundings.


class Reach(NamedTuple):
    """What must be read round some pixels, so that their values are those of the whole image."""

    halo: int  # On every side.
    alignment: int  # A piece starts and ends at a multiple of this, or where the image does.

    def around(self, box: Box) -> Box:
        """The piece that a box needs. It may run past the bottom and the right of the image."""

        def along(span: slice) -> slice:
            start = max(span.start - self.halo, 0)
            stop = span.stop + self.halo
            return slice(start - start % self.alignment, stop + -stop % self.alignment)

        return along(box[0]), along(box[1])


class PixelRule(NamedTuple):
    """How a model gives each pixel its values. It is sent to Dask's workers."""

    apply: Callable[[Planes, Box], Array]  # From a piece and a box within it, to that box's values.
    reach: Reach
    cell_shape: tuple[int, ...]  # Of one pixel's values.
    dtype: np.dtype


def pixel_map(raster: Raster, rule: PixelRule, n_jobs: int | None) -> BlockMap:
    """Prepare a map of shape (H, W, *cell_shape)."""
    return BlockMap(raster, _PixelJob(rule, raster.reader), raster.shape, n_jobs)


class _PixelJob(MapJob):
    step = 1

    def __init__(self, rule: PixelRule, reader: PieceReader) -> None:
        self._rule = rule
        self.reader = reader
        self.side = _BLOCK_SIDE
        self.cell_shape = rule.cell_shape
        self.dtype = rule.dtype

    def pixels(self, cells: Box) -> Box:
        return self._rule.reach.around(cells)

    def describe(self, piece: Planes, cells: Box) -> Array:
        return self._rule.apply(piece, box_within(cells, self.pixels(cells)))
