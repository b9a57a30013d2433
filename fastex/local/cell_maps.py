"""Any local descriptor as dense maps, which can be pooled more widely and read at any place."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..kernels import cells
from ..kernels.cells import TILE
from ..typing import Array
from .descriptor import Descriptors
from .strips import StripPlace


class CellMap(NamedTuple):
    """Some values for each square cell of a piece of an image."""

    values: Array  # (rows, cols, channels) float32, contiguous. NaN where a cell has none.
    octave: int  # A cell's side is 2 to this power, in pixels.

    @property
    def depth(self) -> int:
        return self.values.shape[2]

    def halved(self) -> CellMap:
        """Pool into cells twice as wide, each of which draws a little on its neighbours."""
        height, width, depth = self.values.shape
        out = np.empty((height // 2, width // 2, depth), np.float32)
        cells.halve(self.values, out)
        return CellMap(out, self.octave + 1)

    def pooled(self, octave: int) -> CellMap:
        """Halve it until it is at least this coarse."""
        return self if self.octave >= octave else self.halved().pooled(octave)

    def up_to(self, octave: int) -> Iterator[CellMap]:
        """Yield it, and then its pools as far as this octave."""
        yield self
        if self.octave < octave:
            yield from self.halved().up_to(octave)

    def enlarged(self, octave: int) -> CellMap:
        """Interpolate it in finer cells. A gap gives 0."""
        shape = [side << (self.octave - octave) for side in self.values.shape[:2]]
        rows, cols = np.indices(shape).reshape(2, -1)
        return CellMap(read_cells([self], octave, rows, cols).reshape(*shape, -1), octave)


def side_by_side(maps: Sequence[CellMap]) -> CellMap:
    """Join the channels of maps of one octave."""
    if len(maps) == 1:
        return maps[0]
    # A cell's channels are copied as one item, which is several times quicker.
    fields = [(str(number), np.void, one.values[0, 0].nbytes) for number, one in enumerate(maps)]
    out = np.empty((*maps[0].values.shape[:2], 1), fields)
    for name, one in zip(out.dtype.fields or (), maps, strict=True):
        out[name] = one.values.view(out.dtype[name])
    return CellMap(out.view(np.float32), maps[0].octave)


def read_cells(maps: Sequence[CellMap], octave: int, rows: Array, cols: Array) -> Array:
    """The maps' channels side by side, as (n, total), at some cells no coarser than theirs.

    They are interpolated, and a gap gives 0.
    """
    out = np.empty((len(rows), sum(one.depth for one in maps)), np.float32)
    rows = np.ascontiguousarray(rows, np.int64)
    cols = np.ascontiguousarray(cols, np.int64)
    first_column = 0
    for one in maps:
        cells.interpolate(one.values, one.octave - octave, rows, cols, first_column, out)
        first_column += one.depth
    return out


def read_tiles(maps: Sequence[CellMap], octave: int, top: int, cols: range) -> Array:
    """The same for a row of square tiles of cells, as (n_tiles, total, `TILE`²), and quicker."""
    out = np.empty((len(cols) // TILE, sum(one.depth for one in maps), TILE**2), np.float32)
    first_channel = 0
    for one in maps:
        cells.interpolate_tiles(
            one.values, one.octave - octave, top, cols.start, first_channel, out
        )
        first_channel += one.depth
    return out


def lay_on_cells(found: Descriptors, place: StripPlace, coarsest: int) -> list[CellMap]:
    """A map for each grid, in which a cell has the descriptor whose centre is nearest to its own.

    Cells are as wide as the grid's spacing allows, up to the octave `coarsest`. The strip's pixels
    must start and end at multiples of that side.
    """
    maps = []
    for values, (grid,), is_counted in found.by_grid():
        if is_counted is not None:
            values = np.where(is_counted[:, None], values, np.float32(np.nan))
        by_patch = values.reshape(*grid.shape, -1)
        by_patch = by_patch[:, :, 0] if grid.repeats == 1 else by_patch.mean(axis=2)
        spacing = round(grid.rows.step / grid.zoom)
        octave = min(max(spacing, 1).bit_length() - 1, coarsest)
        along_axes = zip(grid.extents(), (place.rows, place.cols), strict=True)
        for axis, (extents, pixels) in enumerate(along_axes):
            nearest = _nearest_patches(extents.mean(axis=1), pixels, 2**octave)
            if not np.array_equal(nearest, np.arange(len(extents))):
                by_patch = by_patch.take(nearest, axis=axis)
        maps.append(CellMap(np.ascontiguousarray(by_patch), octave))
    return maps


def _nearest_patches(centres: Array, pixels: range, side: int) -> Array:
    """Along one axis: the patch whose centre is nearest to each cell's."""
    cell_centres = np.arange(pixels.start, pixels.stop, side) + side / 2
    return np.searchsorted((centres[:-1] + centres[1:]) / 2, cell_centres)
