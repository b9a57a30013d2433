"""From a command's options to estimators, new or loaded."""

import ast
from pathlib import Path

from sklearn.base import BaseEstimator

from ..classify.choices import make_classifier
from ..classify.classifier import TextureClassifier
from ..features.protocol import ImageEstimator, TextureTransformer
from ..features.registry import make_features
from ..saving.storage import load
from ..search.index import TextureIndex
from ..segment.segmenter import TextureSegmenter
from .options import BandChoice, ModelOptions

_WORDS = {"true": True, "false": False, "none": None}  # In --set, in any letter case.


def build_classifier(asked: ModelOptions) -> TextureClassifier:
    features = _features_of_a_model(asked)
    classifier = make_classifier(asked.classifier, features.scaling, asked.seed, features.loss)
    apply_settings(asked.settings, features=features, classifier=classifier)
    model = TextureClassifier(features, classifier=classifier, random_state=asked.seed)
    return with_bands(model, asked.bands)


def build_index(asked: ModelOptions) -> TextureIndex:
    features = _features_of_a_model(asked)
    classifier = None
    if asked.classifier is not None:
        classifier = make_classifier(asked.classifier, features.scaling, asked.seed)
    index = TextureIndex(
        features, classifier=classifier, metric=asked.metric, random_state=asked.seed
    )
    index = with_bands(index, asked.bands)
    apply_settings(asked.settings, features=features, classifier=classifier, index=index)
    return index


def build_features(asked: ModelOptions) -> TextureTransformer:
    """Features for a table or a map."""
    features = make_features(asked.features or "table", asked.seed, asked.invariant)
    features = with_bands(features, asked.bands)
    apply_settings(asked.settings, features=features)
    return features


def build_segmenter(asked: ModelOptions) -> TextureSegmenter:
    model = with_bands(TextureSegmenter(random_state=asked.seed), asked.bands)
    apply_settings(asked.settings, segmenter=model)
    return model


def features_of(model: object, path: Path, asked: ModelOptions) -> TextureTransformer:
    """The features of any model, which came from `path`. The options must not ask for others."""
    stored = getattr(model, "features_", model)
    if not (isinstance(model, ImageEstimator) and isinstance(stored, TextureTransformer)):
        raise ValueError(f"{path}: holds a {type(model).__name__}, which describes no images")
    if _asks_for_others(asked, stored):
        raise ValueError(f"{path}: has other features than these options ask for: drop them")

    if model.channel is not None:
        stored.channel = model.channel
    if model.channel_axis != -1:
        stored.channel_axis = model.channel_axis
    return with_bands(stored, asked.bands)


def load_as[Model: ImageEstimator](
    kind: type[Model], path: Path, bands: BandChoice | None = None
) -> Model:
    """Load a model of one kind. It keeps its own choice of bands unless another is given."""
    model = load(path)
    if not isinstance(model, kind):
        raise ValueError(f"{path}: holds a {type(model).__name__}, not a {kind.__name__}")
    return model if bands is None else with_bands(model, bands)


def have_same_options(first: TextureIndex, second: TextureIndex) -> bool:
    """Whether two indexes were asked for alike, whether their parts were given by name or not."""
    return _spelt_out(first) == _spelt_out(second)


def apply_settings(settings: list[str] | None, **parts: BaseEstimator | None) -> None:
    """Give each ``name=value`` to the first part that has it. ``classifier__name`` picks a part."""
    owners: dict[str, tuple[BaseEstimator, str]] = {}
    for role, part in parts.items():
        if part is None:
            continue
        for parameter in part.get_params(deep=False):
            owners[f"{role}__{parameter}"] = (part, parameter)
            owners.setdefault(parameter, (part, parameter))

    for setting in settings or ():
        name, equals, text = setting.partition("=")
        if not equals:
            raise ValueError(f"--set {setting}: write it as PARAMETER=VALUE")
        name = name.strip().replace("-", "_")
        if name not in owners:
            known = ", ".join(one for one in owners if "__" not in one)
            raise ValueError(f"--set {name}: no such parameter: choose from {known}")
        owner, parameter = owners[name]
        owner.set_params(**{parameter: _parse_value(text.strip())})


def _features_of_a_model(asked: ModelOptions) -> TextureTransformer:
    name = "default" if asked.features is None else asked.features
    return make_features(name, asked.seed, asked.invariant)


def with_bands[Model: ImageEstimator](model: Model, bands: BandChoice) -> Model:
    if bands.channel is not None:
        model.channel = bands.channel
    if bands.channel_axis is not None:
        model.channel_axis = bands.channel_axis
    return model


def _asks_for_others(asked: ModelOptions, stored: TextureTransformer) -> bool:
    changed = make_features(stored, rotation_invariant=asked.invariant)
    apply_settings(asked.settings, features=changed)
    if asked.features is not None and type(make_features(asked.features)) is not type(stored):
        return True
    return repr(changed.get_params()) != repr(stored.get_params())


def _spelt_out(index: TextureIndex) -> str:
    features = make_features(index.features, index.random_state, index.rotation_invariant)
    parts = [features]
    if index.classifier is not None:
        parts.append(make_classifier(index.classifier, features.scaling, index.random_state))
    parameters = [(type(part), part.get_params()) for part in parts]
    return repr([parameters, index.search_settings(features), index.channel, index.channel_axis])


def _parse_value(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError:
        return _WORDS.get(text.lower(), text)
