"""The one table of feature names, and what a `features=` argument or ``--features`` may be."""

import re
from typing import TypeIs

from sklearn.base import clone

from ..checks import valid_choice, valid_flag
from ..local.descriptor import LocalDescriptor
from ..typing import Seed, Transformer
from . import patterns
from .default.transformer import TextureEmbedding
from .dmd import DMDFisher
from .fisher_features import DescriptorFisher
from .foreign import as_features
from .glcm import GLCM
from .protocol import TextureTransformer
from .table import TextureTable

type FeaturesLike = str | Transformer | LocalDescriptor

FEATURES: dict[str, type[TextureTransformer]] = {
    "default": TextureEmbedding,
    "dmd": DMDFisher,
    "mrrd": patterns.MRRD,
    "lbp": patterns.LBP,
    "ltp": patterns.LTP,
    "clbp": patterns.CLBP,
    "radial-difference-lbp": patterns.RadialDifferenceLBP,
    "radial-mean-lbp": patterns.RadialMeanLBP,
    "pyramid-lbp": patterns.PyramidLBP,
    "glcm": GLCM,
    "table": TextureTable,
}


def make_features(
    features: FeaturesLike, random_state: Seed = 0, rotation_invariant: bool = False
) -> TextureTransformer:
    """Return new, unfitted features for a name or a local descriptor, or a copy of those given."""
    if isinstance(features, LocalDescriptor):
        transformer = DescriptorFisher(features, random_state=random_state)
    elif _is_transformer(features) and hasattr(features, "fit"):
        transformer = clone(features)
    else:
        name = features.lower().replace("_", "-") if isinstance(features, str) else features
        transformer = FEATURES[valid_choice("features", name, FEATURES)]()
        if "random_state" in transformer.get_params():
            transformer.set_params(random_state=random_state)

    made = as_features(transformer)
    if valid_flag("rotation_invariant", rotation_invariant):
        settings = made.invariant_settings()
        if not settings:
            raise ValueError(
                f"{type(transformer).__name__} has no rotation-invariant form: "
                "use the default features, or a binary pattern with no grid"
            )
        transformer.set_params(**settings)
    return made


def fitted_or_new(features: FeaturesLike) -> TextureTransformer:
    """Return fitted features as they are, and for anything else, new ones that are free to fit."""
    if _is_transformer(features) and (given := as_features(features)).is_fitted():
        return given
    return make_features(features)


def are_feature_columns(names: list[str]) -> bool:
    """Whether every one of these names is that of a column of some features in the table."""
    known = {features.column_pattern for features in FEATURES.values()}
    any_column = "|".join(filter(None, known))
    in_any_band = re.compile(rf"(band\d+_)?({any_column})")
    return all(map(in_any_band.fullmatch, names))


def _is_transformer(features: object) -> TypeIs[Transformer]:
    return hasattr(features, "transform")
