"""Computing a map into a file of the format that its name asks for."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
lazy import zarr

from ..io.writing import replacing, replacing_folder, uninterrupted
from ..maps.texture_map import WindowMap
from ..typing import Array
from . import overlay
from .outputs import MAP_MARK
from .pictures import save_png
lazy from ..io.formats import geotiff

_IN_MEMORY = 2**25  # Values


def write_map(path: Path, plan: WindowMap, classifier: Any) -> None:
    """A `classifier`'s map holds class numbers, except in ``.npy``, where it holds the labels."""
    classes = [] if classifier is None else classifier.classes_.tolist()
    names = ["class"] if classes else plan.features.get_feature_names_out().tolist()
    suffix = path.suffix.lower()
    if suffix == ".zarr":
        return _write_zarr(path, plan, {"features": names, "classes": classes})
    if suffix.startswith(".tif") and len(names) > geotiff.MAX_BANDS:
        raise ValueError(
            f"{path}: a TIFF holds up to {geotiff.MAX_BANDS:,} bands: write .npy or .zarr"
        )

    with replacing(path) as file, _scratch(plan.shape, path.resolve().parent) as values:
        plan.compute(values)
        if suffix == ".npy":
            labels = classifier.labels_of(values[..., 0]) if classes else values
            if labels.dtype == object:
                labels = np.where(np.isnan(values[..., 0]), "", labels).astype(str)
            np.save(file, labels)
            file.write(MAP_MARK.encode())  # Readers stop where the values do.
        elif suffix == ".png":
            colours, legend = (
                overlay.class_colours(values[..., 0], classes)
                if classes
                else overlay.feature_colours(values, names)
            )
            page = overlay.overlay(plan.raster, colours, legend, plan.window, plan.step)
            save_png(page, file, MAP_MARK)
        else:
            notes = {f"CLASS_{number}": str(name) for number, name in enumerate(classes)}
            place = geotiff.read_place(plan.raster.source).of_map(plan.window, plan.step)
            geotiff.write_tiff(file, values, names, notes, place, MAP_MARK)


def _write_zarr(path: Path, plan: WindowMap, notes: dict[str, Any]) -> None:
    with replacing_folder(path) as draft:
        with uninterrupted():
            out = zarr.create_array(
                zarr.storage.LocalStore(draft),
                shape=plan.shape,
                chunks=(*plan.block, plan.shape[2]),
                dtype="float32",
                fill_value=np.nan,
                attributes=notes | {"window": plan.window, "step": plan.step},
            )
        plan.compute(_WholeChunks(out))


class _WholeChunks:
    """A Zarr array that finishes each write before a signal removes its folder.

    Zarr writes on threads of its own, which would otherwise create the folder again.
    """

    def __init__(self, array: Any) -> None:
        self._array = array
        self.shape, self.dtype, self.chunks = array.shape, array.dtype, array.chunks

    def __setitem__(self, cells: Any, values: Array) -> None:
        with uninterrupted():
            self._array[cells] = values


@contextmanager
def _scratch(shape: tuple[int, ...], folder: Path) -> Iterator[Array]:
    """Room for a map: in memory, or for a large one, in a nameless file beside the output."""
    size = int(np.prod(shape))
    if size <= _IN_MEMORY:
        yield np.empty(shape, np.float32)
        return
    with tempfile.TemporaryFile(dir=folder) as file:
        # Writing claims the space now. A mapped page that finds the disk full kills the process.
        for start in range(0, 4 * size, _IN_MEMORY):
            file.write(bytes(min(_IN_MEMORY, 4 * size - start)))
        file.flush()
        yield np.memmap(file, np.float32, "r+", shape=shape)
