"""``fastex map``."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options, outputs, terminal
lazy from ..classify.classifier import TextureClassifier
lazy from ..io.labels import MaskImage
lazy from ..io.reading import open_source
lazy from ..maps.preparing import open_raster
lazy from ..maps.texture_map import WindowMap
lazy from .building import build_features, load_features
lazy from .map_files import write_map
lazy from .session import session


def map_image(
    image: Annotated[Path, Argument(metavar="IMAGE", help="An image file, .npy or Zarr array.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help=".npy, .tif, .png or .zarr")
    ],
    window: Annotated[int, Option(metavar="N", help="The side of a window, in pixels.")],
    force: options.Force = False,
    step: Annotated[int | None, Option(metavar="N", help="[default: the window]")] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="A classifier, for labels; or saved features.")
    ] = None,
    mask: Annotated[
        Path | None, Option(metavar="FILE", help="An image that is 0 where pixels do not count.")
    ] = None,
    nodata: Annotated[
        float | None, Option(metavar="VALUE", help="[default: the file's own]")
    ] = None,
    features: options.TableFeatures = None,
    settings: options.Settings = None,
    invariant: options.Invariant = False,
    channel: options.Channel = None,
    channel_axis: options.ChannelAxis = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Map labels or features across an image of any size."""
    inputs = [path for path in (image, model, mask) if path]
    _check_nesting(output, inputs)
    outputs.check_output(output, outputs.MAP, inputs, force)
    bands = options.bands(channel, channel_axis)
    with session(jobs), ExitStack() as files:
        loaded = None
        if model is None:
            transformer = build_features(features, settings, invariant, bands, seed)
        else:
            loaded, transformer = load_features(model, features, settings, invariant, bands)
        classifier = loaded if isinstance(loaded, TextureClassifier) else None

        counts = None
        if mask is not None:
            counts = MaskImage(
                files.enter_context(open_source(mask, in_pieces=True, as_labels=True))
            )
        raster = files.enter_context(open_raster(image, transformer, nodata=nodata))
        if counts and counts.shape != raster.shape:
            raise ValueError(f"{mask}: has shape {counts.shape}, but the image has {raster.shape}")
        raster.mask = counts
        if min(raster.shape) < window:
            raise ValueError(
                f"{image}: is {raster.shape[0]}×{raster.shape[1]} pixels, smaller than the window"
            )
        plan = (
            classifier.class_map(raster, window, step)
            if classifier
            else WindowMap(raster, transformer, window, step)
        )
        write_map(output, plan, classifier)

    rows, cols, depth = plan.shape
    if as_json:
        classes = {"classes": classifier.classes_} if classifier else {"n_features": depth}
        terminal.show_json({"map": str(output), "rows": rows, "cols": cols} | classes)
    else:
        content = "labels" if classifier else f"{depth:,} features"
        terminal.show(f"Wrote {output}: {rows:,}×{cols:,} windows of {content}")


def _check_nesting(output: Path, inputs: list[Path]) -> None:
    """A Zarr array is a folder, so one path may lie inside another."""
    if any(
        path.resolve() in output.resolve().parents or output.resolve() in path.resolve().parents
        for path in inputs
    ):
        raise ValueError(f"{output}: is inside an input, or holds one: name another file to write")
