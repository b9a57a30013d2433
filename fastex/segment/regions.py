"""Labelling wide regions of texture: a linear model of oriented features, strongly smoothed.

A few strokes show little of each texture. So they are grown into regions, from which the model
learns again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from skimage.measure import label as number_pieces

from ..checks import valid_array
from ..encoding.linear_algebra import one_blas_thread
from ..features.dense.pieces import ORIENTED, ORIENTED_REACH, DenseFeatures, Wanted
from ..io.source import Box
from ..kernels import projection
from ..local.cell_maps import CellMap, read_cells
from ..typing import Array
from .smoothing import Smoother, Smoothing, softmax

OCTAVE = 2  # Of the cells that are labelled.

_SMOOTHING = Smoothing(strength=5, n_steps=12)  # More steps gained nothing.
_N_ROUNDS = 3  # Of growing.
_N_GROWN_SAMPLES = 4096  # From each piece.
_LEAST_SPREAD = 0.02  # Of a feature, so that one that hardly varies is not amplified.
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


class RegionLabeller(NamedTuple):
    """A linear score for each class."""

    weights: Array  # (n_classes, n_features) float32
    offsets: Array

    @property
    def wanted(self) -> Wanted:
        return Wanted(is_oriented=True, n_octaves=0)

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
    """Fits labellers. `canvases` show how widely each feature varies."""

    def __init__(self, canvases: Sequence[Canvas], n_classes: int) -> None:
        self._canvases = canvases
        self._n_classes = n_classes
        self._cells = [_spread_cells(canvas.smoother.counts) for canvas in canvases]
        pairs = zip(canvases, self._cells, strict=True)
        self._vectors = np.concatenate(
            [read_cells([canvas.features], OCTAVE, *cells) for canvas, cells in pairs]
        )
        self._spreads = self._vectors.std(axis=0) + _LEAST_SPREAD

    def grown(self, vectors: Array, numbers: Array) -> tuple[RegionLabeller, float]:
        """Learn from the strokes' samples, and then from the regions that they lie in.

        Also returns the mean coherence that the strokes alone gave.
        """
        labeller = self._discriminant(vectors, numbers, _OF_STROKES)
        coherences = []
        for _ in range(_N_ROUNDS):
            by_canvas = []
            for canvas, cells in zip(self._canvases, self._cells, strict=True):
                labelled, coherence = labeller.label_canvas(canvas, keeps_strokes=True)
                by_canvas.append(_round_strokes(labelled + 1, canvas.strokes)[cells])
                coherences.append(coherence)
            found = np.concatenate(by_canvas)
            labeller = self._discriminant(
                np.concatenate([vectors, self._vectors[found > 0]]),
                np.concatenate([numbers, found[found > 0] - 1]),
                _OF_REGIONS,
            )
        return labeller, float(np.mean(coherences[: len(self._canvases)]))

    def _discriminant(self, vectors: Array, numbers: Array, caution: Caution) -> RegionLabeller:
        """Fisher's, with equal priors. Every class has samples."""
        members = (numbers == np.arange(self._n_classes)[:, None]).astype(np.float32)
        centre = vectors.mean(axis=0)
        scaled = (vectors - centre) / self._spreads
        with one_blas_thread():
            means = members @ scaled / members.sum(axis=1, keepdims=True)
            scaled -= means[numbers]
            covariance = (scaled.T @ scaled).astype(np.float64) / len(scaled)
            sphere = max(covariance.diagonal().mean(), _LEAST_VARIANCE) * np.eye(len(covariance))
            covariance += caution.shrinkage * (sphere - covariance)
            directions = np.linalg.solve(covariance, means.T).T / caution.temperature
        weights = directions / self._spreads
        offsets = -(directions * means).sum(axis=1) / 2 - (weights * centre).sum(axis=1)
        return RegionLabeller(np.ascontiguousarray(weights, np.float32), offsets.astype(np.float32))


def _spread_cells(counts: Array) -> tuple[Array, Array]:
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
