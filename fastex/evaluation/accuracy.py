"""The default measure: how often a classifier is right."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Bunch

from ..features.feature_model import FeatureModel
from ..features.protocol import ImageEstimator
from ..progress import stage
from ..streaming.sequences import ImageSequence
from ..typing import Array
from .measure import Dataset, Measure, Run
from .shift_losses import ShiftLosses


class Accuracy(Measure):
    """How often any classifier of images is right. With a generator, under each shift too."""

    def __init__(self, shift_generator: np.random.Generator | None = None) -> None:
        self._shift_generator = shift_generator

    def score(self, runs: list[Run], dataset: Dataset, k: int) -> Bunch:
        classes, numbers = np.unique(dataset.labels, return_inverse=True)
        folds = []
        mistakes: set[tuple[int, Any]] = set()
        confusion = np.zeros((len(classes), len(classes)), np.int64)
        losses = None
        if self._shift_generator is not None:
            losses = ShiftLosses(runs, dataset, self._shift_generator)
        with stage("Evaluating", len(runs)) as advance:
            for number, run in enumerate(runs):
                name, train, test = run.split
                fitted, answers = _fit_and_predict(run, dataset)
                predicted = classes.searchsorted(answers)
                np.add.at(confusion, (numbers[test], predicted), 1)

                is_wrong = predicted != numbers[test]
                wrong_labels = classes[predicted[is_wrong]].tolist()
                mistakes.update(zip(test[is_wrong].tolist(), wrong_labels, strict=True))
                accuracy = float(1 - is_wrong.mean())
                fold = Bunch(name=name, accuracy=accuracy, n_train=len(train), n_test=len(test))
                folds.append(fold)
                if losses is not None:
                    losses.add(number, test, ~is_wrong, functools.partial(_predict, fitted))
                advance(1)

        by_class = {}
        for number, label in enumerate(classes.tolist()):
            if n_tested := confusion[number].sum():
                by_class[label] = float(confusion[number, number] / n_tested)
        return Bunch(
            accuracy=float(np.mean([fold.accuracy for fold in folds])),
            balanced_accuracy=float(np.mean(list(by_class.values()))),
            folds=folds,
            by_class=by_class,
            classes=classes.tolist(),
            confusion=confusion,
            mistakes=sorted(mistakes),
            shifts={} if losses is None else losses.result(),
        )


def _fit_and_predict(run: Run, dataset: Dataset) -> tuple[BaseEstimator, Array]:
    """The model that was tested, and its labels for the test part."""
    _, train, test = run.split
    fitted = clone(run.model).fit(
        _as_taken(run.model, dataset.images[train]), dataset.labels[train]
    )
    tested = dataset.images[test]
    if not isinstance(fitted, FeatureModel):
        return fitted, _predict(fitted, tested)
    # The test part is of the same collection, so it is not refused for being a little dimmer.
    return fitted.with_stretched_scale(tested, lambda model: (model, model.predict(tested)))[1]


def _predict(model: BaseEstimator, images: ImageSequence) -> Array:
    return model.predict(_as_taken(model, images))


def _as_taken(model: BaseEstimator, images: ImageSequence) -> Array | ImageSequence:
    """Another library's model gets an array, if the images came as one."""
    if isinstance(model, ImageEstimator):
        return images
    if images.restrict is None:
        return images.as_given()
    came_as_array = isinstance(replace(images, restrict=None).as_given(), np.ndarray)
    return np.stack(list(images)) if came_as_array else images
