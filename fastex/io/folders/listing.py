"""Finding the images in a folder."""

import errno
import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...checks import valid_choice
from ...typing import Array
from .names import read_layout

# Formats that we cannot read are listed too, so that such a file is reported and not passed over.
IMAGE_SUFFIXES = frozenset(
    ".png .apng .jpg .jpeg .jpe .jfif .tif .tiff .btf .bmp .dib .gif .webp .avif .jp2 .j2k .pbm "
    ".pgm .ppm .pnm .pfm .tga .pcx .ras .sgi .qoi .psd .svs .ndpi .lsm .stk .heic .heif .jxl .exr "
    ".dng .cr2 .cr3 .nef .arw .czi .nd2 .lif .dcm .fits .dm3 .dm4 .mrc "
    ".raf .orf .rw2 .pef .srw .mpo .gtiff .geotiff .tf8 .tf2 .hdr .nii .vsi .oib .oir .ims .scn "
    ".mrxs .qptiff .bif .zvi .dds .ico .icns .jpx .jpf .j2c .jxr .hif .pam .xbm .xpm .fts".split()
)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found", "System Volume Information")


class NoImages(ValueError):
    """A folder holds no image file."""


@dataclass(frozen=True, eq=False)
class Folder:
    """The images of a folder, sorted by path.

    `labels` holds each one's class, `groups` its group, and `parts` "train", "validation" or
    "test". Each is "" for an image that has none, and None if no image has one.
    """

    paths: list[Path]
    labels: Array | None
    groups: Array | None
    parts: Array | None = None

    def part(self, *names: str) -> Folder:
        """The images of some parts. A folder that has no parts is returned whole."""
        if self.parts is None:
            return self
        for name in names:
            valid_choice("part", name, ("train", "validation", "test"))
        kept = np.flatnonzero(np.isin(self.parts, names))
        columns = (self.labels, self.groups, self.parts)
        labels, groups, parts = (None if one is None else _column(one[kept]) for one in columns)
        return Folder([self.paths[index] for index in kept], labels, groups, parts)


def load_folder(path: str | os.PathLike[str]) -> Folder:
    """List a folder laid out as ``<class>/<image>`` or ``<class>/<group>/<image>``.

    Folders named train, validation and test, or the like, are parts, whether they hold the class
    folders or lie inside them. ``folder.part("train", "validation")`` gives some parts alone.

    No image is read. Hidden files and folders, and files that are not images by their extension,
    are passed over. Symbolic links are followed, unless they lead back up the tree.

    Returns
    -------
    Folder
        With `paths`, and for each its `labels`, `groups` and `parts`.
    """
    root = Path(path)
    paths = list_files(root, IMAGE_SUFFIXES)
    # macOS stores accents apart from their letters; a keyboard does not.
    trails = [
        [unicodedata.normalize("NFC", name) for name in one.parts[len(root.parts) : -1]]
        for one in paths
    ]
    return Folder(paths, *map(_column, read_layout(trails)))


def list_files(root: Path, suffixes: frozenset[str]) -> list[Path]:
    """The visible files of these kinds, in a folder and below it, sorted."""
    found = _walk(root, suffixes, frozenset([root.resolve(), *root.resolve().parents]))
    paths = sorted(found, key=lambda one: one.parts)
    if not paths:
        raise NoImages(f"{root}: no image files in this folder or below it")
    return paths


def _column(names: Any) -> Array | None:
    return np.array(names) if any(names) else None


def _walk(folder: Path, suffixes: frozenset[str], above: frozenset[Path]) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        visible = [
            e for e in entries if not e.name.startswith(".") and e.name not in _SYSTEM_FOLDERS
        ]
    for entry in visible:
        path = folder / entry.name
        if _is_folder(entry):
            if (real := path.resolve()) not in above:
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
