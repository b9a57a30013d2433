"""``fastex train`` and ``fastex predict``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from . import options, outputs, terminal
lazy from ..classify.classifier import TextureClassifier
lazy from ..io.folders import load_folder
lazy from ..saving.storage import save
lazy from .building import build_classifier, load_as
lazy from .paths import image_paths, labelled, only_parts, usable_parts
lazy from .session import session

_CLASSES_SHOWN = 8


def train(
    folder: options.LabelledFolder,
    output: options.Output,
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
    """Train a classifier on a folder of labelled images, and save it."""
    bands = options.bands(channel, channel_axis)
    model = build_classifier(features, settings, invariant, classifier, bands, seed)
    found = load_folder(folder)
    outputs.check_output(output, outputs.CLASSIFIER, found.paths, force)
    names = [name for name in usable_parts(found) if name != "test"]
    found = only_parts(found, names, "not for training or validation")
    paths, labels, groups = labelled(found, folder)
    with session(jobs) as run:
        run.attempt(
            paths,
            lambda images, kept: model.fit(
                images, labels[kept], None if groups is None else groups[kept]
            ),
        )
        save(model, output)
        count, classes = len(paths) - len(run.failures), model.classes_
        if as_json:
            result = {"model": str(output), "n_images": count, "classes": classes}
            terminal.show_json(result | {"failures": run.failures})
        else:
            shown = ", ".join(classes[:_CLASSES_SHOWN]) + ", …" * (len(classes) > _CLASSES_SHOWN)
            terminal.show(f"Trained on {count:,} images in {len(classes)} classes: {shown}")
            terminal.show(f"Saved {output}")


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

    def label(images: Any, kept: Any) -> list[dict[str, Any]]:
        shares = classifier.predict_proba(images)
        labels, confidences = classifier.classes_[shares.argmax(axis=1)], shares.max(axis=1)
        return [
            {"path": str(paths[i]), "label": label, "confidence": confidence}
            for i, label, confidence in zip(
                kept, labels.tolist(), confidences.tolist(), strict=True
            )
        ]

    with session(jobs, scheduler) as run:
        classifier = load_as(TextureClassifier, model, options.bands(channel, channel_axis))
        paths = image_paths(given)
        rows = run.attempt(paths, label)
        if as_json:
            terminal.show_json({"predictions": rows, "failures": run.failures})
        else:
            terminal.show_table(
                ["path", "label", "confidence"],
                [(r["path"], r["label"], f"{r['confidence']:.1%}") for r in rows],
            )
