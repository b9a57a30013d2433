"""TIFF files. tifffile gives the stored values; what they mean is worked out here."""

import math
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ..checks import Array
from .bands import ALL, pick_band, upright
from .checking import ImageError

MAX_SAMPLES = 2**31
_MAX_PLANES = 2**20
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)


def read_tiff(file: BinaryIO, channel: int | None, stored: bool = False) -> Array:
    """Read the picture, or with `channel` one band. Bands are counted through pages and samples."""
    with tifffile.TiffFile(file) as tiff:
        planes, band, is_stack = locate(tiff, channel)
        _check_size(sum(math.prod(series.keyframe.shaped) for series, _ in planes))
        is_raw = stored or is_stack
        parts = [as_shown(_read_plane(tiff, *plane), plane[0].keyframe, is_raw) for plane in planes]
    if channel != ALL:
        return parts[0] if band is None else np.atleast_3d(parts[0])[..., band]
    if len({(part.shape[:2], part.dtype) for part in parts}) > 1:
        raise ImageError("has pages of different sizes or types: choose one with channel=N")
    return np.dstack(parts)


def locate(tiff: Any, channel: int | None) -> tuple[list[tuple[Any, int]], int | None, bool]:
    """The planes to read, each as a series and a number; their band; and whether it is a stack."""
    every = [one for one in tiff.series if not one.keyframe.is_reduced] or tiff.series
    if not every:
        raise ImageError("is cut off, or holds no picture")
    sizes = [one.size // math.prod(one.keyframe.shaped) for one in every]
    if _links_past_the_end(tiff) or sum(sizes) < _stated_planes(tiff):
        raise ImageError("is cut off: some of its pages are missing")
    if sum(sizes) > _MAX_PLANES:
        raise ImageError(f"is too large to read: {sum(sizes):,} pages, of {_MAX_PLANES:,} allowed")
    planes = [
        (one, number) for one, size in zip(every, sizes, strict=True) for number in range(size)
    ]
    if channel == ALL or (channel is None and len(planes) == 1 and _is_picture(every[0].keyframe)):
        return planes, None, len(planes) > 1
    ends = np.repeat([_count_bands(one.keyframe) for one in every], sizes).cumsum()
    band = pick_band(channel, int(ends[-1]))
    index = int(ends.searchsorted(band, "right"))
    return [planes[index]], band - (int(ends[index - 1]) if index else 0), len(planes) > 1


def _links_past_the_end(tiff: Any) -> bool:
    """Whether the last page that could be read points to another. tifffile only logs that."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    return (
        int.from_bytes(link, "little" if tiff.byteorder == "<" else "big")
        > tiff.filehandle.size - 18
    )


def _stated_planes(tiff: Any) -> int:
    """ImageJ counts its planes, or sometimes their samples."""
    return int((tiff.imagej_metadata or {}).get("images", 1)) // tiff.pages.first.samplesperpixel


def _check_size(n_samples: int) -> None:
    if n_samples > MAX_SAMPLES:
        raise ImageError(f"is too large to read: {n_samples:,} samples, of {MAX_SAMPLES:,} allowed")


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
    _check_size(part.size)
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


def as_shown(samples: Array, page: Any, raw: bool = False) -> Array:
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
