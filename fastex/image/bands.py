"""What every file format shares: choosing a band, and turning the picture upright."""

from typing import NamedTuple

from ..checks import Array
from .checking import ImageError

ALL = -1  # In place of a channel: every band.


class Layout(NamedTuple):
    """The bands that an estimator was trained on."""

    bands: tuple[int, ...] | None = None  # None for one picture, grey or RGB.
    fourth: str | None = None  # What a fourth plane is.


def pick_band(channel: int | None, n_bands: int) -> int:
    """Check the choice of one band among `n_bands`."""
    if channel is None:
        raise ImageError(
            f"has {n_bands} bands or pages: choose one, from 0 to {n_bands - 1}, "
            "with channel=N (--channel N)"
        )
    if channel >= n_bands:
        raise ImageError(f"has no channel {channel}: the last is {n_bands - 1}")
    return channel


def upright(pixels: Array, orientation: int | None) -> Array:
    """Apply the orientation tag of EXIF and TIFF."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels
