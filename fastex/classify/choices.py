"""What a `classifier=` argument may be."""

from typing import Any

from sklearn.base import clone

from ..checks import valid_choice
from ..typing import Seed
from .forest import RandomForest
from .svm import LinearSVM


def make_classifier(classifier: Any, scaling: str | None, random_state: Seed) -> Any:
    """Return a new, unfitted classifier for a name, or a copy of the one given."""
    if hasattr(classifier, "fit"):
        made = clone(classifier)
    elif valid_choice("classifier", classifier, (None, "svm", "forest")) == "forest":
        made = RandomForest(random_state=random_state)
    else:
        made = LinearSVM(scaling=scaling)
    if isinstance(made, LinearSVM | RandomForest):
        made.check_parameters()
    return made


def check_classifier(classifier: Any, n_features: int) -> None:
    if (
        not isinstance(classifier, LinearSVM | RandomForest)
        or classifier.n_features_in_ != n_features
    ):
        raise ValueError("the classifier does not match the features")
    classifier.check_state()
