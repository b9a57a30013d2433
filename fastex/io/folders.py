"""Finding the images in a folder, and their labels in its layout."""

import errno
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import Array, valid_choice

# Formats that we cannot read are listed too, so that such a file is reported and not passed over.
IMAGE_SUFFIXES = frozenset(
    ".png .apng .jpg .jpeg .jpe .jfif .tif .tiff .btf .bmp .dib .gif .webp .avif .jp2 .j2k .pbm "
    ".pgm .ppm .pnm .pfm .tga .pcx .ras .sgi .qoi .psd .svs .ndpi .lsm .stk .heic .heif .jxl .exr "
    ".dng .cr2 .cr3 .nef .arw .czi .nd2 .lif .dcm .fits .dm3 .dm4 .mrc "
    ".raf .orf .rw2 .pef .srw .mpo .gtiff .geotiff .tf8 .tf2 .hdr .nii .vsi .oib .oir .ims .scn "
    ".mrxs .qptiff .bif .zvi .dds .ico .icns .jpx .jpf .j2c .jxr .hif .pam .xbm .xpm .fts".split()
)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found", "System Volume Information")


_PART_WORDS = {
    **dict.fromkeys(["train", "training", "trn", "trainval"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation", "dev"], "validation"),
    **dict.fromkeys(["test", "testing", "tests", "tst", "holdout"], "test"),
    **dict.fromkeys(["eval", "evaluation"], "either"),
}
_WRAPPERS = "images", "image", "imgs", "img", "data"  # Between a part and its classes.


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
    found = _walk(root, frozenset([root.resolve(), *root.resolve().parents]))
    paths = sorted(found, key=lambda one: one.parts)
    if not paths:
        raise ValueError(f"{root}: no image files in this folder or below it")
    subfolders = [one.parts[len(root.parts) : -1] for one in paths]

    def names(depth: int) -> list[str]:
        # macOS stores accents apart from their letters; a keyboard does not.
        return [unicodedata.normalize("NFC", "".join(one[depth : depth + 1])) for one in subfolders]

    first = names(0)
    if parts := _parts(first, has_classes=any(names(1))):
        wrapped = {name for name in set(first) if _is_wrapped(name, first, names(1))}
        subfolders = [one[name in wrapped :] for one, name in zip(subfolders, first, strict=True)]
        labels = [label if part else "" for label, part in zip(names(1), parts, strict=True)]
        return Folder(paths, _column(labels), _column(names(2)), _column(parts))
    groups = names(1)
    return Folder(paths, _column(first), _column(groups), _column(_parts(groups, False)))


def _is_wrapped(part: str, first: list[str], second: list[str]) -> bool:
    """Whether all of a part lies in one folder that is no class, as in train/train/<class>."""
    inner = {name for outer, name in zip(first, second, strict=True) if outer == part}
    return len(inner) == 1 and inner.pop().lower() in (part.lower(), *_WRAPPERS)


def _column(names: Any) -> Array | None:
    return np.array(names) if any(names) else None


def _parts(folders: list[str], has_classes: bool) -> list[str]:
    """Each image's part, if these folders are parts. A class may be called "train" too."""
    meanings = {name: _part_of(name) for name in set(folders) if name}
    either = "validation" if "test" in meanings.values() else "test"
    meanings = {name: either if part == "either" else part for name, part in meanings.items()}
    kinds = set(meanings.values())
    is_lone_training_part = list(meanings.values()) == ["train"] and has_classes
    # Beside two parts that hold classes, another folder is something else, such as "unlabelled".
    are_parts = len(kinds - {""}) > 1 and (has_classes or "" not in kinds)
    if is_lone_training_part or are_parts:
        return [meanings.get(name, "") for name in folders]
    return []


def _part_of(name: str) -> str:
    """The part that a name such as "Train", "valid_set" or "seg_test" stands for, or ""."""
    words = re.findall("[a-z]+", name.lower())
    words = [re.sub("(data)?set$|data$|images$", "", word) for word in words]
    parts = {_PART_WORDS[word] for word in words if word in _PART_WORDS}
    if parts == {"train", "validation"}:
        return "train"
    return parts.pop() if len(parts) == 1 else ""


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
