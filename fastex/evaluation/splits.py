"""The protocols that divide labelled images into a training part and a test part."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..checks import valid_int, valid_labels
from ..sampling import class_ranks, stratified_folds
from ..typing import Array
from .copies import one_of_each

_GROUPS_NAMED = 12  # So that an error stays on a line or two.

type NamedSplits = tuple[str, list[Split]]  # A protocol's name, and its splits.


class Split(NamedTuple):
    """The positions of the images to train on, and of those to test."""

    name: str
    train: Array
    test: Array


class SplitOptions(NamedTuple):
    """The arguments of `evaluate` that say how to divide the images."""

    groups: ArrayLike | None = None
    test: ArrayLike | None = None
    train_group: object = None
    train_per_class: int | None = None
    n_folds: int = 5


def make_splits(
    labels: Array, originals: Array, options: SplitOptions, generator: np.random.Generator
) -> NamedSplits:
    """Return the protocol's name and its splits, none of which tests an image against its copy.

    `originals` has, for each image, the position of the first with the same pixels.
    """
    name, drafts = _divide(labels, originals, options, generator)
    has_classes = len(np.unique(labels)) > 1  # A segmenter's images have none of their own.
    splits = []
    for draft in drafts:
        splits.append(without_copies(name, draft, originals))
        if has_classes and len(np.unique(labels[draft.train])) < 2:
            raise ValueError(f"{name}: testing on {draft.name} leaves one class to train on")
    return name, splits


def without_copies(protocol: str, split: Split, originals: Array) -> Split:
    """Where the parts are given, a copy of a training image is left out of the test."""
    is_copy = np.isin(originals[split.test], originals[split.train])
    if is_copy.all():
        raise ValueError(f"{protocol} leaves no image to test")
    return split._replace(test=split.test[~is_copy])


def _divide(
    labels: Array, originals: Array, options: SplitOptions, generator: np.random.Generator
) -> NamedSplits:
    """Follow the first protocol that the options ask for."""
    if options.train_group is not None and options.train_per_class is not None:
        raise ValueError("pass train_group or train_per_class, not both")
    if options.train_group is not None and options.test is not None:
        raise ValueError("pass train_group or test, not both")
    groups = np.empty(0)
    if options.groups is not None:
        groups = valid_labels("groups", options.groups, len(labels))
    n_groups = len(np.unique(groups))

    if options.train_group is not None:
        return _train_on_group(groups, options.train_group)
    if options.test is not None:
        return _given_parts(labels, originals, options, generator)
    if options.train_per_class is not None:
        return _train_on_a_few(labels, originals, options.train_per_class, generator)
    if n_groups > 1:
        return _leave_one_group_out(groups, originals)
    return _folds(labels, originals, options.n_folds, generator)


def _train_on_group(groups: Array, group: object) -> NamedSplits:
    names = np.unique(groups).tolist()
    if group not in names:
        listed = ", ".join(map(str, names[:_GROUPS_NAMED]))
        known = f"the groups are {listed}" if names else "there are none"
        raise ValueError(f"train_group {group!r} is not a group: {known}")
    return f"train on group {group}", [_split("the rest", is_tested=groups != group)]


def _given_parts(
    labels: Array, originals: Array, options: SplitOptions, generator: np.random.Generator
) -> NamedSplits:
    is_tested = np.asarray(options.test)
    if is_tested.dtype != bool or is_tested.shape != labels.shape:
        raise ValueError(f"test must be True or False for each of the {len(labels)} images")
    split = _split("the held-out part", is_tested)
    if options.train_per_class is None:
        return "train on the training part", [split]

    train = one_of_each(split.train, originals)
    is_drawn = _draw(labels[train], options.train_per_class, generator, n_spare=0)
    name = f"train on {options.train_per_class} of each class in the training part"
    return name, [split._replace(train=train[is_drawn])]


def _train_on_a_few(
    labels: Array, originals: Array, per_class: int, generator: np.random.Generator
) -> NamedSplits:
    distinct, numbers = np.unique(originals, return_inverse=True)
    is_drawn = _draw(labels[distinct], per_class, generator, n_spare=1)
    return f"train on {per_class} of each class", [_split("the rest", is_tested=~is_drawn[numbers])]


def _leave_one_group_out(groups: Array, originals: Array) -> NamedSplits:
    homes = groups[originals]  # A copy goes with the group of the first.
    splits = [_split(str(group), is_tested=homes == group) for group in np.unique(homes).tolist()]
    return "leave one group out", splits


def _folds(
    labels: Array, originals: Array, n_folds: int, generator: np.random.Generator
) -> NamedSplits:
    distinct, numbers = np.unique(originals, return_inverse=True)
    _require_images(
        labels[distinct], least=2, consequence="it cannot be both trained on and tested"
    )
    n_folds = min(valid_int("n_folds", n_folds, 2), len(distinct))
    folds = stratified_folds(labels[distinct], n_folds, generator)[numbers]
    splits = [_split(f"fold {fold + 1}", is_tested=folds == fold) for fold in range(n_folds)]
    kind = "stratified folds" if len(np.unique(labels)) > 1 else "folds"
    return f"{n_folds} {kind}", splits


def _split(name: str, is_tested: Array) -> Split:
    return Split(name, train=np.flatnonzero(~is_tested), test=np.flatnonzero(is_tested))


def _draw(labels: Array, per_class: int, generator: np.random.Generator, n_spare: int) -> Array:
    """Mark `per_class` random images of each class, which must have `n_spare` more."""
    size = valid_int("train_per_class", per_class, 1)
    consequence = "leaves none to test" if n_spare else "asks for more"
    _require_images(labels, size + n_spare, f"train_per_class={size} {consequence}")
    return class_ranks(labels, generator) < size


def _require_images(labels: Array, least: int, consequence: str) -> None:
    classes, sizes = np.unique(labels, return_counts=True)
    size = sizes.min(initial=least)
    if size < least:
        count = "1 image" if size == 1 else f"{size} images"
        raise ValueError(f"class {str(classes[sizes.argmin()])!r} has only {count}: {consequence}")
