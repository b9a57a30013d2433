"""Mixing the many bands of each pixel into a few components."""

import numpy as np

from . import simd
from .runtime import Array, Output, kernel

MOST_COMPONENTS = 16
FURTHEST = 50.0  # In a band's deviations. A hot pixel further out would outweigh a whole image.

_COLS = MOST_COMPONENTS // simd.LANES
_PIXELS = 4  # Mixed side by side, so that no sum waits for its own last term.


@kernel
def mix(pixels: Array, centres: Array, scales: Array, weights: Array, out: Output) -> None:
    """Fill float32 `out`, (components, n), from (n, bands) `pixels`.

    Each band is standardised by its centre and its scale. `weights` is float32, of shape
    (bands, `MOST_COMPONENTS`).
    """
    n_pixels, n_bands = pixels.shape
    standard = np.zeros((_PIXELS, n_bands), np.float32)
    mixed = simd.aligned_empty(_PIXELS, MOST_COMPONENTS, np.float32)
    for start in range(0, n_pixels, _PIXELS):
        count = min(_PIXELS, n_pixels - start)
        for pixel in range(count):
            for band in range(n_bands):
                value = (pixels[start + pixel, band] - centres[band]) * scales[band]
                standard[pixel, band] = min(max(value, -FURTHEST), FURTHEST)

        first = second = third = fourth = simd.full(np.float32(0), 1, _COLS)
        for band in range(n_bands):
            of_band = simd.load_tile(weights, (band, 0), 1, _COLS)
            first = simd.fma(of_band, standard[0, band], first)
            second = simd.fma(of_band, standard[1, band], second)
            third = simd.fma(of_band, standard[2, band], third)
            fourth = simd.fma(of_band, standard[3, band], fourth)
        simd.store(mixed, (0, 0), first)
        simd.store(mixed, (1, 0), second)
        simd.store(mixed, (2, 0), third)
        simd.store(mixed, (3, 0), fourth)

        for component in range(len(out)):
            for pixel in range(count):
                out[component, start + pixel] = mixed[pixel, component]
