"""Choosing the shifted copies that a model may learn from.

Copies teach it to ignore a shift. That would be wrong where classes differ in just that way, as a
sharp and a blurred one do, so each shift is first tried on held-out images.
"""

import numpy as np

from ..features.shifted_copies import ShiftedCopies
from ..kernels.pairwise import gram
from ..typing import Array
from .folds import held_out_folds
from .svm_solver import USUAL_COST, SVMSolver

_FOLDS = 4
# Copies harm a class if they take this much of its held-out margin. A shift that alone tells two
# classes apart takes more. One that is only a clue may take nearly half.
_LOST_SHARE = 0.55
_LOST_MARGIN = 0.25  # A perfect margin is 2. A class that is this hard already is not judged.
_STANDARD_ERRORS = 3  # Many classes and shifts are tried, so some lose by chance.


class CopyTrial:
    """Trains least-squares SVMs on some copies and on the images that they were made from."""

    def __init__(self, vectors: Array, numbers: Array, copies: ShiftedCopies) -> None:
        self.originals, places = np.unique(copies.sources, return_inverse=True)
        self._shifts = copies.shifts
        self._classes_of_copies = numbers[copies.sources]
        # The originals are the first rows, and the copies follow.
        self._sources = np.concatenate([np.arange(len(self.originals)), places])
        self._numbers = numbers[self.originals][self._sources]
        self._folds = held_out_folds(vectors, self.originals, numbers, None, _FOLDS)[self._sources]
        self._vectors = np.vstack([vectors[self.originals], copies.vectors])
        self._gram = gram(self._vectors)
        self._solver, _ = self.solver(np.ones(len(places), bool))
        self._plain_margins, _ = self._margins(np.zeros(len(places), bool))

    def solver(self, is_used: Array) -> tuple[SVMSolver, Array]:
        """For the originals and some of the copies, with the row of each one's original."""
        rows = self._rows(is_used)
        vectors = self._vectors if is_used.all() else self._vectors[rows]
        products = self._gram[np.ix_(rows, rows)]
        solver = SVMSolver(vectors, self._numbers[rows], USUAL_COST, has_hinge=False, gram=products)
        return solver, self._sources[rows]

    def harmless_copies(self) -> Array:
        """Mark the copies that leave the classes apart. None do, if that cannot be tried."""
        none = np.zeros(len(self._shifts), bool)
        numbers = self._numbers[: len(self.originals)]
        if not np.isin(numbers, numbers[~np.isnan(self._plain_margins)]).all():
            return none  # A class has only one image.
        by_shift = [self._harmless(self._shifts == one, none) for one in np.unique(self._shifts)]
        is_kept = np.logical_or.reduce(by_shift)
        if len(self._harmed_classes(is_kept)):  # Shifts that are harmless alone may add up.
            is_kept = none
            for is_tried in by_shift:
                is_kept = is_kept | self._harmless(is_tried, is_kept)
        return is_kept

    def _harmless(self, is_tried: Array, is_kept: Array) -> Array:
        """Those of the tried copies that can join the kept ones.

        Harmful ones are left out for the classes concerned and, if that is not enough, for all.
        """
        harmed = self._harmed_classes(is_tried | is_kept)
        if not len(harmed):
            return is_tried
        of_others = is_tried & ~np.isin(self._classes_of_copies, harmed)
        is_enough = of_others.any() and not len(self._harmed_classes(of_others | is_kept))
        return of_others & is_enough

    def _harmed_classes(self, is_used: Array) -> Array:
        """The classes that these copies harm, and those that they are then mistaken for."""
        margins, rivals = self._margins(is_used)
        numbers = self._numbers[: len(self.originals)]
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
        """By how much each held-out original's own score beats its best rival's, and that rival."""
        rows = self._rows(is_used)
        products = self._gram[np.ix_(rows, rows)]
        scores = self._solver.held_out_scores(products, self._numbers[rows], self._folds[rows])
        n_originals = len(self.originals)
        scores = scores[:n_originals]
        own = np.arange(n_originals), self._numbers[:n_originals]
        own_scores = scores[own]
        scores[own] = -np.inf
        return own_scores - scores.max(axis=1), scores.argmax(axis=1)

    def _rows(self, is_used: Array) -> Array:
        return np.flatnonzero(np.concatenate([np.ones(len(self.originals), bool), is_used]))
