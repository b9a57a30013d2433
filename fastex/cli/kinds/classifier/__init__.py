"""A classifier, on the command line."""

from ....classify.classifier import TextureClassifier
from ... import overwriting
from ..interface import Handler, Kind
from ..windows import MAP_WINDOWS
from . import evaluation, prediction, training

_BUILDING = "--features --set --rotation-invariant --classifier"
_MEASURING = "--retrieval -k --metric --train-group --train-per-class --repeats --no-shifts"

CLASSIFIER = Kind(
    subject="a classifier",
    model_class=TextureClassifier,
    owns_folder=lambda folder: True,
    predictions=overwriting.LABEL_TABLE,
    train=Handler(training.train, _BUILDING),
    evaluate=Handler(evaluation.evaluate, f"{_BUILDING} {_MEASURING} --report"),
    predict=Handler(prediction.predict, "--scheduler --report"),
    map=MAP_WINDOWS,
)
