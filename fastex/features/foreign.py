"""The one door for other libraries' transformers, pipelines and unions."""

from collections.abc import Callable, Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ..image.checked import CheckedImage, NothingCounts, Planes, as_array
from ..image.pixels import counted_area
from ..typing import Array, Images, Transformer
from .mappers import Describer
from .protocol import TextureTransformer


def as_features(transformer: Transformer) -> TextureTransformer:
    """Any transformer, under the protocol of features. It is not copied."""
    if isinstance(transformer, TextureTransformer):
        return transformer
    return ForeignFeatures(transformer)


class ForeignFeatures(TextureTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Another library's transformer, which is given images as arrays with all of their bands.

    An `example` shows the length of its vectors, if it does not name its columns.
    """

    scaling = "standard"  # Its columns may be in any units.
    metric = "euclidean"

    def __init__(self, transformer: Transformer, example: CheckedImage | None = None) -> None:
        self.transformer = transformer
        self.example = example

    @property
    def takes_bands_together(self) -> bool:
        return True

    @property
    def as_given(self) -> Transformer:
        return self.transformer

    def fit(self, X: Images, y: ArrayLike | None = None) -> Self:
        images = self.image_sequence(X)
        if images.are_pieces:
            self.transformer.fit([as_array(images.planes(i)[0]) for i in range(len(images))])
        else:
            self.transformer.fit(images.as_given(), y)
        return self

    def transform(self, X: Images) -> Array:
        return self.transformer.transform(self.image_sequence(X).as_given())

    def fit_transform(self, X: Images, y: ArrayLike | None = None) -> Array:
        if hasattr(self.transformer, "fit_transform"):
            return self.transformer.fit_transform(self.image_sequence(X).as_given(), y)
        return self.fit(X, y).transform(X)

    def invariant_settings(self) -> dict[str, object]:
        return getattr(self.transformer, "invariant_settings", dict)()

    def is_fitted(self) -> bool:
        return _is_fitted(self.transformer)

    def for_parts_of(self, sample: Callable[[], list[Planes]]) -> ForeignFeatures:
        first_piece = sample()[0]
        return ForeignFeatures(self.transformer, example=first_piece[0])

    def describer(self) -> Describer:
        def describe(image: CheckedImage) -> Array:
            if not counted_area(image):
                raise NothingCounts("has no pixel that counts")
            return np.asarray(self.transformer.transform([as_array(image)]))[0]

        return describe

    def column_names(self) -> Iterable[str]:
        """Its own names, or else numbers. There are none until an example has been seen."""
        if self.example is None:
            return []
        try:
            return self.transformer.get_feature_names_out()  # type: ignore[attr-defined]
        except AttributeError:  # A pipeline has the method even if one of its steps does not.
            length = len(self.describer()(self.example))
            return [f"feature_{index}" for index in range(length)]

    def __sklearn_is_fitted__(self) -> bool:
        return True  # The transformer speaks for itself when it is used.


def _is_fitted(transformer: object) -> bool:
    if not isinstance(transformer, BaseEstimator):
        return hasattr(transformer, "transform")
    if hasattr(transformer, "steps"):  # scikit-learn looks only at a pipeline's last step.
        steps = [step for _, step in transformer.steps if step not in (None, "passthrough")]
        return all(map(_is_fitted, steps))
    try:
        check_is_fitted(transformer)
    except NotFittedError:
        return False
    return True
