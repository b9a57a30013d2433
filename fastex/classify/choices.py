"""What a `classifier=` argument may be, and what models ask of one."""

from typing import Any, Literal, Protocol, runtime_checkable

from sklearn.base import clone, is_classifier

from ..checks import valid_choice
from ..typing import Array, Seed
from .forest import RandomForest
from .svm import LinearSVM


class Classifier(Protocol):
    """Any library's classifier of vectors, in scikit-learn's style."""

    def fit(self, X: Any, y: Any, /) -> object: ...

    def predict(self, X: Any, /) -> Array: ...


@runtime_checkable
class CheckedClassifier(Classifier, Protocol):
    """One that can be checked before any work is done, and after it has been loaded."""

    def check_parameters(self) -> None: ...

    def check_state(self) -> None: ...


type ClassifierLike = Literal["svm", "forest"] | Classifier


def make_classifier(
    classifier: ClassifierLike | str | None,
    scaling: str | None,
    random_state: Seed,
    loss: str = "squared_hinge",
) -> Any:
    """Return a new, unfitted classifier for a name, or a copy of the one given."""
    if hasattr(classifier, "fit"):
        made = clone(classifier)
    elif valid_choice("classifier", classifier, (None, "svm", "forest")) == "forest":
        made = RandomForest(random_state=random_state)
    else:
        made = LinearSVM(loss=loss, scaling=scaling)
    if isinstance(made, CheckedClassifier):
        made.check_parameters()
    return made


def fit_classifier(classifier: Any, vectors: Array, labels: Array, groups: object) -> None:
    """Fit it, with the groups if it says that it calibrates by them."""
    if getattr(classifier, "calibrates_by_groups", False):
        classifier.fit(vectors, labels, groups=groups)
    else:
        classifier.fit(vectors, labels)


def check_classifier(classifier: object, n_features: int) -> None:
    """Raise `ValueError` unless a loaded classifier is whole, and takes vectors of this length."""
    fits = getattr(classifier, "n_features_in_", None) == n_features and is_classifier(classifier)
    if not (fits and isinstance(classifier, CheckedClassifier)):
        raise ValueError("the classifier does not match the features")
    classifier.check_state()
