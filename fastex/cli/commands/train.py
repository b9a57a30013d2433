"""``fastex train``."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from .. import options
from ..options import BandChoice, ModelOptions
lazy from ..kinds.interface import Training
lazy from ..kinds.segmenter import SEGMENTER
lazy from ..kinds.table import kind_for_folder


def train(
    context: Context,
    folder: options.LabelledFolder,
    output: options.Output,
    scribbles: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Strokes, named as their images are: train a segmenter."),
    ] = None,
    report: options.Report = None,
    force: options.Force = False,
    features: options.Features = "default",
    settings: options.Settings = None,
    invariant: options.Invariant = False,
    classifier: options.Classifier = None,
    channel: options.Channel = None,
    channel_axis: options.ChannelAxis = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Train a classifier on a folder of labelled images, and save it.

    With --scribbles, train a segmenter on any folder of images, or on one image and one file of
    strokes. Its --report shows what it makes of them.
    """
    asked = ModelOptions(
        features=features,
        settings=settings,
        invariant=invariant,
        classifier=classifier,
        bands=BandChoice.parse(channel, channel_axis),
        seed=seed,
    )
    kind = kind_for_folder(folder) if scribbles is None else SEGMENTER
    request = Training(folder, scribbles, asked, output, report, force)
    kind.train.carry_out(request, context, kind.subject)
