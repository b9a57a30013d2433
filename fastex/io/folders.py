"""Finding the images in a folder, and their labels in its layout."""

import errno
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import Array, valid_choice

type Trail = list[str]  # The folders between the root and a file.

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
_LABEL_WORDS = frozenset("mask masks label labels gt annot annotation annotations truth".split())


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
    if outer := _outer_parts(trails):
        parts, trails = _inside_parts(outer, trails)
        labels = [
            label if part else "" for label, part in zip(_level(trails, 0), parts, strict=True)
        ]
        return Folder(
            paths, _column(_one_spelling(labels, parts)), _column(_level(trails, 1)), _column(parts)
        )
    parts = _inner_parts(trails)
    groups = _level(trails, 2 if parts and any(_level(trails, 2)) else 1)
    return Folder(paths, _column(_level(trails, 0)), _column(groups), _column(parts))


def list_files(root: Path, suffixes: frozenset[str]) -> list[Path]:
    """The visible files of these kinds, in a folder and below it, sorted."""
    found = _walk(root, suffixes, frozenset([root.resolve(), *root.resolve().parents]))
    paths = sorted(found, key=lambda one: one.parts)
    if not paths:
        raise NoImages(f"{root}: no image files in this folder or below it")
    return paths


def _level(trails: list[Trail], depth: int) -> list[str]:
    return [trail[depth] if depth < len(trail) else "" for trail in trails]


def _column(names: Any) -> Array | None:
    return np.array(names) if any(names) else None


def _children(trails: list[Trail]) -> dict[str, set[str]]:
    """The names of the subfolders of each top folder."""
    children: dict[str, set[str]] = {}
    for top, *below in filter(None, trails):
        children.setdefault(top, set()).update(below[:1])
    return children


def _outer_parts(trails: list[Trail]) -> dict[str, str]:
    """The part of each top folder, if they are parts. A class may be called "train" too."""
    children = _children(trails)
    meanings = _meanings(children)
    kinds = set(meanings.values())
    if len(kinds - {""}) > 1:  # Beside two parts that hold classes, another is "unlabelled" or so.
        return meanings if any(children.values()) or "" not in kinds else {}
    # A lone training part holds classes, and what lies beside it holds none or is named for it.
    training = [name for name in children if meanings[name] == "train" and children[name]]
    is_plain = any(len(children) == 1 or len(_words(name)) == 1 for name in training)
    others = [name for name in children if name not in training and not _holds_labels(name)]
    has_rivals = any(children[name] for name in others)
    has_classes = not others or any(len(children[name]) > 1 for name in training)
    return meanings if is_plain and has_classes and not has_rivals else {}


def _inside_parts(meanings: dict[str, str], trails: list[Trail]) -> tuple[list[str], list[Trail]]:
    """Each image's part, and its folders from its class down.

    A part may keep all in one folder that is no class, as in train/images/<class>, and its masks
    in another.
    """
    wrappers = {}
    for top, below in _children(trails).items():
        rest = [name for name in below if not _holds_labels(name)]
        if len(rest) == 1 and rest[0].lower() in (top.lower(), *_WRAPPERS):
            wrappers[top] = rest[0]
    parts = [
        meanings.get(top, "") if wrappers.get(top, second) == second else ""
        for top, second in zip(_level(trails, 0), _level(trails, 1), strict=True)
    ]
    return parts, [trail[2:] if trail and trail[0] in wrappers else trail[1:] for trail in trails]


def _inner_parts(trails: list[Trail]) -> list[str]:
    """Each image's part, if the class folders hold parts."""
    children = _children(trails)
    meanings = _meanings({*below for below in children.values()})
    kinds = set(meanings.values())
    is_each_split = all(
        len({meanings[name] for name in one} - {""}) > 1 for one in children.values()
    )
    if len(kinds - {""}) > 1 and (is_each_split or "" not in kinds):
        return [meanings.get(name, "") for name in _level(trails, 1)]
    return []


def _one_spelling(labels: list[str], parts: list[str]) -> list[str]:
    """Give a class the training part's spelling, where another part's differs only in case."""
    trained = {label for label, part in zip(labels, parts, strict=True) if part == "train"}
    spellings = {label.casefold(): label for label in sorted(trained)}
    return [one if one in trained else spellings.get(one.casefold(), one) for one in labels]


def _meanings(names: Iterable[str]) -> dict[str, str]:
    meanings = {name: _part_of(name) for name in names}
    either = "validation" if "test" in meanings.values() else "test"
    return {name: either if part == "either" else part for name, part in meanings.items()}


def _part_of(name: str) -> str:
    """The part that a name such as "Train", "valid_set" or "seg_test" stands for, or ""."""
    words = [re.sub("(data)?set$|data$|images$", "", word) for word in _words(name)]
    parts = {_PART_WORDS[word] for word in words if word in _PART_WORDS}
    if _holds_labels(name):
        return ""
    if parts == {"train", "validation"}:
        return "train"
    return parts.pop() if len(parts) == 1 else ""


def _holds_labels(name: str) -> bool:
    return not _LABEL_WORDS.isdisjoint(_words(name))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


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
