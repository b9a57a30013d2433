"""Writing a map as a float32 TIFF with named bands, placed over the GeoTIFF that it describes."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO
from xml.sax.saxutils import escape

import numpy as np
import tifffile

from ..checks import Array

_SCALE, _TIEPOINTS, _MATRIX, _KEYS, _NUMBERS, _TEXTS = 33550, 33922, 34264, 34735, 34736, 34737
_METADATA, _NODATA = 42112, 42113
_PIXEL_IS_POINT = 1025, 0, 1, 2  # A key, with its value in place.
MAX_BANDS = 65_535


def read_tags(path: Path) -> dict[int, Any]:
    """A file's georeferencing and no-data tags. Other formats have none."""
    try:
        with tifffile.TiffFile(path) as tiff:
            tags = tiff.pages.first.tags
            codes = _SCALE, _TIEPOINTS, _MATRIX, _KEYS, _NUMBERS, _TEXTS, _NODATA
            return {code: tags[code].value for code in codes if code in tags}
    except tifffile.TiffFileError, struct.error, OSError, IndexError:
        return {}


def declared_nodata(tags: dict[int, Any]) -> float | None:
    return float(str(tags[_NODATA]).replace(",", ".")) if _NODATA in tags else None


def write_tiff(
    file: BinaryIO,
    values: Array,
    names: Sequence[str],
    notes: dict[str, str],
    source: dict[int, Any],
    window: int,
    step: int,
) -> None:
    """Each pixel of the map is a `step` wide, and centred on its window."""
    items = [
        f'<Item name="DESCRIPTION" sample="{i}" role="description">{_text(n)}</Item>'
        for i, n in enumerate(names)
    ]
    items += [f'<Item name="{name}">{_text(note)}</Item>' for name, note in notes.items()]
    tags = {
        **_moved(source, window, step),
        _METADATA: f"<GDALMetadata>{''.join(items)}</GDALMetadata>",
        _NODATA: "nan",
    }
    extras = [
        (code, "s", 0, value.encode(), True)
        if isinstance(value, str)
        else (code, "H" if code == _KEYS else "d", np.size(value), value, True)
        for code, value in tags.items()
    ]
    is_single = values.shape[2] == 1
    tifffile.imwrite(
        file,
        values[..., 0] if is_single else values,
        photometric="minisblack",
        planarconfig=None if is_single else "contig",
        metadata=None,
        extratags=extras,
    )


def _text(name: str) -> str:
    """Escaped twice, because GDAL unescapes a value once more than XML does."""
    return escape(
        escape("".join(c if c >= " " else "?" for c in name.encode(errors="replace").decode()))
    )


def _moved(source: dict[int, Any], window: int, step: int) -> dict[int, Any]:
    """The georeferencing of the map, whose raster position p is the image's `shift` + `step`·p."""
    tags = dict(source)
    is_point = _PIXEL_IS_POINT in map(tuple, np.reshape(source.get(_KEYS, ()), (-1, 4)).tolist())
    shift = (window - (1 if is_point else step)) / 2
    if _MATRIX in source:
        grid = np.array([[step, 0, 0, shift], [0, step, 0, shift], [0, 0, 1, 0], [0, 0, 0, 1]])
        tags[_MATRIX] = (np.reshape(source[_MATRIX], (4, 4)) @ grid).ravel().tolist()
    if _SCALE in source:
        x, y, *rest = source[_SCALE]
        tags[_SCALE] = x * step, y * step, *rest
    if _TIEPOINTS in source:
        points = np.array(source[_TIEPOINTS], float).reshape(-1, 6)
        points[:, :2] = (points[:, :2] - shift) / step
        if _SCALE in source and len(points) == 1:  # Some readers assume a tie at the corner.
            points[0, 3:5] -= points[0, :2] * np.array(tags[_SCALE][:2]) * [1, -1]
            points[0, :2] = 0
        tags[_TIEPOINTS] = points.ravel().tolist()
    return tags
