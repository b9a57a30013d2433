"""Computing a map into a file of the format that its name asks for."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
lazy import zarr

from ..checks import Array
from ..io.writing import replacing, replacing_folder
from ..maps.windows import WindowMap
from . import overlay
lazy from ..io import geotiff

SUFFIXES = (".npy", ".tif", ".tiff", ".png", ".zarr")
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

    with _scratch(plan.shape, path.resolve().parent) as values, replacing(path) as file:
        plan.compute(values)
        if suffix == ".npy":
            labels = classifier.labels_of(values[..., 0]) if classes else values
            np.save(
                file,
                np.where(np.isnan(values[..., 0]), "", labels).astype(str)
                if labels.dtype == object
                else labels,
            )
        elif suffix == ".png":
            colours, legend = (
                overlay.class_colours(values[..., 0], classes)
                if classes
                else overlay.feature_colours(values, names)
            )
            overlay.overlay(plan.raster, colours, legend, plan.window, plan.step).save(file, "PNG")
        else:
            notes = {f"CLASS_{number}": str(name) for number, name in enumerate(classes)}
            place = geotiff.read_place(plan.raster.source).of_map(plan.window, plan.step)
            geotiff.write_tiff(file, values, names, notes, place)


def _write_zarr(path: Path, plan: WindowMap, notes: dict[str, Any]) -> None:
    with replacing_folder(path) as draft:
        out = zarr.create_array(
            str(draft),
            shape=plan.shape,
            chunks=(plan.block, plan.block, plan.shape[2]),
            dtype="float32",
            fill_value=np.nan,
            attributes=notes | {"window": plan.window, "step": plan.step},
        )
        plan.compute(out)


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
