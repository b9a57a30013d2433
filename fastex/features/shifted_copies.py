"""The vectors that training images would have had through another camera."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..image.checked import NothingCounts, Planes
from ..image.pixels import valid_pixels
from ..image.shifts import shifted
from ..sampling import GOLDEN_STEP, balanced_subset, shuffled_by_class
from ..streaming.sequences import ImageSequence
from ..typing import Array
from .protocol import TextureTransformer

# Each shift, with a range of its strength. Those that do the most harm come more than once.
_RANGES = [
    ("blur", 0.6, 1.0),
    ("exposure", 0.45, 0.7),
    ("noise", 4.0, 10.0),
    ("zoom", 1.2, 1.8),
    ("gamma", 1.25, 1.9),
    ("blur", 1.5, 2.2),
    ("exposure", 1.15, 1.6),
    ("JPEG", 15.0, 60.0),
    ("exposure", 0.25, 0.45),
    ("blur", 1.0, 1.5),
    ("zoom", 0.55, 0.85),
    ("uneven light", 0.3, 0.75),
    ("noise", 10.0, 20.0),
    ("gamma", 0.5, 0.8),
]
_MOST_PER_IMAGE = 8  # More would outlast the rest of training on a few images.
# A larger image is shifted in one square piece, since a shift moves every piece of it alike.
_LARGEST_WHOLE = 224**2
_PIECE_SIDE = 192


class ShiftedCopies(NamedTuple):
    vectors: Array  # (n_copies, n_features) float32
    sources: Array  # The position of each one's image.
    shifts: Array  # The name of each one's shift.

    def kept(self, is_kept: Array) -> ShiftedCopies:
        return ShiftedCopies(*(column[is_kept] for column in self))


def shifted_copies(
    features: TextureTransformer,
    images: ImageSequence,
    vectors: Array,
    y: Array | None,
    most: int,
    generator: np.random.Generator,
) -> ShiftedCopies:
    """Describe up to `most` shifted copies of images, whose own `vectors` are known.

    Every class gets an equal share of the copies, of each shift, and of weak and strong ones.
    """
    chosen = balanced_subset(len(images), y, most, generator)
    labels = np.zeros(len(chosen)) if y is None else y[chosen]
    chosen = chosen[shuffled_by_class(labels, generator)]
    n_copies = min(most, _MOST_PER_IMAGE * len(chosen))
    firsts = np.arange(len(chosen) + 1) * n_copies // len(chosen)  # Each image's first copy.
    seed = int(generator.integers(2**63))

    images = replace(features.image_sequence(images), layout=features.layout, is_joined=False)
    images = images[chosen]
    describe = features.planes_describer()
    copies = np.empty((n_copies, vectors.shape[1]), np.float32)
    is_made = np.zeros(n_copies, bool)

    def make_copies(index: int) -> None:
        own_generator = np.random.default_rng([seed, index])
        planes = images.planes(index)
        piece = _piece(planes, own_generator)
        with suppress(NothingCounts):  # A piece, or a zoom, may hold too little of a masked image.
            offset = 0 if piece is planes else vectors[chosen[index]] - describe(piece)
            for number in range(firsts[index], firsts[index + 1]):
                copy = shifted(piece, *_shift_of(number), own_generator)
                with suppress(NothingCounts):
                    copies[number] = describe(copy) + offset
                    is_made[number] = True

    images.each("Describing shifted copies", make_copies)
    names = np.array([_shift_of(number)[0] for number in range(n_copies)])
    return ShiftedCopies(copies, np.repeat(chosen, np.diff(firsts)), names).kept(is_made)


def _shift_of(number: int) -> tuple[str, float]:
    """The name and the strength of a copy's shift."""
    lap, turn = divmod(number, len(_RANGES))
    name, low, high = _RANGES[turn]
    return name, low * (high / low) ** ((0.75 + lap * GOLDEN_STEP) % 1)


def _piece(planes: Planes, generator: np.random.Generator) -> Planes:
    """A small image itself, or a square round a random pixel that counts."""
    height, width = planes.shape
    if height * width <= _LARGEST_WHOLE:
        return planes
    stride = max(1, min(height, width) // _PIECE_SIDE)
    coarse = planes[0].crop(slice(None, None, stride), slice(None, None, stride))
    valid = valid_pixels(coarse, 0, coarse.shape[0])
    if valid is None or not valid.any():
        middle = generator.integers([height, width])
    else:
        middle = stride * generator.choice(np.argwhere(valid))
    last = np.maximum([height - _PIECE_SIDE, width - _PIECE_SIDE], 0)
    top, left = (middle - _PIECE_SIDE // 2).clip(0, last)
    return planes.crop(slice(top, top + _PIECE_SIDE), slice(left, left + _PIECE_SIDE))
