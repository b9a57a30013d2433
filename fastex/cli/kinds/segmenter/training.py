"""Training a segmenter on images and their strokes."""

import itertools
from pathlib import Path

import numpy as np

from ....io.source import tiles
from ....maps.preparing import open_raster
from ....saving.storage import save
from ....segment.segmenter import TextureSegmenter
from ....segment.strokes import open_labels
from ....segment.summary import MOST_PREVIEWS, summarise
from ....streaming.sequences import ImageSequence
from ....text import counted
from ... import overwriting, terminal
from ...estimators import build_segmenter
from ...input_images import image_paths
from ...running import Run
from ...writers.segment_reports import Example, write_training
from ..interface import Findings, Training
from ..trained import trained
from .layout import find_label_files, find_layout


def train(request: Training, run: Run) -> Findings:
    model = build_segmenter(request.asked)
    images = request.folder
    scribbles = request.scribbles
    if layout := find_layout(request.folder):
        images = layout.images
        scribbles = scribbles or layout.scribbles or layout.labels
    strokes = find_label_files(image_paths([images]), scribbles)
    _check_outputs(request, inputs=strokes.images + strokes.every_file)
    paths = list(strokes.by_image)

    def has_strokes(path: Path) -> bool:
        with open_labels(strokes.of(path)) as labels:
            return any(labels[box].any() for box in tiles(labels.shape))

    def fit(images: ImageSequence) -> dict[Path, Path]:
        listed = [paths[position] for position in images.positions]
        # A labelling tool may save a layer on which nothing was drawn.
        is_drawn = images.each("Finding strokes", lambda index: has_strokes(listed[index]))
        if not any(is_drawn):
            raise ValueError(f"{scribbles}: has no strokes: every label is 0")
        pairs = {path: strokes.of(path) for path in itertools.compress(listed, is_drawn)}
        model.fit(images[np.flatnonzero(is_drawn)], list(pairs.values()))
        return pairs

    pairs = run.on_usable_files(paths, fit)
    if n_left_out := len(strokes.images) - len(pairs) - len(run.failures):
        terminal.say(f"Left out {counted(n_left_out, 'image')} with no strokes in {scribbles}.")
    save(model, request.output)

    def write_report(path: Path) -> None:
        examples = _examples(model, pairs, run)
        write_training(path, request.output, model, examples, len(pairs), run.failures)

    findings = trained(request.output, model.classes_, len(pairs), run)
    return findings._replace(write_report=write_report)


def _check_outputs(request: Training, inputs: list[Path]) -> None:
    if request.report and request.report.resolve() == request.output.resolve():
        raise ValueError(f"{request.output}: is named for both the model and the report")
    force = request.force
    overwriting.check_output(request.output, overwriting.SEGMENTER, inputs=inputs, force=force)
    overwriting.check_output(
        request.report, overwriting.TRAINING_REPORT, inputs=inputs, force=force
    )


def _examples(model: TextureSegmenter, pairs: dict[Path, Path], run: Run) -> list[Example]:
    """What the model makes of its first training images."""
    paths = list(pairs)[:MOST_PREVIEWS]

    def example(position: int) -> Example:
        path = paths[position]
        with open_raster(path, model) as raster:
            summary = summarise(model, raster)
        return Example(
            path, summary.preview, summary.unsure_share, pairs[path], areas=summary.areas
        )

    return run.on_each_file(paths, "Segmenting", example)
