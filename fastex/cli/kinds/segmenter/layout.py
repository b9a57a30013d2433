"""A segmenter's files: images, with their strokes and true labels in folders beside them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ....io.arrays import is_zarr
from ....io.labels import Pairing, match_masks, pair_masks
from ....io.source import ImageError
from ... import terminal

_FILES_NAMED = 20  # A longer line would not be read.


class Layout(NamedTuple):
    images: Path
    labels: Path | None
    scribbles: Path | None


class LabelFiles(NamedTuple):
    """The label images that were found for some images."""

    images: list[Path]  # Less any that turned out to be label images.
    by_image: dict[Path, Path | str]  # An image's file, or why it is in doubt. Absent if none.
    every_file: list[Path]

    def of(self, image: Path) -> Path:
        found = self.by_image[image]
        if isinstance(found, str):
            raise ImageError(found)
        return found

    def if_any(self, image: Path) -> Path | None:
        return self.of(image) if image in self.by_image else None


def find_layout(folder: Path) -> Layout | None:
    """None unless it has images/, and beside that scribbles/, labels/ or masks/."""
    if not folder.is_dir():
        return None
    inside = {path.name.lower(): path for path in sorted(folder.iterdir())}

    def subfolder(name: str) -> Path | None:
        return inside[name] if name in inside and inside[name].is_dir() else None

    images = subfolder("images")
    labels = subfolder("labels") or subfolder("masks")
    scribbles = subfolder("scribbles")
    return Layout(images, labels, scribbles) if images and (labels or scribbles) else None


def find_label_files(images: list[Path], given: Path | None) -> LabelFiles:
    """Pair images with a folder of label images, or with one. It names those that have no image."""
    if given is None:
        return LabelFiles(images, {}, [])
    pairing = _pair(images, given)
    if pairing.unused:
        terminal.say(f"warning: no image has the name of {_listed(pairing.unused)}")
    by_image = {
        image: pairing.masks[position]
        for position, image in enumerate(pairing.images)
        if position not in pairing.unmasked
    }
    if not by_image:
        raise ValueError(f"{given}: has no label image that is named after one of the images")
    return LabelFiles(pairing.images, by_image, pairing.mask_files)


def _pair(images: list[Path], given: Path) -> Pairing:
    if given.is_dir() and not is_zarr(given):
        return pair_masks(images, given)
    images = [image for image in images if not image.samefile(given)]
    if len(images) == 1:  # Then the names need not match.
        return Pairing(images, {0: given}, [given], unmasked=set(), unused=[])
    return match_masks(images, [given], given.parent)


def _listed(paths: Sequence[Path]) -> str:
    names = ", ".join(map(str, paths[:_FILES_NAMED]))
    n_others = len(paths) - _FILES_NAMED
    return f"{names} or {n_others:,} more" if n_others > 0 else names
