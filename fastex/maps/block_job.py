"""Describing one block of a map's windows. No result depends on the shape of a block."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..features.mappers import PlanesMapper, join_mappers, sum_mappers
from ..features.protocol import TextureTransformer
from ..image.checked import Planes
from ..image.pixels import counted_area
from ..image.window_grid import Windows
from ..io.source import Box
from ..streaming.raster import PieceReader
from ..typing import Array
from .block_map import MapJob, box_shape

# In pixels. Smaller blocks repeat more work where they overlap, and larger ones leave the cache.
_BLOCK_SIDE = 512
_WINDOWS_ACROSS = 3  # A block grows to hold so many large windows side by side,
_MOST_GROWTH = 4  # up to this factor.
BLOCK_VALUES = 2**21  # The most that a block's vectors hold.


class Reduction(NamedTuple):
    """How a model turns a block's vectors, (rows, cols, n), into `depth` numbers for each window.

    A linear model gives its (n, n_features) float32 `directions`. It then gets the vectors' inner
    products with those, and the vectors need never be made.
    """

    apply: Callable[[Array], Array]
    depth: int
    directions: Array | None = None


class BlockJob(MapJob):
    """The features of a block of windows, or what a model reduces them to."""

    def __init__(
        self,
        features: TextureTransformer,
        sample: list[Planes],
        window: int,
        step: int,
        reader: PieceReader,
        reduction: Reduction | None,
    ) -> None:
        self._features = features
        self._sample = sample
        self._window = window
        self.step = step
        self.reader = reader
        self._reduction = reduction
        self.cell_shape = (reduction.depth if reduction else features.n_features_out(),)
        span = np.clip(_WINDOWS_ACROSS * window, _BLOCK_SIDE, _MOST_GROWTH * _BLOCK_SIDE)
        most_cells = math.isqrt(BLOCK_VALUES // self._mapper.load)
        self.side = max(1, min(int(span) // step, most_cells))

    @cached_property
    def _mapper(self) -> PlanesMapper:
        bands = self._features.by_band()
        samples = [[planes[number] for planes in self._sample] for number in range(len(bands))]
        directions = self._reduction.directions if self._reduction else None
        if directions is None:
            pairs = zip(bands, samples, strict=True)
            mappers = [band.mapper(sample, self._window) for band, sample in pairs]
            return join_mappers(mappers, self._features.n_features_out())

        ends = np.cumsum([band.plane_length() for band in bands])
        by_band = map(np.ascontiguousarray, np.hsplit(directions, ends[:-1]))
        triples = zip(bands, samples, by_band, strict=True)
        return sum_mappers([b.product_mapper(s, self._window, d) for b, s, d in triples])

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_mapper"}

    def pixels(self, cells: Box) -> Box:
        halo = self._mapper.halo

        def along(span: slice) -> slice:
            end = (span.stop - 1) * self.step + self._window
            return slice(max(0, span.start * self.step - halo), end + halo)

        return along(cells[0]), along(cells[1])

    def describe(self, piece: Planes, cells: Box) -> Array:
        if not counted_area(piece[0]):
            return np.full((*box_shape(cells), *self.cell_shape), np.nan, np.float32)

        def edges(span: slice, origin: int) -> Array:
            starts = np.arange(span.start, span.stop) * self.step - origin
            return np.column_stack([starts, starts + self._window])

        top, left = (span.start for span in self.pixels(cells))
        windows = Windows(edges(cells[0], top), edges(cells[1], left), top, left, self.step)
        vectors = self._mapper.describe(piece, windows)
        return self._reduction.apply(vectors) if self._reduction else vectors
