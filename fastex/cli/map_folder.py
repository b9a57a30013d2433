"""A folder that gets a map of each input: what each is named, and what it may replace."""

import itertools
import os
import unicodedata
from collections import Counter
from pathlib import Path

from ..io.arrays import is_zarr
from . import overwriting
lazy from ..io.formats import geotiff

# The usual pictures, whose maps may be PNG too. Any other file may be huge, or georeferenced.
_PICTURE_DRIVERS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".bmp": "BMP"}


def without_earlier_maps(paths: list[Path], given: list[Path], folder: Path) -> list[Path]:
    """Leave out the maps of an earlier run, if their folder lies in one of those that are given."""
    root = folder.resolve()
    if not any(root.is_relative_to(path.resolve()) for path in given):
        return paths

    def is_earlier_map(path: Path) -> bool:
        return path.resolve().is_relative_to(root) and overwriting.holds(path, overwriting.MAP)

    return [path for path in paths if not is_earlier_map(path)] or paths


def map_paths(paths: list[Path], folder: Path, *, may_be_png: bool) -> list[Path]:
    """A name of its own for each image's map, which is the image's as far as it can be.

    If two images have one stem, all maps go in subfolders, as their images do. Two that are also
    in one folder keep their extensions.
    """
    stems = [Path(path.stem) for path in paths]
    if _repeated(stems):
        absolute = [Path(os.path.normpath(path.absolute())) for path in paths]
        root = os.path.commonpath([path.parent for path in absolute])
        names = [path.relative_to(root) for path in absolute]
        stems = [name.with_suffix("") for name in names]
        clashes = _repeated(stems)
        pairs = zip(names, stems, strict=True)
        stems = _numbered([name if _folded(stem) in clashes else stem for name, stem in pairs])

    suffixes = [".png" if may_be_png and _is_plain_picture(path) else ".tif" for path in paths]
    return [folder / f"{stem}{suffix}" for stem, suffix in zip(stems, suffixes, strict=True)]


def prepare_folder(folder: Path, maps: list[Path], *, inputs: list[Path], force: bool) -> None:
    """Refuse if any map may not be written, before any work is done. Then make their folders."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder}: is a file: name a folder for the maps")
    if any(is_zarr(above) for above in (folder, *folder.resolve().parents)):
        raise ValueError(f"{folder}: is part of a Zarr array: name another folder for the maps")
    in_the_way = [path for path in maps if path.exists()]
    overwriting.check_outputs(in_the_way, overwriting.MAP, inputs=inputs, force=force)
    for subfolder in {path.parent for path in maps}:
        subfolder.mkdir(parents=True, exist_ok=True)
        if not os.access(subfolder, os.W_OK):
            raise ValueError(f"{subfolder}: cannot be written: it is read-only")


def _is_plain_picture(path: Path) -> bool:
    driver = _PICTURE_DRIVERS.get(path.suffix.lower())
    return driver is not None and not geotiff.is_placed(path, driver)


def _folded(name: Path) -> str:
    """As a file system sees it that ignores case, and how accents are stored."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _repeated(names: list[Path]) -> set[str]:
    return {name for name, count in Counter(map(_folded, names)).items() if count > 1}


def _numbered(names: list[Path]) -> list[Path]:
    """With a number after each that is still like an earlier one."""
    taken = set(map(_folded, names))
    seen = set()
    distinct = []
    for name in names:
        if _folded(name) in seen:
            others = (Path(f"{name}-{number}") for number in itertools.count(2))
            name = next(other for other in others if _folded(other) not in taken)
            taken.add(_folded(name))
        seen.add(_folded(name))
        distinct.append(name)
    return distinct
