"""Extremely randomised trees, and votes in packets."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastex.classify.trees import Trees, grow_extra_trees, grow_tree
from fastex.reference import trees as twin


@st.composite
def labelled_rows(draw):
    """Few distinct values are likely, since they make ties, constant columns and mixed leaves."""
    generator = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(1, 150)), draw(st.integers(1, 20))
    vectors = generator.integers(draw(st.sampled_from([1, 2, 1000])), size=shape) / 7
    n_classes = draw(st.integers(2, 6))
    numbers = np.sort(generator.integers(n_classes, size=len(vectors)))
    return vectors.astype(np.float32), numbers, n_classes, generator


def in_packets(trees, vectors, n_classes):
    packets = np.resize(vectors, (-(-len(vectors) // 64), 64, vectors.shape[1])).swapaxes(1, 2)
    votes = trees.packet_probabilities(np.ascontiguousarray(packets), n_classes)
    return votes.reshape(n_classes, -1).T[: len(vectors)]


@given(labelled_rows())
def test_parity_of_growing_and_voting(rows):
    vectors, numbers, n_classes, generator = rows
    class_ends = np.bincount(numbers, minlength=n_classes).cumsum()
    draws = generator.random((3, 101, 2))
    grown = [grow_tree(np.ascontiguousarray(vectors.T), class_ends, ring) for ring in draws]
    twins = [twin.grow_tree(vectors, numbers, n_classes, ring) for ring in draws]
    for tree, expected in zip(grown, twins, strict=True):
        assert tree.columns.tolist() == [node.column for node in expected]
        assert tree.thresholds.tolist() == [node.threshold for node in expected]

    new = np.ascontiguousarray(generator.permuted(vectors, axis=0))
    votes = np.mean([[twin.vote(tree, row) for row in new] for tree in twins], axis=0)
    trees = Trees.of(grown)
    np.testing.assert_allclose(trees.probabilities(new, n_classes), votes)
    np.testing.assert_allclose(in_packets(trees, new, n_classes), votes, 1e-5)


@given(labelled_rows())
def test_trees_read_only_their_columns_and_know_their_samples(rows):
    vectors, numbers, n_classes, generator = rows
    order = generator.permutation(len(numbers))
    distinct = np.column_stack([np.float32(order), vectors])
    trees = grow_extra_trees(distinct, numbers[order], n_classes, [1, 1], generator)
    trees.check(n_features=1, n_classes=n_classes)
    votes = in_packets(trees, distinct, n_classes)
    np.testing.assert_array_equal(votes, np.eye(n_classes)[numbers[order]])
