"""Finding images with the same decoded pixels, which must not be both trained on and tested."""

import hashlib
from collections import defaultdict
from dataclasses import replace

import numpy as np

from ..image.checked import CheckedImage
from ..io.source import ImageError
from ..progress import stage
from ..streaming.sequences import ImageSequence
from ..typing import Array

_FLOAT32_ROUNDING = 2.0**-22  # A few of its steps, as a share of a value.
_WIDENINGS = (1, 257, 1 / 255)  # The factors from 8 bits to another type, 16 bits and 0–1.


def find_copies(images: ImageSequence) -> list[list[int]]:
    """The positions of each set of two or more images with the same pixels, in order.

    Unless a channel has been chosen, every band is compared: a part of the model may choose one.
    """
    if images.channel is None:
        images = replace(images, channel="all")
    if images.channel_axis == -1:  # Any order will do, so none is refused.
        images = replace(images, channel_axis=2)

    def digest(index: int) -> bytes:
        advance(1)
        try:
            planes = images.planes(index)
        except ImageError:  # Its pages differ in size, say. A model may still read one of them.
            path = images.path(index)
            if path is None:
                raise
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        # A grey picture may have been saved as RGB, so equal bands count once.
        return b"".join(dict.fromkeys(map(_digest, planes)))

    with stage("Looking for copies", len(images)) as advance:
        digests = images.attempt(digest)
    by_digest = defaultdict(list)
    for position, found in enumerate(digests):
        if found:  # An image that cannot be read is a copy of nothing.
            by_digest[found].append(position)
    return [positions for positions in by_digest.values() if len(positions) > 1]


def find_originals(copies: list[list[int]], n_images: int) -> Array:
    """For each image, the position of the first that has its pixels."""
    originals = np.arange(n_images)
    for positions in copies:
        originals[positions] = positions[0]
    return originals


def one_of_each(positions: Array, originals: Array) -> Array:
    """These positions, less any that is a copy of an earlier one among them."""
    _, firsts = np.unique(originals[positions], return_index=True)
    return positions[np.sort(firsts)]


def _digest(plane: CheckedImage) -> bytes:
    """Of a band's values, whichever dtype holds them."""
    pixels = plane.array if plane.mask is None else np.where(plane.mask, plane.array, 0)
    if pixels.dtype != np.uint8:
        pixels = _as_bytes_if_it_was(np.nan_to_num(pixels.astype(np.float64)))
    return hashlib.sha256(f"{pixels.shape}".encode() + pixels.tobytes()).digest()


def _as_bytes_if_it_was(pixels: Array) -> Array:
    """Undo any widening of 8 bits."""
    if pixels.size and pixels.min() >= 0 and pixels.max() < 2**16:
        for factor in _WIDENINGS:
            shallow = np.rint(pixels / factor).clip(0, 255)
            if (np.abs(shallow * factor - pixels) <= _FLOAT32_ROUNDING * pixels).all():
                return shallow.astype(np.uint8)
    return pixels
