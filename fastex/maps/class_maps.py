"""What a model gives if it maps an image to classes, and not to features."""

from typing import Protocol, runtime_checkable

from ..streaming.raster import Raster
from ..typing import Array
from .texture_map import WindowMap


@runtime_checkable
class ClassMapper(Protocol):
    """A model that gives each window of an image a class. ``fastex map`` takes any such model."""

    @property
    def classes_(self) -> Array:
        """The labels that it can give."""

    def class_map(self, raster: Raster, window: int, step: int | None) -> WindowMap:
        """Prepare a (rows, cols, 1) map of each window's position in `classes_`, or NaN."""

    def labels_of(self, numbers: Array) -> Array:
        """Turn the (rows, cols) numbers of `class_map` into labels."""
