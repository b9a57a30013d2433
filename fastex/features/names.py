"""The one table of feature names, for `features=` and ``--features``."""

from typing import Any

from sklearn.base import clone

from ..checks import Seed, valid_choice, valid_flag
from . import patterns
from .base import TextureTransformer
from .dmd import DMDFisher
from .embedding import TextureEmbedding
from .glcm import GLCM
from .table import TextureTable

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


def make_features(features: Any, random_state: Seed = 0, rotation_invariant: bool = False) -> Any:
    """Return a new, unfitted transformer for a name, or a copy of the one given."""
    if hasattr(features, "fit") and hasattr(features, "transform"):
        transformer = clone(features)
    else:
        name = features.lower().replace("_", "-") if isinstance(features, str) else features
        transformer = FEATURES[valid_choice("features", name, FEATURES)]()
        if "random_state" in transformer.get_params():
            transformer.set_params(random_state=random_state)
    if valid_flag("rotation_invariant", rotation_invariant):
        settings: dict[str, Any] = getattr(transformer, "invariant_settings", dict)()
        if not settings:
            raise ValueError(
                f"{type(transformer).__name__} has no rotation-invariant form: "
                "use the default features, or a binary pattern with no grid"
            )
        transformer.set_params(**settings)
    return transformer
