"""Measuring how well an index finds images of the query's own class."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch

from ..evaluation.splits import Split
from ..kernels.runtime import limit_threads
from ..progress import stage
from ..streaming.sequences import ImageSequence
from ..typing import Array

_RANKS_AT_ONCE = 2**20


def measure_retrieval(
    runs: list[tuple[Any, Split]], images: ImageSequence, labels: Array, k: int
) -> Bunch:
    """Each run stores every image and asks for its test part, whose labels the index never sees."""
    classes, numbers = np.unique(labels, return_inverse=True)
    k = min(k, *(len(np.union1d(split.train, split.test)) for _, split in runs))
    parts, accuracies = [], []
    with stage("Evaluating", sum(len(split.test) for _, split in runs)) as advance:
        for model, (_, train, test) in runs:
            if model.classifier is None:
                index, stored = clone(model).fit(images[train]), train
            else:
                index = clone(model).fit(images[train], labels[train]).add(images[test])
                stored = np.append(train, test)
                accuracies.append(np.mean(index.guide_.labels()[len(train) :] == labels[test]))
            batch = max(1, _RANKS_AT_ONCE // len(stored))
            for start in range(len(stored) - len(test), len(stored), batch):
                queries = stored[start : start + batch]
                with limit_threads(model.n_jobs):
                    ranks = index.search_vectors(
                        index.vectors_[start : start + batch], len(stored)
                    )[1]
                hits = numbers[stored[ranks]] == numbers[queries, None]
                parts.append((queries, stored[ranks[:, :k]], *_scores(hits, k)))
                advance(len(queries))

    queries, results, precision, recall, average = map(np.concatenate, zip(*parts, strict=True))
    asked = {n: np.flatnonzero(numbers[queries] == n) for n in np.unique(numbers[queries])}
    hardest = [rows[precision[rows].argmin()] for rows in asked.values()]
    return Bunch(
        precision_at_k=float(precision.mean()),
        recall_at_k=float(recall.mean()),
        mean_average_precision=float(average.mean()),
        k=k,
        **({"accuracy": float(np.mean(accuracies))} if accuracies else {}),
        by_class={classes.tolist()[n]: float(precision[rows].mean()) for n, rows in asked.items()},
        hardest=[[int(queries[row]), *results[row].tolist()] for row in hardest],
    )


def _scores(hits: Array, k: int) -> tuple[Array, Array, Array]:
    """Precision and recall of the top k, and average precision, from whole rankings."""
    found = hits.cumsum(axis=1)
    precisions = found / np.arange(1, hits.shape[1] + 1)
    # No result is a slice, which would keep its whole matrix alive.
    return found[:, k - 1] / k, found[:, k - 1] / found[:, -1], precisions.mean(axis=1, where=hits)
