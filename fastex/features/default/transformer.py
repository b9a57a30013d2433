"""The default description of an image: Fisher vectors of edges, lines and colour."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...checks import as_tuple, valid_choice, valid_flag, valid_generator, valid_int, valid_number
from ...encoding.descriptor_sets import term_names
from ...encoding.gmm import DiagonalGMM
from ...encoding.pca import principal_axes
from ...image.checked import CheckedImage
from ...image.window_grid import Windows
from ...intensity import scale
from ...intensity.spikes import without_spikes
from ...io.bands import Layout
from ...kernels.pairwise import inner_products
from ...local.pooling import PartEncoder
from ...sampling import SamplePlan, balanced_subset
from ...streaming.sequences import ImageSequence
from ...typing import Array, Seed
from ..mappers import Describer, Mapper
from ..protocol import TextureTransformer
from . import pyramid
from .kinds import FACTORS
from .parts import PART_NAMES, Part, make_parts
from .tones import Measure, is_coloured, learn_tones, measure_tones
from .walk import Walk

_MAX_IMAGES = 512
_DENSEST_MAP = 0.5
_SAMPLES = 100_000
# In units of contrast. Flat images leave only rounding, beside which any real value would overflow.
_LEAST_VARIANCE = 1e-10
_SAMPLES_PER_GAUSSIAN = 100


class TextureEmbedding(TextureTransformer):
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
    n_scales : int
        From 1 to 5.
    density : float
        A factor on the number of descriptors. Lower is faster.
    channel, channel_axis
        The bands to measure, as in `TextureClassifier`. Their features are laid side by side.
    random_state : int, Generator, RandomState or None
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    has_colour_ : bool
    gmms_ : dict of DiagonalGMM
        Each part's vocabulary, in the order of the columns.
    """

    index_form = "compact"

    def __init__(
        self,
        *,
        rotation_invariant: bool = False,
        parts: Any = None,
        n_gaussians: int = 128,
        n_scales: int = 5,
        density: float = 1.0,
        channel: Any = None,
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

    def invariant_settings(self) -> dict[str, Any]:
        return {"rotation_invariant": True}

    def plane_length(self) -> int:
        return sum(2 * gmm.means_.size for gmm in self.gmms_.values())

    def learn(self, images: ImageSequence, y: Any) -> None:
        generator, most = (
            valid_generator(self.random_state),
            valid_int("n_gaussians", self.n_gaussians, 1, 4096),
        )
        names = as_tuple("parts", PART_NAMES if self.parts is None else self.parts)
        names = tuple(valid_choice("each of parts", name, PART_NAMES) for name in names)
        parts = make_parts(valid_flag("rotation_invariant", self.rotation_invariant))

        chosen = balanced_subset(len(images), y, _MAX_IMAGES, generator)
        is_chosen = np.isin(np.arange(len(images)), chosen)

        def measure(index: int, image: CheckedImage) -> tuple[Measure | None, scale.Peak]:
            peak = scale.peak(image)
            if not is_chosen[index]:
                return None, peak
            return measure_tones(without_spikes(image, peak.size)), peak

        measures, peaks = zip(*images.map("Measuring contrast", measure), strict=True)
        trained = scale.training_scale(images, peaks)
        tones = learn_tones(list(measures), trained.brightest, "colour" in names)
        images, labels = images[chosen], np.asarray(y)[chosen] if np.ndim(y) == 1 else None
        parts = {
            n: p for n, p in parts.items() if n in names and (n != "colour" or tones.has_colour)
        }
        if not parts:
            raise ValueError(f"parts={self.parts!r} leaves nothing to describe these images by")

        plan, walk = SamplePlan(len(images), labels, _SAMPLES, generator), self._walk(tones, parts)

        def sample(index: int, image: CheckedImage) -> dict[str, Array]:
            found = walk.descriptors(without_spikes(image, trained.brightest))
            return {name: points[plan.choose(index, len(points))] for name, points in found.items()}

        samples, gmms, axes = images.map("Sampling descriptors", sample), {}, {}
        for name, part in parts.items():
            points = plan.gather([one[name] for one in samples], most)
            if part.n_axes:
                axes[name] = principal_axes(points, part.n_axes)
                points = inner_products(points, axes[name])
            size = max(1, min(round(most * part.gaussians), len(points) // _SAMPLES_PER_GAUSSIAN))
            seed = int(generator.integers(2**31))
            gmms[name] = DiagonalGMM(size, max_iter=10, reg_covar=1e-3, random_state=seed).fit(
                points
            )
            gmms[name].covariances_ = gmms[name].covariances_.clip(_LEAST_VARIANCE)
        self.brightness_, self.contrast_, self.has_colour_ = tones
        self.is_invariant_ = bool(self.rotation_invariant)
        self.gmms_, self.axes_ = gmms, axes
        self.trained_scale = trained

    def misses_colour(self, images: ImageSequence) -> bool:
        wants_colour = self.parts is None or "colour" in as_tuple("parts", self.parts)
        if not wants_colour or hasattr(self, "bands_") or self.has_colour_:
            return False
        images = replace(self.image_sequence(images), layout=getattr(self, "layout_", Layout()))

        def has_colour(index: int) -> bool:
            (image,) = images.planes(index)
            return image.array.ndim == 3 and is_coloured(measure_tones(image), self.contrast_)

        return any(images.attempt(has_colour))

    def describer(self) -> Describer:
        encoder = self._encoder()
        return lambda image: encoder.describe(without_spikes(image, max(self.peaks_.values())))

    def mapper(self, sample: list[CheckedImage], window: int) -> Mapper:
        encoder = self._encoder()
        sparseness = max(encoder.walk.sparseness(window**2), _DENSEST_MAP)

        def describe(image: CheckedImage, windows: Windows) -> Array:
            return encoder.describe_windows(
                without_spikes(image, max(self.peaks_.values())), windows, sparseness
            )

        return Mapper(describe, round(2 / FACTORS[-1]), encoder.length)

    def _walk(self, tones: pyramid.Tones, parts: dict[str, Part]) -> Walk:
        n_scales = valid_int("n_scales", self.n_scales, 1, len(FACTORS))
        return Walk(tones, parts, n_scales, valid_number("density", self.density, 0.01, 100))

    def _encoder(self) -> PartEncoder:
        tones = pyramid.Tones(
            valid_number("brightness_", self.brightness_, -np.inf),
            valid_number("contrast_", self.contrast_, 0, above=True),
            "colour" in self.gmms_,
        )
        parts = make_parts(valid_flag("is_invariant_", self.is_invariant_))
        walk = self._walk(tones, {name: parts[name] for name in self.gmms_})
        return PartEncoder(walk, self.gmms_, self.axes_)

    def column_names(self) -> Iterator[str]:
        for name, gmm in self.gmms_.items():
            yield from term_names(name, gmm)

    def check_learnt(self) -> None:
        for gmm in self.gmms_.values():
            gmm.check_state()
        super().check_learnt()
