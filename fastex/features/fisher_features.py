"""Features that are Fisher vectors of local descriptors, ours or anyone's."""

import functools
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..checks import valid_generator, valid_int
from ..encoding.descriptor_sets import term_names
from ..encoding.gmm import DiagonalGMM
from ..encoding.parameters import MAX_COMPONENTS, valid_power
from ..image.checked import CheckedImage
from ..intensity.scale import Peak, learn_scale
from ..intensity.spikes import without_spikes
from ..local.descriptor import LocalDescriptor
from ..local.pooling import Part, Pooler
from ..local.training_sample import DescriptorSampler, ImageSample
from ..local.vocabulary import FisherSettings, vocabulary_of
from ..streaming.sequences import ImageSequence
from ..typing import Array, ChannelChoice, Seed
from .mappers import Describer, Mapper
from .protocol import TextureTransformer

# As a share of the brightest training pixel. Flat images leave only rounding, beside which any real
# difference would overflow.
_LEAST_DEVIATION = 1e-12


class PooledFeatures(TextureTransformer):
    """The base of features that the one pooler makes. A subclass gives the first three methods."""

    column_pattern = r"\w+_(mean|variance)_\d+_\d+"

    def plane_descriptors(self) -> dict[str, LocalDescriptor]:
        """Return the fitted local descriptors of one plane by name, in the order of the columns."""
        raise NotImplementedError

    def mixtures(self) -> dict[str, DiagonalGMM]:
        """Return the mixture that was learnt for each of `plane_descriptors`."""
        raise NotImplementedError

    def pooled_parts(self) -> list[Part]:
        """Check the parameters, and return what the pooler needs of each local descriptor."""
        raise NotImplementedError

    def local_descriptors(self) -> dict[str, LocalDescriptor]:
        check_is_fitted(self)
        if hasattr(self, "bands_"):
            raise ValueError("each band has its own local descriptors: ask each of by_band()")
        return self.plane_descriptors()

    def describer(self) -> Describer:
        return self._pooler().image_vector

    def mapper(self, sample: list[CheckedImage], window: int) -> Mapper:
        pooler = self._pooler()
        return Mapper(pooler.window_vectors, halo=pooler.halo, load=pooler.length)

    def product_mapper(self, sample: list[CheckedImage], window: int, directions: Array) -> Mapper:
        pooler = self._pooler()
        describe = functools.partial(pooler.window_vectors, directions=directions)
        return Mapper(describe, halo=pooler.halo, load=len(directions))

    def plane_length(self) -> int:
        return sum(2 * gmm.means_.size for gmm in self.mixtures().values())

    def column_names(self) -> Iterator[str]:
        for name, gmm in self.mixtures().items():
            yield from term_names(name, gmm)

    def check_learnt(self) -> None:
        for gmm in self.mixtures().values():
            gmm.check_state()
        super().check_learnt()

    def _pooler(self) -> Pooler:
        return Pooler(self.pooled_parts(), peak=max(self.peaks_.values()))


class DescriptorFisher(PooledFeatures):
    """The Fisher vector of any local descriptor, for an image, a region or a window.

    Passing a `LocalDescriptor` as `features` gives this with its defaults.

    Parameters
    ----------
    descriptor : LocalDescriptor
    n_gaussians : int
        The size of the vocabulary. A vector has 2 · n_gaussians values for each of a descriptor's.
    power : float in (0, 1]
        Each term t becomes sign(t)·|t|^power, before the vector is scaled to length 1.
    max_samples : int
        The most descriptors to learn from. If `fit` is given `y`, each class has an equal share.
    max_iter : int
        The most EM steps.
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. Their features are laid side by side.
    channel_axis : int
        The axis of an array's bands.
    random_state : int, Generator, RandomState or None
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    gmm_ : DiagonalGMM

    References
    ----------
    Sánchez, Perronnin, Mensink and Verbeek, "Image classification with the Fisher vector:
    theory and practice", 2013.

    Examples
    --------
    >>> from fastex import DMDPattern, MicroBlockDifferences
    >>> descriptor = MicroBlockDifferences(DMDPattern.random(n_components=5))
    >>> images = np.random.default_rng(0).random((2, 40, 40))
    >>> DescriptorFisher(descriptor, n_gaussians=3).fit_transform(images).shape
    (2, 30)
    """

    part_name = "local"  # The start of each column's name.

    def __init__(
        self,
        descriptor: LocalDescriptor,
        *,
        n_gaussians: int = 32,
        power: float = 0.5,
        max_samples: int = 100_000,
        max_iter: int = 100,
        channel: ChannelChoice = None,
        channel_axis: int = -1,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.descriptor = descriptor
        self.n_gaussians = n_gaussians
        self.power = power
        self.max_samples = max_samples
        self.max_iter = max_iter
        self.channel = channel
        self.channel_axis = channel_axis
        self.random_state = random_state
        self.n_jobs = n_jobs

    def learn(self, images: ImageSequence, y: ArrayLike | None) -> None:
        generator = valid_generator(self.random_state)
        self.learn_vocabulary(self.plane_descriptors()[self.part_name], images, y, generator)

    def plane_descriptors(self) -> dict[str, LocalDescriptor]:
        if not isinstance(self.descriptor, LocalDescriptor):
            kind = type(self.descriptor).__name__
            raise ValueError(f"descriptor must be a LocalDescriptor, not {kind}")
        valid_int("the descriptor's side", getattr(self.descriptor, "side", None), 1)
        return {self.part_name: self.descriptor}

    def mixtures(self) -> dict[str, DiagonalGMM]:
        return {self.part_name: self.gmm_}

    def pooled_parts(self) -> list[Part]:
        settings = FisherSettings(power=valid_power(self.power))
        vocabulary = vocabulary_of(self.gmm_, settings)
        return [Part(self.plane_descriptors()[self.part_name], vocabulary)]

    def learn_vocabulary(
        self,
        descriptor: LocalDescriptor,
        images: ImageSequence,
        y: ArrayLike | None,
        generator: np.random.Generator,
    ) -> None:
        """Learn the images' scale, and a mixture of their descriptors. A subclass may call it."""
        gmm = DiagonalGMM(
            valid_int("n_gaussians", self.n_gaussians, 1, MAX_COMPONENTS),
            max_iter=self.max_iter,
            max_samples=self.max_samples,
            random_state=int(generator.integers(2**31)),
        )
        gmm.check_parameters()
        valid_power(self.power)
        descriptors = {self.part_name: descriptor}
        sampler = DescriptorSampler(descriptors, len(images), y, self.max_samples, generator)

        def draw(index: int, image: CheckedImage, peak: Peak) -> ImageSample:
            return sampler.draw(index, without_spikes(image, peak.size))

        scale, samples = learn_scale(images, "Sampling descriptors", draw)
        gmm.fit(sampler.gather(samples, self.part_name, gmm.n_components))
        gmm.covariances_ = gmm.covariances_.clip(min=(_LEAST_DEVIATION * scale.brightest) ** 2)
        self.gmm_ = gmm
        self.trained_scale = scale
