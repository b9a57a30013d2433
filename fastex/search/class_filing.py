"""The MRRD paper's second approach to search: name the query's class, then look inside it."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from ..checks import valid_array, valid_classes
from ..classify.choices import Classifier
from ..typing import Array
from .nearest import search_rows


class ClassFiling(BaseEstimator):
    """A classifier, and the class under which each stored vector is filed."""

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier

    def fit(self, vectors: Array, labels: Array | None, is_labelled: Array) -> Self:
        """Learn from the labelled vectors, whose `labels` are given, and file the others."""
        classes, numbers = valid_classes(labels, int(is_labelled.sum()))
        self.classifier_ = clone(self.classifier).fit(vectors[is_labelled], classes[numbers])
        self.is_labelled_ = is_labelled
        self.filed_ = np.empty(len(vectors), np.int64)  # Each vector's class number.
        self.filed_[is_labelled] = numbers
        self.filed_[~is_labelled] = self._ranked(vectors[~is_labelled])[:, 0]
        return self

    def spliced(self, vectors: Array, kept: Array, new_labels: Array | None) -> ClassFiling:
        """A filing of `vectors`, which are those `kept` from before and then any new ones."""
        labels, is_labelled = self.labels_after(kept, len(vectors) - len(kept), new_labels)
        filing = ClassFiling(self.classifier)
        if new_labels is not None:
            return filing.fit(vectors, labels, is_labelled)
        filing.classifier_ = self.classifier_
        filing.is_labelled_ = is_labelled
        filing.filed_ = np.append(self.filed_[kept], self._ranked(vectors[len(kept) :])[:, 0])
        return filing

    def refitted(self, vectors: Array) -> ClassFiling:
        """A filing of new vectors of the same images."""
        return ClassFiling(self.classifier).fit(vectors, self.given_labels(), self.is_labelled_)

    def labels(self) -> Array:
        """The class under which each stored vector is filed."""
        return self.classifier_.classes_[self.filed_]

    def given_labels(self) -> Array:
        """The labels of the labelled vectors alone."""
        return self.labels()[self.is_labelled_]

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

    def search(self, queries: Array, vectors: Array, k: int, metric: str) -> tuple[Array, Array]:
        """Each query's `k` nearest `vectors`, taken a class at a time, likeliest class first."""
        starts = self._first_columns(queries)
        distances = np.empty((len(queries), k))
        indices = np.empty((len(queries), k), np.int64)
        for number in np.flatnonzero((starts < k).any(axis=0)):
            members = np.flatnonzero(self.filed_ == number)
            asking = np.flatnonzero(starts[:, number] < k)
            n_found = min(k, len(members))
            found, among = search_rows(queries[asking], vectors[members], n_found, metric)

            columns = starts[asking, number, None] + np.arange(n_found)
            rows, ranks = np.nonzero(columns < k)
            places = (asking[rows], columns[rows, ranks])
            distances[places] = found[rows, ranks]
            indices[places] = members[among[rows, ranks]]
        return distances, indices

    def _first_columns(self, queries: Array) -> Array:
        """The column at which each query's results from each class begin."""
        ranked = self._ranked(queries)
        sizes = np.bincount(self.filed_, minlength=len(self.classifier_.classes_))[ranked]
        starts = np.empty_like(ranked)
        np.put_along_axis(starts, ranked, sizes.cumsum(axis=1) - sizes, axis=1)
        return starts

    def _ranked(self, vectors: Array) -> Array:
        """Each vector's class numbers, likeliest first."""
        classifier = self.classifier_
        if not len(vectors):
            return np.empty((0, len(classifier.classes_)), np.int64)
        if hasattr(classifier, "predict_proba"):
            scores = classifier.predict_proba(vectors)
        elif hasattr(classifier, "decision_function"):
            scores = classifier.decision_function(vectors)
        else:
            scores = (classifier.predict(vectors)[:, None] == classifier.classes_).astype(float)
        if scores.ndim == 1:  # Of two classes, only the second has been scored.
            scores = np.column_stack([-scores, scores])
        return np.argsort(-scores, axis=1, kind="stable")

    def check_state(self, n_vectors: int) -> None:
        valid_array("is_labelled_", self.is_labelled_, bool, n_vectors)
        filed = valid_array("filed_", self.filed_, np.int64, n_vectors)
        if filed.min() < 0 or filed.max() >= len(self.classifier_.classes_):
            raise ValueError("filed_ points outside the classes")
