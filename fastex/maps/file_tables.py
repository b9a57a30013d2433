"""Tables of features from files, with a row for each image or region."""

import functools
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
from .regions import check_for_table, describe_regions

type Masks = Mapping[int, Path | str]  # By position: a file's label image, or why it has none.


class Rows(NamedTuple):
    """`sources` has each row's position among the files. Without masks, regions are all 0."""

    sources: Array
    regions: Array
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
    images = replace(features.image_sequence(images), layout=features.layout_)
    batches = map_batches(functools.partial(_extract, features, masks), images, "Extracting")
    return Rows(*map(np.concatenate, zip(*(*batch for batch in batches), strict=True)))


def _extract(
    features: TextureTransformer, masks: Masks | None, images: ImageSequence
) -> list[Rows]:
    describers = [band.describer() for band in features.by_band()]

    def rows(index: int) -> Rows:
        planes, position = images.planes(index), images.positions[index]
        if masks is None:
            check_for_table(features, planes)
            parts = [describe(plane) for describe, plane in zip(describers, planes, strict=True)]
            vector = np.concatenate(parts, dtype=np.float32)
            return Rows(np.array([position]), np.zeros(1, int), np.zeros(1, int), vector[None])
        labels = _labels(masks[position], planes)
        check_for_table(features, planes.within(labels != 0))
        regions, sizes, vectors = describe_regions(planes, labels, features)
        return Rows(np.full(len(regions), position), regions.astype(np.int64), sizes, vectors)

    return images.each("Describing images", rows)


def _labels(mask: Path | str, planes: Planes) -> Array:
    if isinstance(mask, str):
        raise ImageError(mask)
    labels = read_labels(mask)
    if labels.shape != planes.shape:
        raise ImageError(f"{mask}: has shape {labels.shape}, but the image has {planes.shape}")
    return labels


def _inside(masks: Masks, planes: Planes, position: int) -> Planes:
    return planes.within(_labels(masks[position], planes) != 0)
