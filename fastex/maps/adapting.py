"""Making any `features` argument ready to describe parts of one image."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ..checks import Array
from ..features.base import TextureTransformer
from ..features.mapping import Describer
from ..features.names import make_features
from ..image.checking import CheckedImage, NothingCounts, Planes, as_array
from ..image.planes import counted_area
from ..image.raster import Raster
from ..image.sequences import ImageFailures, ImageSequence, valid_images
from ..io.bands import Layout, channel_for, select, valid_channel
from ..io.reading import open_source


@contextmanager
def open_raster(
    image: Any,
    features: Any,
    *,
    channel: Any = None,
    channel_axis: int = -1,
    mask: Any = None,
    nodata: float | None = None,
) -> Iterator[Raster]:
    """Open a path or an array, with the bands that `features` chooses or was trained on."""
    if channel_axis == -1:
        channel_axis = getattr(features, "channel_axis", -1)
    chosen = valid_channel(getattr(features, "channel", None) if channel is None else channel)
    layout = getattr(features, "layout_", None)
    is_foreign = not isinstance(features, str | TextureTransformer)
    with open_source(image, channel_axis, in_pieces=True, nodata=nodata) as source:
        if layout is not None:
            chosen = channel_for(source, chosen)
        yield Raster(source, select(source, chosen, layout), mask, is_foreign)


def ready_features(
    features: Any, layout: Layout, sample: Callable[[], list[Planes]]
) -> TextureTransformer:
    """A fitted transformer is used as it is. Anything else first learns from the image itself."""
    if not is_fitted(features):
        features = make_features(features)
        if not isinstance(features, TextureTransformer):
            features.fit([as_array(image) for (image,) in sample()])
        else:
            pieces = replace(valid_images(sample() if features.learns else []), layout=layout)
            if not features.learns:
                features._fit(pieces, None)
            elif not fit_where_possible(features, pieces):
                # No patch fits anywhere, so every result will be NaN. A stand-in gives it a length.
                stand_in = Planes(
                    CheckedImage(np.eye(128, dtype=plane.array.dtype), None)
                    for plane in sample()[0]
                )
                features.fit(replace(valid_images([stand_in]), layout=layout))
    if isinstance(features, TextureTransformer):
        return features
    return _Foreign(features, sample()[0][0])


def fit_where_possible(features: Any, images: ImageSequence) -> bool:
    """Fit on the images in which something counts. Return whether there are any."""
    images = replace(images, finds_all_failures=True)
    while images:
        try:
            features.fit(images)
            return True
        except ImageFailures as error:
            if others := {i: cause for i, cause in error.failures.items() if i not in error.empty}:
                raise ImageFailures(others) from None
            images = images[~np.isin(images.positions, list(error.empty))]
    return False


def is_fitted(features: Any) -> bool:
    """Whether `features` has learnt all that it needs, which for ours includes its bands."""
    if isinstance(features, TextureTransformer):
        return hasattr(features, "layout_") or (features.learns and _is_fitted(features))
    return _is_fitted(features)


def _is_fitted(features: Any) -> bool:
    if not isinstance(features, BaseEstimator):
        return hasattr(features, "transform")
    if hasattr(features, "steps"):  # scikit-learn looks only at a pipeline's last step.
        return all(step in (None, "passthrough") or _is_fitted(step) for _, step in features.steps)
    try:
        check_is_fitted(features)
    except NotFittedError:
        return False
    return True


class _Foreign(TextureTransformer):
    """Another library's transformer, or a union or pipeline, given one part at a time."""

    learns = False

    def __init__(self, transformer: Any, example: CheckedImage) -> None:
        self.transformer, self.example = transformer, example

    def _describer(self) -> Describer:
        def describe(image: CheckedImage) -> Array:
            if not counted_area(image):
                raise NothingCounts("has no pixel that counts")
            return np.asarray(self.transformer.transform([as_array(image)]))[0]

        return describe

    def _column_names(self) -> list[str]:
        try:
            return list(self.transformer.get_feature_names_out())
        except AttributeError:
            return [f"feature_{index}" for index in range(len(self._describer()(self.example)))]
