"""A one-against-rest linear SVM for long, dense vectors."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ..checks import (
    Array,
    valid_array,
    valid_choice,
    valid_classes,
    valid_int,
    valid_jobs,
    valid_number,
    valid_stored_classes,
    valid_vectors,
)
from ..kernels import pairwise, svm
from ..kernels.runtime import limit_threads, map_ranges
from ..progress import stage

_SCALINGS = (None, "root", "standard")
_MAX_GRAM_ROWS = 8192  # 256 MiB


class LinearSVM(ClassifierMixin, BaseEstimator):
    """A linear SVM with the squared hinge loss, in which every class weighs the same.

    It solves the problem of scikit-learn's `LinearSVC`, with each sample weighted by the inverse
    of its class's size. It works on the Gram matrix while that is small, and else on the features.

    Parameters
    ----------
    C : float
        The cost of errors. The default suits vectors of length 1.
    scaling : None, "root" or "standard"
        None takes vectors as they are. "root", for histograms, takes square roots. "standard"
        gives every column the same variance. Both then centre, and scale to a mean length of 1.
    tol : float
        The largest gradient at which the solver stops.
    max_iter : int
        The most passes over the samples.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    classes_ : (n_classes,) ndarray
    coef_, intercept_ : (n_classes, n_features) and (n_classes,) ndarray
        A score is ``(x − centre_) @ coef_.T + intercept_``, after any square root.
    centre_ : (n_features,) ndarray
    """

    def __init__(
        self,
        *,
        C: float = 10.0,
        scaling: str | None = None,
        tol: float = 1e-3,
        max_iter: int = 10_000,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.scaling = scaling
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def check_parameters(self) -> None:
        """Raise `ValueError` for a parameter that is out of range, before any work is done."""
        valid_number("C", self.C, 0, above=True)
        valid_choice("scaling", self.scaling, _SCALINGS)
        valid_number("tol", self.tol, 0, above=True)
        valid_int("max_iter", self.max_iter, 1)

    def fit(self, X: Any, y: Any) -> Self:
        """Fit one hyperplane for each class."""
        self.check_parameters()
        vectors = self._rooted(valid_vectors("X", X))
        classes, numbers = valid_classes(y, len(vectors))
        centre, factors = _column_scales(vectors, self.scaling)
        if self.scaling:
            vectors = (vectors - centre) * factors
        with limit_threads(valid_jobs(self.n_jobs)):
            is_gram = len(vectors) <= min(_MAX_GRAM_ROWS, 4 * vectors.shape[1])
            duals = self._solve(pairwise.gram(vectors) if is_gram else vectors, is_gram, numbers)
            coef = np.empty((len(classes), vectors.shape[1]))
            map_ranges(lambda k, _: svm.combine_rows(vectors, duals[k], coef[k]), len(coef), 1)

        self.classes_, self.n_features_in_, self.centre_ = classes, vectors.shape[1], centre
        self.coef_, self.intercept_ = (coef * factors).astype(np.float32), duals.sum(axis=1)
        return self

    def decision_function(self, X: Any) -> Array:
        """Return each class's score or, for two classes, the second's."""
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """Return the class with the highest score."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        vectors = self._rooted(valid_vectors("X", X, self.coef_.shape[1]))
        if self.scaling:
            vectors = vectors - self.centre_
        with limit_threads(valid_jobs(self.n_jobs)):
            return pairwise.inner_products(vectors, self.coef_) + self.intercept_

    def _rooted(self, vectors: Array) -> Array:
        return np.copysign(np.sqrt(np.abs(vectors)), vectors) if self.scaling == "root" else vectors

    def _solve(self, rows: Array, is_gram: bool, numbers: Array) -> Array:
        """Return the signed dual coefficients, (n_classes, n_samples)."""
        sizes = np.bincount(numbers)
        penalties = self.C * len(numbers) / (len(sizes) * sizes[numbers])
        norms = rows.diagonal() if is_gram else np.einsum("ij,ij->i", rows, rows)
        norms, duals = norms.astype(np.float64), np.zeros((len(sizes), len(numbers)))

        def solve(k: int, _: int) -> bool:
            signs = np.where(numbers == k, 1.0, -1.0)
            settings = penalties, float(self.tol), int(self.max_iter)
            converged = svm.solve(rows, is_gram, norms, signs, *settings, duals[k])
            advance(1)
            return converged

        n_problems = 1 if len(sizes) == 2 else len(sizes)
        with stage("Training the SVM", n_problems) as advance:
            if not all(map_ranges(solve, n_problems, 1)):
                message = "the SVM did not converge: lower C, or pass scaling='standard'"
                warnings.warn(message, ConvergenceWarning, stacklevel=3)
        if n_problems == 1:
            duals[1] = -duals[0]
        return duals

    def _check_state(self) -> None:
        self.check_parameters()
        n_classes = len(valid_stored_classes(self.classes_))
        valid_array("coef_", self.coef_, np.float32, n_classes, self.n_features_in_)
        valid_array("centre_", self.centre_, np.float32, self.n_features_in_)
        valid_array("intercept_", self.intercept_, np.float64, n_classes)


def _column_scales(vectors: Array, scaling: str | None) -> tuple[Array, Array]:
    """The float32 centre and factor of each column."""
    centre, factors = np.zeros(vectors.shape[1]), np.ones(vectors.shape[1])
    if scaling:
        centre, variances = vectors.mean(axis=0, dtype="f8"), vectors.var(axis=0, dtype="f8")
        varies = variances > np.square(1e-6 * centre)  # Less is float32's rounding.
        factors = varies / np.sqrt(np.where(varies & (scaling == "standard"), variances, 1))
        factors /= np.sqrt((variances * factors**2).sum()) or 1
    return centre.astype(np.float32), factors.astype(np.float32)
