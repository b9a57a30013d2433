"""What every transformer of images shares: reading, threads, errors and column names."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..checks import Array, valid_jobs
from ..descriptors.windows import Windows
from ..image import scale
from ..image.checking import CheckedImage, NothingCounts
from ..image.sequences import ImageSequence, valid_images
from ..kernels.runtime import limit_threads

type Describer = Callable[[CheckedImage], Array]


class Mapper(NamedTuple):
    """How to describe a grid of windows, with NaN for each that holds nothing."""

    describe: Callable[[CheckedImage, Windows], Array]
    halo: int  # Pixels round the windows that it needs.
    load: int  # Numbers that it holds for each window.


def cut_out_mapper(describer: Describer, n_features: int) -> Mapper:
    """Describe each window on its own."""

    def describe(image: CheckedImage, windows: Windows) -> Array:
        out = np.full((*windows.shape, n_features), np.nan, np.float32)
        for row, col in np.ndindex(windows.shape):
            with suppress(NothingCounts):
                out[row, col] = describer(
                    image.crop(slice(*windows.rows[row]), slice(*windows.cols[col]))
                )
        return out

    return Mapper(describe, 0, n_features)


class ImageEstimator(BaseEstimator):
    """An estimator whose `X` is a sequence of images or paths."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags


class TextureTransformer(TransformerMixin, ImageEstimator):
    """Turns each image into one float32 vector.

    A subclass gives `_describer` and `_column_names`, and `_learn` if it learns.
    """

    n_jobs: int | None
    scaling: ClassVar[str | None] = None  # The `LinearSVM.scaling` that suits these vectors.
    metric: ClassVar[str] = "cosine"  # The distance that suits them.
    learns: ClassVar[bool] = True

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what the features need from images or paths. `y` only balances the classes."""
        images = valid_images(X)
        if self.learns:
            if not images:
                raise ValueError("X has no images to learn from")
            with limit_threads(valid_jobs(self.n_jobs)):
                self._learn(images, y)
        self._describer()  # So that a bad parameter fails here, and not on first use.
        return self

    def transform(self, X: Any) -> Array:
        """Return an (n_images, n_features) float32 array."""
        check_is_fitted(self)
        images, describe = valid_images(X), self._describer()
        out = np.empty((len(images), self.n_features_out()), np.float32)

        def fill(index: int, image: CheckedImage) -> None:
            self._check_scale([image])
            out[index] = describe(image)

        with limit_threads(valid_jobs(self.n_jobs)):
            images.map("Describing images", fill)
        return out

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        check_is_fitted(self)
        return np.array(list(self._column_names()), object)

    def n_features_out(self) -> int:
        """Return the number of columns."""
        return sum(1 for _ in self._column_names())

    def invariant_settings(self) -> dict[str, Any]:
        """Return the parameters that make these features ignore rotation. None do, by default."""
        return {}

    def needs_sample(self, dtype: np.dtype) -> bool:
        """Return whether mapping an image of this dtype must first look at its values."""
        return dtype.name not in getattr(self, "peaks_", [dtype.name])

    def _learn(self, images: ImageSequence, y: Any) -> None:
        raise NotImplementedError

    def _describer(self) -> Describer:
        """Check the parameters, and prepare a function of one image that is safe in threads.

        It raises `NothingCounts` for an image with nothing to describe.
        """
        raise NotImplementedError

    def _mapper(self, sample: list[CheckedImage], window: int) -> Mapper:
        """Prepare to describe windows of an image, of which `sample` has a few pieces or all."""
        return cut_out_mapper(self._describer(), self.n_features_out())

    def _check_scale(self, pieces: list[CheckedImage], subject: str = "") -> None:
        """Refuse an image on another scale. Features that depend on scale learn `peaks_`."""
        if hasattr(self, "peaks_"):
            scale.check_scale(pieces, self.peaks_, subject)

    def _column_names(self) -> Iterable[str]:
        raise NotImplementedError

    def _check_state(self) -> None:
        if self.learns:
            scale.valid_peaks(vars(self)["peaks_"])
        self._describer()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.learns
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
