"""Training a classifier on a folder of classes."""

from ....classify.classifier import TextureClassifier
from ....io.folders import load_folder
from ....saving.storage import save
from ....streaming.sequences import ImageSequence
from ... import overwriting
from ...estimators import build_classifier
from ...input_images import class_labels, only_parts, usable_parts
from ...running import Run
from ..interface import Findings, Training
from ..trained import trained


def train(request: Training, run: Run) -> Findings:
    model = build_classifier(request.asked)
    found = load_folder(request.folder)
    overwriting.check_output(
        request.output, overwriting.CLASSIFIER, inputs=found.paths, force=request.force
    )
    parts = [name for name in usable_parts(found) if name != "test"]
    found = only_parts(found, parts, reason="not for training or validation")
    labels = class_labels(found, request.folder)

    def fit(images: ImageSequence) -> TextureClassifier:
        groups = None if found.groups is None else found.groups[images.positions]
        return model.fit(images, labels[images.positions], groups)

    run.on_usable_files(found.paths, fit)
    save(model, request.output)
    return trained(request.output, model.classes_, len(found.paths) - len(run.failures), run)
