"""A segmenter, on the command line."""

from ....segment.segmenter import TextureSegmenter
from ... import overwriting
from ..interface import Handler, Kind
from . import evaluation, labelling, layout, training

SEGMENTER = Kind(
    subject="a segmenter",
    model_class=TextureSegmenter,
    owns_folder=lambda folder: layout.find_layout(folder) is not None,
    predictions=overwriting.AREA_TABLE,
    train=Handler(training.train, "--scribbles --set --report"),
    evaluate=Handler(evaluation.evaluate, "--set --repeats --report"),
    predict=Handler(labelling.predict, "--maps --report"),
    map=Handler(labelling.map_labels, "--model --mask --nodata"),
)
