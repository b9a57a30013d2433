"""Describing one block of a map's windows. No result depends on the shape of a block."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..features.mappers import PlanesMapper, join_mappers
from ..image.checked import Planes
from ..image.pixels import counted_area
from ..image.window_grid import Windows
from ..streaming.raster import PieceReader
from ..typing import Array

_BLOCK_SIDE = 512  # Pixels
BLOCK_VALUES = 2**21


class BlockJob:
    """All that is needed to describe a block, and no more, since it is sent to Dask's workers."""

    def __init__(
        self,
        features: Any,
        sample: list[Planes],
        window: int,
        step: int,
        reader: PieceReader,
        reduce: Callable[[Array], Array] | None,
        depth: int | None,
    ) -> None:
        self._features, self._sample, self._window, self._step = features, sample, window, step
        self._reader, self._reduce, self.depth = reader, reduce, depth or features.n_features_out()
        span = max(_BLOCK_SIDE, min(3 * window, 4 * _BLOCK_SIDE))
        self.block = max(1, min(span // step, math.isqrt(BLOCK_VALUES // self._mapper.load)))

    @cached_property
    def _mapper(self) -> PlanesMapper:
        mappers = [
            band.mapper([planes[number] for planes in self._sample], self._window)
            for number, band in enumerate(self._features.by_band())
        ]
        return join_mappers(mappers, self._features.n_features_out())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_mapper"}

    def pixels(self, rows: slice, cols: slice) -> tuple[slice, slice]:
        """The piece of the image that some windows need."""
        halo, step = self._mapper.halo, self._step
        down, across = (
            slice(max(0, one.start * step - halo), (one.stop - 1) * step + self._window + halo)
            for one in (rows, cols)
        )
        return down, across

    def describe(self, piece: Planes, box: tuple[slice, slice], rows: slice, cols: slice) -> Array:
        if not counted_area(piece[0]):
            return np.full(
                (rows.stop - rows.start, cols.stop - cols.start, self.depth), np.nan, "f4"
            )
        down, across = (
            np.arange(cells.start, cells.stop)[:, None] * self._step
            - pixels.start
            + [0, self._window]
            for cells, pixels in zip((rows, cols), box, strict=True)
        )
        vectors = self._mapper.describe(piece, Windows(down, across, box[0].start, box[1].start))
        return self._reduce(vectors) if self._reduce else vectors

    def run(self, image: Any, mask: Any, rows: slice, cols: slice) -> Array:
        """Describe several blocks, given the piece that they need."""
        whole, corner = self._reader.read_array(image, mask), self.pixels(rows, cols)
        out = np.empty((rows.stop - rows.start, cols.stop - cols.start, self.depth), np.float32)
        for cells in blocks(rows, cols, (self.block, self.block)):
            box = self.pixels(*cells)
            out[_within(cells, (rows, cols))] = self.describe(
                whole.crop(*_within(box, corner)), box, *cells
            )
        return out


def cut(start: int, stop: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def blocks(rows: slice, cols: slice, shape: tuple[int, int]) -> list[tuple[slice, slice]]:
    return [
        (down, across)
        for down in cut(rows.start, rows.stop, shape[0])
        for across in cut(cols.start, cols.stop, shape[1])
    ]


def _within(inner: tuple[slice, slice], outer: tuple[slice, slice]) -> tuple[slice, ...]:
    return tuple(
        slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True)
    )
