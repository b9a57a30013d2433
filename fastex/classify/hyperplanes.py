"""Solving the one-against-rest problems of a linear SVM, in whichever form is quickest."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.svm import LinearSVC

from ..kernels import pairwise, svm
from ..kernels.runtime import map_ranges
from ..progress import stage
from ..typing import Array

_MAX_GRAM_ROWS = 8192  # 256 MiB
_MAX_NARROW = 128  # Dual descent crawls when many samples crowd into fewer columns than this.


class Problem:
    """float32 vectors, and their class numbers from 0."""

    def __init__(self, vectors: Array, numbers: Array, cost: float) -> None:
        self.vectors, self.numbers, self.cost = vectors, numbers, cost
        self.n_classes, (n_rows, n_columns) = int(numbers.max()) + 1, vectors.shape
        self._is_narrow = n_columns <= _MAX_NARROW and n_rows > 4 * n_columns
        is_small = n_rows <= min(_MAX_GRAM_ROWS, 4 * n_columns)
        self._gram = pairwise.gram(vectors) if is_small else None

    def hyperplanes(self, tol: float, max_iter: int) -> tuple[Array, Array, int]:
        """Return each class's weights and bias, and the most iterations that any took."""
        with stage("Training the SVM", 1):
            if self._is_narrow:
                return self._by_newton(tol, max_iter)
            rows = self.vectors if self._gram is None else self._gram
            duals, n_iter = self.duals(rows, self._gram is not None, self.numbers, tol, max_iter)
        if n_iter == max_iter:
            message = "the SVM did not converge: lower C, or raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        coef = np.empty((self.n_classes, self.vectors.shape[1]))
        map_ranges(lambda k, _: svm.combine_rows(self.vectors, duals[k], coef[k]), len(coef), 1)
        return coef, duals.sum(axis=1), n_iter

    def gram(self, chosen: Array) -> Array:
        if self._gram is None:
            return pairwise.gram(self.vectors[chosen])
        return self._gram[np.ix_(chosen, chosen)]

    def duals(
        self, rows: Array, is_gram: bool, numbers: Array, tol: float, max_iter: int
    ) -> tuple[Array, int]:
        """Return the signed dual coefficients, (n_classes, n_rows), and the most passes made."""
        norms = rows.diagonal() if is_gram else np.einsum("ij,ij->i", rows, rows)
        norms, duals = norms.astype(np.float64), np.zeros((self.n_classes, len(numbers)))
        settings = self.cost * _balance(numbers), float(tol), int(max_iter)

        def solve(k: int, _: int) -> int:
            signs = np.where(numbers == k, 1.0, -1.0)
            return svm.solve(rows, is_gram, norms, signs, *settings, duals[k])

        n_iter = max(map_ranges(solve, 1 if self.n_classes == 2 else self.n_classes, 1))
        if self.n_classes == 2:
            duals[1] = -duals[0]
        return duals, n_iter

    def _by_newton(self, tol: float, max_iter: int) -> tuple[Array, Array, int]:
        solver = LinearSVC(
            C=self.cost, dual=False, tol=tol / 100, max_iter=max_iter, random_state=0
        )
        solver.fit(self.vectors, self.numbers, _balance(self.numbers))
        signs = np.array([-1, 1]) if self.n_classes == 2 else np.ones(self.n_classes)
        return solver.coef_ * signs[:, None], solver.intercept_ * signs, solver.n_iter_


def _balance(numbers: Array) -> Array:
    """Weights of mean 1 that give each class the same total."""
    sizes = np.bincount(numbers)
    return len(numbers) / (np.count_nonzero(sizes) * sizes[numbers])
