"""A random forest that scikit-learn grows, held as plain arrays so that it can be saved."""

from typing import Any, Self

import numpy as np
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

_ROWS = 256


class RandomForest(ClassifierMixin, BaseEstimator):
    """A random forest in which every class weighs the same.

    Parameters
    ----------
    n_estimators : int
        Trees.
    max_depth : int, optional
    bootstrap : bool
        Grow each tree on a resample, as Breiman does. Without it, trees differ only by their
        random columns, which was more accurate on every set of histograms tried.
    random_state : int, Generator, RandomState or None
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.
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
        valid_int("n_estimators", self.n_estimators, 1, 100_000)
        if self.max_depth is not None:
            valid_int("max_depth", self.max_depth, 1)

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the trees."""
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

    def predict_proba(self, X: Any) -> Array:
        """Return each class's share of the votes."""
        check_is_fitted(self)
        vectors = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        votes = np.zeros((len(vectors), len(self.classes_)))
        nodes = self.roots_, self.columns_, self.thresholds_, self.children_
        leaves = self.leaf_classes_, self.leaf_shares_

        def vote(start: int, stop: int) -> None:
            forest.vote(vectors[start:stop], *nodes, *leaves, votes[start:stop])

        with limit_threads(valid_jobs(self.n_jobs)):
            map_ranges(vote, len(vectors), _ROWS)
        return votes / len(self.roots_)

    def predict(self, X: Any) -> Array:
        """Return the class with the most votes."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _flatten(self, trees: list[Any]) -> None:
        """Lay the trees out as `kernels.forest` reads them."""
        self.roots_ = np.cumsum([0] + [tree.node_count for tree in trees[:-1]], dtype=np.int64)
        children, classes, shares, n_entries = [], [], [], 0
        for root, tree in zip(self.roots_, trees, strict=True):
            is_leaf, values = tree.children_left < 0, tree.value[:, 0]
            nodes, present = np.nonzero(values * is_leaf[:, None])
            runs = n_entries + nodes.searchsorted(np.arange(tree.node_count)[:, None] + [0, 1])
            links = root + np.column_stack([tree.children_left, tree.children_right])
            children.append(np.where(is_leaf[:, None], runs, links))
            classes.append(present)
            shares.append(values[nodes, present])
            n_entries += len(nodes)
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
        is_leaf = self.columns_[:, None] < 0
        ranges = [
            (valid_array("roots_", self.roots_, np.int64, None), 0, n_nodes),
            (valid_array("leaf_classes_", self.leaf_classes_, np.int64, n_entries), 0, n_classes),
            (self.columns_, -1, valid_int("n_features_in_", self.n_features_in_, 1)),
            # A child comes after its parent, so that every walk ends.
            (
                children,
                np.where(is_leaf, 0, np.arange(n_nodes)[:, None] + 1),
                np.where(is_leaf, n_entries + 1, n_nodes),
            ),
        ]
        if not all(((low <= values) & (values < high)).all() for values, low, high in ranges):
            raise ValueError("the forest's nodes point outside it")
