"""Labelling images with a classifier, and saying how far each label can be trusted."""

from typing import Any, TypedDict

from ....classify.classifier import TextureClassifier
from ....streaming.sequences import ImageSequence
from ....text import counted
from ....typing import Array
from ... import terminal
from ...options import BandChoice
from ...running import Run
from ...writers import csv_files, reports
from ..interface import Findings, Prediction

_FLAGS = {True: "yes", False: "no", None: ""}


class _Answer(TypedDict):
    path: str
    label: object
    confidence: float | None  # None if the classifier has no probabilities.
    unfamiliar: bool | None  # None for a model of format 1, as is the familiarity.
    familiarity: float | None


def predict(request: Prediction[TextureClassifier], run: Run) -> Findings:
    model = request.model
    answers = run.on_usable_files(request.paths, lambda images: _answers(model, images))
    if answers[0]["unfamiliar"] is None:
        terminal.say("This model does not know which images are unfamiliar. A new fit gives that.")
    if request.output is not None:
        csv_files.write_records(request.output, [_as_record(answer) for answer in answers])

    bands = BandChoice(model.channel, model.channel_axis)
    return Findings(
        {"predictions": answers, "failures": run.failures},
        show=lambda: _show(answers),
        write_report=lambda path: reports.write_predictions(
            path, request.model_path, answers, run.failures, bands
        ),
    )


def _answers(model: TextureClassifier, images: ImageSequence) -> list[_Answer]:
    def entry(column: Array | None, index: int) -> Any:
        return None if column is None else column.item(index)

    found = model.assess(images)
    is_unfamiliar = found.is_unfamiliar
    return [
        _Answer(
            path=images.name(index),
            label=entry(found.labels, index),
            confidence=entry(found.confidence, index),
            unfamiliar=entry(is_unfamiliar, index),
            familiarity=entry(found.familiarity, index),
        )
        for index in range(len(images))
    ]


def _as_record(answer: _Answer) -> dict[str, object]:
    path = csv_files.path_cell(answer["path"])
    return {**answer, "path": path, "label": csv_files.label_cell(answer["label"])}


def _show(answers: list[_Answer]) -> None:
    rows = []
    for answer in answers:
        confidence = terminal.percent(answer["confidence"])
        rows.append((answer["path"], answer["label"], confidence, _FLAGS[answer["unfamiliar"]]))
    terminal.show_table(["path", "label", "confidence", "unfamiliar"], rows)
    if n_unfamiliar := sum(bool(answer["unfamiliar"]) for answer in answers):
        images = counted(len(answers), "image")
        terminal.say(
            f"Unlike the training images, and perhaps of no class: {n_unfamiliar:,} of {images}."
        )
