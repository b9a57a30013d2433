"""The images that a command is given, as files and folders."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..io.arrays import is_zarr
from ..io.folders import Folder, load_folder
from ..io.labels import MaskImage
from ..io.reading import open_source
from ..maps.preparing import BandChooser, open_raster
from ..streaming.raster import Raster
from ..typing import Array
from . import terminal

_LAYOUT_ADVICE = "lay images out as <class>/<image> or <class>/<group>/<image>"


def image_paths(given: list[Path]) -> list[Path]:
    """Replace each folder, unless it is a Zarr array, by the images in it."""
    paths = []
    for path in given:
        if path.is_dir() and not is_zarr(path):
            paths += load_folder(path).paths
        else:
            paths.append(path)
    return paths


def class_labels(folder: Folder, root: Path) -> Array:
    """The labels of a folder, which must have two classes or more, and one for every image."""
    labels = folder.labels
    if labels is None:
        raise ValueError(f"{root}: has no class folders: {_LAYOUT_ADVICE}")
    if not all(labels):
        stray = folder.paths[labels.argmin()]
        raise ValueError(f"{stray}: is in no class folder: {_LAYOUT_ADVICE}")
    if len(set(labels)) < 2:
        raise ValueError(f"{root}: has only one class, {str(labels[0])!r}: two or more are needed")
    return labels


def usable_parts(folder: Folder) -> list[str]:
    """The parts that are sorted into classes. A competition's test part may be all "unknown"."""
    if folder.parts is None or folder.labels is None:
        return []
    classes = {}
    for part in ("train", "validation", "test"):
        labels = folder.labels[folder.parts == part]
        classes[part] = set(labels.tolist()) - {""}
    classes["test"] &= classes["train"] | classes["validation"]
    return [part for part in classes if classes[part]]


def only_parts(folder: Folder, names: list[str], reason: str) -> Folder:
    """These parts of a folder, or all of it if there are none. It says what is left out."""
    kept = folder.part(*names) if names else folder
    n_left_out = len(folder.paths) - len(kept.paths)
    if n_left_out:
        terminal.say(f"Left out {n_left_out:,} images that are {reason}.")
    return kept


@contextmanager
def open_with_mask(
    image: Path, reader: BandChooser, mask: Path | None, nodata: float | None
) -> Iterator[Raster]:
    with ExitStack() as files:
        counts = None
        if mask is not None:
            source = files.enter_context(open_source(mask, in_pieces=True, as_labels=True))
            counts = MaskImage(source)
        raster = files.enter_context(open_raster(image, reader, nodata=nodata))
        if counts and counts.shape != raster.shape:
            raise ValueError(f"{mask}: has shape {counts.shape}, but the image has {raster.shape}")
        raster.mask = counts
        yield raster
