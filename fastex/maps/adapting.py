"""Making any `features` argument ready to describe parts of one image."""

from collections.abc import Callable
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


def ready_features(features: Any, sample: Callable[[], list[CheckedImage]]) -> TextureTransformer:
    """A fitted transformer is used as it is. Anything else first learns from the image itself."""
    if isinstance(features, str) or not _is_fitted(features):
        features = make_features(features)
        is_ours = isinstance(features, TextureTransformer)
        features.fit(_usable(sample()) if not is_ours or features.learns else [])
    if isinstance(features, TextureTransformer):
        return features
    return _Foreign(features, sample()[0])


def as_array(image: CheckedImage) -> Array:
    """The image as a caller would pass it."""
    if image.mask is None or image.mask.all():
        return image.array
    hidden = ~image.mask if image.array.ndim == 2 else np.dstack([~image.mask] * 3)
    return np.ma.array(image.array, mask=hidden)


def _usable(pieces: list[CheckedImage]) -> list[Array]:
    """The pieces that are not mostly gaps, since a sliver may hold no patch."""
    fullest = max(map(counted_area, pieces))
    return [as_array(piece) for piece in pieces if 4 * counted_area(piece) >= fullest]


def _is_fitted(features: Any) -> bool:
    if not hasattr(features, "transform"):
        return False
    try:
        check_is_fitted(features) if isinstance(features, BaseEstimator) else None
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
