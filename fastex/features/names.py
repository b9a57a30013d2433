"""The one table of feature names, for `features=` and ``--features``."""

from typing import Any

from sklearn.base import clone

from ..checks import Seed, valid_choice
from .base import TextureTransformer
from .dmd import DMDFisher

FEATURES: dict[str, type[TextureTransformer]] = {
    "default": DMDFisher,
    "dmd": DMDFisher,
}


def make_features(features: Any, random_state: Seed = 0) -> Any:
    """Return a new, unfitted transformer for a name, or a copy of the one given."""
    if hasattr(features, "fit") and hasattr(features, "transform"):
        return clone(features)
    transformer = FEATURES[valid_choice("features", features, FEATURES)]()
    if "random_state" in transformer.get_params():
        transformer.set_params(random_state=random_state)
    return transformer
