"""Measuring a model on images that it has not learnt from."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch

from ..checks import valid_classes, valid_generator, valid_int, valid_jobs
from ..features.models import FeatureModel
from ..features.protocol import ImageEstimator
from ..kernels.runtime import limit_threads
from ..progress import stage
from ..search.index import TextureIndex
from ..search.retrieval import measure_retrieval
from ..streaming.sequences import ImageSequence, valid_images
from ..typing import Array, Seed
from .copies import find_copies, find_originals, one_of_each
from .splits import Protocol, Split, make_splits

_CONFLICTS_NAMED = 20


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    test: Any = None,
    train_group: Any = None,
    train_per_class: int | None = None,
    repeats: int = 1,
    n_folds: int = 5,
    k: int = 20,
    random_state: Seed = 0,
) -> Bunch:
    """Train and test copies of `model`. All that is learnt comes from each training part alone.

    Copies, which have the same decoded pixels, stay in one fold, and a warning counts them. Where
    the training part is given, a copy of one of its images is left out of the test.

    Parameters
    ----------
    model : classifier or TextureIndex
        A `TextureClassifier`, or any classifier of images. An index stores every image without
        its label, and each is a query. If the index has a classifier, that learns from each
        training part in turn, and the queries are the test part.
    X, y
        Images or paths, and their labels.
    groups : array, optional
        Each image's group, such as its physical sample. One group is left out at a time.
        Without groups, there are `n_folds` stratified folds.
    test : bool array, optional
        Instead, test on these images and train on the rest, as with ``folder.parts == "test"``.
    train_group : optional
        Instead, train on this group and test on the rest.
    train_per_class : int, optional
        Instead, train on this many random images of each class and test on the rest.
    repeats : int
        Run the protocol this often, with new random splits and the model's next seeds.
    k : int
        The length of a result list, for an index. The query is among its own results.
    random_state : int, Generator, RandomState or None
        Seeds the splits.

    Returns
    -------
    Bunch
        A dict whose keys are also attributes. `accuracy` is the mean over `folds`. `by_class`,
        its mean `balanced_accuracy`, and `confusion` (true by predicted, in the order of
        `classes`) pool every test. `mistakes` lists ``(position in X, predicted label)``.
        An index gives `precision_at_k`, `recall_at_k`, `mean_average_precision`, precision in
        `by_class`, each class's `hardest` query followed by its results, and any classifier's
        `accuracy`. Both give `n_copies`, the positions of each set of `copies`, and the
        `conflicts` among those sets: the ones with more than one label.
    """
    images = valid_images(X)
    classes, numbers = valid_classes(y, len(images))
    labels, generator = classes[numbers], valid_generator(random_state)
    is_index, k = isinstance(model, TextureIndex), valid_int("k", k, 1)
    protocol = Protocol(groups, test, train_group, train_per_class, n_folds)
    repeats = valid_int("repeats", repeats, 1, 10_000)
    with limit_threads(valid_jobs(getattr(model, "n_jobs", None))):
        copies = find_copies(
            model.image_sequence(images) if isinstance(model, ImageEstimator) else images
        )
    conflicts = [positions for positions in copies if np.ptp(numbers[positions])]
    n_copies = sum(len(positions) - 1 for positions in copies)
    originals = find_originals(copies, len(images))

    try:
        name, runs = _plan_runs(model, labels, originals, protocol, repeats, generator)
    except ValueError as error:
        if not copies:
            raise
        raise ValueError(f"{error}, given that {n_copies:,} images are copies of others") from None
    if is_index:
        # A query would find its own copy for nothing, so one of each set is stored.
        runs = [(copy, _without_copies(split, originals)) for copy, split in runs]
        result = measure_retrieval(runs, images, labels, k)
    else:
        result = _measure_accuracy(runs, images, labels)
    if copies:
        warnings.warn(_about_copies(n_copies, conflicts, images, labels), stacklevel=2)
    return Bunch(**result, protocol=name, n_copies=n_copies, copies=copies, conflicts=conflicts)


def _plan_runs(
    model: Any,
    labels: Array,
    originals: Array,
    protocol: Protocol,
    repeats: int,
    generator: np.random.Generator,
) -> tuple[str, list[tuple[Any, Split]]]:
    """The protocol's name, and each copy of the model with its split."""
    runs: list[tuple[Any, Split]] = []
    for repeat in range(repeats):
        if isinstance(model, TextureIndex) and model.classifier is None:
            choices = protocol.test, protocol.train_group, protocol.train_per_class
            if any(choice is not None for choice in choices):
                raise ValueError("test, train_group and train_per_class need a classifier to train")
            every = np.arange(len(labels))
            name, splits = "every image is a query", [Split("all", every, every)]
        else:
            name, splits = make_splits(labels, originals, protocol, generator)
        suffix = f", repeat {repeat + 1}" if repeats > 1 else ""
        copy = _reseeded(model, repeat)
        runs += [(copy, split._replace(name=split.name + suffix)) for split in splits]
    return name, runs


def _without_copies(split: Split, originals: Array) -> Split:
    return Split(
        split.name, one_of_each(split.train, originals), one_of_each(split.test, originals)
    )


def _about_copies(
    n_copies: int, conflicts: list[list[int]], images: ImageSequence, labels: Array
) -> str:
    count = "1 copy" if n_copies == 1 else f"{n_copies:,} copies"
    sentences = [f"found {count} of other images, and tested no image against its copy"]
    for positions in conflicts[:_CONFLICTS_NAMED]:
        named = " and ".join(f"{images.name(i)} ({labels[i]})" for i in positions)
        sentences.append(f"One picture has different labels: {named}")
    if len(conflicts) > _CONFLICTS_NAMED:
        sentences.append(f"So have {len(conflicts) - _CONFLICTS_NAMED:,} more, listed in conflicts")
    return ". ".join(sentences)


def _measure_accuracy(runs: list[tuple[Any, Split]], images: ImageSequence, labels: Array) -> Bunch:
    classes, numbers = np.unique(labels, return_inverse=True)
    folds, mistakes = [], set()
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    with stage("Evaluating", len(runs)) as advance:
        for copy, (name, train, test) in runs:
            fitted = clone(copy).fit(_part(copy, images, train), labels[train])
            predicted = classes.searchsorted(_predict(fitted, _part(copy, images, test)))
            wrong = predicted != numbers[test]
            np.add.at(confusion, (numbers[test], predicted), 1)
            mistakes |= set(
                zip(test[wrong].tolist(), classes[predicted[wrong]].tolist(), strict=True)
            )
            accuracy = float(1 - wrong.mean())
            folds.append(Bunch(name=name, accuracy=accuracy, n_train=len(train), n_test=len(test)))
            advance(1)

    tests = zip(
        classes.tolist(), confusion.diagonal().tolist(), confusion.sum(axis=1).tolist(), strict=True
    )
    by_class = {label: right / total for label, right, total in tests if total}
    return Bunch(
        accuracy=float(np.mean([fold.accuracy for fold in folds])),
        balanced_accuracy=float(np.mean(list(by_class.values()))),
        folds=folds,
        by_class=by_class,
        classes=classes.tolist(),
        confusion=confusion,
        mistakes=sorted(mistakes),
    )


def _predict(model: Any, images: Any) -> Array:
    if not isinstance(model, FeatureModel):
        return model.predict(images)
    return model.with_stretched_scale(images, lambda one: one.predict(images))[1]


def _reseeded(model: Any, offset: int) -> Any:
    """A copy of `model` with each integer seed in it moved on."""
    seeds = {
        name: seed + offset
        for name, seed in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and isinstance(seed, int | np.integer)
    }
    return clone(model).set_params(**seeds)


def _part(model: Any, images: ImageSequence, positions: Array) -> Any:
    return images[positions] if isinstance(model, ImageEstimator) else images[positions].as_given()
