"""Labelling wide regions of texture: a linear model of oriented features, strongly smoothed.

A few strokes show little of each texture. So they are grown into regions, from which the model
learns again.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
lazy from skimage.measure import label as number_pieces

from ..checks import valid_array
from ..encoding.linear_algebra import one_blas_thread
from ..features.dense.pieces import ORIENTED, ORIENTED_MAP, ORIENTED_REACH, DenseFeatures, Wanted
from ..io.source import Box
from ..kernels import projection
from ..local.cell_maps import CellMap, read_cells
from ..typing import Array
from .samples import Samples
from .smoothing import Smoother, Smoothing, softmax

OCTAVE = 2  # Of the cells that are labelled.

_SMOOTHING = Smoothing(strength=5, n_steps=12)  # More steps gained nothing.
_N_ROUNDS = 3  # Of growing.
_N_GROWN_SAMPLES = 4096  # From each piece.
_CLEAN_PER_DEGRADED = 3  # Samples. More degraded ones cost clean images more than they gain.
_BLOCK = 400  # Features that share a covariance: five planes'. More is slower, and no better.
LEAST_SPREAD = 0.02  # Of a feature, so that one that hardly varies is not amplified.
_LEAST_VARIANCE = 1e-3  # Within classes, as a share of the whole. Drawn patterns have none.


class Caution(NamedTuple):
    """How far a linear discriminant distrusts its samples."""

    shrinkage: float  # Of their covariance, towards a sphere.
    temperature: float  # Divides the scores, since neighbouring cells repeat the same evidence.


_OF_STROKES = Caution(shrinkage=0.3, temperature=10)
_OF_REGIONS = Caution(shrinkage=0.03, temperature=4)


class Canvas(NamedTuple):
    """A training piece, on which strokes can grow."""

    features: CellMap  # Oriented.
    smoother: Smoother
    strokes: Array  # For each cell: 1 more than its class's number, or 0.
    probes: tuple[Array, Array]  # The rows and columns of `spread_cells`.
    narrow: Array  # (n_probes, n_features): the pooled features of the first octaves there.
    degraded_features: Callable[[], CellMap]  # Oriented.


class RegionLabeller(NamedTuple):
    """A linear score for each class."""

    weights: Array  # (n_classes, n_features) float32
    offsets: Array

    @property
    def wanted(self) -> Wanted:
        return ORIENTED_MAP

    @property
    def octave(self) -> int:
        return OCTAVE

    @property
    def reach(self) -> int:
        """In pixels."""
        return ORIENTED_REACH + (_SMOOTHING.reach << OCTAVE)

    def label_cells(self, features: DenseFeatures, guide: CellMap, box: Box) -> Array:
        """Each cell's (n_classes, rows, cols) probabilities. Only those round `box` are needed."""
        return Smoother(guide).overrule(self.probabilities(features.oriented[0]), _SMOOTHING)

    def probabilities(self, features: CellMap) -> Array:
        """Those of each cell, before smoothing."""
        n_classes, n_features = self.weights.shape
        scores = np.empty((*features.values.shape[:2], n_classes), np.float32)
        vectors = features.values.reshape(-1, n_features)
        projection.project(vectors, projection.pack(self.weights), scores.reshape(-1, n_classes))
        by_cell = CellMap(scores + self.offsets, ORIENTED).enlarged(OCTAVE).values
        return softmax(np.ascontiguousarray(np.moveaxis(by_cell, 2, 0)))

    def label_canvas(self, canvas: Canvas, keeps_strokes: bool) -> tuple[Array, float]:
        """Each cell's class, and the *coherence*: the share of cells that smoothing left alone."""
        probabilities = self.probabilities(canvas.features)
        strokes = canvas.strokes if keeps_strokes else None
        numbers = canvas.smoother.smooth(probabilities, _SMOOTHING, strokes).argmax(axis=0)
        chosen = np.take_along_axis(probabilities, numbers[None], axis=0)[0]
        is_left_alone = chosen == probabilities.max(axis=0)
        return numbers, float(is_left_alone[canvas.smoother.counts].mean())

    def check(self, blank: DenseFeatures, n_classes: int) -> None:
        valid_array("weights", self.weights, np.float32, n_classes, blank.oriented[0].depth)
        valid_array("offsets", self.offsets, np.float32, n_classes)


class RegionTrainer:
    """Fits labellers, from the strokes' samples and the canvases that they lie on."""

    def __init__(self, canvases: Sequence[Canvas], samples: Samples) -> None:
        self._canvases = canvases
        self._samples = samples
        self._vectors = self._at_probes([canvas.features for canvas in canvases])
        self._spreads = self._vectors.std(axis=0) + LEAST_SPREAD

    def grown(self) -> tuple[RegionLabeller, float]:
        """Learn from the strokes, and then from the regions that they lie in.

        Also returns the mean coherence that the strokes alone gave.
        """
        labeller = self._discriminant(self._samples.oriented, self._samples.numbers, _OF_STROKES)
        coherences = []
        for _ in range(_N_ROUNDS):
            found, coherence = self._grow(labeller)
            coherences.append(coherence)
            labeller = self._of_regions(self._vectors, found)
        return labeller, coherences[0]

    def tolerant(self, labeller: RegionLabeller) -> RegionLabeller:
        """Learn again, from degraded copies of a labeller's regions as well.

        Without them it leans on the faintest detail, which the least noise or blur overturns.
        """
        found, _ = self._grow(labeller)
        copies = self._at_probes([canvas.degraded_features() for canvas in self._canvases])
        some = slice(None, None, _CLEAN_PER_DEGRADED)
        vectors = np.concatenate([self._vectors, copies[some]])
        return self._of_regions(vectors, np.concatenate([found, found[some]]))

    def _at_probes(self, maps: Sequence[CellMap]) -> Array:
        pairs = zip(maps, self._canvases, strict=True)
        return np.concatenate([read_cells([one], OCTAVE, *canvas.probes) for one, canvas in pairs])

    def _grow(self, labeller: RegionLabeller) -> tuple[Array, float]:
        """1 more than each probe's class's number, or 0 if it is unknown. And the coherence."""
        by_canvas = []
        coherences = []
        for canvas in self._canvases:
            labelled, coherence = labeller.label_canvas(canvas, keeps_strokes=True)
            by_canvas.append(_round_strokes(labelled + 1, canvas.strokes)[canvas.probes])
            coherences.append(coherence)
        return np.concatenate(by_canvas), float(np.mean(coherences))

    def _of_regions(self, vectors: Array, found: Array) -> RegionLabeller:
        return self._discriminant(
            np.concatenate([self._samples.oriented, vectors[found > 0]]),
            np.concatenate([self._samples.numbers, found[found > 0] - 1]),
            _OF_REGIONS,
        )

    def _discriminant(self, vectors: Array, numbers: Array, caution: Caution) -> RegionLabeller:
        """Fisher's, with equal priors. Every class has samples."""
        members = (numbers == np.arange(self._samples.n_classes)[:, None]).astype(np.float32)
        centre = vectors.mean(axis=0)
        scaled = vectors - centre
        scaled /= self._spreads
        with one_blas_thread():
            means = members @ scaled / members.sum(axis=1, keepdims=True)
            scaled -= means[numbers]
            blocks = [np.s_[:, start : start + _BLOCK] for start in range(0, len(centre), _BLOCK)]
            parts = [_whitened(means[one], scaled[one], caution.shrinkage) for one in blocks]
        # Blocks repeat some of each other's evidence.
        directions = np.hstack(parts) / (caution.temperature * math.sqrt(len(blocks)))
        weights = directions / self._spreads
        offsets = -(directions * means).sum(axis=1) / 2 - (weights * centre).sum(axis=1)
        return RegionLabeller(np.ascontiguousarray(weights, np.float32), offsets.astype(np.float32))


def _whitened(means: Array, residuals: Array, shrinkage: float) -> Array:
    """Each class's mean, divided by the shrunken covariance within classes."""
    covariance = residuals.T @ residuals / len(residuals)
    sphere = max(covariance.diagonal().mean(), _LEAST_VARIANCE)
    covariance *= 1 - shrinkage
    covariance[np.diag_indices_from(covariance)] += shrinkage * sphere
    return cho_solve(cho_factor(covariance), means.T).T


def spread_cells(counts: Array) -> tuple[Array, Array]:
    """The rows and columns of some cells that count, from all over a piece."""
    places = np.flatnonzero(counts)
    # Neighbours share their features. The step is odd, since rows have an even length.
    step = max(len(places) // _N_GROWN_SAMPLES, 2) | 1
    return np.divmod(places[::step], counts.shape[1])


def _round_strokes(labels: Array, strokes: Array) -> Array:
    """The regions that hold a stroke of their class. Any other may be a mistake, and becomes 0."""
    regions, n_regions = number_pieces(labels, connectivity=1, return_num=True)
    is_drawn_in = np.zeros(n_regions + 1, bool)
    is_drawn_in[regions[labels == strokes]] = True
    return np.where(strokes > 0, strokes, labels * is_drawn_in[regions])
