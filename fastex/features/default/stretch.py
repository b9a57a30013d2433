"""Choosing the factor on z in the Fisher terms, from the training images.

Where a Gaussian fits one image or one class exactly, the plain terms of that class are all near
zero. A factor over 1 makes the variance terms also say which Gaussians an image uses. Where classes
share their Gaussians it only blunts the terms, and costs a point or more.
"""

from collections.abc import Sequence

import numpy as np

from ...encoding.gmm import DiagonalGMM
from ...kernels.pairwise import inner_products
from ...typing import Array

_MOST_STRETCH = 0.3  # Over 1.
_FEW_IMAGES = 24  # So few need all of it, and more need less in proportion.
_SHARED = 0.45  # Many natural classes have about this purity, or less,
_PURE = 0.75  # and a few distinct ones have this, or more.
UNKNOWN_PURITY = 0.55  # Without labels: it gives a third of the most.
_POINTS = 8192  # Enough to measure purity.


def choose_stretch(n_images: int, purity: float) -> float:
    need = max(_FEW_IMAGES / n_images, (purity - _SHARED) / (_PURE - _SHARED))
    return round(1 + _MOST_STRETCH * min(need, 1), 3)


def class_purity(
    gmm: DiagonalGMM, axes: Array | None, samples: Sequence[Array], labels: Array
) -> float:
    """The share of descriptors that are of their Gaussian's commonest class.

    `samples` has each image's descriptors, before they are projected on any `axes`.
    """
    sizes = [len(sample) for sample in samples]
    step = -(-sum(sizes) // _POINTS)
    numbers = np.repeat(np.unique(labels, return_inverse=True)[1], sizes)[::step]
    points = np.ascontiguousarray(np.concatenate(samples)[::step])
    gaussians = gmm.predict(points if axes is None else inner_products(points, axes))
    counts = np.zeros((numbers.max() + 1, len(gmm.weights_)))
    np.add.at(counts, (numbers, gaussians), 1 / np.bincount(numbers)[numbers])
    return float(counts.max(axis=0).sum() / counts.sum())
