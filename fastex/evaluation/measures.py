"""What `evaluate` asks of a way of measuring, and the default one: a classifier's accuracy."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Bunch

from ..checks import valid_classes
from ..features.models import FeatureModel
from ..features.protocol import ImageEstimator
from ..progress import stage
from ..streaming.sequences import ImageSequence
from ..typing import Array, Images
from .splits import NamedSplits, Split, SplitOptions, make_splits


class Dataset(NamedTuple):
    """All the images that a model is measured on."""

    images: ImageSequence
    y: Any  # As it was given, for a measure whose truth is more than a label.
    labels: Array  # One for each image.
    originals: Array  # For each image, the position of the first that has its pixels.


class Run(NamedTuple):
    """An unfitted model, and the images that a copy of it learns from and is tested on."""

    model: BaseEstimator
    split: Split


class Measure(ABC):
    """How one kind of model is measured."""

    def image_labels(self, y: object, n_images: int) -> Array:
        """Check `y`, and return the label by which each image is dealt into folds."""
        classes, numbers = valid_classes(y, n_images)
        return classes[numbers]

    def splits(
        self, dataset: Dataset, options: SplitOptions, generator: np.random.Generator
    ) -> NamedSplits:
        """Return the protocol's name, and its splits for one repeat."""
        return make_splits(dataset.labels, dataset.originals, options, generator)

    @abstractmethod
    def score(self, runs: list[Run], dataset: Dataset, k: int) -> Bunch:
        """Carry out the runs, and pool their results. `k` is the length of any result list."""


@runtime_checkable
class HasMeasure(Protocol):
    """A model that is not measured by its accuracy."""

    def evaluation_measure(self) -> Measure: ...


def measure_of(model: object) -> Measure:
    return model.evaluation_measure() if isinstance(model, HasMeasure) else Accuracy()


class Accuracy(Measure):
    """How often any classifier of images is right."""

    def score(self, runs: list[Run], dataset: Dataset, k: int) -> Bunch:
        classes, numbers = np.unique(dataset.labels, return_inverse=True)
        folds = []
        mistakes: set[tuple[int, Any]] = set()
        confusion = np.zeros((len(classes), len(classes)), np.int64)
        with stage("Evaluating", len(runs)) as advance:
            for run in runs:
                name, train, test = run.split
                predicted = classes.searchsorted(_fit_and_predict(run, dataset))
                np.add.at(confusion, (numbers[test], predicted), 1)

                is_wrong = predicted != numbers[test]
                wrong_labels = classes[predicted[is_wrong]].tolist()
                mistakes.update(zip(test[is_wrong].tolist(), wrong_labels, strict=True))
                accuracy = float(1 - is_wrong.mean())
                fold = Bunch(name=name, accuracy=accuracy, n_train=len(train), n_test=len(test))
                folds.append(fold)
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
        )


def _fit_and_predict(run: Run, dataset: Dataset) -> Array:
    def part(positions: Array) -> Images:
        images = dataset.images[positions]
        return images if isinstance(run.model, ImageEstimator) else images.as_given()

    _, train, test = run.split
    fitted = clone(run.model).fit(part(train), dataset.labels[train])
    if not isinstance(fitted, FeatureModel):
        return fitted.predict(part(test))
    # The test part is of the same collection, so it is not refused for being a little dimmer.
    tested = dataset.images[test]
    return fitted.with_stretched_scale(tested, lambda model: model.predict(tested))[1]
