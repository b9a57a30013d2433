"""Reducing many bands to a few planes: any that tell classes apart, then principal components.

The strokes only pick bands, and weigh nothing. So another stroke seldom changes the planes, whose
features can then be used again.
"""

import numpy as np

from ...encoding.linear_algebra import eigenvectors, one_blas_thread
from ...typing import Array

MOST_PLANES = 16  # More bands are reduced to so many.

_MOST_PICKED = 4
_STANDING_OUT = 3  # Times the median band's spread between classes, which chance alone may give.
_SMOOTHEST = 0.01  # The least step between neighbours, in deviations.
_LEAST_UNIT = 0.25  # Of a component, in deviations, so that a faint one's noise is not amplified.


def component_axes(looks: Array, traits: Array) -> Array:
    """The (`MOST_PLANES`, n_bands) float32 weights of standardised bands.

    `looks` has some windows' means and then their log contrasts, and `traits` each class's.
    """
    picked = _telling_bands(traits)
    of_picked = picked[:, None] == np.arange(traits.shape[2])
    principal = _principal_axes(looks, MOST_PLANES - len(picked))
    return np.vstack([of_picked, principal]).astype(np.float32)


def _telling_bands(traits: Array) -> Array:
    """Those whose level or roughness differs between classes far more than most bands' does."""
    levels = traits[:, 0]
    roughness = np.log(traits[:, 1:] + _SMOOTHEST)
    spreads = np.sqrt(levels.var(axis=0) + roughness.var(axis=0).sum(axis=0))
    best = np.sort(np.argsort(-spreads, kind="stable")[:_MOST_PICKED])
    return best[spreads[best] > _STANDING_OUT * np.median(spreads)]


def _principal_axes(looks: Array, count: int) -> Array:
    """Those of windows' means, in which noise counts for little, scaled to about one deviation.

    A band whose contrast varies from place to place counts for more, since that is texture.
    """
    means, contrasts = np.hsplit(looks, 2)
    with one_blas_thread():
        covariance = np.cov(means.T, bias=True) + np.diag(contrasts.var(axis=0))
    variances, axes = eigenvectors(covariance, count)
    return axes / np.sqrt(variances.clip(min=_LEAST_UNIT**2))[:, None]
