"""An extremely randomised tree, grown a level at a time from given random numbers."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..typing import Array

_MOST_TRIES = 16  # For each candidate split, to find a column that varies.


class Node(NamedTuple):
    shares: Array  # Of each class among its samples.
    column: int = -1  # −1 at a leaf.
    threshold: float = 0.0
    first_child: int = 0  # The second follows it.


def grow_tree(vectors: Array, numbers: Array, n_classes: int, draws: Array) -> list[Node]:
    """Each row of `draws`, in a ring, gives a column and a place in its range, from 0 to 1."""
    ring = itertools.cycle(draws)
    n_candidates = math.isqrt(vectors.shape[1])
    members = [np.arange(len(vectors))]  # Of each node. The list grows as it is read.
    nodes = []
    for own in members:
        classes = np.eye(n_classes, dtype=int)[numbers[own]]
        shares = classes.mean(axis=0)
        n_tries = _MOST_TRIES * n_candidates if shares.max() < 1 else 0
        candidates = _splits(vectors[own], classes, itertools.islice(ring, n_tries))
        best = max(itertools.islice(candidates, n_candidates), key=lambda s: s[0], default=None)
        if best is None:
            nodes.append(Node(shares))
            continue
        _, column, threshold = best
        nodes.append(Node(shares, column, threshold, first_child=len(members)))
        is_below = vectors[own, column] <= threshold
        members += [own[is_below], own[~is_below]]
    return nodes


def vote(tree: list[Node], vector: Array) -> Array:
    """The class shares of the leaf that a vector reaches."""
    node = tree[0]
    while node.column >= 0:
        node = tree[node.first_child + int(vector[node.column] > node.threshold)]
    return node.shares


def _splits(
    vectors: Array, classes: Array, draws: Iterator[Array]
) -> Iterator[tuple[float, int, float]]:
    """Yield the purity by Gini's index, the column and the threshold of each draw that splits."""
    for which, where in draws:
        column = int(which * vectors.shape[1])
        values = vectors[:, column]
        low = float(values.min())
        threshold = float(np.float32(low + where * (float(values.max()) - low)))
        sides = [classes[values <= threshold], classes[values > threshold]]
        if len(sides[1]):
            purity = sum((side.sum(axis=0) ** 2).sum() / len(side) for side in sides)
            yield purity, column, threshold
