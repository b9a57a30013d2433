"""``fastex evaluate``."""

from typing import Annotated

from typer import Context, Option

from .. import options
from ..options import BandChoice, ModelOptions
lazy from ..kinds.interface import Evaluation
lazy from ..kinds.table import kind_for_folder


def evaluate(
    context: Context,
    folder: options.LabelledFolder,
    retrieval: Annotated[
        bool, Option("--retrieval", help="Measure search, with each image a query.")
    ] = False,
    k: Annotated[int, Option("-k", metavar="N", help="Results for each query, in retrieval.")] = 20,
    train_group: Annotated[
        str | None, Option(metavar="NAME", help="Train on this group, and test on the rest.")
    ] = None,
    train_per_class: Annotated[
        int | None, Option(metavar="N", help="Train on N random images of each class.")
    ] = None,
    repeats: Annotated[int, Option(metavar="R", help="Repeat with new splits and seeds.")] = 1,
    no_shifts: Annotated[
        bool, Option("--no-shifts", help="Do not measure what blur, noise and the like cost.")
    ] = False,
    report: options.Report = None,
    force: options.Force = False,
    features: options.Features = "default",
    settings: options.Settings = None,
    invariant: options.Invariant = False,
    classifier: options.Classifier = None,
    metric: options.Metric = None,
    channel: options.Channel = None,
    channel_axis: options.ChannelAxis = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Measure accuracy on a folder of labelled images.

    A test part is tested on, or else a validation part. Without either, one group is left out at
    a time if there are groups, and otherwise there are five stratified folds. Up to 200
    test images are also classified under blur, noise and other shifts.

    A folder that holds images/ and labels/, and perhaps scribbles/, measures a segmenter.
    """
    asked = ModelOptions(
        features=features,
        settings=settings,
        invariant=invariant,
        classifier=classifier,
        metric=metric,
        bands=BandChoice.parse(channel, channel_axis),
        seed=seed,
    )
    request = Evaluation(
        folder=folder,
        asked=asked,
        retrieval=retrieval,
        k=k,
        train_group=train_group,
        train_per_class=train_per_class,
        repeats=repeats,
        shifts=not no_shifts,
        report=report,
        force=force,
    )
    kind = kind_for_folder(folder)
    kind.evaluate.carry_out(request, context, kind.subject)
