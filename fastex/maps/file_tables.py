"""Tables of features from files, with a row for each image or region."""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..features.protocol import TextureTransformer
from ..image.checked import Planes
from ..io.labels import read_labels
from ..io.source import ImageError
from ..streaming.batches import map_batches
from ..streaming.sequences import ImageSequence
from ..typing import Array
from .preparing import fit_where_possible
from .regions import check_for_table, region_rows

type Masks = Mapping[int, Path | str]  # By position: a file's label image, or why it has none.


class Rows(NamedTuple):
    """The columns of a table. Without masks, `regions` and `pixel_counts` are all 0."""

    sources: Array  # Each row's position among the files.
    regions: Array  # Its label.
    pixel_counts: Array
    vectors: Array


def fit_for_table(features: TextureTransformer, images: ImageSequence, masks: Masks | None) -> None:
    """Learn from the files or, with masks, from their regions alone."""
    if masks is None:
        features.fit(images)
        return
    inside = replace(images, restrict=functools.partial(_inside, masks))
    if not fit_where_possible(features, inside):
        raise ValueError("no region is large enough to learn these features from")


def extract_rows(features: TextureTransformer, images: ImageSequence, masks: Masks | None) -> Rows:
    """Describe each file or, with masks, each of its regions."""
    images = replace(features.image_sequence(images), layout=features.layout_)
    batches = map_batches(functools.partial(_extract, features, masks), images, "Extracting")
    rows_by_file = itertools.chain.from_iterable(batches)
    columns = [np.concatenate(parts) for parts in zip(*rows_by_file, strict=True)]
    return Rows._make(columns)


def _extract(
    features: TextureTransformer, masks: Masks | None, images: ImageSequence
) -> list[Rows]:
    """The rows of each file of one batch."""
    describe = features.planes_describer()

    def rows(index: int) -> Rows:
        planes = images.planes(index)
        position = images.positions[index]
        if masks is None:
            check_for_table(features, planes)
            return _whole_image_row(describe(planes), position)
        labels = _labels(masks[position], planes)
        check_for_table(features, planes.within(labels != 0))
        found = region_rows(planes, labels, features)
        sources = np.full(len(found.labels), position)
        return Rows(sources, found.labels.astype(np.int64), found.pixel_counts, found.vectors)

    return images.each("Describing images", rows)


def _whole_image_row(vector: Array, position: int) -> Rows:
    return Rows(
        sources=np.array([position]),
        regions=np.zeros(1, int),
        pixel_counts=np.zeros(1, int),
        vectors=np.array([vector], np.float32),
    )


def _labels(mask: Path | str, planes: Planes) -> Array:
    if isinstance(mask, str):
        raise ImageError(mask)
    labels = read_labels(mask)
    if labels.shape != planes.shape:
        raise ImageError(f"{mask}: has shape {labels.shape}, but the image has {planes.shape}")
    return labels


def _inside(masks: Masks, planes: Planes, position: int) -> Planes:
    return planes.within(_labels(masks[position], planes) != 0)
