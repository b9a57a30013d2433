"""Choosing how to label, from the strokes alone.

Strokes keep away from boundaries, so they show all that wide features and smoothing gain, and
little of what they lose. The best score is therefore no guide, and methods are tried in order:

1. Trees of narrow features, if they find nearly all of the strokes that they were not shown.
2. Regions, if they lose none of the strokes that they grew from.
3. Trees of wide features.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ..classify.trees import Trees, grow_extra_trees
from ..features.dense.pieces import FINEST
from ..progress import stage
from ..typing import Array
from . import regions
from .details import DetailLabeller
from .regions import Canvas, RegionLabeller, RegionTrainer
from .samples import N_FOLDS, Samples, deal_folds

type Labeller = DetailLabeller | RegionLabeller

_N_TREES = 24
_N_TRIAL_TREES = 6  # For each fold.
# How many octaves of features trees read. Wide ones take each in turn, which beats any one.
_NARROW = (1, 2)
_WIDE = (3, 4, 5)
_FAULTLESS = 0.96  # The mean recall that narrow features need.
# Regions keep 97% or more of a mosaic's strokes and 93% of each class's. In micrographs with
# particles or thin phases, they keep under 92% and under 70%.
_LEAST_MEAN_KEPT = 0.93
_LEAST_KEPT = 0.75
_MOST_COHERENCE_LOST = 0.02


def choose_labeller(
    samples: Samples,
    canvases: Mapping[int, Canvas],
    depths: Sequence[int],
    generator: np.random.Generator,
) -> Labeller:
    """`canvases` are some of the pieces, by number. `depths` are those of the pooled features."""
    grower = _TreeGrower(samples, depths, generator)
    with stage("Choosing a method", len(_NARROW) + 2) as advance:
        for n_octaves in _NARROW:
            if grower.held_out_recall(n_octaves) >= _FAULTLESS:
                return grower.labeller([n_octaves])
            advance(1)
        by_regions = _grow_regions(samples, canvases)
        advance(1)
        return by_regions or grower.labeller(_WIDE)


class _TreeGrower:
    def __init__(
        self, samples: Samples, depths: Sequence[int], generator: np.random.Generator
    ) -> None:
        self._samples = samples
        self._widths = np.cumsum([0, *depths]).tolist()  # Of so many octaves' features.
        self._generator = generator
        self._folds = deal_folds(samples)

    def labeller(self, octave_counts: Sequence[int]) -> DetailLabeller:
        trees = self._grow(slice(None), octave_counts, _N_TREES)
        return DetailLabeller(trees, max(octave_counts), self._samples.n_classes)

    def held_out_recall(self, n_octaves: int) -> float:
        numbers = self._samples.numbers
        is_found = np.zeros(len(numbers), bool)
        for fold in range(N_FOLDS):
            is_held = self._folds == fold
            if is_held.any() and not is_held.all():
                trees = self._grow(~is_held, [n_octaves], _N_TRIAL_TREES)
                vectors = self._samples.pooled[is_held, : self._widths[n_octaves]]
                found = trees.probabilities(vectors, self._samples.n_classes).argmax(axis=1)
                is_found[is_held] = found == numbers[is_held]
        return float(_recalls(is_found, numbers).mean())

    def _grow(self, rows: Array | slice, octave_counts: Sequence[int], n_trees: int) -> Trees:
        widths = [self._widths[count] for count in np.resize(octave_counts, n_trees)]
        vectors = self._samples.pooled[rows, : max(widths)]
        numbers = self._samples.numbers[rows]
        return grow_extra_trees(vectors, numbers, self._samples.n_classes, widths, self._generator)


def _grow_regions(samples: Samples, canvases: Mapping[int, Canvas]) -> RegionLabeller | None:
    """A labeller of regions, or None if they swallow details."""
    trainer = RegionTrainer(list(canvases.values()), samples.n_classes)
    labeller, first_coherence = trainer.grown(samples.oriented, samples.numbers)

    found = np.full(len(samples.numbers), -1)
    coherences = []
    shift = regions.OCTAVE - FINEST
    for piece, canvas in canvases.items():
        numbers, coherence = labeller.label_canvas(canvas, keeps_strokes=False)
        own = samples.pieces == piece
        found[own] = numbers[samples.rows[own] >> shift, samples.cols[own] >> shift]
        coherences.append(coherence)

    kept = _recalls((found == samples.numbers)[found >= 0], samples.numbers[found >= 0])
    keeps_strokes = kept.mean() >= _LEAST_MEAN_KEPT and kept.min() >= _LEAST_KEPT
    # True regions teach the model to need less smoothing. Mixed ones confuse it.
    has_learnt = np.mean(coherences) >= first_coherence - _MOST_COHERENCE_LOST
    return labeller if keeps_strokes and has_learnt else None


def _recalls(is_found: Array, numbers: Array) -> Array:
    """The share found of each class that has samples."""
    sizes = np.bincount(numbers)
    return np.bincount(numbers, is_found)[sizes > 0] / sizes[sizes > 0]
