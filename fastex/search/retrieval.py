"""Measuring how well an index finds images of the query's own class."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch

from ..evaluation.copies import one_of_each
from ..evaluation.measure import Dataset, Measure, Run
from ..evaluation.splits import NamedSplits, Split, SplitOptions
from ..kernels.runtime import limit_threads
from ..progress import stage
from ..typing import Array

if TYPE_CHECKING:
    from .index import TextureIndex

_RANKS_AT_ONCE = 2**20  # So that memory grows with the images, and not with their square.


class _Answers(NamedTuple):
    """One row for each query. Images are named by their positions in the dataset."""

    queries: Array
    results: Array  # The top k.
    precision: Array
    recall: Array
    average_precision: Array


class Retrieval(Measure):
    """Each run stores every image and asks for its test part, whose labels the index never sees."""

    def __init__(self, has_classifier: bool) -> None:
        self.has_classifier = has_classifier

    def splits(
        self, dataset: Dataset, options: SplitOptions, generator: np.random.Generator
    ) -> NamedSplits:
        if self.has_classifier:
            name, splits = super().splits(dataset, options, generator)
        else:
            choices = (options.test, options.train_group, options.train_per_class)
            if any(choice is not None for choice in choices):
                raise ValueError("test, train_group and train_per_class need a classifier to train")
            every = np.arange(len(dataset.images))
            name = "every image is a query"
            splits = [Split("all", train=every, test=every)]
        return name, [_without_copies(split, dataset.originals) for split in splits]

    def score(self, runs: list[Run], dataset: Dataset, k: int) -> Bunch:
        images = dataset.images
        labels = dataset.labels
        classes, numbers = np.unique(labels, return_inverse=True)
        fewest_stored = min(len(np.union1d(split.train, split.test)) for _, split in runs)
        k = min(k, fewest_stored)

        batches = []
        accuracies = []
        with stage("Evaluating", sum(len(split.test) for _, split in runs)) as advance:
            for model, (_, train, test) in runs:
                if self.has_classifier:
                    index = clone(model).fit(images[train], labels[train]).add(images[test])
                    stored = np.append(train, test)
                    accuracies.append(np.mean(index.filing_.labels()[len(train) :] == labels[test]))
                else:
                    index = clone(model).fit(images[train])
                    stored = train
                for batch in _ask(index, stored, len(test), numbers, k):
                    batches.append(batch)
                    advance(len(batch.queries))

        answers = _Answers._make(map(np.concatenate, zip(*batches, strict=True)))
        result = Bunch(
            precision_at_k=float(answers.precision.mean()),
            recall_at_k=float(answers.recall.mean()),
            mean_average_precision=float(answers.average_precision.mean()),
            k=k,
        )
        if accuracies:
            result.accuracy = float(np.mean(accuracies))
        result.by_class, result.hardest = _by_class(answers, classes.tolist(), numbers)
        return result


def _without_copies(split: Split, originals: Array) -> Split:
    """A query would find its own copy for nothing, so one of each set is stored."""
    train = one_of_each(split.train, originals)
    test = one_of_each(split.test, originals)
    return Split(split.name, train, test)


def _ask(
    index: TextureIndex, stored: Array, n_queries: int, numbers: Array, k: int
) -> Iterator[_Answers]:
    """Rank all that is stored for each of the last `n_queries` entries, a batch at a time."""
    batch_size = max(1, _RANKS_AT_ONCE // len(stored))
    for start in range(len(stored) - n_queries, len(stored), batch_size):
        batch = slice(start, start + batch_size)
        with limit_threads(index.n_jobs):
            ranks = index.search_vectors(index.vectors_[batch], len(stored))[1]
        queries = stored[batch]
        is_hit = numbers[stored[ranks]] == numbers[queries, None]
        n_hits = is_hit.cumsum(axis=1)
        precisions = n_hits / np.arange(1, len(stored) + 1)
        # None of these is a slice of a matrix, which would keep all of it alive.
        yield _Answers(
            queries,
            results=stored[ranks[:, :k]],
            precision=n_hits[:, k - 1] / k,
            recall=n_hits[:, k - 1] / n_hits[:, -1],
            average_precision=precisions.mean(axis=1, where=is_hit),
        )


def _by_class(
    answers: _Answers, classes: list[object], numbers: Array
) -> tuple[dict[object, float], list[list[int]]]:
    """Each class's mean precision, and its hardest query followed by that one's results."""
    precisions = {}
    hardest = []
    asked = numbers[answers.queries]
    for number in np.unique(asked):
        rows = np.flatnonzero(asked == number)
        precisions[classes[number]] = float(answers.precision[rows].mean())
        worst = rows[answers.precision[rows].argmin()]
        hardest.append([int(answers.queries[worst]), *answers.results[worst].tolist()])
    return precisions, hardest
