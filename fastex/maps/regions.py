"""Features of each labelled region of an image."""

import copy
import os
from typing import NamedTuple

import numpy as np

from ..checks import valid_jobs
from ..features.own_rows import for_rows
from ..features.protocol import TextureTransformer
from ..features.registry import FeaturesLike, fitted_or_new
from ..image.checked import OutOfRange, Planes
from ..image.pixels import valid_pixels
from ..image.region_set import RegionSet, find_regions
from ..io.labels import read_labels, valid_regions
from ..io.reading import is_path
from ..io.source import EVERYTHING, ImageError, naming
from ..kernels.runtime import limit_threads
from ..typing import Array, ChannelChoice, ImageLike
from .preparing import open_raster, ready_features


class RegionRows(NamedTuple):
    """One image's part of a table."""

    labels: Array
    pixel_counts: Array
    vectors: Array


def region_features(
    image: ImageLike,
    labels: ImageLike,
    features: FeaturesLike = "table",
    *,
    channel: ChannelChoice = None,
    channel_axis: int = -1,
) -> dict[str, Array]:
    """Describe each region of a label image, from its own pixels alone.

    Parameters
    ----------
    image : (H, W) or (H, W, bands) array, or path
    labels : (H, W) integer or bool array, or path
        0 is the background.
    features : str, transformer or LocalDescriptor
        Unless it is fitted or has a `value_range`, grey levels span 0–255 for 8 bits, and otherwise
        each region's own robust range. The columns "glcm_range_low" and "glcm_range_high" then
        give that range, and "glcm_contrast_stored" the contrast in the pixels' own units. An
        unfitted vocabulary is learnt from all the regions.
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. By default, those of `features`.
    channel_axis : int
        The axis of an array's bands. A file knows its own.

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
    label_image = _label_image(labels, planes.shape)
    inside = planes.within(label_image != 0)
    if not features.is_fitted():
        features = for_rows(features)
    features = ready_features(features, raster.layout, lambda: [inside])
    check_for_table(features, inside, subject="the image ")
    with limit_threads(valid_jobs(features.n_jobs)):
        rows = region_rows(planes, label_image, features)
    if channel is not None:  # So that the columns are named for these bands.
        features = copy.copy(features)
        features.channel = channel
    columns = dict(zip(features.get_feature_names_out(), rows.vectors.T, strict=True))
    return {"label": rows.labels, "pixel_count": rows.pixel_counts, **columns}


def check_for_table(features: TextureTransformer, planes: Planes, subject: str = "") -> None:
    """Refuse an image whose rows would show only that it is outside what was fitted."""
    numbers = features.band_numbers()
    for number, band, plane in zip(numbers, features.by_band(), planes, strict=True):
        try:
            band.check_range(plane)
        except OutOfRange as error:
            where = "" if number is None else f"in band {number} "
            raise ImageError(f"{subject}{where}{error}") from None
    features.check_scale([planes], subject)


def region_rows(planes: Planes, labels: Array, features: TextureTransformer) -> RegionRows:
    """Describe each region of a checked label image with fitted features."""
    regions = find_regions(labels)
    pairs = zip(planes, features.by_band(), strict=True)
    vectors = [band.describe_regions(plane, regions) for plane, band in pairs]
    return RegionRows(regions.labels, _pixel_counts(planes, regions), np.hstack(vectors))


def _label_image(labels: ImageLike, shape: tuple[int, int]) -> Array:
    if not is_path(labels):
        return valid_regions(labels, shape)
    with naming(os.fspath(labels)):
        return valid_regions(read_labels(labels), shape)


def _pixel_counts(planes: Planes, regions: RegionSet) -> Array:
    """Each region's size, less its pixels that are missing in every band."""
    counts_somewhere = np.zeros(planes.shape, bool)
    for plane in planes:
        valid = valid_pixels(plane, 0, planes.shape[0])
        if valid is None:
            return regions.sizes
        counts_somewhere |= valid
    n_missing = np.bincount(regions.numbers[~counts_somewhere], minlength=len(regions.sizes) + 1)
    return regions.sizes - n_missing[1:]
