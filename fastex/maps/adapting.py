"""Making any `features` argument ready to describe parts of one image."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ..checks import Array
from ..features.base import Describer, TextureTransformer
from ..features.names import make_features
from ..image.checking import CheckedImage, NothingCounts
from ..image.planes import counted_area
from ..image.sequences import ImageFailures, ImageSequence, valid_images


def ready_features(features: Any, sample: Callable[[], list[CheckedImage]]) -> TextureTransformer:
    """A fitted transformer is used as it is. Anything else first learns from the image itself."""
    if not _is_fitted(features):
        features = make_features(features)
        if not isinstance(features, TextureTransformer):
            features.fit([*map(as_array, sample())])
        elif not features.learns:
            features.fit([])
        elif not fit_where_possible(features, valid_images(map(as_array, sample()))):
            # No patch fits anywhere, so every result will be NaN. A stand-in gives it a length.
            features.fit([np.eye(128, dtype=sample()[0].array.dtype)])
    if isinstance(features, TextureTransformer):
        return features
    return _Foreign(features, sample()[0])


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


def as_array(image: CheckedImage) -> Array:
    """The image as a caller would pass it."""
    if image.mask is None or image.mask.all():
        return image.array
    hidden = ~image.mask if image.array.ndim == 2 else np.dstack([~image.mask] * 3)
    return np.ma.array(image.array, mask=hidden)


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
