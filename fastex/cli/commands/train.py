"""``fastex train``."""

from .. import options, overwriting, terminal
from ..options import BandChoice, ModelOptions
lazy from ...classify.classifier import TextureClassifier
lazy from ...io.folders import load_folder
lazy from ...saving.storage import save
lazy from ...streaming.sequences import ImageSequence
lazy from ..estimators import build_classifier
lazy from ..input_images import class_labels, only_parts, usable_parts
lazy from ..running import running

_CLASSES_SHOWN = 8  # About a line of them.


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
    asked = ModelOptions(
        features=features,
        settings=settings,
        invariant=invariant,
        classifier=classifier,
        bands=BandChoice.parse(channel, channel_axis),
        seed=seed,
    )
    model = build_classifier(asked)
    found = load_folder(folder)
    overwriting.check_output(output, overwriting.CLASSIFIER, inputs=found.paths, force=force)
    parts = [name for name in usable_parts(found) if name != "test"]
    found = only_parts(found, parts, reason="not for training or validation")
    labels = class_labels(found, folder)

    def fit(images: ImageSequence) -> TextureClassifier:
        groups = None if found.groups is None else found.groups[images.positions]
        return model.fit(images, labels[images.positions], groups)

    with running(jobs) as run:
        run.on_usable_files(found.paths, fit)
        save(model, output)
        n_images = len(found.paths) - len(run.failures)
        classes = model.classes_
        if as_json:
            terminal.show_json(
                model=str(output), n_images=n_images, classes=classes, failures=run.failures
            )
            return
        shown = ", ".join(classes[:_CLASSES_SHOWN])
        if len(classes) > _CLASSES_SHOWN:
            shown += ", …"
        terminal.show(f"Trained on {n_images:,} images in {len(classes)} classes: {shown}")
        terminal.show(f"Saved {output}")
