"""Choosing the shifted copies that a classifier may be trained on.

Copies teach it to ignore a shift. That would be wrong where classes differ in just that way, as a
sharp and a blurred one do, so each shift is first tried on held-out images.
"""

import numpy as np

from ..features.protocol import TextureTransformer
from ..features.shifted_copies import ShiftedCopies, shifted_copies
from ..streaming.sequences import ImageSequence
from ..typing import Array
from .folds import held_out_folds
from .svm_solver import SVMSolver

# About as many copies as can be described in the time that the rest of training takes.
_LEAST_COPIES = 440
_COPIES_PER_IMAGE = 0.5
_MOST_COPIES = 1024

_FOLDS = 4
_COST = 10.0  # `LinearSVM`'s default.
# Copies harm a class if they take this much of its held-out margin. A shift that tells two classes
# apart takes half or more, and one that does not seldom takes a quarter.
_LOST_SHARE = 0.35
_LOST_MARGIN = 0.2  # A perfect margin is 2. A class that is this hard already is not judged.
_STANDARD_ERRORS = 2


def training_rows(
    features: TextureTransformer,
    images: ImageSequence,
    vectors: Array,
    numbers: Array,
    generator: np.random.Generator,
) -> tuple[Array, Array]:
    """Return the vectors to train on, and the position of the image that each came from.

    `vectors` may grow in place, so nothing else may view it.
    """
    n_images = len(numbers)
    if not features.trains_on_shifts:
        return vectors, np.arange(n_images)
    most = min(_LEAST_COPIES + int(_COPIES_PER_IMAGE * n_images), _MOST_COPIES)
    copies = shifted_copies(features, images, vectors, numbers, most, generator)
    copies = harmless_copies(copies, vectors, numbers)

    rows = np.require(vectors, requirements=["C_CONTIGUOUS", "OWNDATA"])
    shape = n_images + len(copies.sources), rows.shape[1]
    rows.resize(shape, refcheck=False)  # Joining would hold every vector twice.
    rows[n_images:] = copies.vectors
    return rows, np.concatenate([np.arange(n_images), copies.sources])


class _Trial:
    """Trains on some of the copies, and scores their originals while those are held out."""

    def __init__(self, vectors: Array, numbers: Array, copies: ShiftedCopies) -> None:
        originals, places = np.unique(copies.sources, return_inverse=True)
        sources = np.concatenate([np.arange(len(originals)), places])
        self._n_originals = len(originals)
        self._numbers = numbers[originals][sources]
        self._folds = held_out_folds(vectors, originals, numbers, None, _FOLDS)[sources]
        rows = np.vstack([vectors[originals], copies.vectors])
        self._solver = SVMSolver(rows, self._numbers, _COST, has_hinge=False)
        self._gram = self._solver.gram(np.arange(len(rows)))
        self._classes_of_copies = numbers[copies.sources]
        self._plain_margins, _ = self._margins(np.zeros(len(places), bool))

    def harmless(self, is_tried: Array, is_kept: Array) -> Array:
        """Those of the tried copies that can join the kept ones.

        Harmful ones are left out for the classes concerned and, if that is not enough, for all.
        """
        harmed = self.harmed_classes(is_tried | is_kept)
        if not len(harmed):
            return is_tried
        of_others = is_tried & ~np.isin(self._classes_of_copies, harmed)
        is_enough = of_others.any() and not len(self.harmed_classes(of_others | is_kept))
        return of_others & is_enough

    def harmed_classes(self, is_used: Array) -> Array:
        """The classes that these copies harm, and those that they are then mistaken for."""
        margins, rivals = self._margins(is_used)
        numbers = self._numbers[: self._n_originals]
        is_scored = ~np.isnan(margins)
        harmed = []
        for number in np.unique(numbers[is_scored]):
            members = is_scored & (numbers == number)
            before = self._plain_margins[members]
            losses = before - margins[members]
            chance = _STANDARD_ERRORS * losses.std() / max(len(losses) - 1, 1) ** 0.5
            least_harm = max(_LOST_SHARE * before.mean(), _LOST_MARGIN, chance)
            if before.mean() > _LOST_MARGIN and losses.mean() > least_harm:
                harmed += [number, np.bincount(rivals[members]).argmax()]
        return np.unique(harmed)

    def _margins(self, is_used: Array) -> tuple[Array, Array]:
        """By how much each original's own score beats its best rival's, and that rival's class."""
        rows = np.flatnonzero(np.concatenate([np.ones(self._n_originals, bool), is_used]))
        gram = self._gram[np.ix_(rows, rows)]
        scores = self._solver.held_out_scores(gram, self._numbers[rows], self._folds[rows])
        own = np.arange(self._n_originals), self._numbers[: self._n_originals]
        scores = scores[: self._n_originals]
        own_scores = scores[own]
        scores[own] = -np.inf
        return own_scores - scores.max(axis=1), scores.argmax(axis=1)


def harmless_copies(copies: ShiftedCopies, vectors: Array, numbers: Array) -> ShiftedCopies:
    """The copies that leave the classes apart, given the images' vectors and class numbers."""
    if not len(copies.sources):
        return copies
    trial = _Trial(vectors, numbers, copies)
    none = np.zeros(len(copies.sources), bool)
    by_shift = [trial.harmless(copies.shifts == one, none) for one in np.unique(copies.shifts)]
    is_kept = np.logical_or.reduce(by_shift)
    if len(trial.harmed_classes(is_kept)):  # Shifts that are harmless alone may add up.
        is_kept = none
        for is_tried in by_shift:
            is_kept = is_kept | trial.harmless(is_tried, is_kept)
    return copies.kept(is_kept)
