"""``fastex map``."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from . import options, terminal
lazy from ..image.bands import ALL
lazy from ..image.large import open_image
lazy from ..image.raster import Raster
lazy from ..maps import geotiff
lazy from ..maps.windows import WindowMap
lazy from ..models.classifier import TextureClassifier
lazy from .building import build_features, load_features
lazy from .map_files import SUFFIXES, write_map
lazy from .paths import check_output
lazy from .session import session


def map_image(
    image: Annotated[Path, Argument(metavar="IMAGE", help="An image file, .npy or Zarr array.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help=".npy, .tif, .png or .zarr")
    ],
    window: Annotated[int, Option(metavar="N", help="The side of a window, in pixels.")],
    step: Annotated[int | None, Option(metavar="N", help="[default: the window]")] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="A classifier, for labels; or saved features.")
    ] = None,
    mask: Annotated[
        Path | None, Option(metavar="FILE", help="An image that is 0 where pixels do not count.")
    ] = None,
    nodata: Annotated[
        float | None, Option(metavar="VALUE", help="[default: the GeoTIFF's own]")
    ] = None,
    features: options.TableFeatures = None,
    settings: options.Settings = None,
    invariant: options.Invariant = False,
    channel: options.Channel = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Map labels or features across an image of any size."""
    _check_output(output, SUFFIXES, [path for path in (image, model, mask) if path])
    with session(jobs), ExitStack() as files:
        classifier: Any = None
        if model is None:
            transformer = build_features(features, settings, invariant, seed)
        else:
            loaded, bands = load_features(model, channel, features, settings, invariant)
            if bands.channel == ALL:
                raise ValueError(f"{model}: has features for several bands, but a map takes one")
            transformer, channel = bands.bands_[0], bands.channel
            classifier = loaded if isinstance(loaded, TextureClassifier) else None

        tags, pixels = geotiff.read_tags(image), files.enter_context(open_image(image, channel))
        counts = mask and files.enter_context(open_image(mask, as_mask=True))
        if counts and counts.shape != pixels.shape[:2]:
            raise ValueError(
                f"{mask}: has shape {counts.shape}, but the image has {pixels.shape[:2]}"
            )
        raster = Raster(pixels, counts, geotiff.declared_nodata(tags) if nodata is None else nodata)
        if min(raster.shape) < window:
            raise ValueError(
                f"{image}: is {raster.shape[0]}×{raster.shape[1]} pixels, smaller than the window"
            )
        plan = (
            classifier.class_map(raster, window, step)
            if classifier
            else WindowMap(raster, transformer, window, step)
        )
        write_map(output, plan, classifier, tags)

    rows, cols, depth = plan.shape
    if as_json:
        classes = {"classes": classifier.classes_} if classifier else {"n_features": depth}
        terminal.show_json({"map": str(output), "rows": rows, "cols": cols} | classes)
    else:
        content = "labels" if classifier else f"{depth:,} features"
        terminal.show(f"Wrote {output}: {rows:,}×{cols:,} windows of {content}")


def _check_output(output: Path, suffixes: tuple[str, ...], inputs: list[Path]) -> None:
    if any(
        path.resolve() in output.resolve().parents or output.resolve() in path.resolve().parents
        for path in inputs
    ):
        raise ValueError(f"{output}: is inside an input, or holds one: name another file to write")
    is_store = output.suffix.lower() == ".zarr" and output.exists()
    if is_store:
        notes = output / "zarr.json"
        if not notes.is_file() or "window" not in json.loads(notes.read_bytes()).get(
            "attributes", {}
        ):
            raise ValueError(f"{output}: exists, and is not a fastex map: name another to write")
    check_output(output, inputs, suffixes, may_be_folder=is_store)
