"""``fastex map``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from .. import options, overwriting
from ..options import BandChoice, ModelOptions
lazy from ...saving.storage import load
lazy from ..kinds.interface import MapMaking
lazy from ..kinds.table import kind_of_model
lazy from ..kinds.windows import MAP_WINDOWS


def map_image(
    context: Context,
    image: Annotated[Path, Argument(metavar="IMAGE", help="An image file, .npy or Zarr array.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help=".npy, .tif, .png or .zarr")
    ],
    window: Annotated[
        int | None,
        Option(metavar="N", help="The side of a window, in pixels. A segmenter has none."),
    ] = None,
    force: options.Force = False,
    step: Annotated[int | None, Option(metavar="N", help="[default: the window]")] = None,
    model: Annotated[
        Path | None,
        Option(metavar="FILE", help="A classifier or a segmenter, for labels; or saved features."),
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
    overwriting.check_nesting(output, inputs)
    overwriting.check_output(output, overwriting.MAP, inputs=inputs, force=force)
    asked = ModelOptions(
        features=features,
        settings=settings,
        invariant=invariant,
        bands=BandChoice.parse(channel, channel_axis),
        seed=seed,
    )
    loaded = None if model is None else load(model)
    request = MapMaking(loaded, model, image, mask, nodata, window, step, asked, output)
    if kind := kind_of_model(loaded):
        kind.map.carry_out(request, context, kind.subject)
    else:
        MAP_WINDOWS.carry_out(request, context, "a map of features")
