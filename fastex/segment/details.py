"""Labelling phases, particles and needles: extremely randomised trees, lightly smoothed."""

from typing import NamedTuple

import numpy as np

from ..checks import valid_flag, valid_int
from ..classify.trees import Trees
from ..features.dense.pieces import FINEST, N_OCTAVES, POOLED_REACH, DenseFeatures, Wanted
from ..io.source import Box
from ..kernels.cells import TILE
from ..kernels.runtime import map_ranges
from ..local.cell_maps import CellMap, read_tiles
from ..maps.pixel_map import Reach
from ..typing import Array
from .smoothing import Smoother, Smoothing

_SMOOTHING = Smoothing(strength=0.7, n_steps=8)  # Enough for specks, and not for a particle.
_MOST_UNSMOOTHED = 2  # Octaves. So few are chosen only when they make few specks.


class DetailLabeller(NamedTuple):
    """Trees that read the pooled features of the first `n_octaves`, after any oriented ones."""

    trees: Trees
    n_octaves: int
    is_oriented: bool
    n_classes: int

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.is_oriented, self.n_octaves)

    @property
    def reach(self) -> int:
        """In pixels."""
        return POOLED_REACH + self._smoothing_reach

    @property
    def octave(self) -> int:
        return FINEST

    def label_cells(self, features: DenseFeatures, guide: CellMap, box: Box) -> Array:
        """Each cell's (n_classes, rows, cols) probabilities. Only those round `box` are needed."""
        maps = self._maps(features)
        out = np.zeros((self.n_classes, *guide.values.shape[:2]), np.float32)
        needed = Reach(self._smoothing_reach, TILE << FINEST).around(box)
        rows, cols = (
            range(side)[span.start >> FINEST : span.stop >> FINEST]
            for side, span in zip(out.shape[1:], needed, strict=True)
        )

        def label_strip(start: int, stop: int) -> None:
            top = rows[start]
            packets = read_tiles(maps, FINEST, top, cols)
            found = self.trees.packet_probabilities(packets, self.n_classes)
            by_row = found.reshape(self.n_classes, -1, TILE, TILE).swapaxes(1, 2)
            strip = out[:, top : top + TILE, cols.start : cols.stop]
            strip[...] = by_row.reshape(strip.shape)

        map_ranges(label_strip, len(rows), TILE)
        return Smoother(guide).overrule(out, _SMOOTHING) if self._is_smoothed else out

    def _maps(self, features: DenseFeatures) -> list[CellMap]:
        oriented = features.oriented if self.is_oriented else []
        return oriented + features.pooled[: self.n_octaves]

    @property
    def _is_smoothed(self) -> bool:
        return self.n_octaves > _MOST_UNSMOOTHED

    @property
    def _smoothing_reach(self) -> int:
        """In pixels. Without smoothing, a pixel still reads the next cell."""
        return (_SMOOTHING.reach if self._is_smoothed else 1) << FINEST

    def check(self, blank: DenseFeatures, n_classes: int) -> None:
        valid_flag("is_oriented", self.is_oriented)
        valid_int("n_octaves", self.n_octaves, 1, N_OCTAVES)
        valid_int("n_classes", self.n_classes, n_classes, n_classes)
        if not isinstance(self.trees, Trees):
            raise ValueError("the labeller has no trees")
        self.trees.check(sum(one.depth for one in self._maps(blank)), n_classes)
