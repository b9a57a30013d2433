"""``fastex evaluate``."""

from typing import Annotated, Any

from typer import Option
lazy import numpy as np

from . import options, outputs, terminal
lazy from ..evaluation import evaluate as evaluation
lazy from ..io.folders import load_folder
lazy from . import reports
lazy from .building import build_classifier, build_index
lazy from .paths import labelled, only_parts, usable_parts
lazy from .session import session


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
    bands = options.bands(channel, channel_axis)
    if retrieval:
        model = build_index(features, settings, invariant, classifier, metric, bands, seed)
    elif metric:
        raise ValueError("--metric applies only with --retrieval")
    else:
        model = build_classifier(features, settings, invariant, classifier, bands, seed)
    found = load_folder(folder)
    outputs.check_output(report, outputs.EVALUATION_REPORT, found.paths, force)
    is_trained = bool(classifier) or not retrieval
    names = usable_parts(found)
    tested = names[-1] if len(names) > 1 else None
    found = only_parts(found, names, "in no part that has these classes")
    paths, labels, groups = labelled(found, folder)
    test = (
        np.asarray(found.parts == tested) if tested and is_trained and train_group is None else None
    )
    uses_groups = is_trained and train_per_class is None and test is None
    if uses_groups and groups is not None and not all(groups):
        raise ValueError(
            f"{paths[groups.argmin()]}: is in no group folder, but "
            f"{paths[(groups != '').argmax()]} is: put every image in a group, or none"
        )

    def measure(images: Any, kept: Any) -> Any:
        result = evaluation.evaluate(
            model,
            images,
            labels[kept],
            groups=None if groups is None else groups[kept],
            test=None if test is None else test[kept],
            train_group=train_group,
            train_per_class=train_per_class,
            repeats=repeats,
            k=k,
            random_state=seed,
        )
        if test is not None:
            result.protocol += f", and test on the {tested} part"
        for name in ("copies", "conflicts"):
            result[name] = [[str(paths[kept[i]]) for i in row] for row in result[name]]
        if retrieval:
            result.hardest = [[str(paths[kept[i]]) for i in row] for row in result.hardest]
        else:
            result.mistakes = [
                {"path": str(paths[kept[i]]), "label": str(labels[kept[i]]), "predicted": predicted}
                for i, predicted in result.mistakes
            ]
        return result

    with session(jobs) as run:
        result = run.attempt(paths, measure)
        result.update(features=features, failures=run.failures)
        if as_json:
            terminal.show_json(result)
        else:
            (_show_retrieval if retrieval else _show_accuracy)(result)
            _show_copies(result)
        if report:
            write = reports.write_retrieval if retrieval else reports.write_evaluation
            write(report, folder, result, bands)


def _show_copies(result: Any) -> None:
    if result.n_copies:
        terminal.show(f"Copies found, and never tested against each other: {result.n_copies:,}")
    for paths in result.conflicts:
        terminal.show(f"One picture with different labels: {', '.join(paths)}")


def _show_retrieval(result: Any) -> None:
    rows = [(label, f"{precision:.1%}") for label, precision in result.by_class.items()]
    terminal.show_table(["class", f"precision of the top {result.k}"], rows)
    terminal.show()
    if "accuracy" in result:
        terminal.show(f"The classifier's accuracy is {result.accuracy:.1%}")
    terminal.show(
        f"Top {result.k}: precision {result.precision_at_k:.1%}, recall {result.recall_at_k:.1%}. "
        f"mAP {result.mean_average_precision:.1%} ({result.protocol})"
    )


def _show_accuracy(result: Any) -> None:
    rows = [(f.name, f.n_train, f.n_test, f"{f.accuracy:.1%}") for f in result.folds]
    terminal.show_table(["tested on", "train", "test", "accuracy"], rows)
    terminal.show()
    terminal.show_table(
        ["class", "accuracy"], [(k, f"{v:.1%}") for k, v in result.by_class.items()]
    )
    terminal.show()
    terminal.show(
        f"Accuracy {result.accuracy:.1%}, balanced accuracy {result.balanced_accuracy:.1%} "
        f"({result.protocol})"
    )
