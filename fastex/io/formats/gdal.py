"""What GDAL knows about a file: its no-data values, its mask, and where it lies on the Earth.

GDAL will follow a reference to any file or URL. So it is given one driver and an absolute path,
and a file whose side files or tags point elsewhere is refused.
"""

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np
lazy import rasterio
lazy from rasterio.enums import MaskFlags
lazy from rasterio.env import get_gdal_config, set_gdal_config
lazy from rasterio.errors import NotGeoreferencedWarning
lazy from rasterio.windows import Window

from ...typing import Array
from ..source import Box, ImageError, either, is_nodata

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_LEAST_CACHE_BYTES = 2**23  # Room for the tiles that neighbouring windows share.
_WINDOWS_IN_A_RUN = 3  # So many in turn on the same rows show that reading goes along them.
_CACHE_OVERHEAD = 1.1  # GDAL counts its own records of the strips too.

_warning_filters = threading.Lock()  # They belong to the process, so threads must take turns.


def side_files(path: str) -> list[str]:
    """The files beside this one that may mark its pixels as missing."""
    return [side for side in (f"{path}.aux.xml", f"{path}.msk") if os.access(side, os.F_OK)]


def open_quietly[**Arguments, Opened](
    opener: Callable[Arguments, Opened], *arguments: Arguments.args, **options: Arguments.kwargs
) -> Opened:
    """Open a dataset, without rasterio's warning that it is not georeferenced."""
    with (
        _warning_filters,
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
    ):
        return opener(*arguments, **options)


class Dataset:
    """A file opened by GDAL. `nodata` takes the place of its own no-data value."""

    def __init__(
        self,
        path: str,
        driver: str,
        nodata: float | None = None,
        *,
        wants_place: bool = False,
        in_windows: bool = False,
    ) -> None:
        _check_side_files(path)
        self._lock = threading.Lock()
        self._resources = ExitStack()
        self._row_bytes = 0
        self._recent_rows: deque[tuple[int, int]] = deque(maxlen=_WINDOWS_IN_A_RUN)
        # Georeferencing takes most of the time to open a small file.
        options = {} if wants_place or driver != "GTiff" else {"GEOREF_SOURCES": "PAM"}
        # Listing a large folder for every file in it would take quadratic time.
        settings = {"GDAL_DISABLE_READDIR_ON_OPEN": "TRUE"}
        settings["GTIFF_DIRECT_IO"] = "YES" if in_windows else "NO"  # Of uncompressed strips.
        with ExitStack() as stack, rasterio.Env(**settings):
            absolute = Path(path).absolute()
            target: Path | BinaryIO = absolute
            if not _is_utf_8(str(absolute)):  # GDAL takes no other names.
                target = stack.enter_context(absolute.open("rb"))
            self.file = open_quietly(rasterio.open, target, driver=driver, **options)
            stack.callback(self.file.close)
            if self.file.tags(ns="OVERVIEWS"):
                raise ImageError("names another file as its overviews, which is not supported")
            self._has_mask = any(map(_is_own_mask, self.file.mask_flag_enums))
            self.nodata = self.file.nodatavals if nodata is None else [nodata] * self.file.count
            self._resources = stack.pop_all()

    def limit_cache(self, row_bytes: int) -> None:
        """Bound GDAL's cache of decoded blocks, by default 5% of memory, while this is open.

        `row_bytes` must be decoded for any part of a row, as they must in a compressed strip.
        """
        self._row_bytes = row_bytes
        self._resources.enter_context(rasterio.Env(GDAL_CACHEMAX=_LEAST_CACHE_BYTES))

    def read(self, box: Box, bands: Sequence[int]) -> Array:
        """The stored values, as (rows, cols, bands)."""
        window = self._window(box)
        with self._lock:
            if self._row_bytes:
                self._keep_rows(window)
            values = self.file.read(_from_one(bands), window=window)
        return np.moveaxis(values, source=0, destination=2)

    def _keep_rows(self, window: Window) -> None:
        """Once windows follow each other along a row, let its strips stay decoded."""
        self._recent_rows.append((window.row_off, window.height))
        if self._recent_rows.count(self._recent_rows[-1]) == self._recent_rows.maxlen:
            strip_height, _ = self.file.block_shapes[0]
            n_rows = window.height + 2 * strip_height  # A strip may jut out at either end.
            n_bytes = int(_CACHE_OVERHEAD * n_rows * self._row_bytes)
            set_gdal_config("GDAL_CACHEMAX", max(n_bytes, get_gdal_config("GDAL_CACHEMAX")))

    def missing(self, box: Box, bands: Sequence[int], values: Array) -> Array | None:
        """Mark those of the stored `values` that are no-data, or outside the file's mask."""
        missing = None
        if any(self.nodata[band] is not None for band in bands):
            missing = np.zeros_like(values, bool)
            for position, band in enumerate(bands):
                if self.nodata[band] is not None:
                    missing[..., position] = is_nodata(values[..., position], self.nodata[band])
        if self._has_mask:
            with self._lock:
                masks = self.file.read_masks(_from_one(bands), window=self._window(box))
            missing = either(missing, np.moveaxis(masks == 0, source=0, destination=2))
        return missing

    def close(self) -> None:
        self._resources.close()

    def _window(self, box: Box) -> Window:
        rows, cols = box
        top, bottom, _ = rows.indices(self.file.height)
        left, right, _ = cols.indices(self.file.width)
        return Window.from_slices((top, bottom), (left, right))


def _from_one(bands: Sequence[int]) -> list[int]:
    """The numbers of bands as GDAL counts them."""
    return [band + 1 for band in bands]


def _is_own_mask(flags: Sequence[MaskFlags]) -> bool:
    """Whether a band's mask is stored, and not worked out from no-data or alpha."""
    return not flags or (MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags)


def _is_utf_8(name: str) -> bool:
    return name.encode(errors="replace").decode() == name


def _check_side_files(path: str) -> None:
    """GDAL opens a mask or overviews in any format, even one that only points at other files."""
    for suffix in (".msk", ".MSK", ".ovr", ".OVR"):
        side = Path(path + suffix)
        if side.exists():
            with side.open("rb") as file:
                if file.read(4) not in TIFF_SIGNATURES:
                    raise ImageError(f"has a side file, {side.name}, that is not a TIFF")
