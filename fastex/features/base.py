"""What every transformer of images shares: reading, threads, errors and column names."""

import copy
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from ..checks import Array, valid_jobs
from ..image import scale
from ..image.checking import CheckedImage, Planes
from ..image.scale_check import check_scale
from ..image.sequences import ImageSequence, valid_images
from ..image.spikes import without_spikes
from ..io.bands import Layout, valid_channel, valid_layout
from ..kernels.runtime import limit_threads
from .mapping import Describer, Mapper, PlanesMapper, cut_out_mapper, join_mappers


class ImageEstimator(BaseEstimator):
    """An estimator whose `X` is a sequence of images or paths."""

    channel: Any = None
    channel_axis: int = -1

    def _images(self, X: Any) -> ImageSequence:
        return valid_images(X, self.channel, self.channel_axis)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags


class TextureTransformer(TransformerMixin, ImageEstimator):
    """Turns each image into one float32 vector, with several bands' features side by side.

    A subclass deals with one plane, grey or RGB. It gives `_describer` and `_column_names`, and
    `_learn` if it learns. For several bands, a copy of it learns from each, in `bands_`.
    """

    n_jobs: int | None
    peaks_: dict[str, float]
    dimmest_: float | None = None
    least_: float | None = None
    scaling: ClassVar[str | None] = None  # The `LinearSVM.scaling` that suits these vectors.
    metric: ClassVar[str] = "cosine"  # The distance that suits them.
    learns: ClassVar[bool] = True

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what the features need from images or paths. `y` only balances the classes."""
        images = self._images(X)
        if not images:
            if self.learns:
                raise ValueError("X has no images to learn from")
            self._describer()
            return self
        with limit_threads(valid_jobs(self.n_jobs)):
            return self._fit(replace(images, layout=images.layout or images.learn_layout()), y)

    def transform(self, X: Any) -> Array:
        """Return an (n_images, n_features) float32 array."""
        check_is_fitted(self)
        images = self._images(X)
        with limit_threads(valid_jobs(self.n_jobs)):
            layout = getattr(self, "layout_", None) or images.learn_layout()
            images, bands = replace(images, layout=layout), self._by_band(layout)
            describers = [band._describer() for band in bands]
            ends = [0, *itertools.accumulate(band._length() for band in bands)]
            out = np.empty((len(images), ends[-1]), np.float32)

            def fill(index: int) -> None:
                planes = images.planes(index)
                self._check_scale([planes])
                for band, (describe, plane) in enumerate(zip(describers, planes, strict=True)):
                    out[index, ends[band] : ends[band + 1]] = describe(plane)

            images.each("Describing images", fill)
        return out

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column. With several bands, it begins with its band's number."""
        check_is_fitted(self)
        prefixes = ["" if number is None else f"band{number}_" for number in self._band_numbers()]
        pairs = zip(prefixes, self._by_band(), strict=True)
        return np.array(
            [start + name for start, band in pairs for name in band._column_names()], object
        )

    def n_features_out(self) -> int:
        """Return the number of columns."""
        return sum(band._length() for band in self._by_band())

    def invariant_settings(self) -> dict[str, Any]:
        """Return the parameters that make these features ignore rotation. None do, by default."""
        return {}

    def needs_sample(self, dtype: np.dtype) -> bool:
        """Return whether mapping an image of this dtype must first look at its values."""
        return False

    def _fit(self, images: ImageSequence, y: Any) -> Self:
        """Learn from images whose layout has been decided."""
        assert images.layout is not None
        if images.layout.bands is None or not self.learns:
            self._fit_plane(images, y)
            outdated = ["bands_"] if hasattr(self, "bands_") else []
        else:
            self.bands_ = [clone(self)._fit_plane(band, y) for band in images.by_band()]
            outdated = [name for name in vars(self) if name.endswith("_") and name != "bands_"]
        for name in outdated:  # From an earlier fit.
            delattr(self, name)
        self.layout_ = images.layout
        return self

    def _fit_plane(self, images: ImageSequence, y: Any) -> Self:
        if self.learns:
            self._learn(images, y)
        self._describer()  # So that a bad parameter fails here, and not on first use.
        self.layout_ = Layout()
        return self

    def _band_numbers(self) -> Sequence[int | None]:
        """The number of each plane among the image's bands, or None for a picture."""
        numbers = getattr(self, "layout_", Layout()).bands
        chosen = valid_channel(self.channel)
        if isinstance(chosen, tuple) and len(chosen) == len(numbers or ()):
            return chosen  # Other bands may be measured than those that were learnt from.
        return numbers or [None]

    def _by_band(self, layout: Layout | None = None) -> Sequence[TextureTransformer]:
        """The transformer of each plane."""
        numbers = (layout or getattr(self, "layout_", Layout())).bands
        return getattr(self, "bands_", None) or [self] * len(numbers or [None])

    def _planes_mapper(self, sample: list[Planes], window: int) -> PlanesMapper:
        """As `_mapper`, for every band."""
        mappers = [
            band._mapper([planes[number] for planes in sample], window)
            for number, band in enumerate(self._by_band())
        ]
        return join_mappers(mappers, self.n_features_out())

    def _check_scale(self, pieces: Iterable[Planes], subject: str = "") -> None:
        """Refuse an image on another scale. Features that depend on scale learn `peaks_`."""
        bands = self._by_band()
        if hasattr(bands[0], "peaks_"):
            check_scale(pieces, [band._scale() for band in bands], subject)

    def _scale(self) -> scale.Scale:
        return scale.Scale(self.peaks_, self.dimmest_, self.least_)

    def _keep_scale(self, trained: scale.Scale) -> None:
        self.peaks_, self.dimmest_, self.least_ = trained

    def _without_spikes(self, image: CheckedImage) -> CheckedImage:
        return without_spikes(image, self._scale().brightest)

    def _widen_scale(self, images: ImageSequence) -> None:
        """Count more images among the training images, so that none of them is refused."""
        bands = self._by_band()
        if hasattr(bands[0], "peaks_"):
            images = replace(self._images(images), layout=self.layout_)
            peaks = images.each("Measuring scales", lambda i: [*map(scale.peak, images.planes(i))])
            for band, of_band in zip(bands, zip(*peaks, strict=True), strict=True):
                scale.training_scale(images, of_band)
                band._keep_scale(band._scale().widened(of_band))

    def _stretched_to(self, images: ImageSequence) -> Self | None:
        """A copy that admits those images that shade off from its own, if that admits more."""
        if not hasattr(self._by_band()[0], "peaks_"):
            return None
        images = replace(self._images(images), layout=getattr(self, "layout_", Layout()))
        peaks = [*filter(None, images.attempt(lambda i: [*map(scale.peak, images.planes(i))]))]
        before = [band._scale() for band in self._by_band()]
        after = [one.stretched(of_image[n] for of_image in peaks) for n, one in enumerate(before)]
        return None if after == before else self._with_scales(after)

    def _joined_to(self, other: Self) -> Self:
        """These features, also admitting what a stretched copy of them does."""
        if not hasattr(self._by_band()[0], "peaks_"):
            return self
        pairs = zip(self._by_band(), other._by_band(), strict=True)
        return self._with_scales([ours._scale().joined(theirs._scale()) for ours, theirs in pairs])

    def _with_scales(self, scales: list[scale.Scale]) -> Self:
        changed = copy.deepcopy(self)
        for band, trained in zip(changed._by_band(), scales, strict=True):
            band._keep_scale(trained)
        return changed

    def _misses_colour(self, images: ImageSequence) -> bool:
        """Whether these images have colour that would be measured, had the training images any."""
        return False

    def _row_measurer(self) -> tuple[Describer, list[str]] | None:
        """How to measure a row of a table from its own pixels alone, and the columns' names.

        None for features that do so anyway, and for those that need a shared vocabulary.
        """
        return None

    def _check_range(self, image: CheckedImage) -> None:
        """Raise `OutOfRange` if a table's row for this image would show only clipping."""

    def _check_state(self) -> None:
        layout = valid_layout(getattr(self, "layout_", Layout()))
        bands = self._by_band()
        if len(bands) != len(layout.bands or [None]) or {type(b) for b in bands} != {type(self)}:
            raise ValueError("bands_ does not match layout_")
        for band in bands:
            band._check_learnt()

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

    def _length(self) -> int:
        """The number of columns for one plane."""
        return sum(1 for _ in self._column_names())

    def _column_names(self) -> Iterable[str]:
        raise NotImplementedError

    def _check_learnt(self) -> None:
        if self.learns:
            scale.valid_scale(*self._scale())
        self._describer()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.learns
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
