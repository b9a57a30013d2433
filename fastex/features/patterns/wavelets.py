"""The approximations of the stationary wavelet transform, centred, at any image size."""

import math
from typing import Any

import numpy as np

from ...checks import valid_choice
from ...image.borders import extended
from ...image.checked import BORDERS, CheckedImage, valid_image
from ...image.pixels import gapped_pixels, grey_pixels, strip_height
from ...kernels.runtime import map_ranges
from ...kernels.smoothing import smooth
from ...typing import Array
from .comparison import Levels
from .parameters import valid_filter, valid_levels


def swt_approximations(
    image: Any,
    *,
    wavelet: Any = "sym4",
    levels: Any = (1, 2),
    border: str = "reflect",
    mask: Any = None,
) -> Array:
    """Return stationary wavelet approximations, each shifted back by its filter's delay.

    With ``border="wrap"`` they are those of `pywt.swt2`, but for that whole-pixel shift. As
    there, each level doubles the mean.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
    wavelet : str or pywt.Wavelet
    levels : ints
        0 is the image itself.
    border : "reflect", "wrap" or "constant"
        How the image goes on past its edges, as in `numpy.pad`.
    mask : (H, W) bool array, optional
        Pixels that are False here, or not finite, are NaN in the result and change no other.

    Returns
    -------
    (n_levels, H, W) float64 ndarray

    Examples
    --------
    >>> swt_approximations(np.ones((5, 7)))[:, 0, 0].round(6).tolist()
    [2.0, 4.0]
    """
    checked, low_pass = valid_image(image, mask), valid_filter(wavelet)
    levels, border = valid_levels(levels, low_pass), valid_choice("border", border, BORDERS)
    cascade, (height, width) = Cascade(low_pass, max(levels)), checked.shape
    out = np.empty((len(levels), height, width))

    def fill(top: int, bottom: int) -> None:
        planes = cascade.levels(checked, top, bottom, 0, border).planes
        for target, (plane, origin) in zip(out, map(planes.__getitem__, levels), strict=True):
            target[top:bottom] = plane[origin : origin + bottom - top, origin : origin + width]

    if out.size:
        map_ranges(fill, height, cascade.strip_rows(width, 0))
    return out


class Cascade:
    """A low-pass filter applied again and again, with twice the spacing each time."""

    def __init__(self, low_pass: tuple[float, ...], depth: int) -> None:
        self._taps, self._depth = np.array(low_pass[::-1]), depth
        delay = np.average(np.arange(len(low_pass)), weights=low_pass)
        # The pixels that each level reads before and after its own. A half always rounds down.
        self._after = [math.ceil(delay * (2**k - 1) - 0.5 - 1e-6) for k in range(depth + 1)]
        self._before = [(len(low_pass) - 1) * (2**k - 1) - n for k, n in enumerate(self._after)]
        self.before, self.after = self._before[-1], self._after[-1]

    def strip_rows(self, width: int, margin: int) -> int:
        return strip_height(width, 4 * (self.before + self.after + 2 * margin) + 1)

    def levels(
        self,
        image: CheckedImage,
        top: int,
        bottom: int,
        margin: int,
        border: str,
        tone: Any = grey_pixels,
    ) -> Levels:
        """Every level of rows `top` to `bottom`, reaching at least `margin` past them all round."""
        before = self.before + margin
        strip = extended(image, top, bottom, before, self.after + margin, border)
        plane, has_gaps = gapped_pixels(strip, tone)
        planes = {0: (plane, before)}
        for level in range(1, self._depth + 1):
            centre = self._before[level] - self._before[level - 1]
            plane = smooth(plane, self._taps, 2 ** (level - 1), centre, has_gaps)
            planes[level] = plane, before - self._before[level]
        return Levels(planes, has_gaps, image.rounding)
