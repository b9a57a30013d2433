"""The structure of a TIFF: which pages are planes of the image, and what its bands are."""

import bisect
import itertools
import math
import re
from collections.abc import Sequence
from contextlib import ExitStack
lazy from xml.etree import ElementTree

import numpy as np
from tifffile import TiffFile, TiffPage, TiffPageSeries

from ..source import (
    ORIENTATION_TAG,
    Box,
    Decoded,
    Form,
    ImageError,
    Kind,
    Piece,
    Source,
    decoding,
    is_nodata,
)
from .tiff_colours import (
    Options,
    count_bands,
    has_colour_palette,
    has_true_alpha,
    is_in_doubt,
    is_picture,
)
from .tiff_planes import Plane

MAX_SAMPLES = 2**31  # Decoded at once: 8 GiB of float32.
_MAX_PLANES = 2**20  # A header can claim any number, and each takes memory to list.
# In these, the first series is the specimen, and the others are thumbnails and labels.
_SLIDES = "svs", "ndpi", "qpi", "bif", "philips", "huron", "motic", "mikroscan", "trestle", "indica"
_ASIDE = re.compile(r"^(label|macro|thumbnail|overview)( image)?$", re.IGNORECASE)
_CHANNEL_AXES = "CES"  # In tifffile's letters: channels, wavelengths and samples.
_THUMBNAIL_ROUNDING = 2  # Pixels by which a thumbnail's height may miss the picture's shape.
_NARROWEST_PAGE = 32  # Pages that are no wider than this hold a row's bands, and not a picture.
_LEAST_HEADER_BYTES = 18  # Of a page: a count, one tag, and a link to the next.


def open_tiff(path: str, *, as_labels: bool, in_pieces: bool, nodata: float | None) -> Source:
    """Open a TIFF, which stays open until the source is closed."""
    with ExitStack() as stack:
        file = stack.enter_context(open(path, "rb"))
        # Metadata that names other files is not followed: a file gives its own pixels.
        tiff = TiffFile(file, _multifile=False, is_mmstack=False, is_ndtiff=False)
        stack.callback(tiff.close)
        all_series = list(tiff.series)
        if len(all_series) == 1 and _has_rows_for_pages(all_series[0]):
            return _decode_as_array(all_series[0], nodata)
        source = TiffSource(
            tiff, all_series, stack, path, as_labels=as_labels, in_pieces=in_pieces, nodata=nodata
        )
        source.resources = stack.pop_all()
        return source


class TiffSource(Source):
    """Bands are counted through pages, and then through each page's samples."""

    gdal_driver = "GTiff"

    def __init__(
        self,
        tiff: TiffFile,
        all_series: list[TiffPageSeries],
        resources: ExitStack,
        path: str,
        *,
        as_labels: bool,
        in_pieces: bool,
        nodata: float | None,
    ) -> None:
        self.resources = resources
        every = _image_series(all_series)
        counts = [series.size // math.prod(series.keyframe.shaped) for series in every]
        n_planes = sum(counts)
        _check_pages(tiff, n_planes)

        first = every[0].keyframe
        is_single = n_planes == 1
        has_mask_page = any(series.keyframe.is_mask for series in all_series)
        if has_mask_page and not is_single:
            raise ImageError("has several pages and a mask page, which is not supported")
        applies_palette = is_single and not as_labels and has_colour_palette(first)
        self._options = Options(
            path, is_single, has_mask_page, applies_palette, as_labels, in_pieces, nodata
        )

        self._pages: list[tuple[TiffPageSeries, int]] = []  # Each plane's series and place in it.
        band_counts: list[int] = []
        for series, count in zip(every, counts, strict=True):
            self._pages += [(series, number) for number in range(count)]
            band_counts += [count_bands(series.keyframe, self._options)] * count
        self._first_bands = list(itertools.accumulate(band_counts, initial=0))
        self._planes: dict[int, Plane] = {}

        kind = _kind(tiff, every, self._options)
        is_doubtful = is_single and is_in_doubt(first) and not _names_its_planes(every[0])
        self.form = Form(kind, self._first_bands[-1], is_doubtful)
        self.has_alpha = all(has_true_alpha(series.keyframe, self._options) for series in every)
        self.orientation = first.tags.valueof(ORIENTATION_TAG, default=1)

        first_plane = self._plane(0)
        self.nodata = first_plane.nodata
        self.row_bytes = first_plane.row_bytes
        if as_labels:
            self.lossy_format = first_plane.lossy_format()
            self.palette = None if first.colormap is None else first.colormap.T

    def size(self, bands: Sequence[int]) -> tuple[int, int]:
        with decoding():
            return self._matching_planes(self._plane_numbers(bands))[0].size

    def read(self, box: Box, bands: Sequence[int]) -> Piece:
        numbers = self._plane_numbers(bands)
        within = [band - self._first_bands[n] for band, n in zip(bands, numbers, strict=True)]
        with decoding():
            planes = self._matching_planes(numbers)
            _check_size(sum(plane.samples_at_once for plane in planes))
            if len(planes) == 1:
                return planes[0].read(box, within)
            pairs = zip(numbers, within, strict=True)
            return _join([self._plane(number).read(box, [band]) for number, band in pairs])

    def close(self) -> None:
        self.resources.close()

    def _plane_numbers(self, bands: Sequence[int]) -> list[int]:
        return [bisect.bisect_right(self._first_bands, band) - 1 for band in bands]

    def _matching_planes(self, numbers: list[int]) -> list[Plane]:
        """Each of these planes, once. They must have one size and dtype."""
        planes = [self._plane(number) for number in set(numbers)]
        first, *others = planes
        for other in others:
            if other.size != first.size or other.page.dtype != first.page.dtype:
                raise ImageError("has pages of different sizes or types: choose one with channel=N")
        return planes

    def _plane(self, number: int) -> Plane:
        if number not in self._planes:
            series, place = self._pages[number]
            self._planes[number] = Plane(series, place, self._options, self.resources)
        return self._planes[number]


def _decode_as_array(series: TiffPageSeries, nodata: float | None) -> Source:
    _check_size(series.size)
    values = series.asarray(maxworkers=1)
    missing = None if nodata is None else is_nodata(values, nodata)
    return Decoded(Piece(values, missing), Form("bands", n_bands=values.shape[2]))


def _image_series(all_series: list[TiffPageSeries]) -> list[TiffPageSeries]:
    """The series that hold the image, without masks, overviews and thumbnails."""
    every = [series for series in all_series if not series.keyframe.is_mask]
    if not every:
        raise ImageError("is cut off, or holds no picture")
    if len(every) == 1:
        return every
    every = [series for series in every if not series.keyframe.is_reduced] or every
    if every[0].kind in _SLIDES:
        return every[:1]
    if every[0].kind == "ome":  # It lists its images, so a small one is no thumbnail by its size.
        return [series for series in every if not _ASIDE.search(series.name)] or every
    largest = max((series.keyframe for series in every), key=lambda page: page.imagewidth)
    if every[0].kind == "scn":  # Its pictures of the whole slide come first.
        return [series for series in every if series.keyframe is largest]
    return [series for series in every if not _is_thumbnail(series.keyframe, largest)]


def _is_thumbnail(page: TiffPage, full: TiffPage) -> bool:
    """Whether it has the shape of `full`, to a pixel or so, at half the size or less."""
    scale = page.imagewidth / full.imagewidth
    has_its_shape = abs(page.imagelength - scale * full.imagelength) <= _THUMBNAIL_ROUNDING
    return bool(page.imagewidth <= (full.imagewidth + 1) // 2 and has_its_shape and scale < 1)


def _has_rows_for_pages(series: TiffPageSeries) -> bool:
    """Whether it is an (H, W, bands) array that tifffile has saved as H pages of W × bands."""
    if series.kind != "shaped" or series.ndim != 3 or series.keyframe.samplesperpixel > 1:
        return False
    height, width, n_bands = series.shape
    is_too_narrow = n_bands <= _NARROWEST_PAGE <= height and 2 * n_bands <= min(height, width)
    return bool(series.axes.startswith("YX") or (series.axes == "QYX" and is_too_narrow))


def _check_size(n_samples: int) -> None:
    if n_samples > MAX_SAMPLES:
        raise ImageError(f"is too large to read: {n_samples:,} samples, of {MAX_SAMPLES:,} allowed")


def _check_pages(tiff: TiffFile, n_planes: int) -> None:
    # ImageJ counts its planes, or sometimes their samples.
    n_stated = int((tiff.imagej_metadata or {}).get("images", 1))
    if _links_past_the_end(tiff) or n_planes < n_stated // tiff.pages.first.samplesperpixel:
        raise ImageError("is cut off: some of its pages are missing")
    if n_planes > _MAX_PLANES:
        raise ImageError(f"is too large to read: {n_planes:,} pages, of {_MAX_PLANES:,} allowed")


def _links_past_the_end(tiff: TiffFile) -> bool:
    """Whether the last page that could be read points to another. tifffile only logs that."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    offset = int.from_bytes(link, "little" if tiff.byteorder == "<" else "big")
    return bool(offset > tiff.filehandle.size - _LEAST_HEADER_BYTES)


def _kind(tiff: TiffFile, every: list[TiffPageSeries], options: Options) -> Kind:
    series = every[0]
    if not options.is_single or series.keyframe.imagedepth > 1:
        axes = {axis for axis, length in zip(series.axes, series.shape, strict=True) if length > 1}
        are_channels = len(every) == 1 and axes <= {"Y", "X", *_CHANNEL_AXES}
        is_split_ome = tiff.is_ome and series.kind != "ome" and _holds_only_channels(tiff)
        return "bands" if are_channels or is_split_ome else "stack"
    if _names_its_planes(series):
        return "bands" if series.axes[0] in _CHANNEL_AXES else "stack"
    return "picture" if is_picture(series.keyframe, options) else "bands"


def _names_its_planes(series: TiffPageSeries) -> bool:
    """Whether one page's planes have an axis of their own, which outranks a tag that says RGB."""
    n_planes = series.keyframe.shaped[0]
    return bool(series.axes[0] not in "YSQ" and series.shape[0] == n_planes > 1)


def _holds_only_channels(tiff: TiffFile) -> bool:
    """Whether one file of a multi-file OME image has channels of a single depth and time."""
    root = ElementTree.fromstring(tiff.ome_metadata)
    planes = root.iterfind(".//{*}TiffData")
    own = [data for data in planes if data.findtext("{*}UUID") == root.get("UUID")]
    channels = {data.get("FirstC") for data in own}
    places = {(data.get("FirstZ"), data.get("FirstT")) for data in own}
    return len(channels) == len(tiff.pages) and len(places) == 1


def _join(pieces: list[Piece]) -> Piece:
    """Pieces of one band each as one, which is as transparent as any of them."""
    values = np.dstack([piece.values for piece in pieces])
    missing = None
    if any(piece.missing is not None for piece in pieces):
        nothing = np.zeros(pieces[0].values.shape, bool)
        missing = np.dstack([nothing if one.missing is None else one.missing for one in pieces])
    alphas = [piece.alpha for piece in pieces if piece.alpha is not None]
    return Piece(values, missing, np.min(alphas, axis=0) if alphas else None)
