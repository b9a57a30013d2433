"""The protocols that divide labelled images into a training part and a test part."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import Array, valid_int, valid_labels
from ..features.sampling import class_ranks, stratified_folds


class Split(NamedTuple):
    name: str
    train: Array
    test: Array


def make_splits(
    labels: Array,
    groups: Any,
    train_group: Any,
    train_per_class: int | None,
    n_folds: int,
    generator: np.random.Generator,
) -> tuple[str, list[Split]]:
    """Choose the protocol that the arguments of `evaluate` ask for. Return its name and splits."""
    if train_group is not None and train_per_class is not None:
        raise ValueError("pass train_group or train_per_class, not both")
    groups = None if groups is None else valid_labels("groups", groups, len(labels))
    names = [] if groups is None else np.unique(groups).tolist()

    if train_group is not None:
        if train_group not in names:
            known = (
                f"the groups are {', '.join(map(str, names[:12]))}" if names else "there are none"
            )
            raise ValueError(f"train_group {train_group!r} is not a group: {known}")
        protocol, tests = f"train on group {train_group}", {"the rest": groups != train_group}
    elif train_per_class is not None:
        size = valid_int("train_per_class", train_per_class, 1)
        _require_images(labels, size + 1, f"train_per_class={size} leaves none to test")
        ranks = class_ranks(labels, generator)
        protocol, tests = f"train on {size} of each class", {"the rest": ranks >= size}
    elif len(names) > 1:
        protocol, tests = "leave one group out", {str(name): groups == name for name in names}
    else:
        _require_images(labels, 2, "it cannot be both trained on and tested")
        n_folds = min(valid_int("n_folds", n_folds, 2), len(labels))
        folds = stratified_folds(labels, n_folds, generator)
        protocol = f"{n_folds} stratified folds"
        tests = {f"fold {fold + 1}": folds == fold for fold in range(n_folds)}

    splits = [
        Split(name, np.flatnonzero(~test), np.flatnonzero(test)) for name, test in tests.items()
    ]
    for split in splits:
        if not len(split.test):
            raise ValueError(f"{protocol} leaves no image to test")
        if len(np.unique(labels[split.train])) < 2:
            raise ValueError(f"{protocol}: testing on {split.name} leaves one class to train on")
    return protocol, splits


def _require_images(labels: Array, least: int, consequence: str) -> None:
    classes, sizes = np.unique(labels, return_counts=True)
    if (size := sizes.min()) < least:
        count = "1 image" if size == 1 else f"{size} images"
        raise ValueError(f"class {str(classes[sizes.argmin()])!r} has only {count}: {consequence}")
