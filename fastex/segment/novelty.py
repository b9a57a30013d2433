"""Doubting the parts of an image that look like nothing in the training images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..checks import valid_array
from ..encoding.linear_algebra import nearest_distances
from ..features.dense.pieces import DenseFeatures, Wanted
from ..features.dense.surveys import thinned
from ..io.source import Box
from ..local.cell_maps import CellMap
from ..typing import Array
from .regions import LEAST_SPREAD

_OCTAVE = 4  # Of the cells that are judged. Narrower ones differ by chance as much as textures do.
_DRAWN_OCTAVE = 2  # Doubt is interpolated as finely as this.
_N_POOLED = 3  # The octaves of pooled features that may be judged.
_MOST_CELLS = 2**14  # Of all the training images.
_MOST_VALUES = 2**21  # Of those cells in one map, so that many bands take no more memory.
_N_PROTOTYPES = 128  # From all over, and as many again of the oddest, such as a rare class's.
_USUAL_SHARE = 0.95  # Of the training cells, which are within the *usual* distance of a prototype.
_LEAST_USUAL = 1.0  # In deviations. The cells of a drawn pattern may all be the same.
# In usual distances. Other images of the same material stay within the first.
_DOUBT_BEGINS = 1.3
_DOUBT_IS_FULL = 2.0
_MOST_DOUBT = 0.9  # What is left keeps the order of the classes.


class Novelty(NamedTuple):
    """Some cells of the training images."""

    centres: Array  # (n_features,) float32
    units: Array  # Likewise. In them, the usual distance is 1.
    prototypes: Array  # (n, n_features) float32, in those units.

    def doubt(self, features: DenseFeatures, wanted: Wanted, box: Box) -> Array:
        """For each of a box's pixels, the weight that even probabilities get beside its own."""
        cells = _judged_maps(features)[_choice(wanted)].pooled(_OCTAVE).values
        vectors = (cells.reshape(-1, len(self.units)) - self.centres) / self.units
        distances = nearest_distances(vectors, self.prototypes).reshape(*cells.shape[:2], 1)
        ramp = (distances - _DOUBT_BEGINS) / (_DOUBT_IS_FULL - _DOUBT_BEGINS)
        fine = CellMap(_MOST_DOUBT * ramp.clip(0, 1), _OCTAVE).enlarged(_DRAWN_OCTAVE).values
        rows, cols = (np.arange(span.start, span.stop) >> _DRAWN_OCTAVE for span in box)
        return fine[rows, :, 0].take(cols, axis=1)

    def check(self, blank: DenseFeatures, wanted: Wanted) -> None:
        depth = _judged_maps(blank)[_choice(wanted)].depth
        valid_array("centres", self.centres, np.float32, depth)
        valid_array("prototypes", self.prototypes, np.float32, None, depth)
        if valid_array("units", self.units, np.float32, depth).min() <= 0:
            raise ValueError("units must be above 0")


def sample_cells(features: DenseFeatures, n_pieces: int) -> list[Array]:
    """Some cells of one of so many training pieces, in each map that may come to be judged."""
    samples = []
    for one in _judged_maps(features):
        vectors = one.pooled(_OCTAVE).values.reshape(-1, one.depth)
        counted = vectors[~np.isnan(vectors).any(axis=1)]
        count = min(_MOST_CELLS, _MOST_VALUES // one.depth) // n_pieces + 1
        samples.append(thinned(counted, count))
    return samples


def learn_novelty(samples: Sequence[list[Array]], wanted: Wanted) -> Novelty:
    """`samples` has each piece's `sample_cells`, and `wanted` says what the labeller reads."""
    vectors = np.concatenate([of_piece[_choice(wanted)] for of_piece in samples])
    if not len(vectors):  # A descriptor found no whole patch.
        vectors = np.zeros((1, vectors.shape[1]), np.float32)
    centres = vectors.mean(axis=0)
    spreads = vectors.std(axis=0) + LEAST_SPREAD
    scaled = (vectors - centres) / spreads
    common = thinned(scaled, min(_N_PROTOTYPES, len(scaled) // 4 + 1))
    distances = nearest_distances(scaled, common)
    oddest = scaled[np.argsort(distances, kind="stable")[-_N_PROTOTYPES:]]
    usual = max(float(np.quantile(distances, _USUAL_SHARE)), _LEAST_USUAL)
    return Novelty(centres, spreads * usual, np.vstack([common, oddest]) / usual)


def _judged_maps(features: DenseFeatures) -> list[CellMap]:
    return features.pooled[:_N_POOLED] + features.oriented


def _choice(wanted: Wanted) -> int:
    """Which of those maps is judged: the widest that the labeller reads anyway."""
    return -1 if wanted.is_oriented else min(wanted.n_octaves, _N_POOLED) - 1
