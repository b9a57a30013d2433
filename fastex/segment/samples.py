"""Drawing training samples from the strokes, and dealing whole strokes into folds."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from skimage.measure import label as number_pieces

from ..features.dense.pieces import FINEST, DenseFeatures
from ..local.cell_maps import read_cells
from ..typing import Array
from .strokes import Piece

N_FOLDS = 3

_MOST_SAMPLES = 2**14  # Beyond this, trees slow down more than they improve.
_MOST_IN_ONE_FOLD = 0.7  # Of a class's samples. With more, its strokes are cut up.


class Samples(NamedTuple):
    """Labelled cells of the finest octave."""

    numbers: Array  # Of their classes.
    pieces: Array  # The number of the piece that each is from,
    rows: Array  # and where it lies in that.
    cols: Array
    strokes: Array  # The number of its stroke, within the piece.
    oriented: Array  # (n, n_features)
    pooled: Array

    @property
    def n_classes(self) -> int:
        return int(self.numbers.max()) + 1

    def stroke_numbers(self) -> Array:
        """The number of each one's stroke, among those of all the pieces."""
        keys = self.pieces * (self.strokes.max() + 1) + self.strokes
        return np.unique(keys, return_inverse=True)[1]

    @classmethod
    def joined(cls, parts: Sequence[Samples]) -> Samples:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def sampling_rates(areas: Counter[int], classes: Array) -> Array:
    """The share to draw of each class's pixels. A rare class gives more of its own."""
    sizes = np.array([areas[label] for label in classes.tolist()])
    quotas = _MOST_SAMPLES * np.sqrt(sizes) / np.sqrt(sizes).sum()
    return np.minimum(quotas / sizes, 1)


def draw_samples(
    piece: Piece,
    number: int,
    features: DenseFeatures,
    classes: Array,
    rates: Array,
    generator: np.random.Generator,
) -> Samples:
    """Sample one piece, which is the `number`-th. A cell is taken once for each class in it."""
    rows, cols, labels = piece.own_pixels()
    numbers = classes.searchsorted(labels)
    chosen = []
    for class_number in np.flatnonzero(np.bincount(numbers)):
        members = np.flatnonzero(numbers == class_number)
        count = math.ceil(rates[class_number] * len(members))
        members = generator.choice(members, count, replace=False)
        cells = (rows[members] >> FINEST) * piece.labels.shape[1] + (cols[members] >> FINEST)
        chosen.append(members[np.unique(cells, return_index=True)[1]])

    kept = np.concatenate(chosen)
    strokes = number_pieces(piece.labels)[rows[kept], cols[kept]]
    rows = rows[kept] >> FINEST
    cols = cols[kept] >> FINEST
    oriented = read_cells(features.oriented, FINEST, rows, cols)
    pooled = read_cells(features.pooled, FINEST, rows, cols)
    return Samples(numbers[kept], np.full(len(kept), number), rows, cols, strokes, oriented, pooled)


def deal_folds(samples: Samples) -> Array:
    """Each sample's fold. Neighbours on a stroke are nearly copies, so strokes stay whole."""
    folds = np.empty(len(samples.numbers), np.intp)
    keys = samples.stroke_numbers()
    for number in np.unique(samples.numbers):
        members = np.flatnonzero(samples.numbers == number)
        _, strokes, sizes = np.unique(keys[members], return_inverse=True, return_counts=True)
        if sizes.max() <= _MOST_IN_ONE_FOLD * len(members):
            folds[members] = _evenly(sizes)[strokes]
        else:
            rows = samples.rows[members]
            cols = samples.cols[members]
            along = rows if np.ptp(rows) > np.ptp(cols) else cols
            order = np.lexsort([along, strokes])
            folds[members[order]] = np.arange(len(members)) * N_FOLDS // len(members)
    return folds


def _evenly(sizes: Array) -> Array:
    """Give each stroke, from the largest down, to the fold that has least."""
    folds = np.empty(len(sizes), np.intp)
    totals = [0] * N_FOLDS
    for stroke in np.argsort(-sizes, kind="stable"):
        fold = folds[stroke] = totals.index(min(totals))
        totals[fold] += sizes[stroke]
    return folds
