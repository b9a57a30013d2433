"""Features of each labelled region of an image."""

import copy
import os
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.ndimage import find_objects

from ..checks import valid_jobs
from ..features.names import fitted_or_new
from ..features.own_rows import for_rows
from ..features.protocol import TextureTransformer
from ..image.checked import CheckedImage, NothingCounts, OutOfRange, Planes
from ..image.pixels import strip_height, valid_pixels
from ..io.labels import read_labels, valid_regions
from ..io.reading import is_path
from ..io.source import EVERYTHING, Box, ImageError, naming
from ..kernels.runtime import limit_threads, map_ranges
from ..typing import Array
from .preparing import open_raster, ready_features


class Regions(NamedTuple):
    labels: Array
    pixel_counts: Array
    vectors: Array


def region_features(
    image: Any, labels: Any, features: Any = "table", *, channel: Any = None, channel_axis: int = -1
) -> dict[str, Array]:
    """Describe each region of a label image, from its own pixels alone.

    Parameters
    ----------
    image : (H, W) or (H, W, bands) array, or path
    labels : (H, W) integer or bool array, or path
        0 is the background.
    features : str or transformer
        Unless it is fitted or has a `value_range`, grey levels span 0–255 for 8 bits, and otherwise
        each region's own robust range. The columns "glcm_range_low" and "glcm_range_high" then
        give that range, and "glcm_contrast_stored" the contrast in the pixels' own units. An
        unfitted vocabulary is learnt from all the regions.
    channel, channel_axis
        The bands to measure, as in `TextureClassifier`. By default, those of `features`.

    Returns
    -------
    dict of ndarray
        Columns, ready for ``pandas.DataFrame``: "label", "pixel_count", then each feature by name.
        There is a row for each non-zero label, in order. A region has NaN if it is too small, or
        lies almost wholly outside a fitted range. If the whole image does, that is an error.

    Examples
    --------
    >>> table = region_features(np.eye(9), np.triu(np.full((9, 9), 7)))
    >>> table["label"], table["pixel_count"], list(table)[2]
    (array([7]), array([45]), 'glcm_contrast')
    """
    features = fitted_or_new(features)
    with open_raster(image, features, channel=channel, channel_axis=channel_axis) as raster:
        planes = raster.read(*EVERYTHING)
    with naming(os.fspath(labels) if is_path(labels) else None):
        labels = valid_regions(read_labels(labels) if is_path(labels) else labels, planes.shape)
    inside = planes.within(labels != 0)
    if not features.is_fitted():
        features = for_rows(features)
    features = ready_features(features, raster.layout, lambda: [inside])
    check_for_table(features, inside, "the image ")
    with limit_threads(valid_jobs(features.n_jobs)):
        regions = describe_regions(planes, labels, features)
    if channel is not None:  # So that the columns are named for these bands.
        features = copy.copy(features)
        features.channel = channel
    columns = dict(zip(features.get_feature_names_out(), regions.vectors.T, strict=True))
    return {"label": regions.labels, "pixel_count": regions.pixel_counts, **columns}


def check_for_table(features: TextureTransformer, planes: Planes, subject: str = "") -> None:
    """Refuse an image whose rows would show only that it is outside what was fitted."""
    for number, band, plane in zip(
        features.band_numbers(), features.by_band(), planes, strict=True
    ):
        try:
            band.check_range(plane)
        except OutOfRange as error:
            where = "" if number is None else f"in band {number} "
            raise ImageError(f"{subject}{where}{error}") from None
    features.check_scale([planes], subject)


def describe_regions(planes: Planes, labels: Array, features: TextureTransformer) -> Regions:
    is_inside = labels != 0
    present, sizes = np.unique(labels[is_inside], return_counts=True)
    numbers = np.zeros(labels.shape, np.min_scalar_type(len(present)))  # Labels may be any size.
    for top in range(0, len(labels), rows := strip_height(labels.shape[1])):
        strip = slice(top, top + rows)
        numbers[strip][is_inside[strip]] = present.searchsorted(labels[strip][is_inside[strip]]) + 1
    boxes = find_objects(numbers) if len(present) else []
    pairs = zip(planes, features.by_band(), strict=True)
    vectors = [_describe_plane(plane, band, numbers, boxes) for plane, band in pairs]
    return Regions(present, _counted_sizes(planes, numbers, sizes), np.hstack(vectors))


def _describe_plane(
    plane: CheckedImage, features: TextureTransformer, numbers: Array, boxes: list[Box]
) -> Array:
    """A row for each region. `numbers` counts them from 1."""
    describe = features.describer()
    vectors = np.full((len(boxes), features.plane_length()), np.nan, np.float32)

    def fill(index: int, _: int) -> None:
        region = plane.crop(*boxes[index]).within(numbers[boxes[index]] == index + 1)
        with suppress(NothingCounts, OutOfRange):
            features.check_range(region)
            vectors[index] = describe(region)

    map_ranges(fill, len(boxes), 1)
    return vectors


def _counted_sizes(planes: Planes, numbers: Array, sizes: Array) -> Array:
    """Each region's size, less its pixels that are missing in every band."""
    valid = [one for plane in planes if (one := valid_pixels(plane, 0, len(numbers))) is not None]
    if len(valid) < len(planes):
        return sizes
    missing = numbers[~np.logical_or.reduce(valid)]
    return sizes - np.bincount(missing, minlength=len(sizes) + 1)[1:]
