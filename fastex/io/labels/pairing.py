"""Pairing images with their label images, by the names that labelling tools give them."""

import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from ..folders import list_files
from ..formats import IMAGE_SUFFIXES

type _Key = tuple[str, ...]  # A file's folders, and then its bare name.

_MASK_WORDS = (
    "mask of|(?:(?:cp|sam|seg|segmentation|nuclei|cell|colou?r|watershed|gtfine)_)?"
    "(?:masks?|labels?|label_?ids|instance_?ids)"
    "|lbl|gt|seg|segmentation|segmented|annotations?|anno?|rois?|instances?|labell?ing"
    "|scribbles?|strokes?"
    r"|ground_?truth|simple segmentation(?: stage \d)?|object (?:identities|predictions)"
)
_IMAGE_WORDS = "img|image|raw|rgb|sat|leftimg8bit"
# One of some words, after a name or before it. The name is the first group or the second.
_WITH_A_WORD = r"(.+?)[-_. ]+(?:{words})|(?:{words})(?:[-_. ]+|(?=\d))(.+)"
_MASK_NAME = re.compile(_WITH_A_WORD.format(words=_MASK_WORDS))
_IMAGE_NAME = re.compile(_WITH_A_WORD.format(words=_IMAGE_WORDS))
_EXTENSIONS = IMAGE_SUFFIXES | {".ome", ".npy", ".zarr"}


class Pairing(NamedTuple):
    images: list[Path]  # Less any that are masks.
    masks: dict[int, Path | str]  # For each image by position: its mask, or why it has none.
    mask_files: list[Path]
    unmasked: set[int]  # The images whose name no mask has.
    unused: list[Path]  # The masks whose name no image has.


def pair_masks(paths: list[Path], folder: Path) -> Pairing:
    """Find each image's mask in `folder`, where its subfolders, if any, are the image's too.

    A mask has its image's name with any extension, or that name with a word such as "mask" or
    "cp_masks" before or after it. Only the second kind can lie beside its image.
    """
    images, mask_files = _part_from_masks(paths, folder)
    if not images or not mask_files:
        raise ValueError(f"{folder}: holds the images themselves: name a folder of label images")
    return match_masks(images, mask_files, folder)


def match_masks(images: list[Path], mask_files: list[Path], folder: Path) -> Pairing:
    """Pair images with these masks, which lie in `folder`, by the names of `pair_masks`."""
    by_name: dict[_Key, list[Path]] = defaultdict(list)
    by_bare_name: dict[_Key, list[Path]] = defaultdict(list)
    for mask in mask_files:
        key = _key(mask.relative_to(folder))
        by_name[key].append(mask)
        by_bare_name[_without(_MASK_NAME, key)].append(mask)

    def namesakes(path: Path) -> list[Path]:
        key = _key(path.absolute())
        attempts = [(by_name, key), (by_bare_name, key), (by_bare_name, _without(_IMAGE_NAME, key))]
        for masks, name in attempts:
            for depth in range(len(name)):  # With fewer and fewer of the image's folders.
                found = masks.get(name[depth:])
                if found:
                    return found
        return []

    named_alike = {path: namesakes(path) for path in images}
    choices = {path: _likeliest(found, path) for path, found in named_alike.items()}
    users = Counter(found[0] for found in choices.values() if len(found) == 1)

    def verdict(found: list[Path]) -> Path | str:
        if len(found) != 1:
            return f"has {'several masks' if found else 'no mask'} of its name in {folder}"
        if users[found[0]] > 1:
            return (
                f"shares the mask {found[0]} with another image: give the masks the same subfolders"
            )
        return found[0].absolute()

    verdicts = {position: verdict(choices[path]) for position, path in enumerate(images)}
    unmasked = {position for position, path in enumerate(images) if not choices[path]}
    used = {mask for found in named_alike.values() for mask in found}
    unused = [mask for mask in mask_files if mask not in used]
    return Pairing(images, verdicts, mask_files, unmasked, unused)


def _likeliest(masks: list[Path], image: Path) -> list[Path]:
    """Of the masks that match an image, those whose names are most like its own."""
    # Beside its masks, Cellpose leaves a pickle named "a_seg.npy".
    masks = [mask for mask in masks if mask.suffix != ".npy"] or masks
    with_its_name = [mask for mask in masks if mask.name == image.name]
    with_its_stem = [mask for mask in masks if mask.stem == image.stem]
    return with_its_name or with_its_stem or masks


def _part_from_masks(paths: list[Path], folder: Path) -> tuple[list[Path], list[Path]]:
    """Tell images from masks. Their folder holds images too if most have a mask beside them."""
    files = list_files(folder, IMAGE_SUFFIXES | {".npy"})
    root = folder.resolve()
    keys = {}  # Of all that lies inside the folder.
    for path in (*paths, *files):
        place = path.parent.resolve() / path.name
        if root in place.parents:
            keys[path] = _key(place)

    names = set(keys.values()) | {_without(_IMAGE_NAME, key) for key in keys.values()}
    with_a_word = {path for path, key in keys.items() if key != _without(_MASK_NAME, key)}
    beside = {path for path in with_a_word if _without(_MASK_NAME, keys[path]) in names}
    outside = [path for path in paths if path not in keys]
    if outside:
        plain = [keys[path] for path in paths if path in keys and path not in with_a_word]
        served = {_without(_MASK_NAME, keys[path]) for path in beside if path.suffix != ".npy"}
        n_served = sum(key in served or _without(_IMAGE_NAME, key) in served for key in plain)
        if 2 * n_served <= len(plain):
            return outside, files

    masks = with_a_word if outside else beside
    images = [path for path in paths if path not in masks]
    return images, [path for path in files if path in masks]


def _key(path: Path) -> _Key:
    *folders, name = (unicodedata.normalize("NFC", part) for part in path.parts)
    return *folders, _bare(name.lower())


def _bare(name: str) -> str:
    """Without its extensions, of which "a.ome.tif" and "a.jpg.png" have two."""
    suffix = Path(name).suffix
    return _bare(name.removesuffix(suffix)) if suffix in _EXTENSIONS else name


def _without(pattern: re.Pattern[str], key: _Key) -> _Key:
    """The key less the word that a pattern finds in its name, if it finds one."""
    match = pattern.fullmatch(key[-1])
    return (*key[:-1], _bare(match[1] or match[2])) if match else key
