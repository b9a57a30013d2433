"""The approximations of the stationary wavelet transform, centred, at any image size."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...checks import valid_choice
from ...image.borders import extended
from ...image.checked import BORDERS, CheckedImage, valid_image
from ...image.pixels import Conversion, gapped_pixels, grey_pixels, strip_height
from ...kernels.runtime import map_ranges
from ...kernels.smoothing import smoother
from ...typing import Array
from .comparison import Levels
from .parameters import Border, Wavelet, valid_filter, valid_wavelet_levels

_OVER_HALF = 0.5 + 1e-6  # So that a delay of a half rounds down, whatever its own rounding.
_ROWS_PER_HALO_ROW = 4  # In a strip at least, since each strip smooths its halo anew.


def swt_approximations(
    image: ArrayLike,
    *,
    wavelet: Wavelet = "sym4",
    levels: int | Sequence[int] = (1, 2),
    border: Border = "reflect",
    mask: ArrayLike | None = None,
) -> Array:
    """Return stationary wavelet approximations, each shifted back by its filter's delay.

    With ``border="wrap"`` they are those of `pywt.swt2`, but for that whole-pixel shift. As
    there, each level doubles the mean.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
    wavelet : str or pywt.Wavelet
        Any discrete one. Only its low-pass filter is used.
    levels : int or sequence of int
        The levels to return, in this order. 0 is the image itself.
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

    References
    ----------
    L. K. Pavithra, T. Sree Sharmila and P. Subbulakshmi (2021). Texture image classification and
    retrieval using multi-resolution radial gradient binary pattern. Applied Artificial
    Intelligence 35(15), 2298–2326. doi:10.1080/08839514.2021.2001176
    """
    checked = valid_image(image, mask)
    low_pass = valid_filter(wavelet)
    wanted = valid_wavelet_levels(levels, low_pass)
    valid_choice("border", border, BORDERS)
    cascade = Cascade(low_pass, depth=max(wanted))
    height, width = checked.shape
    out = np.empty((len(wanted), height, width))

    def fill(top: int, bottom: int) -> None:
        planes = cascade.levels(checked, top, bottom, margin=0, border=border).planes
        for target, level in zip(out, wanted, strict=True):
            plane, origin = planes[level]
            target[top:bottom] = plane[origin : origin + bottom - top, origin : origin + width]

    if out.size:
        map_ranges(fill, height, cascade.strip_rows(width, margin=0))
    return out


class Cascade:
    """A low-pass filter applied `depth` times, with twice the spacing each time."""

    def __init__(self, low_pass: tuple[float, ...], depth: int) -> None:
        self.depth = depth
        self._taps = np.array(low_pass[::-1])
        delay = np.average(np.arange(len(low_pass)), weights=low_pass)
        self._before = []  # The pixels that each level reads before its own.
        for level in range(depth + 1):
            total_spacing = 2**level - 1
            after = math.ceil(delay * total_spacing - _OVER_HALF)
            self._before.append((len(low_pass) - 1) * total_spacing - after)
        self.before = self._before[-1]
        self.after = after

    def strip_rows(self, width: int, margin: int) -> int:
        halo_rows = self.before + self.after + 2 * margin
        return strip_height(width, _ROWS_PER_HALO_ROW * halo_rows + 1)

    def levels(
        self,
        image: CheckedImage,
        top: int,
        bottom: int,
        margin: int,
        border: str,
        convert: Conversion = grey_pixels,
    ) -> Levels:
        """Every level of rows `top` to `bottom`, reaching at least `margin` past them all round."""
        before = self.before + margin
        strip = extended(image, top, bottom, before, self.after + margin, border)
        plane, has_gaps = gapped_pixels(strip, convert)
        planes = {0: (plane, before)}
        if self.depth:
            for level, out in enumerate(self._empty_levels(plane.shape), start=1):
                centre = self._before[level] - self._before[level - 1]
                smoother(has_gaps)(plane, self._taps, 2 ** (level - 1), centre, out)
                plane = out
                planes[level] = plane, before - self._before[level]
        is_whole = image.array.dtype.kind != "f" and image.array.ndim == 2
        return Levels(planes, has_gaps, image.rounding, image.array.itemsize if is_whole else 0)

    def _empty_levels(self, shape: tuple[int, ...]) -> list[Array]:
        """Room for every level but 0, which has this shape.

        They share one block, since malloc would hand several back to the system after each strip.
        """
        height, width = shape
        block = np.empty((self.depth, height * width))
        levels = []
        for level, room in enumerate(block, start=1):
            span = (len(self._taps) - 1) * (2**level - 1)
            n_rows = height - span
            n_cols = width - span
            levels.append(room[: n_rows * n_cols].reshape(n_rows, n_cols))
        return levels
