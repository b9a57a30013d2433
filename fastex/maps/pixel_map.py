"""Maps that have a value for every pixel, which depends on the pixels round it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..checks import valid_jobs
from ..image.checked import Planes
from ..io.source import Box
from ..kernels.runtime import limit_threads, thread_count
from ..streaming.raster import PieceReader, Raster
from ..typing import Array
from .block_map import BlockMap, MapJob, box_within

_BLOCK_SIDE = 1024  # In pixels. Smaller blocks spend more of their work on their surroundings.
_LEAST_BLOCK_SIDE = 256
_BLOCK_BYTES = 2**28  # The side is halved until a block's work fits in this,
_WORKING_BYTES = 2**29  # and there are no more threads than fit in this.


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

    # From a piece, its place in the image and a box within the piece, to that box's values.
    apply: Callable[[Planes, Box, Box], Array]
    reach: Reach
    pixel_bytes: int  # About what `apply` holds at once, for each pixel of a piece.
    cell_shape: tuple[int, ...]  # Of one pixel's values.
    dtype: np.dtype


def pixel_map(raster: Raster, rule: PixelRule, n_jobs: int | None) -> BlockMap:
    """Prepare a map of shape (H, W, *cell_shape)."""

    def block_bytes(side: int) -> int:
        height, width = (min(side + 2 * rule.reach.halo, length) for length in raster.shape)
        return max(height * width, 1) * rule.pixel_bytes

    side = _BLOCK_SIDE
    while side > _LEAST_BLOCK_SIDE and block_bytes(side) > _BLOCK_BYTES:
        side //= 2
    with limit_threads(valid_jobs(n_jobs)):
        n_threads = min(thread_count(), max(_WORKING_BYTES // block_bytes(side), 1))
    return BlockMap(raster, _PixelJob(rule, raster.reader, side), raster.shape, n_threads)


class _PixelJob(MapJob):
    step = 1

    def __init__(self, rule: PixelRule, reader: PieceReader, side: int) -> None:
        self._rule = rule
        self.reader = reader
        self.side = side
        self.cell_shape = rule.cell_shape
        self.dtype = rule.dtype

    def pixels(self, cells: Box) -> Box:
        return self._rule.reach.around(cells)

    def describe(self, piece: Planes, cells: Box) -> Array:
        place = self.pixels(cells)
        return self._rule.apply(piece, place, box_within(cells, place))
