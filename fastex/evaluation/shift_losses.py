"""How much accuracy a classifier loses when the camera changes."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sklearn.utils import Bunch

from ..image.checked import Planes
from ..image.shifts import SHIFTS, shifted
from ..progress import stage
from ..sampling import balanced_subset
from ..streaming.sequences import ImageSequence
from ..typing import Array
from .measure import Dataset, Run

_MOST_IMAGES = 200  # In all runs together. Each is classified again under every shift.

type Predict = Callable[[ImageSequence], Array]


class ShiftLosses:
    """Tries some test images of each run under every shift, and tallies what is still right."""

    def __init__(self, runs: list[Run], dataset: Dataset, generator: np.random.Generator) -> None:
        self._dataset = dataset
        self._is_drawn = _draw(runs, dataset.labels, generator)
        self._seed = int(generator.integers(2**63))
        self._n_images = 0
        self._n_right_when_clean = 0
        self._n_right: Counter[str] = Counter()
        self._n_refused: Counter[str] = Counter()

    def add(self, number: int, test: Array, is_right: Array, predict: Predict) -> None:
        """Try a run's model. `is_right` is for its `test` images as they are."""
        is_drawn = self._is_drawn[number]
        positions = test[is_drawn]
        if not len(positions):
            return
        self._n_images += len(positions)
        self._n_right_when_clean += int(is_right[is_drawn].sum())
        labels = self._dataset.labels[positions].tolist()
        with stage("Shifting images", len(SHIFTS)) as advance:
            for name in SHIFTS:
                answers = _answers(predict, self._under(name, self._dataset.images[positions]))
                pairs = zip(answers, labels, strict=True)
                self._n_right[name] += sum(answer == label for answer, label in pairs)
                self._n_refused[name] += answers.count(None)
                advance(1)

    def result(self) -> dict[str, Bunch]:
        """The figures of each shift, by its name."""
        figures = {}
        for name, shift in SHIFTS.items():
            figures[name] = Bunch(
                description=shift.label(shift.usual),
                loss=(self._n_right_when_clean - self._n_right[name]) / self._n_images,
                accuracy=self._n_right[name] / self._n_images,
                clean_accuracy=self._n_right_when_clean / self._n_images,
                n_images=self._n_images,
                n_refused=self._n_refused[name],
            )
        return figures

    def _under(self, name: str, images: ImageSequence) -> ImageSequence:
        seed = self._seed

        def shift(planes: Planes, position: int) -> Planes:
            # An image gets the same noise whichever thread reads it, and however often.
            generator = np.random.default_rng([seed, position])
            return shifted(planes, name, SHIFTS[name].usual, generator)

        return replace(images, restrict=shift, finds_all_failures=False)


def _draw(runs: list[Run], labels: Array, generator: np.random.Generator) -> list[Array]:
    """For each run, which of its test images to try. Each class of each run has an equal say."""
    classes, numbers = np.unique(labels, return_inverse=True)
    by_run = [place * len(classes) + numbers[run.split.test] for place, run in enumerate(runs)]
    strata = np.concatenate(by_run)
    is_drawn = np.zeros(len(strata), bool)
    is_drawn[balanced_subset(len(strata), strata, _MOST_IMAGES, generator)] = True
    return np.split(is_drawn, np.cumsum([len(tested) for tested in by_run[:-1]], dtype=int))


def _answers(predict: Predict, images: ImageSequence) -> list[object]:
    """Each image's label, or None if the model refuses it."""
    try:
        return list(np.asarray(predict(images)).tolist())
    except ValueError:
        if len(images) == 1:
            return [None]
    # Another library's model does not say which of them it has refused.
    return [_answers(predict, images[[index]])[0] for index in range(len(images))]
