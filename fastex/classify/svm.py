"""A one-against-rest linear SVM for long, dense vectors."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..checks import (
    valid_array,
    valid_choice,
    valid_classes,
    valid_int,
    valid_jobs,
    valid_labels,
    valid_number,
    valid_stored_classes,
)
from ..kernels import pairwise
from ..kernels.runtime import limit_threads
from ..typing import Array
from .scaling import SCALINGS, column_scales, rooted
from .svm_calibration import fit_sharpness
from .svm_solver import USUAL_COST, USUAL_MAX_ITER, USUAL_TOL, SVMSolver

_LOSSES = ("squared_hinge", "squared")


class LinearSVM(ClassifierMixin, BaseEstimator):
    """A linear SVM in which every class weighs the same.

    By default it solves the problem of scikit-learn's `LinearSVC`, with each sample weighted by the
    inverse of its class's size. It works on the Gram matrix while that is small, and else on the
    features.

    Probabilities are a softmax of the scores. Its sharpness is fitted to the scores that training
    samples get from SVMs that did not see them.

    Parameters
    ----------
    C : float
        The cost of errors. The default suits vectors of length 1.
    loss : "squared_hinge" or "squared"
        "squared" makes it a least-squares SVM, which draws every score to ±1. It so learns to
        ignore whatever varies within a class, which suits very long vectors.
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
        The labels, sorted.
    coef_, intercept_ : (n_classes, n_features) and (n_classes,) ndarray
        A score is ``(x − centre_) @ coef_.T + intercept_``, after any square root.
    centre_ : (n_features,) ndarray
        The training vectors' mean, or zeros if there is no scaling.
    sharpness_ : float
        The factor on the scores, in the softmax.

    References
    ----------
    Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008, for dual coordinate descent.

    Examples
    --------
    >>> svm = LinearSVM().fit([[0, 1], [0, 2], [1, 0], [2, 0]], ["up", "up", "along", "along"])
    >>> svm.predict([[3, 1], [1, 3]]).tolist()
    ['along', 'up']
    """

    calibrates_by_groups = True  # So a model passes its `groups` on to `fit`.

    def __init__(
        self,
        *,
        C: float = USUAL_COST,
        loss: str = "squared_hinge",
        scaling: str | None = None,
        tol: float = USUAL_TOL,
        max_iter: int = USUAL_MAX_ITER,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.loss = loss
        self.scaling = scaling
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def check_parameters(self) -> None:
        """Raise `ValueError` for a parameter that is out of range, before any work is done."""
        valid_number("C", self.C, 0, above=True)
        valid_choice("loss", self.loss, _LOSSES)
        valid_choice("scaling", self.scaling, SCALINGS)
        valid_number("tol", self.tol, 0, above=True)
        valid_int("max_iter", self.max_iter, 1)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit one hyperplane for each class, and calibrate the probabilities.

        Parameters
        ----------
        X : (n_samples, n_features) array
        y : (n_samples,) array
            Labels, of two or more classes.
        groups : (n_samples,) array, optional
            Calibration holds out whole groups, so that probabilities are for a new one.

        Returns
        -------
        self
        """
        self.check_parameters()
        vectors, y = validate_data(self, X, y, dtype=np.float32, order="C")
        vectors = rooted(vectors, self.scaling)
        classes, numbers = valid_classes(y, len(vectors))
        groups = None if groups is None else valid_labels("groups", groups, len(vectors))
        centre, factors = column_scales(vectors, self.scaling)
        if self.scaling:
            vectors = (vectors - centre) * factors
        with limit_threads(valid_jobs(self.n_jobs)):
            solver = SVMSolver(vectors, numbers, self.C, has_hinge=self.loss == "squared_hinge")
            hyperplanes = solver.hyperplanes(self.tol, self.max_iter)
            self.sharpness_ = fit_sharpness(solver, groups, sources=np.arange(len(numbers)))

        self.classes_ = classes
        self.centre_ = centre
        self.coef_ = (hyperplanes.weights * factors).astype(np.float32, order="C")
        self.intercept_ = hyperplanes.biases
        self.n_iter_ = hyperplanes.n_iter
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Return each class's score, which is positive on its side of its hyperplane.

        Parameters
        ----------
        X : (n_samples, n_features) array

        Returns
        -------
        (n_samples, n_classes) ndarray
            For two classes it is (n_samples,), and the score of the second.
        """
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> Array:
        """Return the class with the highest score.

        Parameters
        ----------
        X : (n_samples, n_features) array

        Returns
        -------
        (n_samples,) ndarray
        """
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return calibrated probabilities, for classes that are equally likely beforehand.

        Parameters
        ----------
        X : (n_samples, n_features) array

        Returns
        -------
        (n_samples, n_classes) ndarray
            In the order of `classes_`.
        """
        return softmax(self._scores(X) * self.sharpness_, axis=1)

    def hyperplanes(self) -> tuple[Array, Array] | None:
        """Return ``(coef_, intercept_)`` if they score vectors as they come, and else None.

        A map can then score its windows without making their vectors.
        """
        check_is_fitted(self)
        return None if self.scaling else (self.coef_, self.intercept_)

    def class_scores(self, scores: Array) -> Array:
        """Return each class's score from those of `hyperplanes`, which are the same."""
        return scores

    def _scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        vectors = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        vectors = rooted(vectors, self.scaling)
        if self.scaling:
            vectors = vectors - self.centre_
        with limit_threads(valid_jobs(self.n_jobs)):
            return pairwise.inner_products(vectors, self.coef_) + self.intercept_

    def check_state(self) -> None:
        self.check_parameters()
        n_classes = len(valid_stored_classes(self.classes_))
        valid_array("coef_", self.coef_, np.float32, n_classes, self.n_features_in_)
        valid_array("centre_", self.centre_, np.float32, self.n_features_in_)
        valid_number("sharpness_", self.sharpness_, 0, above=True)
        valid_array("intercept_", self.intercept_, np.float64, n_classes)
