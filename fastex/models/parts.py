"""Building and running the parts of a model: its features, and its classifier."""

import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from ..checks import Array, Seed, valid_choice
from ..features.base import TextureTransformer
from ..image.sequences import ImageSequence
from ..io.source import ImageError
from .batches import cluster, map_batches
from .forest import RandomForest
from .svm import LinearSVM


def make_classifier(classifier: Any, features: Any, random_state: Seed) -> Any:
    """Return a new, unfitted classifier for a name, or a copy of the one given."""
    if hasattr(classifier, "fit"):
        made = clone(classifier)
    elif valid_choice("classifier", classifier, (None, "svm", "forest")) == "forest":
        made = RandomForest(random_state=random_state)
    else:
        is_ours = isinstance(features, TextureTransformer)
        made = LinearSVM(scaling=features.scaling if is_ours else "standard")
    if isinstance(made, LinearSVM | RandomForest):
        made.check_parameters()
    return made


def fit_vectors(features: Any, images: ImageSequence, y: Any) -> Any:
    """Fit `features`, and return the images' vectors."""
    if isinstance(features, TextureTransformer) and cluster.get():
        return np.concatenate([*vector_batches(features.fit(images, y), images, "Describing")])
    given = _input(features, images)
    if hasattr(features, "fit_transform"):
        return _plain(features.fit_transform(given, y))
    return _plain(features.fit(given, y).transform(given))


def vector_batches(
    features: Any, images: ImageSequence, description: str, then: Any = None
) -> Iterator[Any]:
    """Yield the images' vectors, or what `then` makes of them, a batch at a time."""
    length = features.n_features_out() if isinstance(features, TextureTransformer) else 1
    return map_batches(functools.partial(_describe, features, then), images, description, length)


def _describe(features: Any, then: Any, images: ImageSequence) -> Any:
    vectors = _plain(features.transform(_input(features, images)))
    return then(vectors) if then else vectors


def with_stretched_scale[Result](
    model: Any, images: ImageSequence, job: Callable[[Any], Result]
) -> tuple[Any, Result]:
    """Return the features used, and ``job(model)``, which describes more of its own collection.

    A collection has dimmer and brighter images than the few that were learnt from. If the job
    refuses some, it is tried on a copy whose limits of scale have moved with the others.
    """
    try:
        return model.features_, job(model)
    except ImageError:
        is_ours = isinstance(model.features_, TextureTransformer)
        if not is_ours or not (stretched := model.features_._stretched_to(model._images(images))):
            raise
    trial = copy.copy(model)
    trial.features_ = stretched
    return stretched, job(trial)


def check_features(features: Any) -> int:
    """Check loaded features, and return the length of their vectors."""
    if not isinstance(features, TextureTransformer):
        raise ValueError("features_ is not a transformer of images")
    features._check_state()
    return features.n_features_out()


def check_classifier(classifier: Any, n_features: int) -> None:
    if (
        not isinstance(classifier, LinearSVM | RandomForest)
        or classifier.n_features_in_ != n_features
    ):
        raise ValueError("the classifier does not match the features")
    classifier._check_state()


def _input(features: Any, images: ImageSequence) -> Any:
    return images if isinstance(features, TextureTransformer) else images.as_given()


def _plain(vectors: Any) -> Array:
    """Undo ``set_output``, which may have made a table of them."""
    return np.asarray(vectors) if hasattr(vectors, "columns") else vectors
