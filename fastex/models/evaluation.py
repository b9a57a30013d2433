"""Measuring a model on images that it has not learnt from."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch

from ..checks import Array, Seed, valid_classes, valid_generator, valid_int
from ..features.base import ImageEstimator
from ..image.sequences import ImageSequence, valid_images
from ..progress import stage
from .index import TextureIndex
from .retrieval import measure_retrieval
from .splits import Protocol, Split, make_splits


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
        `accuracy`.
    """
    images = valid_images(X)
    classes, numbers = valid_classes(y, len(images))
    labels, generator = classes[numbers], valid_generator(random_state)
    is_index, k = isinstance(model, TextureIndex), valid_int("k", k, 1)
    asked = Protocol(groups, test, train_group, train_per_class, n_folds)
    runs: list[tuple[Any, Split]] = []
    for repeat in range(valid_int("repeats", repeats, 1, 10_000)):
        if is_index and model.classifier is None:
            if any(one is not None for one in (test, train_group, train_per_class)):
                raise ValueError("test, train_group and train_per_class need a classifier to train")
            every = np.arange(len(images))
            protocol, splits = "every image is a query", [Split("all", every, every)]
        else:
            protocol, splits = make_splits(labels, asked, generator)
        suffix = f", repeat {repeat + 1}" if repeats > 1 else ""
        copy = _reseeded(model, repeat)
        runs += [(copy, split._replace(name=split.name + suffix)) for split in splits]
    if is_index:
        return Bunch(**measure_retrieval(runs, images, labels, k), protocol=protocol)
    return Bunch(**_measure_accuracy(runs, images, labels), protocol=protocol)


def _measure_accuracy(runs: list[tuple[Any, Split]], images: ImageSequence, labels: Array) -> Bunch:
    classes, numbers = np.unique(labels, return_inverse=True)
    folds, mistakes = [], set()
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    with stage("Evaluating", len(runs)) as advance:
        for copy, (name, train, test) in runs:
            fitted = clone(copy).fit(_part(copy, images, train), labels[train])
            predicted = classes.searchsorted(fitted.predict(_part(copy, images, test)))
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
