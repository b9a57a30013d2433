"""Local descriptors whose patches tile an image, so that every pixel has some."""

from abc import abstractmethod

import numpy as np

from ...image.pixels import gapped_pixels
from ...intensity.scale import gain
from ...kernels import cell_measures, edges
from ...local.cell_maps import CellMap
from ...local.descriptor import Descriptors, LocalDescriptor
from ...local.strips import Strip
from ...typing import Array

COARSEST = 5  # The octave of the widest cells. Wider ones lost on micrographs.
ALIGNMENT = 2**COARSEST  # Cells start at multiples of their side in the whole image.


class Octaves:
    """A strip's grey plane, halved again and again, each when it is first asked for."""

    def __init__(self, strip: Strip) -> None:
        rows, cols, *_ = strip.place
        skipped = np.s_[-rows.start % ALIGNMENT :, -cols.start % ALIGNMENT :]
        self.top = rows.start + skipped[0].start
        self.left = cols.start + skipped[1].start
        pixels, _ = gapped_pixels(strip.image.crop(*skipped))
        plane = padded_to_cells(np.multiply(pixels, gain(strip.image), dtype=np.float32))
        self._planes = [CellMap(plane[..., None], octave=0)]

    def plane(self, octave: int) -> Array:
        while len(self._planes) <= octave:
            self._planes.append(self._planes[-1].halved())
        return self._planes[octave].values[..., 0]

    def framed(self, octave: int) -> Array:
        plane = self.plane(octave)
        height, width = plane.shape
        out = np.zeros((height + 2) * (width + 2) + cell_measures.SPARE_VALUES, np.float32)
        cell_measures.frame(plane, out)
        return out


def padded_to_cells(values: Array, least_side: int = 1) -> Array:
    """Add gaps below and right of float (H, W, ...), until the widest cells tile it."""
    sides = [max(side, least_side) for side in values.shape[:2]]
    shape = [side + -side % ALIGNMENT for side in sides]
    if shape == [*values.shape[:2]]:
        return np.ascontiguousarray(values)
    out = np.full((*shape, *values.shape[2:]), np.nan, values.dtype)
    out[: len(values), : values.shape[1]] = values
    return out


class CellDescriptor(LocalDescriptor):
    """One vector for each square of `side` pixels, once the image is halved `octave` times.

    It expects pixels in units of the image's deviation, about 0.
    """

    length: int

    def __init__(self, octave: int) -> None:
        self.octave = octave

    @abstractmethod
    def measure(self, octaves: Octaves, out: Array) -> None:
        """Fill `out`, (rows, cols, length)."""

    @property
    def span(self) -> int:
        return self.side << self.octave

    @property
    def margin(self) -> int:
        return ALIGNMENT + (3 << self.octave)  # Halving, filling gaps and filters each read one.

    def describe(self, strip: Strip) -> Descriptors:
        octaves = strip.cached(Octaves)
        height, width = octaves.plane(self.octave).shape
        values = np.empty((height // self.side, width // self.side, self.length), np.float32)
        self.measure(octaves, values)

        grid = strip.place.grid(self.side, self.side, zoom=0.5**self.octave)
        top = (grid.rows.start - (octaves.top >> self.octave)) // self.side
        left = (grid.cols.start - (octaves.left >> self.octave)) // self.side
        own = values[top:, left:][: len(grid.rows), : len(grid.cols)].reshape(-1, self.length)
        is_gap = np.isnan(own[:, -1])
        return Descriptors(own, (grid,), ~is_gap if is_gap.any() else None)


class EdgeCells(CellDescriptor):
    """The default features' votes for edges and lines, and a soft histogram of their strength."""

    side = 2
    length = cell_measures.N_EDGE_VALUES

    def measure(self, octaves: Octaves, out: Array) -> None:
        (factors,), _ = edges.banks((0.0,))
        cell_measures.edge_cells(octaves.framed(self.octave), factors, out)


class ToneCells(CellDescriptor):
    """A soft histogram of the pixels' values."""

    side = 2
    length = cell_measures.N_BINS

    def measure(self, octaves: Octaves, out: Array) -> None:
        cell_measures.tone_cells(octaves.plane(self.octave), out)


class Curvatures(CellDescriptor):
    """The value, the slope, and the greatest and least curvature, which tell spots from ridges."""

    side = 1
    length = cell_measures.N_CURVATURES

    def measure(self, octaves: Octaves, out: Array) -> None:
        cell_measures.curvatures(octaves.framed(self.octave), out)


def without_orientation(edge_map: CellMap) -> CellMap:
    """What a turn leaves of a map of `EdgeCells`."""
    out = np.empty((*edge_map.values.shape[:2], cell_measures.N_INVARIANTS), np.float32)
    by_cell = edge_map.values.reshape(-1, edge_map.depth)
    cell_measures.invariants(by_cell, out.reshape(len(by_cell), -1))
    return CellMap(out, edge_map.octave)
