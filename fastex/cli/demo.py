"""``fastex demo``."""

import time
from pathlib import Path
from typing import Annotated, Any

from typer import Option
lazy import numpy as np
lazy import skimage.data

from . import options, outputs, terminal
lazy from ..io.arrays import ArraySource
lazy from ..io.bands import select
lazy from ..io.writing import replacing
lazy from ..streaming.raster import Raster
lazy from .building import build_classifier
lazy from .overlay import class_colours, overlay
lazy from .pictures import save_png
lazy from .session import session

_PHOTOS = {
    "brick": "brick",
    "grass": "grass",
    "gravel": "gravel",
    "handwriting": "text",
    "moon": "moon",
    "tissue": "immunohistochemistry",
}
_TILE = 56
_PATCH, _STEP = 168, 14
_NEXT = """
See that mosaic with: fastex demo --picture mosaic.png
Next, with your own images laid out as FOLDER/<class>/<image>:
  fastex evaluate FOLDER --report report.html
  fastex train FOLDER -o textures.fastex
  fastex predict textures.fastex IMAGE...
  fastex map IMAGE --model textures.fastex --window 64 -o map.png
  fastex index FOLDER -o textures.index
  fastex search textures.index IMAGE"""


def demo(
    features: options.Features = "default",
    picture: Annotated[
        Path | None, Option(metavar="FILE.png", help="Save the segmented mosaic.")
    ] = None,
    force: options.Force = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Train and test on the photos that come with scikit-image. Nothing is downloaded."""
    outputs.check_output(picture, outputs.DEMO_PICTURE, [], force)
    model = build_classifier(features, None, False, None, {}, seed)
    left, right = _halves()
    (train, train_labels), (test, test_labels) = _tiles(left), _tiles(right)
    with session(jobs):
        model.fit(train, train_labels)
        start = time.perf_counter()
        is_right = model.predict(test) == test_labels
        milliseconds = 1000 * (time.perf_counter() - start) / len(test)
        share, n_windows = _segment(model, right, picture)

    by_class = {name: is_right[np.array(test_labels) == name].mean() for name in _PHOTOS}
    if as_json:
        result = {"accuracy": is_right.mean(), "by_class": by_class, "ms_per_image": milliseconds}
        terminal.show_json(
            result | {"mosaic_accuracy": share, "n_train": len(train), "n_test": len(test)}
        )
        return
    print(f"Trained on {len(train)} tiles of {_TILE}×{_TILE} from the left halves of six photos.")
    print(f"Tested on {len(test)} tiles from their right halves.\n")
    terminal.show_table(["class", "accuracy"], [(k, f"{v:.1%}") for k, v in by_class.items()])
    print(f"\nAccuracy {is_right.mean():.1%}, at {milliseconds:.2f} ms an image.")
    print(f"In a mosaic of the right halves, {share:.1%} of {n_windows} windows got their label.")
    print(_NEXT)


def _segment(model: Any, photos: dict[str, Any], picture: Path | None) -> tuple[float, int]:
    """Segment a mosaic. Return the share right, and the number, of windows inside one photo."""
    layout = np.arange(len(model.classes_)).reshape(2, 3)
    patches = [[photos[model.classes_[i]][:_PATCH, :_PATCH] for i in row] for row in layout]
    mosaic = ArraySource(np.block(patches))
    raster = Raster(mosaic, select(mosaic, None))
    numbers = model.class_map(raster, _TILE, _STEP).compute()[..., 0]
    if picture:
        with replacing(picture) as file:
            page = overlay(raster, *class_colours(numbers, model.classes_), _TILE, _STEP)
            save_png(page, file, outputs.DEMO_MARK)
    rows, cols = (
        np.flatnonzero(np.arange(n) * _STEP % _PATCH <= _PATCH - _TILE) for n in numbers.shape
    )
    truth = layout[np.ix_(rows * _STEP // _PATCH, cols * _STEP // _PATCH)]
    return float(np.mean(numbers[np.ix_(rows, cols)] == truth)), truth.size


def _halves() -> tuple[dict[str, Any], dict[str, Any]]:
    """The left and right half of each photo, in grey so that colour gives nothing away."""
    photos = {name: getattr(skimage.data, source)() for name, source in _PHOTOS.items()}
    photos = {name: photo[..., 1] if photo.ndim == 3 else photo for name, photo in photos.items()}
    return (
        {name: photo[:, : photo.shape[1] // 2] for name, photo in photos.items()},
        {name: photo[:, photo.shape[1] // 2 :] for name, photo in photos.items()},
    )


def _tiles(photos: dict[str, Any]) -> tuple[list[Any], list[str]]:
    labelled = [
        (photo[top : top + _TILE, left : left + _TILE], name)
        for name, photo in photos.items()
        for top in range(0, photo.shape[0] - _TILE + 1, _TILE)
        for left in range(0, photo.shape[1] - _TILE + 1, _TILE)
    ]
    return [tile for tile, _ in labelled], [name for _, name in labelled]
