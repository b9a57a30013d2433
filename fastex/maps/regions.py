"""Features of each labelled region of an image."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.ndimage import find_objects

from ..checks import Array, valid_jobs
from ..features.base import Describer
from ..image.checking import CheckedImage, NothingCounts, estimator_image
from ..image.labels import valid_regions
from ..image.planes import strip_height
from ..kernels.runtime import limit_threads, map_ranges
from .adapting import ready_features


class Regions(NamedTuple):
    labels: Array
    pixel_counts: Array
    vectors: Array


def region_features(image: Any, labels: Any, features: Any = "table") -> dict[str, Array]:
    """Describe each region of a label image, from its own pixels alone.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
    labels : (H, W) integer or bool array
        0 is the background.
    features : str or transformer
        Unless it is fitted, it first learns from all the regions. Pass a fitted one to compare
        images.

    Returns
    -------
    dict of ndarray
        Columns, ready for ``pandas.DataFrame``: "label", "pixel_count", then each feature by name.
        There is a row for each non-zero label, in order. A region that is too small has NaN.

    Examples
    --------
    >>> table = region_features(np.eye(9), np.triu(np.full((9, 9), 7)))
    >>> table["label"], table["pixel_count"], list(table)[2]
    (array([7]), array([45]), 'glcm_contrast')
    """
    checked = estimator_image(image)
    labels = valid_regions(labels, checked.shape)
    inside = checked.within(labels != 0)
    features = ready_features(features, lambda: [inside])
    features._check_scale([inside], "the image ")
    with limit_threads(valid_jobs(getattr(features, "n_jobs", None))):
        regions = describe_regions(
            checked, labels, features._describer(), features.n_features_out()
        )
    columns = dict(zip(features.get_feature_names_out(), regions.vectors.T, strict=True))
    return {"label": regions.labels, "pixel_count": regions.pixel_counts, **columns}


def describe_regions(
    image: CheckedImage, labels: Array, describe: Describer, n_features: int
) -> Regions:
    is_inside = labels != 0
    present, sizes = np.unique(labels[is_inside], return_counts=True)
    numbers = np.zeros(labels.shape, np.min_scalar_type(len(present)))  # Labels may be any size.
    for top in range(0, len(labels), rows := strip_height(labels.shape[1])):
        strip = slice(top, top + rows)
        numbers[strip][is_inside[strip]] = present.searchsorted(labels[strip][is_inside[strip]]) + 1
    boxes = find_objects(numbers) if len(present) else []
    vectors = np.full((len(present), n_features), np.nan, np.float32)

    def fill(index: int, _: int) -> None:
        with suppress(NothingCounts):
            vectors[index] = describe(
                image.crop(*boxes[index]).within(labels[boxes[index]] == present[index])
            )

    map_ranges(fill, len(present), 1)
    return Regions(present, sizes, vectors)
