"""``fastex map``."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .. import options, overwriting, terminal
from ..options import BandChoice, ModelOptions
lazy from ...features.protocol import TextureTransformer
lazy from ...io.labels import MaskImage
lazy from ...io.reading import open_source
lazy from ...maps.class_maps import ClassMapper
lazy from ...maps.preparing import open_raster
lazy from ...maps.texture_map import WindowMap
lazy from ...streaming.raster import Raster
lazy from ..estimators import build_features, load_features
lazy from ..running import running
lazy from ..writers.maps import write_map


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
    overwriting.check_output(output, overwriting.MAP, inputs=inputs, force=force)
    asked = ModelOptions(
        features=features,
        settings=settings,
        invariant=invariant,
        bands=BandChoice.parse(channel, channel_axis),
        seed=seed,
    )
    with running(jobs):
        transformer, class_mapper = _what_maps(asked, model)
        with _open_with_mask(image, transformer, mask, nodata) as raster:
            height, width = raster.shape
            if min(height, width) < window:
                raise ValueError(f"{image}: is {height}×{width} pixels, smaller than the window")
            if class_mapper is None:
                plan = WindowMap(raster, transformer, window, step)
            else:
                plan = class_mapper.class_map(raster, window, step)
            write_map(output, plan, class_mapper)

    rows, cols, depth = plan.shape
    if not as_json:
        content = f"{depth:,} features" if class_mapper is None else "labels"
        terminal.show(f"Wrote {output}: {rows:,}×{cols:,} windows of {content}")
    elif class_mapper is None:
        terminal.show_json(map=str(output), rows=rows, cols=cols, n_features=depth)
    else:
        terminal.show_json(map=str(output), rows=rows, cols=cols, classes=class_mapper.classes_)


def _what_maps(
    asked: ModelOptions, model: Path | None
) -> tuple[TextureTransformer, ClassMapper | None]:
    """The features, and their model if it turns them into classes."""
    if model is None:
        return build_features(asked), None
    loaded, transformer = load_features(model, asked)
    return transformer, loaded if isinstance(loaded, ClassMapper) else None


@contextmanager
def _open_with_mask(
    image: Path, features: TextureTransformer, mask: Path | None, nodata: float | None
) -> Iterator[Raster]:
    with ExitStack() as files:
        counts = None
        if mask is not None:
            source = files.enter_context(open_source(mask, in_pieces=True, as_labels=True))
            counts = MaskImage(source)
        raster = files.enter_context(open_raster(image, features, nodata=nodata))
        if counts and counts.shape != raster.shape:
            raise ValueError(f"{mask}: has shape {counts.shape}, but the image has {raster.shape}")
        raster.mask = counts
        yield raster


def _check_nesting(output: Path, inputs: list[Path]) -> None:
    """A Zarr array is a folder, so one path may lie inside another."""
    target = output.resolve()
    for path in map(Path.resolve, inputs):
        if path in target.parents or target in path.parents:
            raise ValueError(
                f"{output}: is inside an input, or holds one: name another file to write"
            )
