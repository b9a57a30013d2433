"""Finding images with the same decoded pixels, which must not be both trained on and tested."""

import hashlib
from collections import defaultdict

import numpy as np

from ..checks import Array
from ..image.checking import CheckedImage
from ..image.sequences import ImageSequence
from ..progress import stage


def find_copies(images: ImageSequence) -> list[list[int]]:
    """The positions of each set of two or more images with the same pixels, in order."""

    def digest(index: int) -> bytes:
        advance(1)
        summary = hashlib.sha256()
        for plane in images.planes(index):
            pixels = _plainest(plane)
            summary.update(f"{pixels.dtype.name}{pixels.shape}".encode())
            summary.update(np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("=")).data)
        return summary.digest()

    with stage("Looking for copies", len(images)) as advance:
        digests = images.attempt(digest)
    by_digest = defaultdict(list)
    for position, one in enumerate(digests):
        by_digest[one].append(position)
    return [positions for one, positions in by_digest.items() if one and len(positions) > 1]


def find_originals(copies: list[list[int]], n_images: int) -> Array:
    """For each image, the position of the first that has its pixels."""
    originals = np.arange(n_images)
    for positions in copies:
        originals[positions] = positions[0]
    return originals


def one_of_each(positions: Array, originals: Array) -> Array:
    """These positions, less any that is a copy of an earlier one among them."""
    return positions[np.sort(np.unique(originals[positions], return_index=True)[1])]


def _plainest(image: CheckedImage) -> Array:
    """One form for a grey picture that was saved as RGB, or an 8-bit one saved in 16 bits."""
    pixels = image.array
    if image.mask is not None:
        counts = image.mask if pixels.ndim == 2 else image.mask[..., None]
        pixels = np.where(counts, pixels, pixels.dtype.type(0))
    if pixels.ndim == 3 and all(np.array_equal(pixels[..., 0], pixels[..., i]) for i in (1, 2)):
        pixels = pixels[..., 0]
    if pixels.dtype.name == "uint16" and not (pixels % 257).any():
        pixels = (pixels // 257).astype(np.uint8)
    return pixels
