"""Decision trees as the plain arrays that `kernels.forest` reads, and extremely randomised ones."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..checks import valid_array
from ..kernels import forest
from ..kernels.runtime import map_ranges
from ..typing import Array

_ROWS_PER_TASK = 2048  # Fewer are not worth handing to a thread.
_RING = 2039  # Random splits drawn for a tree. A prime, so that no two nodes try the same run.


class Nodes(NamedTuple):
    """One tree, whose root is its first node."""

    columns: Array  # −1 at a leaf.
    thresholds: Array
    children: Array  # (n_nodes, 2). A leaf's mean nothing.
    shares: Array  # (n_nodes, n_classes)


class Trees(NamedTuple):
    """Some trees, end to end."""

    roots: Array
    columns: Array
    thresholds: Array
    children: Array
    leaf_classes: Array
    leaf_shares: Array

    @classmethod
    def of(cls, trees: Sequence[Nodes]) -> Trees:
        sizes = [len(tree.columns) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.int64)
        columns, thresholds, children, shares = map(np.concatenate, zip(*trees, strict=True))
        is_leaf = columns[:, None] < 0
        # An entry is one class's share of one leaf.
        entry_nodes, entry_classes = np.nonzero(shares * is_leaf)
        bounds = entry_nodes.searchsorted(np.arange(len(columns) + 1))
        entry_runs = np.column_stack([bounds[:-1], bounds[1:]])
        links = children + np.repeat(roots, sizes)[:, None]
        return cls(
            roots,
            columns.astype(np.int64),
            thresholds,
            children=np.where(is_leaf, entry_runs, links).astype(np.int64),
            leaf_classes=entry_classes.astype(np.int64),
            leaf_shares=shares[entry_nodes, entry_classes],
        )

    def probabilities(self, vectors: Array, n_classes: int) -> Array:
        """Each class's share of the votes for contiguous float32 rows, as (n, n_classes)."""
        votes = np.zeros((len(vectors), n_classes))

        def vote(start: int, stop: int) -> None:
            forest.vote(vectors[start:stop], *self, votes[start:stop])

        map_ranges(vote, len(vectors), _ROWS_PER_TASK)
        return votes / len(self.roots)

    def packet_probabilities(self, packets: Array, n_classes: int) -> Array:
        """From (n_packets, n_features, 64) to (n_classes, n_packets, 64), both float32.

        It is far quicker than `probabilities`, if the samples of each packet are alike.
        """
        out = np.empty((n_classes, len(packets), forest.PACKET), np.float32)
        forest.vote_in_packets(packets, *self, out)
        return out

    def check(self, n_features: int, n_classes: int) -> None:
        """Raise `ValueError` unless arrays that have been loaded are safe to walk."""
        n_nodes = len(valid_array("columns_", self.columns, np.int64, None))
        n_entries = len(valid_array("leaf_shares_", self.leaf_shares, np.float64, None))
        valid_array("thresholds_", self.thresholds, np.float64, n_nodes)
        children = valid_array("children_", self.children, np.int64, n_nodes, 2)
        roots = valid_array("roots_", self.roots, np.int64, None)
        leaf_classes = valid_array("leaf_classes_", self.leaf_classes, np.int64, n_entries)

        _require_within(roots, low=0, stop=n_nodes)
        _require_within(leaf_classes, low=0, stop=n_classes)
        _require_within(self.columns, low=-1, stop=n_features)
        is_leaf = self.columns < 0
        _require_within(children[is_leaf], low=0, stop=n_entries + 1)
        # A child comes after its parent, so that every walk ends.
        parents = np.flatnonzero(~is_leaf)
        _require_within(children[parents], low=parents[:, None] + 1, stop=n_nodes)


def grow_extra_trees(
    vectors: Array,
    numbers: Array,
    n_classes: int,
    widths: Sequence[int],
    generator: np.random.Generator,
) -> Trees:
    """Grow extremely randomised trees on finite float32 rows, and their classes' numbers.

    There is a tree for each of `widths`, which reads so many of the first columns.
    """
    by_column = np.ascontiguousarray(vectors[np.argsort(numbers, kind="stable"), : max(widths)].T)
    class_ends = np.bincount(numbers, minlength=n_classes).cumsum()
    draws = generator.random((len(widths), _RING, 2))

    def grow(index: int, _: int) -> Nodes:
        return grow_tree(by_column[: widths[index]], class_ends, draws[index])

    return Trees.of(map_ranges(grow, len(widths), 1))


def grow_tree(by_column: Array, class_ends: Array, draws: Array) -> Nodes:
    """Grow one tree. The arguments are those of `kernels.forest.grow`."""
    n_features, n_samples = by_column.shape
    columns = np.empty(2 * n_samples, np.int64)
    thresholds = np.empty(2 * n_samples)
    children = np.zeros((2 * n_samples, 2), np.int64)
    counts = np.empty((2 * n_samples, len(class_ends)), np.int64)
    outputs = columns, thresholds, children, counts
    n_nodes = forest.grow(by_column, class_ends, draws, math.isqrt(n_features), *outputs)
    columns, thresholds, children, counts = (values[:n_nodes].copy() for values in outputs)
    return Nodes(columns, thresholds, children, shares=counts / counts.sum(axis=1, keepdims=True))


def _require_within(values: Array, low: int | Array, stop: int) -> None:
    if not ((low <= values) & (values < stop)).all():
        raise ValueError("the forest's nodes point outside it")
