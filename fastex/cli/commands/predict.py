"""``fastex predict``."""

from pathlib import Path
from typing import Annotated, TypedDict

from typer import Argument

from .. import options, terminal
from ..options import BandChoice
lazy from ...classify.classifier import TextureClassifier
lazy from ...streaming.sequences import ImageSequence
lazy from ..estimators import load_as
lazy from ..input_images import image_paths
lazy from ..running import running


class _Prediction(TypedDict):
    path: str | None
    label: object
    confidence: float


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from fastex train.")],
    given: options.Images,
    channel: options.Channel = None,
    channel_axis: options.ChannelAxis = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Label images with a saved classifier."""
    with running(jobs, scheduler) as run:
        classifier = load_as(TextureClassifier, model, BandChoice.parse(channel, channel_axis))
        paths = image_paths(given)
        predictions = run.on_usable_files(paths, lambda images: _predict(classifier, images))
        if as_json:
            terminal.show_json(predictions=predictions, failures=run.failures)
        else:
            rows = [(one["path"], one["label"], f"{one['confidence']:.1%}") for one in predictions]
            terminal.show_table(["path", "label", "confidence"], rows)


def _predict(classifier: TextureClassifier, images: ImageSequence) -> list[_Prediction]:
    shares = classifier.predict_proba(images)
    labels = classifier.classes_[shares.argmax(axis=1)].tolist()
    confidences = shares.max(axis=1).tolist()
    return [
        _Prediction(path=path, label=label, confidence=confidence)
        for path, label, confidence in zip(images.paths(), labels, confidences, strict=True)
    ]
