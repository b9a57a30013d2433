"""What `evaluate` asks of a way of measuring. A model gives its own, or gets `Accuracy`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Protocol, runtime_checkable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from ..checks import valid_classes
from ..streaming.sequences import ImageSequence
from ..typing import Array, ImageLike
from .splits import NamedSplits, Split, SplitOptions, make_splits


class Dataset(NamedTuple):
    """All the images that a model is measured on."""

    images: ImageSequence
    y: object  # As it was given, for a measure whose truth is more than a label.
    labels: Array  # One for each image.
    originals: Array  # For each image, the position of the first that has its pixels.
    scribbles: Sequence[ImageLike | None] | None = None  # For each image, its strokes or None.


class Run(NamedTuple):
    """An unfitted model, and the images that a copy of it learns from and is tested on."""

    model: BaseEstimator
    split: Split


class Measure(ABC):
    """How one kind of model is measured."""

    takes_scribbles: ClassVar[bool] = False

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
