"""The default description of an image: Fisher vectors of edges, lines and colour."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...checks import as_tuple, valid_choice, valid_flag, valid_generator, valid_int, valid_number
from ...encoding.gmm import DiagonalGMM
from ...encoding.linear_algebra import principal_axes
from ...image.checked import CheckedImage, NothingCounts
from ...image.pixels import counted_area
from ...intensity.scale import Peak, Scale, learn_scale
from ...intensity.spikes import without_spikes
from ...io.bands import Layout
from ...kernels.pairwise import inner_products
from ...local.descriptor import LocalDescriptor
from ...local.pooling import Part
from ...local.training_sample import DescriptorSampler, ImageSample
from ...local.vocabulary import FisherSettings, vocabulary_of
from ...sampling import balanced_subset
from ...streaming.sequences import ImageSequence
from ...typing import Array, ChannelChoice, Seed
from ..fisher_features import PooledFeatures
from .bands import MAX_BANDS, BandSample, Mixing, learn_mixing, sample_bands, valid_mixing
from .descriptors import PyramidDescriptor, make_descriptors
from .edges_and_colour import Edges
from .recipe import PART_NAMES, PartRecipe, Recipe, bands_recipe, picture_recipe, valid_recipe
from .stretch import UNKNOWN_PURITY, choose_stretch, class_purity
from .units import Look, Units, learn_units, measure_look

# How a vocabulary is learnt. More images, descriptors or steps gave no more accuracy.
_MAX_IMAGES = 512
_SAMPLES = 40_000
_EM_STEPS = 10
_SAMPLES_PER_GAUSSIAN = 100  # With fewer, a Gaussian would learn single patches.
_VARIANCE_FLOOR = 1e-3  # As a share of the data's, so that no Gaussian shrinks onto flat ground.
# In units of contrast. Flat images leave only rounding, beside which any real value would overflow.
_LEAST_VARIANCE = 1e-10
_MAX_GAUSSIANS = 4096
_UNITS_OF_COMPONENTS = Units(brightness=0.0, contrast=1.0, has_colour=False)


class TextureEmbedding(PooledFeatures):
    """The most accurate description that fastex has, with one set of settings for all data.

    Several kinds of local descriptor are taken over five scales. Each kind is pooled into a
    Fisher vector, and the vectors are laid side by side at a total length of 1.

    Parameters
    ----------
    rotation_invariant : bool
        Pool every descriptor over all rotations, for images whose orientation means nothing.
    parts : sequence of str, optional
        Some of "edges" (histograms of edges and lines), "turned_edges" (the same, pooled over
        rotations), "colour" (for RGB or many bands) and "brightness" (for grey images). By default
        all that suit the training images, less "edges" if `rotation_invariant`.
    n_gaussians : int
        The most in one part's vocabulary. Few, small training images get fewer.
    n_scales : int, optional
        Use only so many of the five scales, from the finest.
    density : float
        A factor on the number of descriptors. Lower is faster.
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. Several are mixed into a few components, so the vector of
        hundreds is about as long as that of four.
    channel_axis : int
        The axis of an array's bands.
    random_state : int, Generator, RandomState or None
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    has_colour_ : bool
    gmms_ : dict of DiagonalGMM
        Each part's vocabulary, in the order of the columns.
    recipe_ : dict
        The descriptors, scales and constants that it was fitted with, as plain data.

    References
    ----------
    Sánchez, Perronnin, Mensink and Verbeek, "Image classification with the Fisher vector:
    theory and practice", 2013.

    Examples
    --------
    >>> images = np.random.default_rng(0).random((2, 40, 40))
    >>> features = TextureEmbedding(n_gaussians=3).fit(images)
    >>> list(features.gmms_), features.transform(images).shape
    (['edges', 'turned_edges', 'brightness'], (2, 488))
    """

    loss = "squared"
    trains_on_shifts = True
    index_form = "compact"

    mixing_: Mixing | None = None

    def __init__(
        self,
        *,
        rotation_invariant: bool = False,
        parts: str | Sequence[str] | None = None,
        n_gaussians: int = 128,
        n_scales: int | None = None,
        density: float = 1.0,
        channel: ChannelChoice = None,
        channel_axis: int = -1,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.rotation_invariant = rotation_invariant
        self.parts = parts
        self.n_gaussians = n_gaussians
        self.n_scales = n_scales
        self.density = density
        self.channel = channel
        self.channel_axis = channel_axis
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def takes_bands_together(self) -> bool:
        return not hasattr(self, "bands_")  # Format 1 has a copy of the features for each band.

    def learn(self, images: ImageSequence, y: ArrayLike | None) -> None:
        generator = valid_generator(self.random_state)
        most_gaussians = valid_int("n_gaussians", self.n_gaussians, 1, _MAX_GAUSSIANS)
        names = self._part_names()
        is_invariant = valid_flag("rotation_invariant", self.rotation_invariant)

        chosen = balanced_subset(len(images), y, _MAX_IMAGES, generator)
        labels = np.asarray(y)[chosen] if np.ndim(y) == 1 else None  # type: ignore[arg-type]
        units: Units | Mixing
        if images.is_joined and images.layout and len(images.layout.bands or ()) > 1:
            scale, units = _learn_mixing(images, chosen, labels, generator)
            data = bands_recipe(names, is_invariant, n_components=units.weights.shape[1])
        else:
            scale, units = _learn_units(images, chosen, wants_colour="colour" in names)
            data = picture_recipe(names, is_invariant, units.has_colour)
        if not data["parts"]:
            raise ValueError(f"parts={self.parts!r} leaves nothing to describe these images by")
        recipe = valid_recipe(data)

        descriptors = self._descriptors(recipe, units)
        sampler = DescriptorSampler(descriptors, len(chosen), labels, _SAMPLES, generator)

        def draw(index: int, image: CheckedImage) -> ImageSample:
            return sampler.draw(index, without_spikes(image, scale.brightest))

        samples = images[chosen].map("Sampling descriptors", draw)
        gmms = {}
        axes = {}
        for name, part in recipe.parts.items():
            points = sampler.gather(samples, name, most_gaussians)
            if part.n_axes:
                axes[name] = principal_axes(points, part.n_axes)
                points = inner_products(points, axes[name])
            gmms[name] = _fit_mixture(points, part, most_gaussians, generator)

        purity = UNKNOWN_PURITY
        if labels is not None and len(np.unique(labels)) > 1:
            purity = max(
                class_purity(gmm, axes.get(name), [sample[name] for sample in samples], labels)
                for name, gmm in gmms.items()
            )
        self.recipe_ = data | {"stretch": choose_stretch(len(chosen), purity)}
        self.mixing_ = units if isinstance(units, Mixing) else None
        self.brightness_, self.contrast_, self.has_colour_ = (
            units if isinstance(units, Units) else _UNITS_OF_COMPONENTS
        )
        self.gmms_ = gmms
        self.axes_ = axes
        self.trained_scale = scale

    def plane_descriptors(self) -> dict[str, LocalDescriptor]:
        recipe = valid_recipe(self.recipe_)
        return dict(self._descriptors(recipe, self._units(recipe)))

    def mixtures(self) -> dict[str, DiagonalGMM]:
        return self.gmms_

    def pooled_parts(self) -> list[Part]:
        recipe = valid_recipe(self.recipe_)
        if list(recipe.parts) != list(self.gmms_):
            raise ValueError("gmms_ does not match recipe_")
        settings = FisherSettings(recipe.power, recipe.stretch, recipe.cutoff)
        parts = []
        for name, descriptor in self._descriptors(recipe, self._units(recipe)).items():
            vocabulary = vocabulary_of(self.gmms_[name], settings, self.axes_.get(name))
            if vocabulary.descriptor_length != descriptor.length:
                raise ValueError(f"gmms_[{name!r}] does not match its descriptors")
            parts.append(Part(descriptor, vocabulary, recipe.parts[name].share))
        return parts

    def check_learnt(self) -> None:
        n_bands = len((self.layout or Layout()).bands or [None])
        if n_bands != (1 if self.mixing_ is None else len(self.mixing_.centres)):
            raise ValueError("mixing_ does not match layout_")
        super().check_learnt()

    def term_shapes(self) -> Array:
        gmms = [*band.gmms_.values() for band in getattr(self, "bands_", [self])]
        return np.array([gmm.means_.shape for gmm in gmms], np.int64)

    def invariant_settings(self) -> dict[str, object]:
        return {"rotation_invariant": True}

    def misses_colour(self, images: ImageSequence) -> bool:
        has_bands = self.layout is not None and self.layout.bands is not None
        if "colour" not in self._part_names() or has_bands or self.has_colour_:
            return False
        images = replace(self.image_sequence(images), layout=self.layout or Layout())

        def has_colour(index: int) -> bool:
            (image,) = images.planes(index)
            look = measure_look(image) if image.array.ndim == 3 else None
            return look is not None and look.is_coloured(self.contrast_)

        return any(images.attempt(has_colour))

    def _part_names(self) -> list[str]:
        names = as_tuple("parts", PART_NAMES if self.parts is None else self.parts)
        return [valid_choice("each of parts", name, PART_NAMES) for name in names]

    def _units(self, recipe: Recipe) -> Units | Mixing:
        if self.mixing_ is not None:
            n_planes = max(part.kind.planes.stop for part in recipe.parts.values())
            return valid_mixing(self.mixing_, n_planes)
        return Units(
            brightness=valid_number("brightness_", self.brightness_, -np.inf),
            contrast=valid_number("contrast_", self.contrast_, 0, above=True),
            has_colour=valid_flag("has_colour_", self.has_colour_),
        )

    def _descriptors(self, recipe: Recipe, units: Units | Mixing) -> dict[str, PyramidDescriptor]:
        n_scales = len(recipe.scales)
        if self.n_scales is not None:
            n_scales = valid_int("n_scales", self.n_scales, 1, n_scales)
        density = valid_number("density", self.density, 0.01, 100)
        return make_descriptors(recipe, units, n_scales, density)


def _learn_mixing(
    images: ImageSequence, chosen: Array, labels: Array | None, generator: np.random.Generator
) -> tuple[Scale, Mixing]:
    """The scale of all the images, and the mixing of bands that suits the chosen ones."""
    assert images.layout is not None
    n_bands = len(images.layout.bands or ())
    if n_bands > MAX_BANDS:
        raise ValueError(f"the images have {n_bands} bands: choose up to {MAX_BANDS} with channel")
    is_chosen = np.isin(np.arange(len(images)), chosen)
    seed = int(generator.integers(2**63))

    def measure(index: int, image: CheckedImage, peak: Peak) -> BandSample | None:
        if not is_chosen[index]:
            return None
        own_generator = np.random.default_rng([seed, index])
        sample = sample_bands(without_spikes(image, peak.size), len(chosen), own_generator)
        if sample is None:
            raise _nothing_counts(replace(images, is_joined=False), index)
        return sample

    scale, samples = learn_scale(images, "Measuring bands", measure)
    return scale, learn_mixing([sample for sample in samples if sample], labels)


def _nothing_counts(images: ImageSequence, index: int) -> NothingCounts:
    """The error for an image in whose bands no patch counts. One band may be the cause."""
    assert images.layout is not None
    planes = images.planes(index)
    pairs = zip(images.layout.bands or (), planes, strict=False)
    empty = [number for number, plane in pairs if not counted_area(plane)]
    if 0 < len(empty) < len(planes):
        return NothingCounts(
            f"has no pixel that counts in bands {empty}: leave them out with channel (--channel)"
        )
    return planes[0].lacks("patch", Edges.side)


def _learn_units(images: ImageSequence, chosen: Array, wants_colour: bool) -> tuple[Scale, Units]:
    """The scale of all the images, and the units that suit the chosen ones."""
    is_chosen = np.isin(np.arange(len(images)), chosen)

    def measure(index: int, image: CheckedImage, peak: Peak) -> Look | None:
        return measure_look(without_spikes(image, peak.size)) if is_chosen[index] else None

    scale, looks = learn_scale(images, "Measuring contrast", measure)
    return scale, learn_units([look for look in looks if look], scale.brightest, wants_colour)


def _fit_mixture(
    points: Array, part: PartRecipe, most_gaussians: int, generator: np.random.Generator
) -> DiagonalGMM:
    wanted = round(most_gaussians * part.gaussian_share)
    gmm = DiagonalGMM(
        max(1, min(wanted, len(points) // _SAMPLES_PER_GAUSSIAN)),
        max_iter=_EM_STEPS,
        reg_covar=_VARIANCE_FLOOR,
        random_state=int(generator.integers(2**31)),
    ).fit(points)
    widened = gmm.covariances_ + part.widening * points.var(axis=0, dtype=np.float64)
    gmm.covariances_ = widened.clip(min=_LEAST_VARIANCE)
    return gmm
