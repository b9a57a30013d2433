"""What a classifier is trained on: the images' vectors, and those of their shifted copies.

Copies teach it to ignore a shift. That would be wrong where classes differ in just that way, as a
sharp and a blurred one do, so each shift is first tried on held-out images.
"""

import numpy as np

from ..features.protocol import TextureTransformer
from ..features.shifted_copies import shifted_copies
from ..streaming.sequences import ImageSequence
from ..typing import Array

# As many copies as take about as long to describe as the rest of training does.
_LEAST_COPIES = 440
_COPIES_PER_IMAGE = 0.5
_MOST_COPIES = 1024


def training_rows(
    features: TextureTransformer,
    images: ImageSequence,
    vectors: Array,
    numbers: Array,
    generator: np.random.Generator,
) -> tuple[Array, Array]:
    """Return the vectors to train on, and the position of the image that each came from."""
    own = np.arange(len(numbers))
    if not features.trains_on_shifts:
        return vectors, own
    most = min(_LEAST_COPIES + int(_COPIES_PER_IMAGE * len(own)), _MOST_COPIES)
    copies = shifted_copies(features, images, vectors, numbers, most, generator)
    return np.vstack([vectors, copies.vectors]), np.concatenate([own, copies.sources])
