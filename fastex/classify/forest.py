"""A random forest that scikit-learn grows, held as plain arrays so that it can be saved."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data
lazy from sklearn.ensemble import RandomForestClassifier  # Slow, and prediction needs none.

from ..checks import (
    valid_classes,
    valid_generator,
    valid_int,
    valid_jobs,
    valid_stored_classes,
)
from ..kernels.runtime import limit_threads, thread_count
from ..progress import stage
from ..typing import Array, Seed
from .trees import Nodes, Trees

_MAX_TREES = 100_000  # More is a slip, and would fill the memory.


class RandomForest(ClassifierMixin, BaseEstimator):
    """A random forest in which every class weighs the same.

    Parameters
    ----------
    n_estimators : int
        Trees.
    max_depth : int, optional
        By default, a tree grows until each leaf has one class.
    bootstrap : bool
        Grow each tree on a resample, as Breiman does. Without it, trees differ only by their
        random columns, which was more accurate on every set of histograms tried.
    random_state : int, Generator, RandomState or None
        Seeds the choice of columns, and any resampling.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    classes_ : (n_classes,) ndarray
        The labels, sorted.

    Examples
    --------
    >>> forest = RandomForest(10).fit([[0], [1], [5], [6]], ["low", "low", "high", "high"])
    >>> forest.predict([[2], [7]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        bootstrap: bool = False,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.bootstrap = bootstrap
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_parameters(self) -> None:
        """Raise `ValueError` for a parameter that is out of range, before any work is done."""
        valid_int("n_estimators", self.n_estimators, 1, _MAX_TREES)
        if self.max_depth is not None:
            valid_int("max_depth", self.max_depth, 1)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : (n_samples, n_features) array
        y : (n_samples,) array
            Labels, of two or more classes.

        Returns
        -------
        self
        """
        self.check_parameters()
        vectors, y = validate_data(self, X, y, dtype=np.float32)
        classes, numbers = valid_classes(y, len(vectors))
        with limit_threads(valid_jobs(self.n_jobs)), stage("Growing the forest", 1):
            grown = RandomForestClassifier(
                self.n_estimators,
                max_depth=self.max_depth,
                bootstrap=bool(self.bootstrap),
                class_weight="balanced",
                random_state=int(valid_generator(self.random_state).integers(2**31)),
                n_jobs=thread_count(),
            ).fit(vectors, numbers)
        trees = Trees.of([_nodes(estimator.tree_) for estimator in grown.estimators_])
        for field, values in trees._asdict().items():
            setattr(self, f"{field}_", values)
        self.classes_ = classes
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each class's share of the votes.

        Parameters
        ----------
        X : (n_samples, n_features) array

        Returns
        -------
        (n_samples, n_classes) ndarray
            In the order of `classes_`.
        """
        check_is_fitted(self)
        vectors = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        with limit_threads(valid_jobs(self.n_jobs)):
            return self._trees.probabilities(vectors, len(self.classes_))

    def predict(self, X: ArrayLike) -> Array:
        """Return the class with the most votes.

        Parameters
        ----------
        X : (n_samples, n_features) array

        Returns
        -------
        (n_samples,) ndarray
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @property
    def _trees(self) -> Trees:
        return Trees(*[getattr(self, f"{field}_") for field in Trees._fields])

    def check_state(self) -> None:
        n_classes = len(valid_stored_classes(self.classes_))
        self._trees.check(valid_int("n_features_in_", self.n_features_in_, 1), n_classes)


def _nodes(tree: Any) -> Nodes:
    """Those of one of scikit-learn's trees."""
    children = np.column_stack([tree.children_left, tree.children_right])
    return Nodes(tree.feature.clip(-1), tree.threshold, children, shares=tree.value[:, 0])
