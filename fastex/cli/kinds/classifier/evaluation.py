"""Measuring a classifier, or search, on a folder of classes."""

from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from ....evaluation import evaluate as evaluation
from ....io.folders import load_folder
from ....streaming.sequences import ImageSequence
from ....text import counted
from ....typing import Array
from ... import overwriting, terminal
from ...estimators import build_classifier, build_index
from ...input_images import class_labels, only_parts, usable_parts
from ...running import Run
from ...writers import reports
from ..copies import name_copies, show_copies
from ..interface import Evaluation, Findings


def evaluate(request: Evaluation, run: Run) -> Findings:
    folder = request.folder
    asked = request.asked
    retrieval = request.retrieval
    if asked.metric and not retrieval:
        raise ValueError("--metric applies only with --retrieval")
    model = build_index(asked) if retrieval else build_classifier(asked)

    found = load_folder(folder)
    overwriting.check_output(
        request.report, overwriting.EVALUATION_REPORT, inputs=found.paths, force=request.force
    )
    parts = usable_parts(found)
    found = only_parts(found, parts, reason="in no part that has these classes")
    labels = class_labels(found, folder)

    is_trained = bool(asked.classifier) or not retrieval
    is_tested = None
    if len(parts) > 1 and is_trained and request.train_group is None:
        is_tested = np.asarray(found.parts == parts[-1])
    elif is_trained and request.train_per_class is None and found.groups is not None:
        _check_all_grouped(found.paths, found.groups)

    def measure(images: ImageSequence) -> Bunch:
        kept = images.positions
        result = evaluation.evaluate(
            model,
            images,
            labels[kept],
            groups=None if found.groups is None else found.groups[kept],
            test=None if is_tested is None else is_tested[kept],
            train_group=request.train_group,
            train_per_class=request.train_per_class,
            repeats=request.repeats,
            k=request.k,
            shifts=request.shifts and not retrieval,
            random_state=asked.seed,
        )
        _name_images(result, images, labels[kept], retrieval)
        return result

    result = run.on_usable_files(found.paths, measure)
    if is_tested is not None:
        result.protocol += f", and test on the {parts[-1]} part"
    result.update(features=asked.features, failures=run.failures)

    def show() -> None:
        show_scores = _show_retrieval if retrieval else _show_accuracy
        show_scores(result)
        show_copies(result)

    write = reports.write_retrieval if retrieval else reports.write_evaluation
    return Findings(result, show, lambda path: write(path, folder, result, asked.bands))


def _check_all_grouped(paths: list[Path], groups: Array) -> None:
    is_grouped = groups != ""
    if not is_grouped.all():
        raise ValueError(
            f"{paths[is_grouped.argmin()]}: is in no group folder, but "
            f"{paths[is_grouped.argmax()]} is: put every image in a group, or none"
        )


def _name_images(result: Bunch, images: ImageSequence, labels: Array, retrieval: bool) -> None:
    """Put each image's path in the place of its position."""
    name_copies(result, images)
    if retrieval:
        result.hardest = [list(map(images.name, positions)) for positions in result.hardest]
    else:
        result.mistakes = [
            {"path": images.name(position), "label": str(labels[position]), "predicted": predicted}
            for position, predicted in result.mistakes
        ]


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
    if result.shifts:
        _show_shifts(list(result.shifts.values()))
        terminal.show()
    terminal.show(
        f"Accuracy {result.accuracy:.1%}, balanced accuracy {result.balanced_accuracy:.1%} "
        f"({result.protocol})"
    )


def _show_shifts(shifts: list[Bunch]) -> None:
    rows = [["none", terminal.percent(shifts[0].clean_accuracy), ""]]
    for shift in shifts:
        refusals = f" ({shift.n_refused:,} refused)" if shift.n_refused else ""
        loss = f"{100 * shift.loss:.1f}{refusals}"
        rows.append([shift.description, terminal.percent(shift.accuracy), loss])
    images = counted(shifts[0].n_images, "test image")
    terminal.show_table([f"shift, on {images}", "accuracy", "points lost"], rows)
