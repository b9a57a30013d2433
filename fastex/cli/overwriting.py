"""Which files a command may replace: the kinds of output, and the mark that each is known by."""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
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
PREDICTION_MARK = "fastex predict"
SEARCH_MARK = "fastex search"
TRAINING_MARK = "fastex train"

_LONGEST_HEADER = 2**26  # Characters: room for the default's columns in many bands.
_HEAD_BYTES = 1024  # A page's mark comes before its style and its title.
_PAGE_SUFFIXES = (".html", ".htm")
_LABEL_COLUMNS = "path,label,confidence,unfamiliar,familiarity"
_AREA_COLUMNS = r"path(,fraction_-?\d+)+,pixel_count(,map)?"


class OutputKind(NamedTuple):
    name: str
    suffixes: tuple[str, ...]  # Any will do if there are none.
    recognises: Callable[[Path], bool]


def check_output(
    output: Path | None, kind: OutputKind, *, inputs: Iterable[Path], force: bool
) -> None:
    """Refuse an output that cannot be written, is an input, or would replace something else."""
    check_outputs([] if output is None else [output], kind, inputs=inputs, force=force)


def check_outputs(
    outputs: Sequence[Path], kind: OutputKind, *, inputs: Iterable[Path], force: bool
) -> None:
    """Do `check_output` for several, with one look at each input."""
    for output in outputs:
        _check_writable(output, kind)
    existing = [output for output in outputs if output.exists()]
    if not existing:
        return
    input_files = {_identity(path) for path in inputs if path.exists()}
    for output in existing:
        if _identity(output) in input_files:
            raise ValueError(f"{output}: is one of the inputs: name another file to write")
        if not (force or _is_empty(output) or holds(output, kind)):
            raise ValueError(
                f"{output}: exists, and is not a fastex {kind.name}: "
                "name another file to write, or add --force to replace it"
            )


def check_nesting(output: Path, inputs: Iterable[Path]) -> None:
    """A Zarr array is a folder, so one path may lie inside another."""
    target = output.resolve()
    for path in map(Path.resolve, inputs):
        if path in target.parents or target in path.parents:
            raise ValueError(
                f"{output}: is inside an input, or holds one: name another file to write"
            )


def _check_writable(output: Path, kind: OutputKind) -> None:
    if kind.suffixes and output.suffix.lower() not in kind.suffixes:
        raise ValueError(f"{output}: must end in one of {', '.join(kind.suffixes)}")
    is_store = kind is MAP and output.suffix.lower() == ".zarr" and output.is_dir()
    if output.is_dir() and not (is_store and (is_zarr(output) or _is_empty(output))):
        raise ValueError(f"{output}: is a folder: name a file to write")
    folder = output.resolve().parent
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"{output}: cannot be written: its folder is missing or read-only")
    if output.exists() and not (output.is_file() or is_store):
        raise ValueError(f"{output}: is a device, not a file to write")


def _identity(path: Path) -> tuple[int, int]:
    """What all the names of one file share."""
    status = path.stat()
    return status.st_dev, status.st_ino


def holds(path: Path, kind: OutputKind) -> bool:
    """Whether a file is this kind of output."""
    try:
        return kind.recognises(path)
    except Exception:  # It may be anything, so its reader may raise anything.
        return False


def _is_empty(path: Path) -> bool:
    return not any(path.iterdir()) if path.is_dir() else not path.stat().st_size


def _header(path: Path) -> str:
    with path.open(encoding="utf-8") as file:
        return file.readline(_LONGEST_HEADER).rstrip("\n")


def _is_table(path: Path) -> bool:
    """A table has no room for a note, so its columns are its mark."""
    if path.suffix.lower() == ".npz":
        with np.load(path) as arrays:
            names = set(arrays) - {"labels", "pixel_counts"}
            columns = arrays["columns"].tolist()
        if names != {"features", "columns", "paths"}:
            return False
    else:
        header = _header(path)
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


def _model(tag: str) -> OutputKind:
    return OutputKind(tag, suffixes=(), recognises=lambda path: stored_tag(path) == tag)


def _table(name: str, columns: str) -> OutputKind:
    return OutputKind(name, (".csv",), lambda path: bool(re.fullmatch(columns, _header(path))))


def _report(name: str, mark: str) -> OutputKind:
    def has_mark(path: Path) -> bool:
        with path.open("rb") as file:
            return f'<meta name="generator" content="{mark}">'.encode() in file.read(_HEAD_BYTES)

    return OutputKind(name, _PAGE_SUFFIXES, has_mark)


CLASSIFIER = _model("classifier")
INDEX = _model("index")
SEGMENTER = _model("segmenter")
# An existing file of features is an input, and is never replaced.
FEATURES = OutputKind("model", suffixes=(), recognises=lambda path: False)
TABLE = OutputKind("table", suffixes=(".csv", ".npz"), recognises=_is_table)
MAP = OutputKind("map", suffixes=(".npy", ".tif", ".tiff", ".png", ".zarr"), recognises=_is_map)
DEMO_PICTURE = OutputKind(
    "demo picture", suffixes=(".png",), recognises=lambda path: _png_software(path) == DEMO_MARK
)
LABEL_TABLE = _table("table of labels", _LABEL_COLUMNS)
AREA_TABLE = _table("table of area fractions", _AREA_COLUMNS)
EVALUATION_REPORT = _report("evaluation report", EVALUATION_MARK)
PREDICTION_REPORT = _report("prediction report", PREDICTION_MARK)
SEARCH_REPORT = _report("search report", SEARCH_MARK)
TRAINING_REPORT = _report("training report", TRAINING_MARK)
