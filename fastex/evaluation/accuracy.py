"""The default measure: how often a classifier is right."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch

from ..features.feature_model import FeatureModel
from ..features.protocol import ImageEstimator
from ..progress import stage
from ..typing import Array, Images
from .measure import Dataset, Measure, Run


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
