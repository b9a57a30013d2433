"""Checking the files and folders that a command is given, before any work is done."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..checks import Array
from ..io.arrays import is_zarr
from ..io.folders import Folder, load_folder
from ..models.archive import is_archive

PAGE_SUFFIXES = (".html", ".htm")


def labelled(folder: Folder, root: Path) -> tuple[list[Path], Array, Array | None]:
    """Return the paths, labels and groups of a folder in which every image has a class."""
    layout = "lay images out as <class>/<image> or <class>/<group>/<image>"
    if folder.labels is None:
        raise ValueError(f"{root}: has no class folders: {layout}")
    if not all(folder.labels):
        raise ValueError(f"{folder.paths[folder.labels.argmin()]}: is in no class folder: {layout}")
    if len(set(folder.labels)) < 2:
        raise ValueError(
            f"{root}: has only one class, {str(folder.labels[0])!r}: two or more are needed"
        )
    return folder.paths, folder.labels, folder.groups


def image_paths(given: list[Path]) -> list[Path]:
    """Replace each folder, unless it is a Zarr array, by the images in it."""
    is_folder = [one.is_dir() and not is_zarr(one) for one in given]
    listed = zip(given, is_folder, strict=True)
    return [*(load_folder(one).paths if is_listed else [one]) for one, is_listed in listed]


def check_model_output(output: Path, inputs: Iterable[Path]) -> None:
    """As `check_output`. A model has no set extension, so it replaces only another of its kind."""
    check_output(output, inputs)
    if output.is_file() and output.stat().st_size and not is_archive(output):
        raise ValueError(f"{output}: exists, and is not a fastex file: name another to write")


def check_output(
    output: Path | None,
    inputs: Iterable[Path],
    suffixes: tuple[str, ...] = (),
    may_be_folder: bool = False,
) -> None:
    """Refuse an output that could not be written, or that is one of the inputs."""
    if output is None:
        return
    folder = output.resolve().parent
    if suffixes and output.suffix.lower() not in suffixes:
        raise ValueError(f"{output}: must end in one of {', '.join(suffixes)}")
    if output.is_dir() and not may_be_folder:
        raise ValueError(f"{output}: is a folder: name a file to write")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"{output}: cannot be written: its folder is missing or read-only")
    if output.exists() and any(path.exists() and path.samefile(output) for path in inputs):
        raise ValueError(f"{output}: is one of the inputs: name another file to write")
