"""The protocols that divide labelled images into a training part and a test part."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import valid_int, valid_labels
from ..sampling import class_ranks, stratified_folds
from ..typing import Array
from .copies import one_of_each


class Split(NamedTuple):
    name: str
    train: Array
    test: Array


class Protocol(NamedTuple):
    """The arguments of `evaluate` that say how to divide the images."""

    groups: Any = None
    test: Any = None
    train_group: Any = None
    train_per_class: int | None = None
    n_folds: int = 5


def make_splits(
    labels: Array, originals: Array, protocol: Protocol, generator: np.random.Generator
) -> tuple[str, list[Split]]:
    """Return the protocol's name and its splits, none of which parts an image from its copies.

    `originals` has, for each image, the position of the first with the same pixels.
    """
    groups, test, train_group, train_per_class, n_folds = protocol
    distinct, numbers = np.unique(originals, return_inverse=True)
    if train_group is not None and train_per_class is not None:
        raise ValueError("pass train_group or train_per_class, not both")
    if train_group is not None and test is not None:
        raise ValueError("pass train_group or test, not both")
    groups = None if groups is None else valid_labels("groups", groups, len(labels))
    names = [] if groups is None else np.unique(groups).tolist()

    if train_group is not None:
        if train_group not in names:
            listed = ", ".join(map(str, names[:12]))
            known = f"the groups are {listed}" if names else "there are none"
            raise ValueError(f"train_group {train_group!r} is not a group: {known}")
        name = f"train on group {train_group}"
        splits = [_split("the rest", groups != train_group)]
    elif test is not None:
        name = "train on the training part"
        splits = [_split("the held-out part", _valid_test(test, len(labels)))]
        if train_per_class is not None:
            name = f"train on {train_per_class} of each class in the training part"
            train = one_of_each(splits[0].train, originals)
            is_drawn = _draw(labels[train], train_per_class, 0, generator)
            splits = [splits[0]._replace(train=train[is_drawn])]
    elif train_per_class is not None:
        name = f"train on {train_per_class} of each class"
        is_drawn = _draw(labels[distinct], train_per_class, 1, generator)
        splits = [_split("the rest", ~is_drawn[numbers])]
    elif groups is not None and len(names) > 1:
        name = "leave one group out"
        homes = groups[originals]  # A copy goes with the group of the first.
        splits = [_split(str(group), homes == group) for group in np.unique(homes).tolist()]
    else:
        _require_images(labels[distinct], 2, "it cannot be both trained on and tested")
        n_folds = min(valid_int("n_folds", n_folds, 2), len(distinct))
        folds = stratified_folds(labels[distinct], n_folds, generator)[numbers]
        name = f"{n_folds} stratified folds"
        splits = [_split(f"fold {fold + 1}", folds == fold) for fold in range(n_folds)]

    # Where the parts are given, a copy of a training image is left out of the test.
    splits = [
        split._replace(test=split.test[~np.isin(originals[split.test], originals[split.train])])
        for split in splits
    ]
    for split in splits:
        if not len(split.test):
            raise ValueError(f"{name} leaves no image to test")
        if len(np.unique(labels[split.train])) < 2:
            raise ValueError(f"{name}: testing on {split.name} leaves one class to train on")
    return name, splits


def _split(name: str, is_tested: Array) -> Split:
    return Split(name, np.flatnonzero(~is_tested), np.flatnonzero(is_tested))


def _valid_test(test: Any, n_images: int) -> Array:
    is_tested = np.asarray(test)
    if is_tested.dtype != bool or is_tested.shape != (n_images,):
        raise ValueError(f"test must be True or False for each of the {n_images} images")
    return is_tested


def _draw(labels: Array, per_class: int, n_spare: int, generator: np.random.Generator) -> Array:
    """Mark `per_class` random images of each class, which must have `n_spare` more."""
    size = valid_int("train_per_class", per_class, 1)
    consequence = "leaves none to test" if n_spare else "asks for more"
    _require_images(labels, size + n_spare, f"train_per_class={size} {consequence}")
    return class_ranks(labels, generator) < size


def _require_images(labels: Array, least: int, consequence: str) -> None:
    classes, sizes = np.unique(labels, return_counts=True)
    if len(sizes) and (size := sizes.min()) < least:
        count = "1 image" if size == 1 else f"{size} images"
        raise ValueError(f"class {str(classes[sizes.argmin()])!r} has only {count}: {consequence}")
