"""The MRRD paper's second approach to search: name the query's class, then look inside it."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from ..checks import valid_array, valid_classes
from ..typing import Array
from .nearest import search_rows


class ClassGuide(BaseEstimator):
    """A classifier, and the class under which each stored vector is filed."""

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def fit(self, vectors: Array, labels: Any, is_labelled: Array) -> Self:
        """Learn from the labelled vectors, whose `labels` are given, and file the others."""
        classes, numbers = valid_classes(labels, int(is_labelled.sum()))
        self.classifier_ = clone(self.classifier).fit(vectors[is_labelled], classes[numbers])
        self.is_labelled_, self.filed_ = is_labelled, np.empty(len(vectors), np.int64)
        self.filed_[is_labelled] = numbers
        self.filed_[~is_labelled] = self.ranked(vectors[~is_labelled])[:, 0]
        return self

    def changed(self, vectors: Array, kept: Array, new_labels: Array | None) -> ClassGuide:
        """A guide to `vectors`: those `kept` from before, then any new ones."""
        labels, is_labelled = self.labels_after(kept, len(vectors) - len(kept), new_labels)
        guide = ClassGuide(self.classifier)
        if new_labels is not None:
            return guide.fit(vectors, labels, is_labelled)
        guide.classifier_, guide.is_labelled_ = self.classifier_, is_labelled
        guide.filed_ = np.append(self.filed_[kept], self.ranked(vectors[len(kept) :])[:, 0])
        return guide

    def refitted(self, vectors: Array) -> ClassGuide:
        """A guide to new vectors of the same images."""
        labels = self.labels()[self.is_labelled_]
        return ClassGuide(self.classifier).fit(vectors, labels, self.is_labelled_)

    def labels_after(
        self, kept: Array, n_new: int, new_labels: Array | None
    ) -> tuple[Array, Array]:
        """The labels that were given, and to which images, once some are kept and others added."""
        was_labelled = self.is_labelled_[kept]
        is_labelled = np.append(was_labelled, np.full(n_new, new_labels is not None))
        labels = self.labels()[kept][was_labelled]
        if new_labels is None or not n_new:
            return labels, is_labelled
        if isinstance(self.labels()[0], str) != isinstance(new_labels[0], str):
            raise ValueError("y must be of the stored labels' kind: all text, or all numbers")
        return np.append(labels, new_labels), is_labelled

    def labels(self) -> Array:
        """The class under which each stored vector is filed."""
        return self.classifier_.classes_[self.filed_]

    def ranked(self, vectors: Array) -> Array:
        """Each vector's class numbers, likeliest first."""
        classifier = self.classifier_
        if not len(vectors):
            return np.empty((0, len(classifier.classes_)), np.int64)
        if hasattr(classifier, "predict_proba"):
            scores = classifier.predict_proba(vectors)
        elif hasattr(classifier, "decision_function"):
            scores = classifier.decision_function(vectors)
        else:
            scores = 1.0 * (classifier.predict(vectors)[:, None] == classifier.classes_)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return np.argsort(-scores, axis=1, kind="stable")

    def search(self, queries: Array, vectors: Array, k: int, metric: str) -> tuple[Array, Array]:
        """As `nearest`, but a class at a time, likeliest first."""
        ranks = self.ranked(queries)
        sizes = np.bincount(self.filed_, minlength=len(self.classifier_.classes_))
        starts = np.empty_like(
            ranks
        )  # The column at which each query's results from a class begin.
        np.put_along_axis(starts, ranks, sizes[ranks].cumsum(axis=1) - sizes[ranks], axis=1)
        distances, indices = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        for number in np.flatnonzero((starts < k).any(axis=0)):
            members = np.flatnonzero(self.filed_ == number)
            asking = np.flatnonzero(starts[:, number] < k)
            found, among = search_rows(
                queries[asking], vectors[members], min(k, len(members)), metric
            )
            rows, cols = np.nonzero(starts[asking, number, None] + np.arange(found.shape[1]) < k)
            places = asking[rows], starts[asking[rows], number] + cols
            distances[places], indices[places] = found[rows, cols], members[among[rows, cols]]
        return distances, indices

    def check_state(self, n_vectors: int) -> None:
        valid_array("is_labelled_", self.is_labelled_, bool, n_vectors)
        filed = valid_array("filed_", self.filed_, np.int64, n_vectors)
        if filed.min() < 0 or filed.max() >= len(self.classifier_.classes_):
            raise ValueError("filed_ points outside the classes")
