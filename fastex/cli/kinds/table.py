"""Every kind of model, and which of them a folder or a saved model is for."""

from pathlib import Path
from typing import Any

from .classifier import CLASSIFIER
from .interface import Kind
from .segmenter import SEGMENTER

KINDS: list[Kind[Any]] = [SEGMENTER, CLASSIFIER]  # The last takes any folder.


def kind_for_folder(folder: Path) -> Kind[Any]:
    return next(kind for kind in KINDS if kind.owns_folder(folder))


def kind_of_model(model: object) -> Kind[Any] | None:
    return next((kind for kind in KINDS if isinstance(model, kind.model_class)), None)
