"""The images that a command is given, as files and folders."""

from pathlib import Path

from ..io.arrays import is_zarr
from ..io.folders import Folder, load_folder
from ..typing import Array
from . import terminal


def labelled(folder: Folder, root: Path) -> tuple[list[Path], Array, Array | None]:
    """Return the paths, labels and groups of a folder in which every image has a class."""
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


def usable_parts(folder: Folder) -> list[str]:
    """The parts that are sorted into classes. A competition's test part may be all "unknown"."""
    if folder.parts is None or folder.labels is None:
        return []
    train, validation, test = (
        set(folder.labels[folder.parts == name].tolist()) - {""}
        for name in ("train", "validation", "test")
    )
    classes = {"train": train, "validation": validation, "test": test & (train | validation)}
    return [name for name in classes if classes[name]]


def only_parts(folder: Folder, names: list[str], reason: str) -> Folder:
    """These parts of a folder, or all of it if there are none. It says what is left out."""
    kept = folder.part(*names) if names else folder
    if n_left_out := len(folder.paths) - len(kept.paths):
        terminal.say(f"Left out {n_left_out:,} images that are {reason}.")
    return kept


def image_paths(given: list[Path]) -> list[Path]:
    """Replace each folder, unless it is a Zarr array, by the images in it."""
    is_folder = [one.is_dir() and not is_zarr(one) for one in given]
    listed = zip(given, is_folder, strict=True)
    return [*(load_folder(one).paths if is_listed else [one]) for one, is_listed in listed]
