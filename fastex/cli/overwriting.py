"""Which files a command may replace: the kinds of output, and the mark that each is known by."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

lazy import numpy as np
lazy import tifffile
lazy from PIL import Image

lazy from ..features.registry import are_feature_columns
lazy from ..io.arrays import is_zarr
lazy from ..saving.storage import stored_tag

# These stand in a TIFF's or PNG's Software field, after a .npy's values, or in a page's head.
MAP_MARK = "fastex map"
DEMO_MARK = "fastex demo"
EVALUATION_MARK = "fastex evaluate"
SEARCH_MARK = "fastex search"

_LONGEST_HEADER = 2**26  # Characters: room for the default's columns in many bands.
_HEAD_BYTES = 1024  # A page's mark comes before its style and its title.
_PAGE_SUFFIXES = (".html", ".htm")


class OutputKind(NamedTuple):
    name: str
    suffixes: tuple[str, ...]  # Any will do if there are none.
    recognises: Callable[[Path], bool]


def check_output(
    output: Path | None, kind: OutputKind, *, inputs: Iterable[Path], force: bool
) -> None:
    """Refuse an output that cannot be written, is an input, or would replace something else."""
    if output is None:
        return
    if kind.suffixes and output.suffix.lower() not in kind.suffixes:
        raise ValueError(f"{output}: must end in one of {', '.join(kind.suffixes)}")
    is_store = kind is MAP and output.suffix.lower() == ".zarr" and output.is_dir()
    if output.is_dir() and not (is_store and (is_zarr(output) or _is_empty(output))):
        raise ValueError(f"{output}: is a folder: name a file to write")
    folder = output.resolve().parent
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"{output}: cannot be written: its folder is missing or read-only")
    if not output.exists():
        return
    if not (output.is_file() or is_store):
        raise ValueError(f"{output}: is a device, not a file to write")
    if any(path.exists() and path.samefile(output) for path in inputs):
        raise ValueError(f"{output}: is one of the inputs: name another file to write")
    if not (force or _is_empty(output) or holds(output, kind)):
        raise ValueError(
            f"{output}: exists, and is not a fastex {kind.name}: "
            "name another file to write, or add --force to replace it"
        )


def holds(path: Path, kind: OutputKind) -> bool:
    """Whether a file is this kind of output."""
    try:
        return kind.recognises(path)
    except Exception:  # It may be anything, so its reader may raise anything.
        return False


def _is_empty(path: Path) -> bool:
    return not any(path.iterdir()) if path.is_dir() else not path.stat().st_size


def _is_table(path: Path) -> bool:
    """A table has no room for a note, so its columns are its mark."""
    if path.suffix.lower() == ".npz":
        with np.load(path) as arrays:
            names = set(arrays) - {"labels", "pixel_counts"}
            columns = arrays["columns"].tolist()
        if names != {"features", "columns", "paths"}:
            return False
    else:
        with path.open(encoding="utf-8") as file:
            header = file.readline(_LONGEST_HEADER).rstrip("\n")
        if not header.startswith("path,"):
            return False
        columns = header.removeprefix("path,").removeprefix("label,pixel_count,").split(",")
    return bool(columns) and are_feature_columns(columns)


def _is_map(path: Path) -> bool:
    match path.suffix.lower():
        case ".zarr":
            notes = json.loads((path / "zarr.json").read_bytes())["attributes"]
            return bool(notes.keys() >= {"features", "classes", "window", "step"})
        case ".npy":
            with path.open("rb") as file:
                file.seek(-len(MAP_MARK), os.SEEK_END)
                return file.read() == MAP_MARK.encode()
        case ".png":
            return _png_software(path) == MAP_MARK
    with tifffile.TiffFile(path) as tiff:
        return bool(tiff.pages.first.software == MAP_MARK)


def _png_software(path: Path) -> str | None:
    with Image.open(path, formats=["PNG"]) as picture:
        return picture.info.get("Software")


def _is_page(path: Path, mark: str) -> bool:
    with path.open("rb") as file:
        return f'<meta name="generator" content="{mark}">'.encode() in file.read(_HEAD_BYTES)


CLASSIFIER = OutputKind(
    "classifier", suffixes=(), recognises=lambda path: stored_tag(path) == "classifier"
)
INDEX = OutputKind("index", suffixes=(), recognises=lambda path: stored_tag(path) == "index")
# An existing file of features is an input, and is never replaced.
FEATURES = OutputKind("model", suffixes=(), recognises=lambda path: False)
TABLE = OutputKind("table", suffixes=(".csv", ".npz"), recognises=_is_table)
MAP = OutputKind("map", suffixes=(".npy", ".tif", ".tiff", ".png", ".zarr"), recognises=_is_map)
DEMO_PICTURE = OutputKind(
    "demo picture", suffixes=(".png",), recognises=lambda path: _png_software(path) == DEMO_MARK
)
EVALUATION_REPORT = OutputKind(
    "evaluation report",
    suffixes=_PAGE_SUFFIXES,
    recognises=lambda path: _is_page(path, EVALUATION_MARK),
)
SEARCH_REPORT = OutputKind(
    "search report", suffixes=_PAGE_SUFFIXES, recognises=lambda path: _is_page(path, SEARCH_MARK)
)
