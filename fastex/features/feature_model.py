"""What every model that is built on features shares: their vectors, and their limits of scale."""

import copy
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..intensity.scale import Peak, Scale, peak, training_scale
from ..io.bands import Layout
from ..io.source import ImageError
from ..streaming.batches import cluster, map_batches
from ..streaming.sequences import ImageSequence
from ..typing import Array, Transformer
from .foreign import as_features
from .protocol import ImageEstimator, TextureTransformer


class FeatureModel(ImageEstimator):
    """A model that keeps fitted features, which may be another library's, in `features_`."""

    features_: Transformer

    @property
    def fitted_features(self) -> TextureTransformer:
        """`features_`, under the protocol of features."""
        return as_features(self.features_)

    def with_stretched_scale[Result](
        self, images: ImageSequence, job: Callable[[Self], Result]
    ) -> tuple[Transformer, Result]:
        """Return the features used, and ``job(self)``, which describes more of its own collection.

        A collection has dimmer and brighter images than the few that were learnt from. If the job
        refuses some, it is tried on a copy whose limits of scale have moved with the others.
        """
        try:
            return self.features_, job(self)
        except ImageError:
            stretched = _stretched_to(self.fitted_features, self.image_sequence(images))
            if stretched is None:
                raise
        trial = copy.copy(self)
        trial.features_ = stretched
        return stretched, job(trial)

    def check_state(self) -> None:
        """Raise `ValueError` unless what has been loaded is whole. `load` calls this."""
        raise NotImplementedError

    def check_features(self) -> int:
        """Check features that have been loaded, and return the length of their vectors."""
        if not isinstance(self.features_, TextureTransformer):
            raise ValueError("features_ is not a transformer of images")
        self.features_.check_state()
        return self.features_.n_features_out()


def fit_vectors(features: TextureTransformer, images: ImageSequence, y: ArrayLike | None) -> Array:
    """Fit `features`, and return the images' vectors."""
    if cluster.get():
        features.fit(images, y)
        return np.concatenate([*vector_batches(features, images, "Describing")])
    return _without_column_names(features.fit_transform(images, y))


def vector_batches(
    features: TextureTransformer,
    images: ImageSequence,
    description: str,
    then: Callable[[Array], Array] | None = None,
) -> Iterator[Array]:
    """Yield the images' vectors, or what `then` makes of them, a batch at a time."""
    job = functools.partial(describe_batch, features, then)
    return map_batches(job, images, description, row_length=features.n_features_out() or 1)


def widen_scale(features: TextureTransformer, images: ImageSequence) -> None:
    """Count more images among the training images, so that none of them is refused."""
    scales = features.band_scales()
    if not scales:
        return
    images, measure = _peak_measurer(features, images)
    peaks_by_band = zip(*images.each("Measuring scales", measure), strict=True)
    for band, scale, peaks in zip(features.by_band(), scales, peaks_by_band, strict=True):
        training_scale(images, peaks)  # This refuses those on another scale than the rest.
        band.trained_scale = scale.widened(peaks)


def with_joined_scales(
    features: TextureTransformer, other: TextureTransformer
) -> TextureTransformer:
    """These features, also admitting what a stretched copy of them does."""
    pairs = zip(features.band_scales(), other.band_scales(), strict=True)
    scales = [ours.joined(theirs) for ours, theirs in pairs]
    return _with_scales(features, scales) if scales else features


def _stretched_to(features: TextureTransformer, images: ImageSequence) -> TextureTransformer | None:
    """A copy that admits those images that shade off from its own, if that admits more."""
    before = features.band_scales()
    if not before:
        return None
    images, measure = _peak_measurer(features, images)
    readable = [peaks for peaks in images.attempt(measure) if peaks]
    after = [
        scale.stretched(peaks[band] for peaks in readable) for band, scale in enumerate(before)
    ]
    return None if after == before else _with_scales(features, after)


def _peak_measurer(
    features: TextureTransformer, images: ImageSequence
) -> tuple[ImageSequence, Callable[[int], list[Peak]]]:
    """The images as `features` reads them, and a function that gives each band's peak in one."""
    images = replace(features.image_sequence(images), layout=features.layout or Layout())
    return images, lambda index: [peak(plane) for plane in images.planes(index)]


def _with_scales(features: TextureTransformer, scales: list[Scale]) -> TextureTransformer:
    changed = copy.deepcopy(features)
    for band, scale in zip(changed.by_band(), scales, strict=True):
        band.trained_scale = scale
    return changed


def describe_batch(
    features: TextureTransformer, then: Callable[[Array], Array] | None, images: ImageSequence
) -> Array:
    """The images' vectors, or what `then` makes of them."""
    vectors = _without_column_names(features.transform(images))
    return then(vectors) if then else vectors


def _without_column_names(vectors: Array) -> Array:
    """Undo ``set_output``, which may have made a table of them."""
    return np.asarray(vectors) if hasattr(vectors, "columns") else vectors
