"""The one table of feature names, for `features=` and ``--features``."""

from typing import Any

from sklearn.base import clone

from ..checks import Seed, valid_choice
from . import patterns
from .base import TextureTransformer
from .dmd import DMDFisher

FEATURES: dict[str, type[TextureTransformer]] = {
    "default": DMDFisher,
    "dmd": DMDFisher,
    "mrrd": patterns.MRRD,
    "lbp": patterns.LBP,
    "ltp": patterns.LTP,
    "clbp": patterns.CLBP,
    "radial-difference-lbp": patterns.RadialDifferenceLBP,
    "radial-mean-lbp": patterns.RadialMeanLBP,
    "pyramid-lbp": patterns.PyramidLBP,
}


def make_features(features: Any, random_state: Seed = 0) -> Any:
    """Return a new, unfitted transformer for a name, or a copy of the one given."""
    if hasattr(features, "fit") and hasattr(features, "transform"):
        return clone(features)
    name = features.lower().replace("_", "-") if isinstance(features, str) else features
    transformer = FEATURES[valid_choice("features", name, FEATURES)]()
    if "random_state" in transformer.get_params():
        transformer.set_params(random_state=random_state)
    return transformer
