"""A copy of some standardised planes, as a softer lens or a noisier sensor would give them."""

import numpy as np
lazy from scipy.ndimage import gaussian_filter

from ...typing import Array

_STRIP_HEIGHT = 32  # Several cells, and few enough rows that a region has each kind of strip.
_BLURS = (0.7, 1.2)  # Gaussian σ, in pixels.
_NOISES = (0.12, 0.3)  # In deviations of the image.


def degraded(planes: Array, noise_factors: Array) -> Array:
    """Blur or add noise to each strip of (H, W, n_planes) in turn, so that one copy shows all.

    `noise_factors` has the size of one deviation's noise in each plane. Gaps stay as they are.
    """
    generator = np.random.default_rng(0)
    is_gap = np.isnan(planes)
    out = np.where(is_gap, np.float32(0), planes)
    for number, top in enumerate(range(0, len(out), _STRIP_HEIGHT)):
        strip = out[top : top + _STRIP_HEIGHT]
        turn, is_noisy = divmod(number, 2)
        if is_noisy:
            sizes = _NOISES[turn % len(_NOISES)] * noise_factors
            strip += sizes * generator.standard_normal(strip.shape, np.float32)
        else:
            gaussian_filter(strip, _BLURS[turn % len(_BLURS)], output=strip, axes=(0, 1))
    out[is_gap] = np.nan
    return out
