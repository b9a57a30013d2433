"""``fastex evaluate``."""

from typing import Annotated, Any

from typer import Option

from . import options, terminal


def evaluate(
    folder: options.LabelledFolder,
    train_group: Annotated[
        str | None, Option(metavar="NAME", help="Train on this group, and test on the rest.")
    ] = None,
    train_per_class: Annotated[
        int | None, Option(metavar="N", help="Train on N random images of each class.")
    ] = None,
    repeats: Annotated[int, Option(metavar="R", help="Repeat with new splits and seeds.")] = 1,
    report: options.Report = None,
    features: options.Features = "default",
    settings: options.Settings = None,
    classifier: options.Classifier = None,
    channel: options.Channel = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Measure accuracy on a folder of labelled images.

    One group is left out at a time if there are groups. Otherwise there are five stratified folds.
    """
    from ..models import evaluation
    from .building import build_classifier
    from .paths import check_output, labelled_folder
    from .session import session

    model = build_classifier(features, settings, classifier, channel, seed)
    paths, labels, groups = labelled_folder(folder)
    check_output(report, paths)
    if groups is not None and not all(groups) and train_per_class is None:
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
            train_group=train_group,
            train_per_class=train_per_class,
            repeats=repeats,
            random_state=seed,
        )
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
            _show_accuracy(result)
        if report:
            from .reports import write_evaluation

            write_evaluation(report, folder, result, channel)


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
