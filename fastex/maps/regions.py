"""Features of each labelled region of an image."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..checks import Array, valid_jobs
from ..features.base import Describer
from ..features.names import make_features
from ..image.checking import CheckedImage, NothingCounts, estimator_image
from ..image.labels import valid_regions
from ..kernels.runtime import limit_threads, map_ranges
from .adapting import ready_features


class Regions(NamedTuple):
    labels: Array
    pixel_counts: Array
    vectors: Array


def region_features(image: Any, labels: Any, features: Any = "table") -> dict[str, Array]:
    """Describe each region of a label image. No pixel outside a region changes its row.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
    labels : (H, W) integer or bool array
        0 is the background.
    features : str or transformer
        Unless it is fitted, it first learns from this image. Pass a fitted one to compare images.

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
    features = ready_features(features, lambda: [inside if learns_inside(features) else checked])
    features._check_scale([inside])
    with limit_threads(valid_jobs(getattr(features, "n_jobs", None))):
        regions = describe_regions(
            checked, labels, features._describer(), features.n_features_out()
        )
    columns = dict(zip(features.get_feature_names_out(), regions.vectors.T, strict=True))
    return {"label": regions.labels, "pixel_count": regions.pixel_counts, **columns}


def learns_inside(features: Any) -> bool:
    """Ranges and thresholds are learnt inside the regions. They may be too small for patches."""
    return getattr(make_features(features), "scaling", None) is not None


def describe_regions(
    image: CheckedImage, labels: Array, describe: Describer, n_features: int
) -> Regions:
    from scipy.ndimage import find_objects

    present, sizes = np.unique(labels[labels != 0], return_counts=True)
    # Labels may be huge or negative, so they are renumbered from 1.
    boxes = (
        find_objects(np.where(labels != 0, present.searchsorted(labels) + 1, 0))
        if len(present)
        else []
    )
    vectors = np.full((len(present), n_features), np.nan, np.float32)

    def fill(index: int, _: int) -> None:
        with suppress(NothingCounts):
            vectors[index] = describe(
                image.crop(*boxes[index]).within(labels[boxes[index]] == present[index])
            )

    map_ranges(fill, len(present), 1)
    return Regions(present, sizes, vectors)
