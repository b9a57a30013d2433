"""Solving the one-against-rest problems of a linear SVM, in whichever form is quickest."""

import warnings
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.svm import LinearSVC

from ..encoding.linear_algebra import one_blas_thread
from ..kernels import pairwise, svm
from ..kernels.runtime import map_ranges
from ..progress import stage
from ..typing import Array

USUAL_COST = 10.0  # It suits vectors of length 1.
USUAL_TOL = 1e-3
USUAL_MAX_ITER = 10_000

_MAX_GRAM_ROWS = 8192  # A Gram matrix of 256 MiB.
_MAX_FACTORED_ROWS = 5792  # Likewise, in float64.
_MAX_NARROW = 128  # Dual descent crawls when many samples crowd into fewer columns than this.
_TALL = 4  # With more rows than this to a column, the Gram matrix costs more than it saves.
_NEWTON_TIGHTENING = 100  # liblinear's tolerance is a share of the first gradient, so it is looser.
# Rough scores are enough for held-out samples.
_ROUGH_TOL = 0.03
_ROUGH_MAX_ITER = 100


class Hyperplanes(NamedTuple):
    weights: Array  # (n_classes, n_columns)
    biases: Array
    n_iter: int  # The most that any class took.


class SVMSolver:
    """Separates each class from the rest, given float32 vectors and class numbers from 0."""

    def __init__(
        self,
        vectors: Array,
        numbers: Array,
        cost: float,
        has_hinge: bool,
        gram: Array | None = None,
    ) -> None:
        self.vectors = vectors
        self.numbers = numbers
        self.cost = cost
        self.has_hinge = has_hinge
        self.n_classes = int(numbers.max()) + 1

        n_rows, n_columns = vectors.shape
        is_tall = n_rows > _TALL * n_columns
        self._suits_newton = has_hinge and is_tall and n_columns <= _MAX_NARROW
        suits_gram = not is_tall and n_rows <= _MAX_GRAM_ROWS
        self._gram = pairwise.gram(vectors) if suits_gram and gram is None else gram

    def for_classes(self, numbers: Array) -> SVMSolver:
        """A solver for other classes of the same vectors."""
        return SVMSolver(self.vectors, numbers, self.cost, self.has_hinge, self._gram)

    def hyperplanes(self, tol: float = USUAL_TOL, max_iter: int = USUAL_MAX_ITER) -> Hyperplanes:
        with stage("Training the SVM", 1):
            if self._suits_newton:
                return self._by_newton(tol, max_iter)
            rows = self.vectors if self._gram is None else self._gram
            duals, n_iter = self.duals(
                rows, self.numbers, is_gram=self._gram is not None, tol=tol, max_iter=max_iter
            )
        if n_iter == max_iter:
            message = "the SVM did not converge: lower C, or raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self._from_duals(duals, n_iter)

    def least_squares(self, targets: Array) -> Hyperplanes:
        """Hyperplanes whose scores are near (n_rows, n) targets. Rows must be few."""
        gram = self.gram(np.arange(len(targets)))
        penalties = self.cost * _balance(self.numbers)
        return self._from_duals(_least_squares_duals(gram, targets, penalties), n_iter=1)

    def _from_duals(self, duals: Array, n_iter: int) -> Hyperplanes:
        weights = np.empty((len(duals), self.vectors.shape[1]))

        def fill(number: int, _: int) -> None:
            svm.combine_rows(self.vectors, duals[number], weights[number])

        map_ranges(fill, len(duals), 1)
        return Hyperplanes(weights, biases=duals.sum(axis=1), n_iter=n_iter)

    def gram(self, chosen: Array) -> Array:
        """The inner products of some of the vectors."""
        if self._gram is None:
            return pairwise.gram(self.vectors[chosen])
        return self._gram[np.ix_(chosen, chosen)]

    def duals(
        self, rows: Array, numbers: Array, *, is_gram: bool, tol: float, max_iter: int
    ) -> tuple[Array, int]:
        """Return the signed dual coefficients, (n_classes, n_rows), and the most passes made."""
        penalties = self.cost * _balance(numbers)
        if is_gram and not self.has_hinge and len(rows) <= _MAX_FACTORED_ROWS:
            signs = np.where(numbers[:, None] == np.arange(self.n_classes), 1.0, -1.0)
            with suppress(np.linalg.LinAlgError):  # A huge cost may leave less ridge than rounding.
                return _least_squares_duals(rows, signs, penalties), 1

        squared_norms = rows.diagonal() if is_gram else np.einsum("ij,ij->i", rows, rows)
        squared_norms = squared_norms.astype(np.float64)
        duals = np.zeros((self.n_classes, len(numbers)))
        tol = float(tol)  # Any other type would compile the kernel again.
        max_iter = int(max_iter)

        def solve(number: int, _: int) -> int:
            signs = np.where(numbers == number, 1.0, -1.0)
            problem = rows, is_gram, squared_norms, signs, penalties, self.has_hinge
            return svm.solve(*problem, tol, max_iter, duals[number])

        is_binary = self.n_classes == 2  # One problem is then the mirror of the other.
        n_iter = max(map_ranges(solve, 1 if is_binary else self.n_classes, 1))
        if is_binary:
            duals[1] = -duals[0]
        return duals, n_iter

    def held_out_scores(self, gram: Array, numbers: Array, folds: Array) -> Array:
        """Rough scores for the samples of a Gram matrix, each from an SVM of the other folds.

        A sample has NaN if those lack its class, or have no other.
        """
        scores = np.full((len(numbers), self.n_classes), np.nan)
        for fold in np.unique(folds):
            train = np.flatnonzero(folds != fold)
            test = np.flatnonzero((folds == fold) & np.isin(numbers, numbers[train]))
            if not len(test) or not np.ptp(numbers[train]):
                continue
            rows = gram[np.ix_(train, train)]
            duals, _ = self.duals(
                rows, numbers[train], is_gram=True, tol=_ROUGH_TOL, max_iter=_ROUGH_MAX_ITER
            )
            products = pairwise.inner_products(gram[np.ix_(test, train)], duals.astype(np.float32))
            scores[test] = products + duals.sum(axis=1)
        return scores

    def _by_newton(self, tol: float, max_iter: int) -> Hyperplanes:
        solver = LinearSVC(
            C=self.cost, dual=False, tol=tol / _NEWTON_TIGHTENING, max_iter=max_iter, random_state=0
        )
        solver.fit(self.vectors, self.numbers, sample_weight=_balance(self.numbers))
        # Of two classes, it gives only the second's hyperplane.
        signs = np.array([-1, 1]) if self.n_classes == 2 else np.ones(self.n_classes)
        return Hyperplanes(solver.coef_ * signs[:, None], solver.intercept_ * signs, solver.n_iter_)


def _least_squares_duals(gram: Array, targets: Array, penalties: Array) -> Array:
    """Without a hinge, the duals of all classes solve one linear system."""
    system = np.add(gram, 1, dtype=np.float64)
    system[np.diag_indices_from(system)] += 0.5 / penalties
    with one_blas_thread():
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        return np.ascontiguousarray(cho_solve(factor, targets, check_finite=False).T)


def _balance(numbers: Array) -> Array:
    """Weights of mean 1 that give each class the same total."""
    sizes = np.bincount(numbers)
    return len(numbers) / (np.count_nonzero(sizes) * sizes[numbers])
