"""Finding the images in a folder, and their labels in its layout."""

import errno
import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..checks import Array

# Formats that we cannot read are listed too, so that such a file is reported and not passed over.
IMAGE_SUFFIXES = frozenset(
    ".png .apng .jpg .jpeg .jpe .jfif .tif .tiff .btf .bmp .dib .gif .webp .avif .jp2 .j2k .pbm "
    ".pgm .ppm .pnm .pfm .tga .pcx .ras .sgi .qoi .psd .svs .ndpi .lsm .stk .heic .heif .jxl .exr "
    ".dng .cr2 .cr3 .nef .arw .czi .nd2 .lif .dcm .fits .dm3 .dm4 .mrc "
    ".raf .orf .rw2 .pef .srw .mpo .gtiff .geotiff .tf8 .tf2 .hdr .nii .vsi .oib .oir .ims .scn "
    ".mrxs .qptiff .bif .zvi .dds .ico .icns .jpx .jpf .j2c .jxr .hif .pam .xbm .xpm .fts".split()
)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found", "System Volume Information")


@dataclass(frozen=True, eq=False)
class Folder:
    """The images of a folder, sorted by path.

    `labels` holds each one's first subfolder and `groups` its second. Either is "" for an image
    that lies less deep, and None if all do.
    """

    paths: list[Path]
    labels: Array | None
    groups: Array | None


def load_folder(path: str | os.PathLike[str]) -> Folder:
    """List a folder laid out as ``<class>/<image>`` or ``<class>/<group>/<image>``.

    No image is read. Hidden files and folders, and files that are not images by their extension,
    are passed over. Symbolic links are followed, unless they lead back up the tree.
    """
    root = Path(path)
    paths = sorted(_walk(root, frozenset([root.resolve(), *root.resolve().parents])))
    if not paths:
        raise ValueError(f"{root}: no image files in this folder or below it")
    subfolders = [one.parts[len(root.parts) : -1] for one in paths]

    def names(depth: int) -> Array | None:
        # macOS stores accents apart from their letters; a keyboard does not.
        found = [
            unicodedata.normalize("NFC", "".join(one[depth : depth + 1])) for one in subfolders
        ]
        return np.array(found) if any(found) else None

    return Folder(paths, names(0), names(1))


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        visible = [
            e for e in entries if not e.name.startswith(".") and e.name not in _SYSTEM_FOLDERS
        ]
    for entry in visible:
        path = folder / entry.name
        if _is_folder(entry):
            if (real := path.resolve()) not in above:
                try:
                    yield from _walk(path, above | {real})
                except PermissionError:
                    yield path / "*"  # Stands for what it holds, and fails by name when it is read.
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            yield path


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError as error:
        if error.errno == errno.ELOOP:
            return False
        raise
