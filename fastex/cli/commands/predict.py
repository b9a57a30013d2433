"""``fastex predict``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from .. import options, overwriting
from ..options import BandChoice
lazy from ...saving.storage import load
lazy from ..estimators import with_bands
lazy from ..input_images import image_paths
lazy from ..kinds.interface import Prediction
lazy from ..kinds.table import kind_of_model
lazy from ..map_folder import without_earlier_maps


def predict(
    context: Context,
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from fastex train.")],
    given: options.Images,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.csv", help="Write a row for each image."),
    ] = None,
    maps: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write a segmenter's label images here.")
    ] = None,
    report: options.Report = None,
    force: options.Force = False,
    channel: options.Channel = None,
    channel_axis: options.ChannelAxis = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Label images with a saved classifier or segmenter.

    A classifier gives each image's label, its confidence, and whether the image is unfamiliar. A
    segmenter gives each class's share of the area.
    """
    bands = BandChoice.parse(channel, channel_axis)
    loaded = load(model)
    kind = kind_of_model(loaded)
    if kind is None:
        raise ValueError(f"{model}: holds a {type(loaded).__name__}, not a model from fastex train")
    paths = image_paths(given)
    if maps is not None:
        paths = without_earlier_maps(paths, given, maps)

    inputs = [model, *paths]
    overwriting.check_output(output, kind.predictions, inputs=inputs, force=force)
    overwriting.check_output(report, overwriting.PREDICTION_REPORT, inputs=inputs, force=force)
    request = Prediction(with_bands(loaded, bands), model, paths, output, maps, force)
    kind.predict.carry_out(request, context, kind.subject)
