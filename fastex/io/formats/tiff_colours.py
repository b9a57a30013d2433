"""What a TIFF page's samples mean: its colour model, palette and alpha."""

from typing import NamedTuple

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffPage
lazy from PIL import Image

from ...typing import Array
from ..source import stretch

GREY = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE
LAB = PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB
# In these programs' files, a palette or min-is-white usually only says how to display the values.
_MICROSCOPES = "imagej ome lsm stk micromanager fluoview metaseries nih".split()
_LONGEST_LUT_STEP = 8  # The usual step between neighbouring colours of a ramp, out of 255.
_SAMPLED_ROWS = 64  # Enough to measure a picture's roughness.
_SMOOTHER = 0.9  # Colours must leave at most this share of the indices' roughness, to be sure.


class Options(NamedTuple):
    """What holds for every page of one open file."""

    path: str
    is_single: bool  # Whether the file has one plane.
    has_mask_page: bool
    applies_palette: bool
    as_labels: bool
    in_pieces: bool
    nodata: float | None  # In place of the file's own.


def is_in_doubt(page: TiffPage) -> bool:
    """Whether it has four samples, of which the last may be alpha, padding or a band."""
    is_four = page.samplesperpixel == 4 and page.imagedepth == 1
    return bool(is_four and (page.photometric == PHOTOMETRIC.RGB or _is_tagged_alpha(page)))


def has_true_alpha(page: TiffPage, options: Options) -> bool:
    """GDAL tags any fourth 8-bit band as alpha, so only other tags are believed."""
    return _is_tagged_alpha(page) and not (options.is_single and is_in_doubt(page))


def count_bands(page: TiffPage, options: Options) -> int:
    """Bands in one page, with true alpha left out and colours counted as their RGB."""
    if options.applies_palette or page.photometric == PHOTOMETRIC.SEPARATED:
        return 3
    return int(page.samplesperpixel - has_true_alpha(page, options)) * int(page.imagedepth)


def is_picture(page: TiffPage, options: Options) -> bool:
    """Whether a page is grey or RGB, with at most alpha or a plane in doubt besides."""
    is_grey = page.photometric in (*GREY, PHOTOMETRIC.PALETTE)
    n_colours = 1 if is_grey and not options.applies_palette else 3
    return count_bands(page, options) - is_in_doubt(page) == n_colours


def _is_tagged_alpha(page: TiffPage) -> bool:
    return bool(page.extrasamples) and page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED


def has_colour_palette(page: TiffPage) -> bool:
    """Whether a palette is the picture's colours, and not a display tint."""
    if page.photometric != PHOTOMETRIC.PALETTE:
        return False
    if not _is_from_a_microscope(page):
        return True
    # ImageJ saves its "8-bit Color" pictures just as it does tinted ones. But a tint is a ramp or,
    # if it is not, it makes the picture rougher, where a picture's own colours make it smoother.
    colours = page.colormap.T * (255 / max(page.colormap.max(), 1))
    steps = np.abs(np.diff(colours, axis=0)).max(axis=1)
    steps = np.trim_zeros(steps, trim="b")  # A short palette is padded with black.
    if not len(steps) or np.median(steps) <= _LONGEST_LUT_STEP:
        return False
    rows = page.asarray(maxworkers=1).reshape(-1, page.imagewidth)
    indices = rows[:: len(rows) // _SAMPLED_ROWS + 1].astype(np.intp)
    return _roughness(colours[indices]) < _SMOOTHER * _roughness(indices[..., None])


def _roughness(pixels: Array) -> float:
    """The squared steps along the rows of (rows, cols, n), as a share of the variance."""
    variance = pixels.var(axis=(0, 1)).sum()
    return float(np.square(np.diff(pixels, axis=1)).sum() / variance) if variance else 0.0


def _is_from_a_microscope(page: TiffPage) -> bool:
    first = page.parent.pages.first
    return any(getattr(first, f"is_{name}") for name in _MICROSCOPES)


def interpret(samples: Array, page: TiffPage, options: Options) -> Array:
    """Apply a page's colour model to (rows, cols, samples)."""
    model = page.photometric
    is_float = samples.dtype.kind == "f"
    depths = page.bitspersample  # One for each sample, if they differ.
    bits = max(depths) if isinstance(depths, tuple) else depths
    white = 1 if is_float else 2**bits - 1
    if samples.dtype.kind == "b":
        samples = samples.astype(np.uint8)

    if options.applies_palette:
        return _palette(page.colormap)[samples[..., 0]]
    if model == PHOTOMETRIC.SEPARATED:
        through_black = (white - samples[..., 3:4]) / white
        shown = (white - samples[..., :3]) * through_black
        return (shown if is_float else np.rint(shown)).astype(samples.dtype)
    if model in LAB:
        return _lab_to_rgb(samples[..., :3], is_signed=model == PHOTOMETRIC.CIELAB)
    if options.as_labels or model == PHOTOMETRIC.PALETTE:
        return samples

    if bits < 8:
        samples = stretch(samples, white)
        white = 255
    if model != PHOTOMETRIC.MINISWHITE or is_float or _is_from_a_microscope(page):
        return samples
    # Without the tag, tifffile says min-is-white, which is the custom only for one-bit scans.
    if "PhotometricInterpretation" in page.tags or bits == 1:
        return ~samples if samples.dtype.kind == "i" else white - samples
    return samples


def _lab_to_rgb(samples: Array, is_signed: bool) -> Array:
    sign_bits = [0, 0, 0] if is_signed else [0, 128, 128]  # Pillow takes a and b with signs.
    codes = samples.view(np.uint8) ^ np.array(sign_bits, np.uint8)
    height, width, _ = codes.shape
    picture = Image.frombytes("LAB", (width, height), codes.tobytes())
    return np.array(picture.convert("RGB"))


def _palette(colormap: Array) -> Array:
    """(n_colours, 3). Entries are always 16-bit, and nearly always hold 8-bit colours."""
    colours = colormap.T
    if colours.max() < 256:
        return colours.astype(np.uint8)
    high, low = np.divmod(colours, 256)
    return high.astype(np.uint8) if ((low == 0) | (low == high)).all() else colours
