"""The protocol of features: what a method gives, and what classifying, search and maps may ask."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..checks import valid_jobs
from ..image.checked import CheckedImage, Planes
from ..image.region_set import RegionSet
from ..intensity.mismatch import check_scale
from ..intensity.scale import Scale, valid_scale
from ..io.bands import Layout, valid_channel, valid_layout
from ..kernels.runtime import limit_threads
from ..local.descriptor import LocalDescriptor
from ..streaming.sequences import ImageSequence, valid_images
from ..typing import Array, ChannelChoice, Images, Transformer
from .mappers import (
    Describer,
    Mapper,
    RegionsDescriber,
    cut_out_mapper,
    describe_each_region,
    with_products,
)


class RowMeasurer(NamedTuple):
    """How to measure a row of a table from its own pixels alone."""

    describe: Describer
    column_names: list[str]
    describe_regions: RegionsDescriber | None = None  # The same rows, for all regions at once.


class ImageEstimator(BaseEstimator):
    """An estimator whose `X` is a sequence of images or paths."""

    channel: ChannelChoice = None
    channel_axis: int = -1
    n_jobs: int | None = None

    def image_sequence(self, X: Images) -> ImageSequence:
        """Return `X` as a lazy sequence that reads this estimator's choice of bands."""
        return valid_images(X, self.channel, self.channel_axis)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.string = True
        tags.input_tags.allow_nan = True
        return tags


class TextureTransformer(TransformerMixin, ImageEstimator):
    """The base of all features: it turns each image into one float32 vector.

    A subclass deals with one *plane*, which is a grey or RGB picture or a single band. It gives
    `describer` and `column_names`, and `learn` unless ``learns = False``. For an image of several
    bands, a copy of it learns from each, and their features are laid side by side, unless it
    `takes_bands_together`.

    For features made of local descriptors, subclass `LocalDescriptor` instead.

    Attributes
    ----------
    learns : bool
        Whether `fit` is needed.
    scaling : None, "root" or "standard"
        The `LinearSVM.scaling` that suits these vectors.
    loss : "squared_hinge" or "squared"
        Likewise the `LinearSVM.loss`.
    trains_on_shifts : bool
        Whether models also learn from blurred, darker and other copies of their training images.
    metric : str
        The distance of `nearest` that suits them.
    index_form : "plain", "equal spread" or "compact"
        What an index makes of them by default.

    Examples
    --------
    >>> class Deviation(TextureTransformer):
    ...     learns = False
    ...
    ...     def describer(self):
    ...         return lambda image: [image.grey().std()]
    ...
    ...     def column_names(self):
    ...         return ["deviation"]
    >>> Deviation().transform([np.eye(2)]).tolist()
    [[0.5]]
    """

    learns: ClassVar[bool] = True
    scaling: ClassVar[str | None] = None
    loss: ClassVar[str] = "squared_hinge"
    trains_on_shifts: ClassVar[bool] = False
    metric: ClassVar[str] = "cosine"
    index_form: ClassVar[Literal["plain", "equal spread", "compact"]] = "plain"
    # A regular expression for `column_names`, by which the command line knows its own tables.
    column_pattern: ClassVar[str | None] = None

    layout_: Layout
    peaks_: dict[str, float]
    dimmest_: float | None = None
    least_: float | None = None

    # What users call.

    def fit(self, X: Images, y: ArrayLike | None = None) -> Self:
        """Learn what the features need.

        Parameters
        ----------
        X : sequence of images or paths
        y : (n_images,) array, optional
            Labels, which only give every class an equal say.

        Returns
        -------
        self
        """
        images = self.image_sequence(X)
        if not images:
            if self.learns:
                raise ValueError("X has no images to learn from")
            self.describer()  # This checks the parameters.
            return self
        with limit_threads(valid_jobs(self.n_jobs)):
            layout = images.layout or images.learn_layout()
            return self.fit_bands(replace(images, layout=layout), y)

    def transform(self, X: Images) -> Array:
        """Describe each image.

        Parameters
        ----------
        X : sequence of images or paths

        Returns
        -------
        (n_images, n_features) float32 ndarray
        """
        check_is_fitted(self)
        images = self.image_sequence(X)
        with limit_threads(valid_jobs(self.n_jobs)):
            layout = self.layout or images.learn_layout()
            images = replace(images, layout=layout)
            describe = self.planes_describer(layout)
            scales = self.band_scales()
            length = sum(band.plane_length() for band in self.by_band(layout))
            out = np.empty((len(images), length), np.float32)

            def check(planes: Planes) -> None:
                check_scale([planes], scales, subject="")

            def fill(index: int, planes: Planes) -> None:
                out[index] = describe(planes)

            images.each_checked("Describing images", check, fill)
        return out

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return the name of each column. With several bands, it begins with its band's number."""
        check_is_fitted(self)
        names: list[str] = []
        for number, band in zip(self.band_numbers(), self.by_band(), strict=True):
            prefix = "" if number is None else f"band{number}_"
            names += (prefix + name for name in band.column_names())
        return np.array(names, object)

    def n_features_out(self) -> int:
        """Return the number of columns."""
        return sum(band.plane_length() for band in self.by_band())

    # What a subclass gives.

    def describer(self) -> Describer:
        """Check the parameters, and prepare to describe planes.

        Returns
        -------
        callable
            From a `CheckedImage` to its vector. It must be safe in threads, and raise
            `NothingCounts` if there is nothing to describe.
        """
        raise NotImplementedError

    def column_names(self) -> Iterable[str]:
        """Return the name of each column for one plane."""
        raise NotImplementedError

    def learn(self, images: ImageSequence, y: ArrayLike | None) -> None:
        """Learn from one plane of each image, into attributes whose names end in an underscore.

        Parameters
        ----------
        images : ImageSequence
            ``images.map(description, job)`` gives each ``job(index, plane)``, from many threads.
        y : (n_images,) array, or None
        """
        raise NotImplementedError(f"{type(self).__name__} needs a learn method, or learns = False")

    # What a subclass may give, to be faster or to do more.

    @property
    def takes_bands_together(self) -> bool:
        """Whether an image of several bands is given to it as one (H, W, bands) plane."""
        return False

    def plane_length(self) -> int:
        """Return the number of columns for one plane."""
        return sum(1 for _ in self.column_names())

    def mapper(self, sample: list[CheckedImage], window: int) -> Mapper:
        """Prepare to describe windows of a plane. By default, each is cut out and described."""
        return cut_out_mapper(self.describer(), self.plane_length())

    def describe_regions(self, image: CheckedImage, regions: RegionSet) -> Array:
        """Describe all regions of a plane. By default, each is cut out and described.

        Parameters
        ----------
        image : CheckedImage
        regions : RegionSet

        Returns
        -------
        (n_regions, plane_length) float32 ndarray
            A row depends on its region's pixels alone. It is NaN if `check_range` refuses them, or
            if there is nothing to describe.
        """
        return describe_each_region(self.row_describer(), self.plane_length(), image, regions)

    def product_mapper(self, sample: list[CheckedImage], window: int, directions: Array) -> Mapper:
        """Prepare to give each window's inner products with (n, plane_length) float32 directions.

        That is all that a linear model needs. By default they are taken from `mapper`'s vectors.
        """
        return with_products(self.mapper(sample, window), directions)

    def needs_sample(self, dtype: np.dtype) -> bool:
        """Return whether `mapper` needs pieces of an image of this dtype, and not a blank one."""
        return False

    def local_descriptors(self) -> dict[str, LocalDescriptor]:
        """Return the fitted local descriptors that these features pool, if they do.

        Returns
        -------
        dict of LocalDescriptor
            By name, in the order of the columns. After a fit on several bands, each of `by_band()`
            has its own.
        """
        return {}

    def term_shapes(self) -> Array | None:
        """Return the Gaussians and dimensions of each Fisher vector, for models that look inside.

        Returns
        -------
        (n_parts, 2) int64 ndarray, or None
        """
        return None

    def invariant_settings(self) -> dict[str, object]:
        """Return the parameters that make these features ignore rotation. None do, by default."""
        return {}

    def row_measurer(self) -> RowMeasurer | None:
        """Return how to measure a table's row without learning from the other rows.

        None stands for features that learn nothing, and for those that need a shared vocabulary.
        """
        return None

    def check_range(self, image: CheckedImage) -> None:
        """Raise `OutOfRange` if a table's row for this plane would show only clipping."""

    def misses_colour(self, images: ImageSequence) -> bool:
        """Return whether these images have colour that goes unmeasured for want of training."""
        return False

    def check_learnt(self) -> None:
        """Raise `ValueError` unless what was learnt for one plane is safe to give to kernels."""
        if self.learns:
            valid_scale(self.peaks_, self.dimmest_, self.least_)
        self.describer()

    # What the jobs call.

    def image_sequence(self, X: Images) -> ImageSequence:
        images = super().image_sequence(X)
        is_joined = self.takes_bands_together
        return images if images.is_joined == is_joined else replace(images, is_joined=is_joined)

    @property
    def layout(self) -> Layout | None:
        """The bands that it was fitted on, or None if it has seen no image."""
        return getattr(self, "layout_", None)

    @property
    def trained_scale(self) -> Scale | None:
        """How bright one plane's training images were, or None if the features do not mind."""
        if not hasattr(self, "peaks_"):
            return None
        return Scale(self.peaks_, self.dimmest_, self.least_)

    @trained_scale.setter
    def trained_scale(self, scale: Scale) -> None:
        self.peaks_, self.dimmest_, self.least_ = scale

    @property
    def as_given(self) -> Transformer:
        """What a model shows as its `features_`: this, or the foreign transformer that it wraps."""
        return self

    def planes_describer(self, layout: Layout | None = None) -> Callable[[Planes], Array]:
        """Prepare to describe whole images, with the features of their planes side by side."""
        describers = [band.describer() for band in self.by_band(layout)]

        def describe(planes: Planes) -> Array:
            planes = planes.joined() if self.takes_bands_together else planes
            vectors = [one(plane) for one, plane in zip(describers, planes, strict=True)]
            return vectors[0] if len(vectors) == 1 else np.concatenate(vectors)

        return describe

    def row_describer(self) -> Describer:
        """Return the `describer` for a table's rows, which first applies `check_range`."""
        describe = self.describer()

        def check_and_describe(image: CheckedImage) -> Array:
            self.check_range(image)
            return describe(image)

        return check_and_describe

    def is_fitted(self) -> bool:
        """Return whether it has learnt all that it needs, which includes its bands."""
        return self.layout is not None or self.trained_scale is not None

    def fit_bands(self, images: ImageSequence, y: ArrayLike | None) -> Self:
        """Learn from images whose layout has been decided."""
        assert images.layout is not None
        layout = images.layout
        if hasattr(self, "bands_"):  # From an earlier fit.
            delattr(self, "bands_")
        images = replace(images, is_joined=self.takes_bands_together)
        if layout.bands is None or images.is_joined or not self.learns:
            self.fit_plane(images, y)
        else:
            bands = [clone(self).fit_plane(band, y) for band in images.by_band()]
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
            self.bands_ = bands
        self.layout_ = layout
        return self

    def fit_plane(self, images: ImageSequence, y: ArrayLike | None) -> Self:
        """Learn from one plane of each image."""
        if self.learns:
            self.learn(images, y)
        self.describer()  # So that a bad parameter fails here, and not on first use.
        self.layout_ = Layout()
        return self

    def by_band(self, layout: Layout | None = None) -> Sequence[TextureTransformer]:
        """Return the transformer of each plane."""
        if self.takes_bands_together:
            return [self]
        numbers = (layout or self.layout or Layout()).bands
        return getattr(self, "bands_", None) or [self] * len(numbers or [None])

    def band_numbers(self) -> Sequence[int | None]:
        """Return the number of each plane among the image's bands, or None for a whole image."""
        if self.takes_bands_together:
            return [None]
        numbers = (self.layout or Layout()).bands
        chosen = valid_channel(self.channel)
        if isinstance(chosen, tuple) and len(chosen) == len(numbers or ()):
            return chosen  # Other bands may be measured than those that were learnt from.
        return numbers or [None]

    def band_scales(self) -> list[Scale]:
        """Return each plane's `trained_scale`. The list is empty if the features do not mind."""
        return [scale for band in self.by_band() if (scale := band.trained_scale)]

    def check_scale(self, pieces: Iterable[Planes], subject: str = "") -> None:
        """Refuse an image, given in pieces, that is on another scale than the training images."""
        check_scale(pieces, self.band_scales(), subject)

    def for_parts_of(self, sample: Callable[[], list[Planes]]) -> TextureTransformer:
        """Return these fitted features, ready for windows or regions of the sampled image."""
        return self

    def check_state(self) -> None:
        """Raise `ValueError` unless what has been loaded is whole."""
        valid_layout(getattr(self, "layout_", Layout()))
        bands = self.by_band()
        are_copies = all(type(band) is type(self) for band in bands)
        if len(bands) != len(self.band_numbers()) or not are_copies:
            raise ValueError("bands_ does not match layout_")
        for band in bands:
            band.check_learnt()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.learns
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
