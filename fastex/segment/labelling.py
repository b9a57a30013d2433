"""Labelling a piece of an image: its cells first, and then each pixel from the cells round it."""

from typing import Literal, NamedTuple

import numpy as np

from ..features.dense.descriptors import ALIGNMENT
from ..features.dense.exposure import Standard
from ..features.dense.pieces import extra_reach
from ..features.dense.surveys import Units
from ..image.checked import Planes
from ..io.source import Box
from ..kernels import cells
from ..local.cell_maps import CellMap
from ..local.descriptor import LocalDescriptor
from ..maps.block_map import box_shape
from ..maps.pixel_map import PixelRule, Reach
from ..typing import Array
from .choosing import Labeller
from .feature_cache import FeatureCache
from .novelty import Novelty

type Output = Literal["labels", "probabilities", "numbers and confidence"]

# About what is held at once for each pixel of a piece, in bytes.
_BYTES = 60
_PLANE_BYTES = 40
_CLASS_BYTES = 6


class PieceLabeller(NamedTuple):
    """All that labels the pieces of one image."""

    classes: Array
    standard: Standard
    units: Units
    texture: LocalDescriptor | None
    labeller: Labeller
    novelty: Novelty
    cache: FeatureCache
    output: Output

    def rule(self) -> PixelRule:
        n_classes = len(self.classes)
        cell_shapes = {"labels": (), "probabilities": (n_classes,), "numbers and confidence": (2,)}
        return PixelRule(
            self.label,
            Reach(self.labeller.reach + extra_reach(self.texture), ALIGNMENT),
            _BYTES + _PLANE_BYTES * self.standard.n_planes + _CLASS_BYTES * n_classes,
            cell_shapes[self.output],
            self.classes.dtype if self.output == "labels" else np.dtype(np.float32),
        )

    def label(self, piece: Planes, place: Box, box: Box) -> Array:
        planes = self.standard.standardise(piece, self.units)
        features = self.cache.for_labelling(planes, place, self.texture, self.labeller.wanted)
        guide = CellMap(features.planes, octave=0).pooled(self.labeller.octave)
        by_class = self.labeller.label_cells(features, guide, box)
        n_kept = len(self.classes) if self.output == "probabilities" else 0
        numbers, confidence, probabilities = spread_to_pixels(
            by_class, guide, features.planes, box, n_kept
        )
        if self.output == "labels":
            return labels_of(self.classes, numbers)

        doubt = self.novelty.doubt(features, self.labeller.wanted, box)
        even = 1 / len(self.classes)
        if self.output == "probabilities":
            probabilities *= 1 - doubt[..., None]
            probabilities += even * doubt[..., None]
            return np.fmax(probabilities, 0, out=probabilities)
        return np.dstack([numbers, confidence * (1 - doubt) + even * doubt])


def spread_to_pixels(
    by_class: Array, guide: CellMap, planes: Array, box: Box, n_kept: int
) -> tuple[Array, Array, Array]:
    """A box's pixels' likeliest class, its probability, and those of the first `n_kept` classes."""
    numbers = np.empty(box_shape(box), np.float32)
    highest = np.empty_like(numbers)
    kept = np.empty((*numbers.shape, n_kept), np.float32)
    corner = box[0].start, box[1].start
    shares = np.ascontiguousarray(by_class)
    outputs = numbers, highest, kept
    cells.spread_to_pixels(shares, guide.values, planes, guide.octave, *corner, *outputs)
    return numbers, highest, kept


def labels_of(classes: Array, numbers: Array) -> Array:
    """The label at each float position in `classes`, and 0 for NaN."""
    return np.insert(classes, 0, 0).take(np.fmax(numbers + 1, 0).astype(np.uint8))
