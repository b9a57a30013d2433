"""Clipping lone pixels that are far beyond all else. One would outweigh a whole Fisher vector."""

import numpy as np

from ..image.checked import CheckedImage
from .scale import gain, is_within

REACH = 1  # How far away a pixel can be and still decide whether another is a spike.
_SPIKE_RATIO = 5  # As far above the training peak as a whole image may be.
# Where a pixel's eight neighbours are in an array that has been padded by one, as columns.
_DOWN = np.array([0, 0, 0, 1, 1, 2, 2, 2])[:, np.newaxis]
_ACROSS = np.array([0, 1, 2, 0, 2, 0, 1, 2])[:, np.newaxis]


def without_spikes(image: CheckedImage, peak: float) -> CheckedImage:
    """Clip each value to a few times `peak`, or its second-largest neighbour if that is more.

    So single pixels and pairs are clipped, and lines and objects stay as they are.
    """
    pixels = image.array
    bound = _SPIKE_RATIO * peak / gain(image)
    if not bound or not pixels.size or pixels.dtype.kind == "b" or is_within(pixels, bound):
        return image

    sizes = np.abs(pixels, dtype=np.promote_types(pixels.dtype, np.float32))
    sizes[~(sizes < np.float64(image.limit))] = 0
    if image.mask is not None:
        sizes[~image.mask] = 0
    places = np.nonzero(sizes > np.float64(bound))
    rows, cols, *colours = places
    if not len(rows):
        return image

    padded = np.pad(sizes, [(1, 1), (1, 1), (0, 0)][: sizes.ndim])
    neighbours = padded[rows + _DOWN, cols + _ACROSS, *colours]
    second_largest = np.sort(neighbours, axis=0)[-2].astype(np.float64)
    most = np.maximum(bound, _SPIKE_RATIO * second_largest)
    clipped = pixels.copy()
    clipped[places] = np.clip(pixels[places], -most, most)
    return image._replace(array=clipped)
