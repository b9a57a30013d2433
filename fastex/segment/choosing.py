"""Choosing how to label, from the strokes alone.

Strokes keep away from boundaries, so they show all that wide features and smoothing gain, and
little of what they lose. The best score is therefore no guide, and methods are tried in order:

1. Trees of narrow features, if they find nearly all of the strokes that they were not shown. But
   if they doubt much of the rest, regions may overrule their doubts.
2. Regions, if they lose none of the strokes that they grew from.
3. Trees of narrow features, if they find most of those strokes.
4. Trees of wide features, which see orientation only if they clearly need to.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..classify.trees import Trees, grow_extra_trees
from ..features.dense.pieces import FINEST
from ..progress import stage
from ..typing import Array
from . import regions
from .details import DetailLabeller
from .narrow_votes import NarrowVotes
from .regions import Canvas, RegionLabeller, RegionTrainer
from .samples import N_FOLDS, Samples, deal_folds

type Labeller = DetailLabeller | RegionLabeller

N_NARROW_OCTAVES = 2

_N_TREES = 24
_N_TRIAL_TREES = 6  # For each fold.
# Mean recalls of held-out strokes.
_FAULTLESS = 0.96
_GOOD = 0.92
_CLEARLY_BETTER = 0.1  # Over the noise that a few strokes give.
# Regions keep 97% or more of a mosaic's strokes and 93% of each class's. In micrographs with
# particles or thin phases, they keep under 92% and under 70%.
_LEAST_MEAN_KEPT = 0.93
_LEAST_KEPT = 0.75
_ERASED = 0.25  # Of one stroke. Regions keep over half of each of a mosaic's.
_LEAST_MEANT = 4  # Samples. A smaller stroke may be a slip of the hand.
_MOST_COHERENCE_LOST = 0.02  # By growing. In mosaics, it rises.
_MOST_CHANGED = 0.03  # Of the cells, by learning from degraded copies.


class _View(NamedTuple):
    """What trees read."""

    octave_counts: tuple[int, ...]  # Of pooled features. Each tree takes the next, in turn.
    is_oriented: bool = False  # Whether the oriented features come before those.


_NARROWEST = _View((1,))
_NARROW = _View((N_NARROW_OCTAVES,))
_WIDE = _View((3, 4, 5))  # A mixture beats any one of them.
_ORIENTED = _View((2, 3), is_oriented=True)
_UNORIENTED = _View((3,))  # As wide as that, so that it gains as much from strokes that lie close.


def choose_labeller(
    samples: Samples,
    canvases: Mapping[int, Canvas],
    depths: Sequence[int],
    generator: np.random.Generator,
) -> Labeller:
    """`canvases` are some of the pieces, by number. `depths` are those of the pooled features."""
    grower = _TreeGrower(samples, depths, generator)
    with stage("Choosing a method", 3) as advance:
        if grower.held_out_recall(_NARROWEST) >= _FAULTLESS:
            return _unless_flattered(grower.labeller(_NARROWEST), samples, canvases)
        narrow_recall = grower.held_out_recall(_NARROW)
        if narrow_recall >= _FAULTLESS:
            return _unless_flattered(grower.labeller(_NARROW), samples, canvases)
        advance(1)
        if by_regions := _grow_regions(samples, canvases):
            return by_regions
        advance(1)
        if narrow_recall >= _GOOD:
            return grower.labeller(_NARROW)
        gain = grower.held_out_recall(_ORIENTED) - grower.held_out_recall(_UNORIENTED)
        return grower.labeller(_ORIENTED if gain >= _CLEARLY_BETTER else _WIDE)


def _unless_flattered(
    narrow: DetailLabeller, samples: Samples, canvases: Mapping[int, Canvas]
) -> Labeller:
    """Strokes may miss much of a texture. The trees are then in doubt over much of the rest."""
    votes = NarrowVotes(narrow.trees, samples, canvases.values())
    if not votes.are_in_doubt():
        return narrow
    return _grow_regions(samples, canvases, votes) or narrow


class _TreeGrower:
    def __init__(
        self, samples: Samples, depths: Sequence[int], generator: np.random.Generator
    ) -> None:
        self._samples = samples
        self._depths = depths
        self._generator = generator
        self._folds = deal_folds(samples)

    def labeller(self, view: _View) -> DetailLabeller:
        trees = self._grow(view, slice(None), _N_TREES)
        n_octaves = max(view.octave_counts)
        return DetailLabeller(trees, n_octaves, view.is_oriented, self._samples.n_classes)

    def held_out_recall(self, view: _View) -> float:
        numbers = self._samples.numbers
        is_found = np.bincount(numbers)[numbers] == 1  # A class's only sample cannot be tested.
        for fold in range(N_FOLDS):
            is_held = self._folds == fold
            if is_held.any() and not is_held.all():
                trees = self._grow(view, ~is_held, _N_TRIAL_TREES)
                votes = trees.probabilities(self._vectors(view, is_held), self._samples.n_classes)
                is_found[is_held] |= votes.argmax(axis=1) == numbers[is_held]
        return float(_recalls(is_found, numbers).mean())

    def _vectors(self, view: _View, rows: Array | slice) -> Array:
        pooled = self._samples.pooled[rows, : sum(self._depths[: max(view.octave_counts)])]
        return np.hstack([self._samples.oriented[rows], pooled]) if view.is_oriented else pooled

    def _grow(self, view: _View, rows: Array | slice, n_trees: int) -> Trees:
        n_oriented = self._samples.oriented.shape[1] if view.is_oriented else 0
        counts = np.resize(view.octave_counts, n_trees)
        widths = [n_oriented + sum(self._depths[:count]) for count in counts]
        vectors = self._vectors(view, rows)
        numbers = self._samples.numbers[rows]
        return grow_extra_trees(vectors, numbers, self._samples.n_classes, widths, self._generator)


class _Trial(NamedTuple):
    """How a labeller of regions does on the canvases."""

    labeller: RegionLabeller
    at_probes: Array  # The number of each one's class.
    coherence: float
    keeps_strokes: bool


def _grow_regions(
    samples: Samples, canvases: Mapping[int, Canvas], rival: NarrowVotes | None = None
) -> RegionLabeller | None:
    """A labeller of regions, or None if they swallow details.

    `rival` may know of details that have no strokes.
    """
    trainer = RegionTrainer(list(canvases.values()), samples)
    labeller, first_coherence = trainer.grown()
    plain = _try_regions(labeller, samples, canvases)
    # True regions teach the model to need less smoothing. Mixed ones confuse it.
    if not plain.keeps_strokes or plain.coherence < first_coherence - _MOST_COHERENCE_LOST:
        return None
    if rival is not None and rival.show_details(plain.at_probes):
        return None

    # Noise or sharpness may be just what tells the classes apart.
    tolerant = _try_regions(trainer.tolerant(labeller), samples, canvases)
    changed = np.mean(tolerant.at_probes != plain.at_probes)
    is_harmless = tolerant.keeps_strokes and changed <= _MOST_CHANGED
    return tolerant.labeller if is_harmless else labeller


def _try_regions(
    labeller: RegionLabeller, samples: Samples, canvases: Mapping[int, Canvas]
) -> _Trial:
    found = np.full(len(samples.numbers), -1)
    at_probes = []
    coherences = []
    shift = regions.OCTAVE - FINEST
    for piece, canvas in canvases.items():
        numbers, coherence = labeller.label_canvas(canvas, keeps_strokes=False)
        own = samples.pieces == piece
        found[own] = numbers[samples.rows[own] >> shift, samples.cols[own] >> shift]
        at_probes.append(numbers[canvas.probes])
        coherences.append(coherence)
    coherence = float(np.mean(coherences))
    return _Trial(labeller, np.concatenate(at_probes), coherence, _keeps_strokes(found, samples))


def _keeps_strokes(found: Array, samples: Samples) -> bool:
    """`found` has the class that each sample was given, or −1 if it was not tested."""
    is_tested = found >= 0
    is_kept = (found == samples.numbers)[is_tested]
    by_class = _recalls(is_kept, samples.numbers[is_tested])
    if by_class.mean() < _LEAST_MEAN_KEPT or by_class.min() < _LEAST_KEPT:
        return False
    # One small stroke may be a correction, which must show.
    strokes = samples.stroke_numbers()[is_tested]
    sizes = np.bincount(strokes)
    is_erased = np.bincount(strokes, is_kept) < _ERASED * sizes
    return not is_erased[sizes >= _LEAST_MEANT].any()


def _recalls(is_found: Array, numbers: Array) -> Array:
    """The share found of each class that has samples."""
    sizes = np.bincount(numbers)
    return np.bincount(numbers, is_found)[sizes > 0] / sizes[sizes > 0]
