"""Tables of features from files: a row for each image or region, and columns for each band."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from ..checks import Array
from ..features.names import make_features
from ..image.bands import ALL
from ..image.checking import ImageError, estimator_image
from ..image.labels import read_labels, valid_regions
from ..image.reading import read_file
from ..image.sequences import ImageSequence
from ..maps.adapting import as_array, fit_where_possible
from ..maps.regions import Regions, describe_regions
from .batches import map_batches
from .parts import check_features


class Rows(NamedTuple):
    """`sources` has each row's position among the files. Without masks, regions are all 0."""

    sources: Array
    regions: Array
    pixel_counts: Array
    vectors: Array


class BandFeatures(BaseEstimator):
    """Features of files: of the picture, of one channel, or with `ALL` of each band on its own.

    `masks` gives each file's label image by position, or a message that says why it has none.
    """

    def __init__(self, features: Any, channel: int | None = None) -> None:
        self.features = features
        self.channel = channel

    def fit(self, images: ImageSequence, masks: Mapping[int, Path | str] | None = None) -> Self:
        channels: Any = [self.channel]
        if self.channel == ALL:
            # The commonest number of bands among the first files. Others then fail by name.
            counts = images[:15].each(
                "Counting bands", lambda i: read_file(images.name(i), ALL).shape[2]
            )
            channels = range(np.bincount(counts).argmax())
        bands = [make_features(self.features) for _ in channels]
        for band, channel in zip(bands, channels, strict=True):
            inside = replace(images, read=functools.partial(_read_inside, channel, masks))
            if masks is None:
                band.fit(inside)
            elif not fit_where_possible(band, inside):
                raise ValueError("no region is large enough to learn these features from")
        self.bands_ = bands
        return self

    def column_names(self) -> Iterator[str]:
        for number, band in enumerate(self.bands_):
            prefix = f"band{number}_" if self.channel == ALL else ""
            yield from (prefix + name for name in band.get_feature_names_out())

    def extract(self, images: ImageSequence, masks: Mapping[int, Path | str] | None = None) -> Rows:
        batches = map_batches(functools.partial(self._extract, masks), images, "Extracting")
        return Rows(
            *map(np.concatenate, zip(*(rows for batch in batches for rows in batch), strict=True))
        )

    def _extract(self, masks: Mapping[int, Path | str] | None, images: ImageSequence) -> list[Rows]:
        describers = [(band, band._describer(), band.n_features_out()) for band in self.bands_]

        def rows(index: int) -> Rows:
            pixels, position = read_file(images.name(index), self.channel), images.positions[index]
            planes = np.moveaxis(pixels, 2, 0) if self.channel == ALL else [pixels]
            if len(planes) != len(describers):
                raise ImageError(f"has {len(planes)} bands, but the table has {len(describers)}")
            labels, parts = _labels(masks, position, pixels), []
            for plane, (band, describe, length) in zip(planes, describers, strict=True):
                image = estimator_image(plane)
                band._check_scale([image])
                if labels is None:
                    vector = describe(image).astype(np.float32)[None]
                    parts.append(Regions(np.zeros(1, int), np.zeros(1, int), vector))
                else:
                    parts.append(describe_regions(image, labels, describe, length))
            regions, sizes, _ = parts[0]
            vectors = np.hstack([part.vectors for part in parts])
            return Rows(np.full(len(regions), position), regions.astype(np.int64), sizes, vectors)

        return images.each("Describing images", rows)

    def _check_state(self) -> None:
        if not [check_features(band) for band in self.bands_]:
            raise ValueError("bands_ is empty")


def _labels(masks: Mapping[int, Path | str] | None, position: int, pixels: Array) -> Array | None:
    if masks is None:
        return None
    if isinstance(mask := masks[position], str):
        raise ImageError(mask)
    return valid_regions(read_labels(mask), pixels.shape[:2])


def _read_inside(channel: int | None, masks: Any, path: str, position: int) -> Array:
    pixels = read_file(path, channel)
    labels = _labels(masks, position, pixels)
    return pixels if labels is None else as_array(estimator_image(pixels, labels != 0))
