"""An image that may be too large for memory, read a piece at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..image.checked import Planes, for_estimators, read_planes, valid_mask
from ..image.pixels import valid_pixels, whole_windows
from ..io.arrays import ArraySource, Sliceable, computed, is_lazy, is_sliceable
from ..io.bands import Selection
from ..io.source import EVERYTHING, Box, Source, tiles

_SAMPLE_PIECES = 16  # Together, as many pixels as the largest image that is learnt from whole.
_ROOM = 20  # A piece is best learnt from if a square of this side counts in it.


class PieceReader(NamedTuple):
    """How a raster's pieces become planes. It holds no pixels, so it can go to Dask's workers."""

    selection: Selection
    is_joined: bool  # Whether the bands stay together, as one (H, W, bands) plane.
    channel_axis: int
    nodata: float | None

    def read(self, source: Source, box: Box, mask: Sliceable | None) -> Planes:
        planes = for_estimators(read_planes(source, self.selection, box))
        if mask is not None:
            planes = planes.within(valid_mask(computed(mask), planes.shape))
        return planes.joined() if self.is_joined else planes

    def read_array(self, piece: Sliceable, mask: Sliceable | None) -> Planes:
        """Read what `Raster.cut` gave, once it has been computed."""
        source = ArraySource(piece, self.channel_axis, self.nodata)
        return self.read(source, EVERYTHING, mask)


class Raster:
    """Some bands of an open source, and any mask that can be sliced."""

    def __init__(
        self,
        source: Source,
        selection: Selection,
        mask: Sliceable | ArrayLike | None = None,
        is_joined: bool = False,
    ) -> None:
        self.source = source
        self.layout = selection.layout
        self.shape = source.size(selection.bands)
        self.array = source.array if isinstance(source, ArraySource) else None
        channel_axis = source.axis if isinstance(source, ArraySource) else 2
        self.reader = PieceReader(selection, is_joined, channel_axis, source.nodata)
        self.mask = None if mask is None else _valid_lazy_mask(mask, self.shape)

    def read(self, rows: slice, cols: slice) -> Planes:
        return self.reader.read(self.source, (rows, cols), self._cut_mask(rows, cols))

    def cut(self, rows: slice, cols: slice) -> tuple[Sliceable, Sliceable | None]:
        """A piece of a lazy array and of the mask, for `PieceReader.read_array`."""
        assert isinstance(self.source, ArraySource)
        return self.source.cut((rows, cols)), self._cut_mask(rows, cols)

    def blank(self) -> Planes:
        """A piece of no pixels, which has the image's dtype and bands."""
        if is_lazy(self.array):
            shape = [0, 0]
            if self.array.ndim == 3:
                shape.insert(self.reader.channel_axis, self.source.form.n_bands)
            return self.reader.read_array(np.zeros(shape, self.array.dtype), mask=None)
        one_pixel = self.read(slice(0, 1), slice(0, 1))
        return one_pixel.crop(slice(0), slice(0))

    def pieces(self) -> Iterator[Planes]:
        """Cover the image: in one piece if it is small, or else with a scattered few first."""
        return (self.read(rows, cols) for rows, cols in tiles(self.shape))

    def sample(self) -> list[Planes]:
        """The whole image or, if it is large, some scattered pieces in which pixels count."""
        roomy: list[Planes] = []
        slivers: list[Planes] = []
        for piece in self.pieces():
            valid = valid_pixels(piece[0], 0, piece.shape[0])
            if valid is None or whole_windows(valid, _ROOM).any():
                roomy.append(piece)
            elif valid.any() and len(slivers) < _SAMPLE_PIECES:
                slivers.append(piece)
            if len(roomy) == _SAMPLE_PIECES:
                break
        return roomy or slivers or [piece]

    def _cut_mask(self, rows: slice, cols: slice) -> Sliceable | None:
        return None if self.mask is None else self.mask[rows, cols]


def _valid_lazy_mask(mask: object, shape: tuple[int, int]) -> Sliceable:
    """Check a mask's dtype and shape, without reading it."""
    sliceable = mask if is_sliceable(mask) else np.asarray(mask)
    stand_in = np.broadcast_to(np.zeros((), sliceable.dtype), sliceable.shape)  # Takes no memory.
    valid_mask(stand_in, shape)
    return sliceable
