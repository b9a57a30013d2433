"""Checking the files and folders that a command is given, before any work is done."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..checks import Array
from ..image.folders import load_folder


def labelled_folder(root: Path) -> tuple[list[Path], Array, Array | None]:
    """Return the paths, labels and groups of a folder in which every image has a class."""
    folder = load_folder(root)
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
    """Replace each folder by the images in it."""
    return [path for one in given for path in (load_folder(one).paths if one.is_dir() else [one])]


def check_output(output: Path | None, inputs: Iterable[Path]) -> None:
    """Refuse an output that could not be written, or that is one of the inputs."""
    if output is None:
        return
    folder = output.resolve().parent
    if output.is_dir():
        raise ValueError(f"{output}: is a folder: name a file to write")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"{output}: cannot be written: its folder is missing or read-only")
    if output.exists() and any(path.exists() and path.samefile(output) for path in inputs):
        raise ValueError(f"{output}: is one of the inputs: name another file to write")
