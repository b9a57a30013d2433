"""Checking the files and folders that a command is given, before any work is done."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from ..checks import Array
from ..image.folders import load_folder
from ..models.archive import is_archive

PAGE_SUFFIXES = (".html", ".htm")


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


def pair_masks(
    paths: list[Path], folder: Path
) -> tuple[list[Path], dict[int, Path | str], list[Path]]:
    """Return the images less any that are masks, each one's mask or why it has none, and all masks.

    A mask has its image's name, with any extension. Its subfolders, if any, are the image's too.
    """
    masks, root = load_folder(folder).paths, folder.resolve()
    paths = [path for path in paths if root not in (path.parent.resolve() / path.name).parents]
    if not paths:
        raise ValueError(f"{folder}: holds the images themselves: name a folder of label images")
    by_key = defaultdict(list)
    for mask in masks:
        by_key[_key(mask.relative_to(folder))].append(mask)

    def candidates(path: Path) -> list[Path]:
        key = _key(path.absolute())
        found = next(filter(None, (by_key.get(key[i:]) for i in range(len(key)))), [])
        return [mask for mask in found if mask.name == path.name] or found

    choices = [candidates(path) for path in paths]
    users = Counter(
        found[0] for found in dict(zip(paths, choices, strict=True)).values() if len(found) == 1
    )

    def verdict(found: list[Path]) -> Path | str:
        if len(found) != 1:
            return f"has {'several masks' if found else 'no mask'} of its name in {folder}"
        shared = (
            f"shares the mask {found[0]} with another image: give the masks the same subfolders"
        )
        return found[0].absolute() if users[found[0]] == 1 else shared

    return paths, dict(enumerate(map(verdict, choices))), masks


def _key(path: Path) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", part) for part in (*path.parent.parts, path.stem))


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
