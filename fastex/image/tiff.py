"""TIFF files. tifffile gives the stored values; what they mean is worked out here."""

import math
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ..checks import Array
from .bands import pick_band, upright
from .checking import ImageError

MAX_SAMPLES = 2**31
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)


def read_tiff(file: BinaryIO, channel: int | None) -> Array:
    """Read the picture, or with `channel` one band. Bands are counted through pages and samples."""
    with tifffile.TiffFile(file) as tiff:
        series = [one for one in tiff.series if not one.keyframe.is_reduced] or tiff.series
        if not series:
            raise ImageError("is cut off, or holds no picture")
        n_planes = [one.size // math.prod(one.keyframe.shaped) for one in series]
        n_bands = [n * _count_bands(one.keyframe) for n, one in zip(n_planes, series, strict=True)]
        is_stack = sum(n_planes) > 1
        if channel is None and not is_stack and _is_picture(series[0].keyframe):
            return _as_shown(_read_plane(tiff, series[0], 0), series[0].keyframe)

        band = pick_band(channel, sum(n_bands))
        for one, count in zip(series, n_bands, strict=True):
            if band < count:
                plane, band = divmod(band, _count_bands(one.keyframe))
                shown = _as_shown(_read_plane(tiff, one, plane), one.keyframe, raw=is_stack)
                return np.atleast_3d(shown)[..., band]
            band -= count
    raise AssertionError("pick_band accepts only a band that exists")


def _colour_samples(page: Any) -> int:
    return 1 if page.photometric in (*_GREY, PHOTOMETRIC.PALETTE) else 3


def _count_bands(page: Any) -> int:
    """Bands in one page, with alpha left out and CMYK counted as the RGB that it shows."""
    samples = page.samplesperpixel - _has_alpha(page)
    return (samples - (page.photometric == PHOTOMETRIC.SEPARATED)) * page.imagedepth


def _has_alpha(page: Any) -> bool:
    return len(page.extrasamples) == 1 and page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED


def _is_picture(page: Any) -> bool:
    return bool(_count_bands(page) == _colour_samples(page))


def _read_plane(tiff: Any, series: Any, index: int) -> Array:
    """One page's stored values, as (H, W, samples)."""
    page = series.keyframe
    # ImageJ writes a large stack as one page, with the other planes' pixels after it.
    part = series if series.is_truncated else series[index]
    if part is None:
        raise ImageError("is cut off: the page is missing")
    if part.size > MAX_SAMPLES:
        raise ImageError(f"is too large to read: {part.size:,} samples, of {MAX_SAMPLES:,} allowed")
    if page.dtype is None or page.dtype.kind not in "biuf":
        raise ImageError("holds samples that are not real numbers")
    stored = page if series.is_truncated else part
    if (
        max(map(sum, zip(stored.dataoffsets, stored.databytecounts, strict=True)))
        > tiff.filehandle.size
    ):
        raise ImageError("is cut off: its pixels end early")

    planes = part.asarray(maxworkers=1).reshape(-1, *page.shaped)
    separate, depth, height, width, interleaved = page.shaped
    plane = planes[index if series.is_truncated else 0].transpose(2, 3, 1, 0, 4)
    return plane.reshape(height, width, depth * separate * interleaved)


def _as_shown(samples: Array, page: Any, raw: bool = False) -> Array:
    """Apply a page's colour model and orientation. With `raw`, a palette is only a display tint."""
    if _has_alpha(page):
        samples = samples[..., :-1]
    model, is_float = page.photometric, samples.dtype.kind == "f"
    bits = np.max(page.bitspersample)
    white = 1 if is_float else 2 ** int(bits) - 1

    if model == PHOTOMETRIC.PALETTE:
        if not raw:
            samples = _palette(page.colormap)[samples[..., 0].astype(np.intp)]
    elif model == PHOTOMETRIC.SEPARATED and samples.shape[2] == 4:
        shown = (white - samples[..., :3]) * ((white - samples[..., 3:]) / white)
        samples = (shown if is_float else np.rint(shown)).astype(samples.dtype)
    elif model in (*_GREY, PHOTOMETRIC.RGB) or _is_decoded_to_rgb(page):
        if bits < 8:
            samples, white = (samples * np.uint16(255) // white).astype(np.uint8), 255
        if model == PHOTOMETRIC.MINISWHITE:
            samples = ~samples if samples.dtype.kind == "i" else white - samples
    else:
        raise ImageError(
            f"has the colour model {getattr(model, 'name', model)}, which is not supported"
        )
    return upright(samples[..., 0] if samples.shape[2] == 1 else samples, page.tags.valueof(274))


def _is_decoded_to_rgb(page: Any) -> bool:
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    return is_jpeg and page.photometric == PHOTOMETRIC.YCBCR


def _palette(colormap: Array) -> Array:
    """(n_colours, 3). Entries are always 16-bit, and nearly always hold 8-bit colours."""
    colours = colormap.T
    if colours.max() < 256:
        return colours.astype(np.uint8)
    high, low = np.divmod(colours, 256)
    return high.astype(np.uint8) if ((low == 0) | (low == high)).all() else colours
