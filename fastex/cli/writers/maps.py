"""Computing a map into a file of the format that its name asks for."""

import math
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
lazy import zarr

from ...io.source import Box
from ...io.writing import replacing, replacing_folder, uninterrupted
from ...maps.class_maps import ClassMapper
from ...maps.texture_map import WindowMap
from ...typing import Array
from ..overwriting import MAP_MARK
lazy from ...io.formats import geotiff
lazy from ...maps.drawing.colours import class_colours, feature_colours
lazy from ...maps.drawing.overlay import overlay
lazy from ...maps.drawing.pictures import save_png

_IN_MEMORY = 2**25  # Values, which take 128 MiB.


def write_map(path: Path, plan: WindowMap, model: ClassMapper | None) -> None:
    """A `model`'s map holds class numbers, except in ``.npy``, where it holds the labels."""
    classes = [] if model is None else model.classes_.tolist()
    names = ["class"] if classes else plan.features.get_feature_names_out().tolist()
    suffix = path.suffix.lower()
    if suffix == ".zarr":
        _write_zarr(path, plan, names, classes)
        return
    if suffix.startswith(".tif") and len(names) > geotiff.MAX_BANDS:
        raise ValueError(
            f"{path}: a TIFF holds up to {geotiff.MAX_BANDS:,} bands: write .npy or .zarr"
        )

    with replacing(path) as file, _scratch(plan.shape, path.resolve().parent) as values:
        plan.compute(values)
        if suffix == ".npy":
            _write_npy(file, values, model)
        elif suffix == ".png":
            _write_png(file, values, plan, names, classes)
        else:
            _write_tiff(file, values, plan, names, classes)


def _write_npy(file: BinaryIO, values: Array, model: ClassMapper | None) -> None:
    if model is not None:
        numbers = values[..., 0]
        values = model.labels_of(numbers)
        if values.dtype == object:  # Objects would need a pickle.
            values = np.where(np.isnan(numbers), "", values).astype(str)
    np.save(file, values)
    file.write(MAP_MARK.encode())  # Readers stop where the values do.


def _write_png(
    file: BinaryIO, values: Array, plan: WindowMap, names: list[str], classes: list[object]
) -> None:
    coloured = class_colours(values[..., 0], classes) if classes else feature_colours(values, names)
    page = overlay(plan.raster, coloured, window=plan.window, step=plan.step)
    save_png(page, file, software=MAP_MARK)


def _write_tiff(
    file: BinaryIO, values: Array, plan: WindowMap, names: list[str], classes: list[object]
) -> None:
    notes = {f"CLASS_{number}": str(name) for number, name in enumerate(classes)}
    place = geotiff.read_place(plan.raster.source).of_map(plan.window, plan.step)
    geotiff.write_tiff(file, values, names, notes, place, software=MAP_MARK)


def _write_zarr(path: Path, plan: WindowMap, names: list[str], classes: list[object]) -> None:
    notes = {"features": names, "classes": classes, "window": plan.window, "step": plan.step}
    chunks = (*plan.block, plan.shape[2])
    with new_zarr(path, plan.shape, chunks, np.dtype(np.float32), notes) as out:
        plan.compute(out)


@contextmanager
def new_zarr(
    path: Path,
    shape: tuple[int, ...],
    chunks: tuple[int, ...],
    dtype: np.dtype,
    notes: Mapping[str, object],
) -> Iterator[_WholeChunks]:
    """Yield an empty Zarr array, which takes the place of `path` once it has been filled."""
    with replacing_folder(path) as draft:
        with uninterrupted():
            out = zarr.create_array(
                zarr.storage.LocalStore(draft),
                shape=shape,
                chunks=chunks,
                dtype=dtype,
                fill_value=np.nan if dtype.kind == "f" else 0,
                attributes=notes,  # type: ignore[arg-type]
            )
        yield _WholeChunks(out)


class _WholeChunks:
    """A Zarr array that finishes each write before a signal removes its folder.

    Zarr writes on threads of its own, which would otherwise create the folder again.
    """

    def __init__(self, array: zarr.Array) -> None:
        self._array = array
        self.shape = array.shape
        self.dtype = array.dtype
        self.chunks = array.chunks

    def __setitem__(self, cells: Box, values: Array) -> None:
        with uninterrupted():
            self._array[cells] = values


@contextmanager
def _scratch(shape: tuple[int, ...], folder: Path) -> Iterator[Array]:
    """Room for a map: in memory, or for a large one, in a nameless file beside the output."""
    size = math.prod(shape)
    if size <= _IN_MEMORY:
        yield np.empty(shape, np.float32)
        return
    n_bytes = size * np.dtype(np.float32).itemsize
    with tempfile.TemporaryFile(dir=folder) as file:
        # Writing claims the space now. A mapped page that finds the disk full kills the process.
        for start in range(0, n_bytes, _IN_MEMORY):
            file.write(bytes(min(_IN_MEMORY, n_bytes - start)))
        file.flush()
        yield np.memmap(file, np.float32, mode="r+", shape=shape)
