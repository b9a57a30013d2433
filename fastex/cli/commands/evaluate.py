"""``fastex evaluate``."""

from pathlib import Path
from typing import Annotated

from typer import Option
lazy import numpy as np
lazy from sklearn.utils import Bunch

from .. import options, overwriting, terminal
from ..options import BandChoice, ModelOptions
lazy from ...evaluation import evaluate as evaluation
lazy from ...io.folders import load_folder
lazy from ...streaming.sequences import ImageSequence
lazy from ...typing import Array
lazy from ..estimators import build_classifier, build_index
lazy from ..input_images import class_labels, only_parts, usable_parts
lazy from ..running import running
lazy from ..writers import reports


def evaluate(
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
    a time if there are groups, and otherwise there are five stratified folds.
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
    if metric and not retrieval:
        raise ValueError("--metric applies only with --retrieval")
    model = build_index(asked) if retrieval else build_classifier(asked)

    found = load_folder(folder)
    overwriting.check_output(report, overwriting.EVALUATION_REPORT, inputs=found.paths, force=force)
    parts = usable_parts(found)
    found = only_parts(found, parts, reason="in no part that has these classes")
    labels = class_labels(found, folder)

    is_trained = bool(classifier) or not retrieval
    is_tested = None
    if len(parts) > 1 and is_trained and train_group is None:
        is_tested = np.asarray(found.parts == parts[-1])
    elif is_trained and train_per_class is None and found.groups is not None:
        _check_all_grouped(found.paths, found.groups)

    def measure(images: ImageSequence) -> Bunch:
        kept = images.positions
        result = evaluation.evaluate(
            model,
            images,
            labels[kept],
            groups=None if found.groups is None else found.groups[kept],
            test=None if is_tested is None else is_tested[kept],
            train_group=train_group,
            train_per_class=train_per_class,
            repeats=repeats,
            k=k,
            random_state=seed,
        )
        _name_images(result, images, labels[kept], retrieval)
        return result

    with running(jobs) as run:
        result = run.on_usable_files(found.paths, measure)
        if is_tested is not None:
            result.protocol += f", and test on the {parts[-1]} part"
        result.update(features=features, failures=run.failures)
        if as_json:
            terminal.show_json(**result)
        else:
            show_scores = _show_retrieval if retrieval else _show_accuracy
            show_scores(result)
            _show_copies(result)
        if report:
            write = reports.write_retrieval if retrieval else reports.write_evaluation
            write(report, folder, result, asked.bands)


def _check_all_grouped(paths: list[Path], groups: Array) -> None:
    is_grouped = groups != ""
    if not is_grouped.all():
        raise ValueError(
            f"{paths[is_grouped.argmin()]}: is in no group folder, but "
            f"{paths[is_grouped.argmax()]} is: put every image in a group, or none"
        )


def _name_images(result: Bunch, images: ImageSequence, labels: Array, retrieval: bool) -> None:
    """Put each image's path in the place of its position."""

    def names(positions: list[int]) -> list[str]:
        return [images.name(position) for position in positions]

    result.copies = [names(positions) for positions in result.copies]
    result.conflicts = [names(positions) for positions in result.conflicts]
    if retrieval:
        result.hardest = [names(positions) for positions in result.hardest]
    else:
        result.mistakes = [
            {"path": images.name(position), "label": str(labels[position]), "predicted": predicted}
            for position, predicted in result.mistakes
        ]


def _show_copies(result: Bunch) -> None:
    if result.n_copies:
        terminal.show(f"Copies found, and never tested against each other: {result.n_copies:,}")
    for paths in result.conflicts:
        terminal.show(f"One picture with different labels: {', '.join(paths)}")


def _show_retrieval(result: Bunch) -> None:
    terminal.show_shares(["class", f"precision of the top {result.k}"], result.by_class)
    terminal.show()
    if "accuracy" in result:
        terminal.show(f"The classifier's accuracy is {result.accuracy:.1%}")
    terminal.show(
        f"Top {result.k}: precision {result.precision_at_k:.1%}, recall {result.recall_at_k:.1%}. "
        f"mAP {result.mean_average_precision:.1%} ({result.protocol})"
    )


def _show_accuracy(result: Bunch) -> None:
    rows = [(one.name, one.n_train, one.n_test, f"{one.accuracy:.1%}") for one in result.folds]
    terminal.show_table(["tested on", "train", "test", "accuracy"], rows)
    terminal.show()
    terminal.show_shares(["class", "accuracy"], result.by_class)
    terminal.show()
    terminal.show(
        f"Accuracy {result.accuracy:.1%}, balanced accuracy {result.balanced_accuracy:.1%} "
        f"({result.protocol})"
    )
