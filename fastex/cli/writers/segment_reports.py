"""A segmenter's reports: each image beside its strokes, its result and where that is unsure."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import Bunch

from ...kernels.runtime import map_ranges
from ...maps.drawing.labels import Palette, reduced_strokes, with_doubt, with_labels, with_strokes
from ...maps.drawing.pictures import sparse_picture
from ...maps.preparing import open_raster
from ...segment.segmenter import TextureSegmenter
from ...segment.strokes import open_labels
from ...segment.summary import MOST_PREVIEWS, Preview, preview_skip
from ...typing import Array
from ..overwriting import EVALUATION_MARK, PREDICTION_MARK, TRAINING_MARK
from .pages import data_url, write_page

_MOST_ROWS = 500  # Of a table of images. The CSV and JSON have them all.


class Example(NamedTuple):
    """An image that a report shows, with whatever is known of it."""

    path: Path
    preview: Preview | None = None
    unsure_share: float | None = None
    strokes: Path | None = None
    truth: Array | None = None  # Reduced as the preview is.
    mean_iou: float | None = None
    areas: Counter[int] | None = None


class _Drawn(NamedTuple):
    example: Example
    panels: dict[str, str]  # Data URLs by caption. There are none if it can no longer be read.


def write_training(
    path: Path,
    saved: Path,
    model: TextureSegmenter,
    examples: list[Example],
    n_images: int,
    failures: list[str],
) -> None:
    """What the model makes of the images that it has learnt from."""
    palette = Palette(model.classes_.tolist())
    write_page(
        path,
        "segment_training.html",
        mark=TRAINING_MARK,
        title=saved.name,
        result={"failures": failures},
        n_images=n_images,
        colours=_css_colours(palette),
        examples=_draw(examples, model, palette),
    )


def write_areas(
    path: Path,
    saved: Path,
    model: TextureSegmenter,
    rows: Sequence[Mapping[str, Any]],
    least_sure: list[Example],
    failures: list[str],
) -> None:
    """Each class's share of each image, and pictures of the least sure."""
    palette = Palette(model.classes_.tolist())
    measured = [row for row in rows if row["pixel_count"]]
    n_pixels = [row["pixel_count"] for row in measured]
    overall = {}
    for label in palette.classes if measured else ():
        overall[label] = np.average([row["fractions"][label] for row in measured], weights=n_pixels)
    write_page(
        path,
        "segment_areas.html",
        mark=PREDICTION_MARK,
        title=saved.name,
        result={"failures": failures},
        n_images=len(rows),
        overall=overall,
        rows=sorted(rows, key=lambda row: -row["unsure_share"])[:_MOST_ROWS],
        colours=_css_colours(palette),
        examples=_draw(least_sure, model, palette),
    )


def write_overlap(
    path: Path,
    folder: Path,
    model: TextureSegmenter,
    result: Bunch,
    hardest: list[Example],
    lessons: list[Example],
) -> None:
    """The figures of an evaluation, its worst images, and any strokes on other images."""
    palette = Palette(result.classes)
    write_page(
        path,
        "segment_evaluation.html",
        mark=EVALUATION_MARK,
        title=folder.resolve().name,
        result=result,
        folds=result.folds[:_MOST_ROWS],
        colours=_css_colours(palette),
        examples=_draw(hardest, model, palette),
        n_lessons=len(lessons),
        lessons=_draw(lessons[:MOST_PREVIEWS], model, palette),
    )


def _css_colours(palette: Palette) -> dict[int, str]:
    pairs = zip(palette.classes, palette.colours, strict=True)
    return {label: f"#{colour.tobytes().hex()}" for label, colour in pairs}


def _draw(examples: list[Example], model: TextureSegmenter, palette: Palette) -> list[_Drawn]:
    def draw(index: int, _: int) -> _Drawn:
        try:
            return _Drawn(examples[index], _panels(examples[index], model, palette))
        except ValueError, OSError:
            return _Drawn(examples[index], panels={})

    return map_ranges(draw, len(examples), 1)


def _panels(example: Example, model: TextureSegmenter, palette: Palette) -> dict[str, str]:
    with open_raster(example.path, model) as raster:
        skip = preview_skip(raster.shape)
        picture = sparse_picture(raster, skip)
    panels = {"image": picture}
    if example.strokes is not None:
        with open_labels(example.strokes) as labels:
            strokes = reduced_strokes(labels, skip)
        panels["strokes"] = with_strokes(picture, strokes, palette)
    if example.truth is not None:
        panels["true labels"] = with_labels(picture, example.truth, palette)
    if example.preview is not None:
        panels["result"] = with_labels(picture, example.preview.labels, palette)
        panels["where it is unsure"] = with_doubt(picture, example.preview.confidence)
    return {caption: data_url(panel) for caption, panel in panels.items()}
