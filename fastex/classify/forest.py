"""A random forest that scikit-learn grows, held as plain arrays so that it can be saved."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data
lazy from sklearn.ensemble import RandomForestClassifier  # Slow, and prediction needs none.

from ..checks import (
    valid_array,
    valid_classes,
    valid_generator,
    valid_int,
    valid_jobs,
    valid_stored_classes,
)
from ..kernels import forest
from ..kernels.runtime import limit_threads, map_ranges, thread_count
from ..progress import stage
from ..typing import Array, Seed

_ROWS_PER_TASK = 256  # They pass through one tree at a time, while that stays in the cache.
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
        self._flatten([estimator.tree_ for estimator in grown.estimators_])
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
        votes = np.zeros((len(vectors), len(self.classes_)))

        def vote(start: int, stop: int) -> None:
            forest.vote(
                vectors[start:stop],
                self.roots_,
                self.columns_,
                self.thresholds_,
                self.children_,
                self.leaf_classes_,
                self.leaf_shares_,
                votes[start:stop],
            )

        with limit_threads(valid_jobs(self.n_jobs)):
            map_ranges(vote, len(vectors), _ROWS_PER_TASK)
        return votes / len(self.roots_)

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

    def _flatten(self, trees: list[Any]) -> None:
        """Lay the trees out as `kernels.forest` reads them."""
        node_counts = [tree.node_count for tree in trees]
        self.roots_ = np.cumsum([0, *node_counts[:-1]], dtype=np.int64)
        children = []
        classes = []
        shares = []
        n_entries = 0  # An entry is one class's share of one leaf.
        for root, tree in zip(self.roots_, trees, strict=True):
            is_leaf = tree.children_left[:, None] < 0
            node_shares = tree.value[:, 0]
            entry_nodes, entry_classes = np.nonzero(node_shares * is_leaf)
            bounds = n_entries + entry_nodes.searchsorted(np.arange(tree.node_count + 1))
            entry_runs = np.column_stack([bounds[:-1], bounds[1:]])
            links = root + np.column_stack([tree.children_left, tree.children_right])

            children.append(np.where(is_leaf, entry_runs, links))
            classes.append(entry_classes)
            shares.append(node_shares[entry_nodes, entry_classes])
            n_entries += len(entry_nodes)
        self.columns_ = np.concatenate([tree.feature.clip(-1) for tree in trees], dtype=np.int64)
        self.thresholds_ = np.concatenate([tree.threshold for tree in trees])
        self.children_ = np.concatenate(children, dtype=np.int64)
        self.leaf_classes_ = np.concatenate(classes, dtype=np.int64)
        self.leaf_shares_ = np.concatenate(shares)

    def check_state(self) -> None:
        n_classes = len(valid_stored_classes(self.classes_))
        n_nodes = len(valid_array("columns_", self.columns_, np.int64, None))
        n_entries = len(valid_array("leaf_shares_", self.leaf_shares_, np.float64, None))
        valid_array("thresholds_", self.thresholds_, np.float64, n_nodes)
        children = valid_array("children_", self.children_, np.int64, n_nodes, 2)
        roots = valid_array("roots_", self.roots_, np.int64, None)
        leaf_classes = valid_array("leaf_classes_", self.leaf_classes_, np.int64, n_entries)
        n_features = valid_int("n_features_in_", self.n_features_in_, 1)

        _require_within(roots, low=0, stop=n_nodes)
        _require_within(leaf_classes, low=0, stop=n_classes)
        _require_within(self.columns_, low=-1, stop=n_features)
        is_leaf = self.columns_ < 0
        _require_within(children[is_leaf], low=0, stop=n_entries + 1)
        # A child comes after its parent, so that every walk ends.
        parents = np.flatnonzero(~is_leaf)
        _require_within(children[parents], low=parents[:, None] + 1, stop=n_nodes)


def _require_within(values: Array, low: int | Array, stop: int) -> None:
    if not ((low <= values) & (values < stop)).all():
        raise ValueError("the forest's nodes point outside it")
