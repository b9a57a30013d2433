"""Holding out training vectors, to learn how a model will do on new ones."""

import numpy as np

from ..sampling import stratified_folds
from ..typing import Array


def held_out_folds(
    vectors: Array, rows: Array, numbers: Array, groups: Array | None, n_folds: int
) -> Array:
    """The fold of each of some rows. `numbers`, the classes from 0, and `groups` are for all.

    Whole groups are held out, if most classes then stay in each training part.
    """
    numbers = numbers[rows]
    folds = stratified_folds(numbers, n_folds, np.random.default_rng(0))
    if groups is not None:
        _, group_numbers = np.unique(groups[rows], return_inverse=True)
        by_group = group_numbers % n_folds
        class_fold_pairs = np.unique(numbers * n_folds + by_group)
        folds_per_class = np.bincount(class_fold_pairs // n_folds)
        if np.mean(folds_per_class > 1) > 0.5:
            folds = by_group

    # A vector whose duplicate is trained on is not held out, and would make a model too sure.
    digests = [hash(vectors[row].tobytes()) for row in rows]
    _, firsts, duplicate_numbers = np.unique(digests, return_index=True, return_inverse=True)
    return folds[firsts][duplicate_numbers]
