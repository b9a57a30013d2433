"""The default description of an image: Fisher vectors of edges, lines and colour."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...checks import as_tuple, valid_choice, valid_flag, valid_generator, valid_int, valid_number
from ...encoding.gmm import DiagonalGMM
from ...encoding.pca import principal_axes
from ...image.checked import CheckedImage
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
from .descriptors import PyramidDescriptor, make_descriptors
from .recipe import PART_NAMES, Recipe, RecipeData, latest_recipe, valid_recipe
from .units import Look, Units, learn_units, measure_look

# How a vocabulary is learnt. More images, descriptors or steps gave no more accuracy.
_MAX_IMAGES = 512
_SAMPLES = 100_000
_EM_STEPS = 10
_SAMPLES_PER_GAUSSIAN = 100  # With fewer, a Gaussian would learn single patches.
_VARIANCE_FLOOR = 1e-3  # As a share of the data's, so that no Gaussian shrinks onto flat ground.
# In units of contrast. Flat images leave only rounding, beside which any real value would overflow.
_LEAST_VARIANCE = 1e-10
_MAX_GAUSSIANS = 4096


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
        rotations) and "colour". By default all, less "colour" if the training images are grey,
        and less "edges" if `rotation_invariant`.
    n_gaussians : int
        The most in one part's vocabulary. Few, small training images get fewer.
    n_scales : int, optional
        Use only so many of the five scales, from the finest.
    density : float
        A factor on the number of descriptors. Lower is faster.
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. Their features are laid side by side.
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
    (['edges', 'turned_edges'], (2, 480))
    """

    index_form = "compact"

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

    def learn(self, images: ImageSequence, y: ArrayLike | None) -> None:
        generator = valid_generator(self.random_state)
        most_gaussians = valid_int("n_gaussians", self.n_gaussians, 1, _MAX_GAUSSIANS)
        names = self._part_names()
        is_invariant = valid_flag("rotation_invariant", self.rotation_invariant)

        chosen = balanced_subset(len(images), y, _MAX_IMAGES, generator)
        scale, units = _learn_units(images, chosen, wants_colour="colour" in names)
        names = [name for name in names if name != "colour" or units.has_colour]
        data = _recipe_with(names, is_invariant)
        if not data["parts"]:
            raise ValueError(f"parts={self.parts!r} leaves nothing to describe these images by")
        recipe = valid_recipe(data)

        labels = np.asarray(y)[chosen] if np.ndim(y) == 1 else None  # type: ignore[arg-type]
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
            gmms[name] = _fit_mixture(
                points, round(most_gaussians * part.gaussian_share), generator
            )

        self.recipe_ = data
        self.brightness_, self.contrast_, self.has_colour_ = units
        self.gmms_ = gmms
        self.axes_ = axes
        self.trained_scale = scale

    def plane_descriptors(self) -> dict[str, LocalDescriptor]:
        return dict(self._descriptors(valid_recipe(self.recipe_), self._units()))

    def mixtures(self) -> dict[str, DiagonalGMM]:
        return self.gmms_

    def pooled_parts(self) -> list[Part]:
        recipe = valid_recipe(self.recipe_)
        if list(recipe.parts) != list(self.gmms_):
            raise ValueError("gmms_ does not match recipe_")
        settings = FisherSettings(recipe.power, recipe.stretch, recipe.cutoff)
        parts = []
        for name, descriptor in self._descriptors(recipe, self._units()).items():
            vocabulary = vocabulary_of(self.gmms_[name], settings, self.axes_.get(name))
            if vocabulary.descriptor_length != descriptor.length:
                raise ValueError(f"gmms_[{name!r}] does not match its descriptors")
            parts.append(Part(descriptor, vocabulary, recipe.parts[name].share))
        return parts

    def invariant_settings(self) -> dict[str, object]:
        return {"rotation_invariant": True}

    def misses_colour(self, images: ImageSequence) -> bool:
        if "colour" not in self._part_names() or hasattr(self, "bands_") or self.has_colour_:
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

    def _units(self) -> Units:
        return Units(
            brightness=valid_number("brightness_", self.brightness_, -np.inf),
            contrast=valid_number("contrast_", self.contrast_, 0, above=True),
            has_colour=valid_flag("has_colour_", self.has_colour_),
        )

    def _descriptors(self, recipe: Recipe, units: Units) -> dict[str, PyramidDescriptor]:
        n_scales = len(recipe.scales)
        if self.n_scales is not None:
            n_scales = valid_int("n_scales", self.n_scales, 1, n_scales)
        density = valid_number("density", self.density, 0.01, 100)
        return make_descriptors(recipe, units, n_scales, density)


def _recipe_with(names: Sequence[str], is_invariant: bool) -> RecipeData:
    """A recipe of its own for a new model, with only the parts that are named."""
    data = copy.deepcopy(latest_recipe(is_invariant))
    data["parts"] = {name: part for name, part in data["parts"].items() if name in names}
    return data


def _learn_units(images: ImageSequence, chosen: Array, wants_colour: bool) -> tuple[Scale, Units]:
    """The scale of all the images, and the units that suit the chosen ones."""
    is_chosen = np.isin(np.arange(len(images)), chosen)

    def measure(index: int, image: CheckedImage, peak: Peak) -> Look | None:
        return measure_look(without_spikes(image, peak.size)) if is_chosen[index] else None

    scale, looks = learn_scale(images, "Measuring contrast", measure)
    return scale, learn_units([look for look in looks if look], scale.brightest, wants_colour)


def _fit_mixture(points: Array, most_gaussians: int, generator: np.random.Generator) -> DiagonalGMM:
    gmm = DiagonalGMM(
        max(1, min(most_gaussians, len(points) // _SAMPLES_PER_GAUSSIAN)),
        max_iter=_EM_STEPS,
        reg_covar=_VARIANCE_FLOOR,
        random_state=int(generator.integers(2**31)),
    ).fit(points)
    gmm.covariances_ = gmm.covariances_.clip(min=_LEAST_VARIANCE)
    return gmm
