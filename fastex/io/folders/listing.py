"""Finding the images in a folder."""

import errno
import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...checks import valid_choice
from ...typing import Array, FilePath
from ..formats import IMAGE_SUFFIXES
from .names import read_names

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found", "System Volume Information")


class NoImages(ValueError):
    """A folder holds no image file."""


@dataclass(frozen=True, eq=False)
class Folder:
    """The images of a folder, sorted by path.

    Each array has "" for an image that lacks its entry, and is None if every image does.

    Attributes
    ----------
    paths : list of Path
    labels : (n_images,) str ndarray or None
        Each image's class.
    groups : (n_images,) str ndarray or None
        Each image's group, such as its physical sample.
    parts : (n_images,) str ndarray or None
        Each image's part: "train", "validation" or "test".
    """

    paths: list[Path]
    labels: Array | None
    groups: Array | None
    parts: Array | None = None

    def part(self, *names: str) -> Folder:
        """Keep the images of some parts.

        Parameters
        ----------
        *names : {"train", "validation", "test"}

        Returns
        -------
        Folder
            A folder that has no parts is returned whole.
        """
        if self.parts is None:
            return self
        for name in names:
            valid_choice("part", name, ("train", "validation", "test"))
        kept = np.flatnonzero(np.isin(self.parts, names))
        return Folder(
            paths=[self.paths[index] for index in kept],
            labels=None if self.labels is None else _column(self.labels[kept]),
            groups=None if self.groups is None else _column(self.groups[kept]),
            parts=_column(self.parts[kept]),
        )


def load_folder(path: FilePath) -> Folder:
    """List a folder laid out as ``<class>/<image>`` or ``<class>/<group>/<image>``.

    Folders named train, validation and test, or the like, are parts, whether they hold the class
    folders or lie inside them. ``folder.part("train", "validation")`` gives some parts alone.

    No image is read. Hidden files and folders, and files that are not images by their extension,
    are passed over. Symbolic links are followed, unless they lead back up the tree.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    Folder
        It has `paths`, a sorted list of `Path`, and three (n_images,) arrays of text: each image's
        class in `labels`, its group in `groups`, and "train", "validation" or "test" in `parts`.
        An array has "" for an image that lacks its entry, and is None if every image does.

    Raises
    ------
    ValueError
        If there is no image file in the folder or below it.
    OSError
        If the folder is missing, or may not be opened.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as root:
    ...     for name in ["train/oak/1.png", "train/pine/2.png", "test/oak/3.png"]:
    ...         Path(root, name).parent.mkdir(parents=True)
    ...         Path(root, name).touch()
    ...     folder = load_folder(root)
    >>> folder.parts.tolist()
    ['test', 'train', 'train']
    >>> folder.part("train").labels.tolist()
    ['oak', 'pine']
    """
    root = Path(path)
    paths = list_files(root, IMAGE_SUFFIXES)
    depth = len(root.parts)
    trails = [_as_typed(one.parts[depth:-1]) for one in paths]
    labels, groups, parts = read_names(trails)
    return Folder(paths, _column(labels), _column(groups), _column(parts))


def list_files(root: Path, suffixes: frozenset[str]) -> list[Path]:
    """The visible files of these kinds, in a folder and below it, sorted."""
    real = root.resolve()
    found = _walk(root, suffixes, above=frozenset([real, *real.parents]))
    paths = sorted(found, key=lambda one: one.parts)
    if not paths:
        raise NoImages(f"{root}: no image files in this folder or below it")
    return paths


def _column(names: list[str] | Array) -> Array | None:
    return np.array(names) if any(names) else None


def _as_typed(names: tuple[str, ...]) -> list[str]:
    """macOS stores accents apart from their letters. A keyboard does not."""
    return [unicodedata.normalize("NFC", name) for name in names]


def _walk(folder: Path, suffixes: frozenset[str], above: frozenset[Path]) -> Iterator[Path]:
    """`above` has the real folders that lead here, to which a link must not go back."""
    with os.scandir(folder) as listing:
        entries = list(listing)
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        path = folder / entry.name
        if _is_folder(entry):
            real = path.resolve()
            if real in above:
                continue
            try:
                yield from _walk(path, suffixes, above | {real})
            except PermissionError:
                yield path / "*"  # Stands for what it holds, and fails by name when it is read.
        elif path.suffix.lower() in suffixes:
            yield path


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError as error:
        if error.errno == errno.ELOOP:
            return False
        raise
