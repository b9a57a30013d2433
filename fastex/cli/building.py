"""From options to estimators."""

import ast
from pathlib import Path
from typing import Any

from ..classify.choices import make_classifier
from ..classify.classifier import TextureClassifier
from ..features.names import make_features
from ..features.protocol import ImageEstimator, TextureTransformer
from ..saving.storage import load
from ..search.index import TextureIndex

_WORDS = {"true": True, "false": False, "none": None}


def build_classifier(
    features: str,
    settings: list[str] | None,
    invariant: bool,
    classifier: str | None,
    bands: dict[str, Any],
    seed: int,
) -> TextureClassifier:
    transformer = make_features(features, seed, invariant)
    parts = {
        "features": transformer,
        "classifier": make_classifier(classifier, transformer.scaling, seed),
    }
    apply_settings(settings, parts)
    return TextureClassifier(**parts, **bands, random_state=seed)


def build_index(
    features: str,
    settings: list[str] | None,
    invariant: bool,
    classifier: str | None,
    metric: str | None,
    bands: dict[str, Any],
    seed: int,
) -> TextureIndex:
    parts = {"features": make_features(features, seed, invariant)}
    if classifier is not None:
        parts["classifier"] = make_classifier(classifier, parts["features"].scaling, seed)
    index = TextureIndex(**parts, metric=metric, **bands, random_state=seed)
    apply_settings(settings, parts | {"index": index})
    return index


def build_features(
    features: str | None,
    settings: list[str] | None,
    invariant: bool,
    bands: dict[str, Any],
    seed: int,
) -> TextureTransformer:
    transformer = make_features(features or "table", seed, invariant).set_params(**bands)
    apply_settings(settings, {"features": transformer})
    return transformer


def load_features(
    path: Path,
    features: str | None,
    settings: list[str] | None,
    invariant: bool,
    bands: dict[str, Any],
) -> tuple[Any, TextureTransformer]:
    """Load any model, and return it and its features. The options must not ask for others."""
    model = load(path)
    stored = getattr(model, "features_", model)
    if not isinstance(stored, TextureTransformer):
        raise ValueError(f"{path}: holds a {type(model).__name__}, which describes no images")
    asked = make_features(stored, rotation_invariant=invariant)
    apply_settings(settings, {"features": asked})
    is_other_kind = features is not None and type(make_features(features)) is not type(stored)
    if is_other_kind or repr(asked.get_params()) != repr(stored.get_params()):
        raise ValueError(f"{path}: has other features than these options ask for: drop them")

    if model.channel is not None:
        stored.channel = model.channel
    if model.channel_axis != -1:
        stored.channel_axis = model.channel_axis
    return model, stored.set_params(**bands)


def describe(index: TextureIndex) -> str:
    """An index's settings, spelt the same whether its parts were given by name or not."""
    features = make_features(index.features, index.random_state, index.rotation_invariant)
    classifier = index.classifier and make_classifier(
        index.classifier, features.scaling, index.random_state
    )
    parts = [part and (type(part), part.get_params()) for part in (features, classifier)]
    return repr([parts, index._resolve(features), index.channel, index.channel_axis])


def load_as[Model: ImageEstimator](kind: type[Model], path: Path, bands: dict[str, Any]) -> Model:
    """Load a model of one kind. It keeps its own choice of bands unless another is given."""
    model = load(path)
    if not isinstance(model, kind):
        raise ValueError(f"{path}: holds a {type(model).__name__}, not a {kind.__name__}")
    return model.set_params(**bands)


def apply_settings(settings: list[str] | None, parts: dict[str, Any]) -> None:
    """Give each ``name=value`` to the first part that has it. ``classifier__name`` picks a part."""
    owners: dict[str, tuple[Any, str]] = {}
    for role, part in parts.items():
        for name in part.get_params(deep=False):
            owners[f"{role}__{name}"] = part, name
            owners.setdefault(name, (part, name))
    for setting in settings or ():
        name, equals, text = (piece.strip() for piece in setting.partition("="))
        if not equals:
            raise ValueError(f"--set {setting}: write it as PARAMETER=VALUE")
        if (name := name.replace("-", "_")) not in owners:
            known = ", ".join(one for one in owners if "__" not in one)
            raise ValueError(f"--set {name}: no such parameter: choose from {known}")
        part, name = owners[name]
        part.set_params(**{name: _parse(text)})


def _parse(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError:
        return _WORDS.get(text.lower(), text)
