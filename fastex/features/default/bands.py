"""Learning how to mix any number of bands into a few components, which are then described.

They are principal components, after each band is weighted by how much its level and its texture
differ from class to class, or else from image to image. So one telling band among hundreds of noisy
ones comes first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...checks import valid_array
from ...encoding.linear_algebra import eigenvectors
from ...image.checked import CheckedImage
from ...image.pixels import stored_pixels, valid_pixels, whole_windows
from ...intensity.scale import gain
from ...kernels import bands
from ...kernels.pairwise import gram, inner_products
from ...typing import Array

MAX_BANDS = 2048  # Several times those of a hyperspectral camera. Learning grows as their square.

_POINTS = 2048  # Of an image. They give a band's roughness to 2%.
_KEPT_POINTS = 2**14  # Of all images together, for the covariance of the bands.
_SIDE = 4  # Of the square at each point.
# Pairs of pixels in that square, as rows and columns. Their steps show roughness and its direction.
_FROM = np.array([(0, 0), (0, 0), (0, 0), (0, 1), (0, 0), (0, 0)])
_TO = np.array([(0, 1), (1, 0), (1, 1), (1, 0), (0, 3), (3, 0)])

_ROUNDING = 1e-12  # As a share of its level. A band that varies no more than this is constant.
_SMOOTHEST = 0.01  # The least step between neighbours, as a share of the deviation.
_LEAST_WEIGHT = 0.03  # Of the largest, so that every band has some say.
_LEAST_VARIANCE = 1e-7  # Of the largest. A fainter component is float32's rounding.


class BandSample(NamedTuple):
    """What one image shows of its bands, once 8 and 16 bits span 0 to 1."""

    means: Array  # (bands,)
    variances: Array  # (bands,)
    roughness: Array  # (pairs, bands): the mean size of each pair's step.
    pixels: Array  # (n, bands)
    steps: Array  # (n, bands): from each of those pixels to the next.


class Mixing(NamedTuple):
    """From bands to components, each of which has a mean step of about 1 between neighbours."""

    centres: Array  # (bands,)
    scales: Array  # (bands,): 1 over the deviation, or 0 for a constant band.
    weights: Array  # (bands, components) float32

    def fill(self, image: CheckedImage, out: Array) -> None:
        """Fill float32 `out`, (components, pixels), from (H, W, bands) pixels. Gaps are ignored."""
        pixels = stored_pixels(image, 0, len(image.array)).reshape(-1, len(self.centres))
        weights = np.zeros((len(self.centres), bands.MOST_COMPONENTS), np.float32)
        weights[:, : self.weights.shape[1]] = self.weights
        factor = gain(image)
        bands.mix(pixels, self.centres / factor, self.scales * factor, weights, out)


def valid_mixing(mixing: Mixing, n_components: int) -> Mixing:
    """Check one that may have come from a file, and that must give so many components."""
    n_bands = len(valid_array("the bands' centres", mixing.centres, np.float64, None))
    valid_array("the bands' scales", mixing.scales, np.float64, n_bands)
    valid_array("the bands' weights", mixing.weights, np.float32, n_bands, None)
    if not n_components <= mixing.weights.shape[1] <= bands.MOST_COMPONENTS:
        raise ValueError("mixing_ does not match recipe_")
    return mixing


def sample_bands(
    image: CheckedImage, n_images: int, generator: np.random.Generator
) -> BandSample | None:
    """Measure one of so many (H, W, bands) images at random points. None if too little counts."""
    height, width = image.shape
    if min(height, width) < _SIDE:
        return None
    valid = valid_pixels(image, 0, height)
    n_cols = width - _SIDE + 1
    if valid is None:
        corners = generator.integers((height - _SIDE + 1) * n_cols, size=_POINTS)
    elif (whole := whole_windows(valid, _SIDE)).any():
        corners = generator.choice(np.flatnonzero(whole), _POINTS)
    else:
        return None
    rows, cols = np.divmod(corners, n_cols)

    def pixels_at(offset: Array) -> Array:
        return image.array[rows + offset[0], cols + offset[1]] * np.float64(gain(image))

    pixels = pixels_at(_FROM[0])
    steps = [pixels_at(end) - pixels_at(start) for start, end in zip(_FROM, _TO, strict=True)]
    kept = slice(max(1, _KEPT_POINTS // n_images))
    return BandSample(
        means=pixels.mean(axis=0),
        variances=pixels.var(axis=0),
        roughness=np.array([np.abs(step).mean(axis=0) for step in steps]),
        pixels=pixels[kept].copy(),
        steps=steps[0][kept].copy(),
    )


def learn_mixing(samples: Sequence[BandSample], labels: Array | None) -> Mixing:
    means = np.array([sample.means for sample in samples])
    centres = means.mean(axis=0)
    within = np.mean([sample.variances for sample in samples], axis=0)
    deviations = np.sqrt(within + means.var(axis=0))
    varies = deviations > _ROUNDING * np.abs(centres)
    scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=varies)

    roughness = np.array([sample.roughness for sample in samples]) * scales
    levels = (means - centres) * scales
    traits = np.concatenate([levels[:, None], np.log(roughness + _SMOOTHEST)], axis=1)
    band_weights = _band_weights(traits, labels)

    def weighted(values: Array) -> Array:
        standard = (values * scales).clip(-bands.FURTHEST, bands.FURTHEST)
        return (standard * band_weights).astype(np.float32)

    pixels = weighted(np.vstack([sample.pixels for sample in samples]) - centres)
    covariance = gram(np.ascontiguousarray(pixels.T)) / len(pixels)
    variances, axes = eigenvectors(covariance, bands.MOST_COMPONENTS)
    n_real = max(1, np.count_nonzero(variances > _LEAST_VARIANCE * variances[0]))
    axes = axes[:n_real].astype(np.float32)

    steps = weighted(np.vstack([sample.steps for sample in samples]))
    contrasts = np.abs(inner_products(steps, axes)).mean(axis=0)
    units = np.maximum(contrasts, _SMOOTHEST * np.sqrt(variances[:n_real].clip(min=0)))
    weights = band_weights[:, None] * axes.T / np.where(units > 0, units, 1)
    return Mixing(centres, scales, weights.astype(np.float32, order="C"))


def _band_weights(traits: Array, labels: Array | None) -> Array:
    """How much each band's (images, traits, bands) differ between classes, or else images."""
    if labels is not None and len(classes := np.unique(labels)) > 1:
        traits = np.array([traits[labels == label].mean(axis=0) for label in classes])
    spreads = np.sqrt(traits.var(axis=0).sum(axis=0))
    if not spreads.any():
        return np.ones(len(spreads))
    return np.maximum(spreads / spreads.max(), _LEAST_WEIGHT)
