"""``fastex demo``."""

import time
from pathlib import Path
from typing import Annotated

from typer import Option
lazy import numpy as np
lazy import skimage.data

from .. import options, overwriting, terminal
from ..options import ModelOptions
lazy from ...io.arrays import ArraySource
lazy from ...io.bands import select
lazy from ...io.writing import replacing
lazy from ...maps.class_maps import ClassMapper
lazy from ...maps.drawing.colours import class_colours
lazy from ...maps.drawing.overlay import overlay
lazy from ...maps.drawing.pictures import save_png
lazy from ...streaming.raster import Raster
lazy from ...typing import Array
lazy from ..estimators import build_classifier
lazy from ..running import running

type _Photos = dict[str, Array]  # By class.

# Each class, and the name of its photo in scikit-image.
_PHOTOS = {
    "brick": "brick",
    "grass": "grass",
    "gravel": "gravel",
    "handwriting": "text",
    "moon": "moon",
    "tissue": "immunohistochemistry",
}
_TILE = 56  # Pixels along a side. The smallest photo still gives a dozen to each half.
_PATCH = 3 * _TILE  # Of each photo in the mosaic: the most that the smallest has room for.
_STEP = _TILE // 4
_MOSAIC_SHAPE = (2, 3)  # In patches.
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
    overwriting.check_output(picture, overwriting.DEMO_PICTURE, inputs=[], force=force)
    model = build_classifier(ModelOptions(features=features, seed=seed))
    left, right = _halves()
    train, train_labels = _tiles(left)
    test, test_labels = _tiles(right)
    with running(jobs):
        model.fit(train, train_labels)
        start = time.perf_counter()
        is_right = model.predict(test) == test_labels
        milliseconds = 1000 * (time.perf_counter() - start) / len(test)
        is_window_right = _segment_mosaic(model, right, picture)

    by_class = {name: is_right[np.array(test_labels) == name].mean() for name in _PHOTOS}
    if as_json:
        terminal.show_json(
            accuracy=is_right.mean(),
            by_class=by_class,
            ms_per_image=milliseconds,
            mosaic_accuracy=is_window_right.mean(),
            n_train=len(train),
            n_test=len(test),
        )
        return
    print(f"Trained on {len(train)} tiles of {_TILE}×{_TILE} from the left halves of six photos.")
    print(f"Tested on {len(test)} tiles from their right halves.\n")
    terminal.show_shares(["class", "accuracy"], by_class)
    print(f"\nAccuracy {is_right.mean():.1%}, at {milliseconds:.2f} ms an image.")
    print(
        f"In a mosaic of the right halves, {is_window_right.mean():.1%} of "
        f"{is_window_right.size} windows got their label."
    )
    print(_NEXT)


def _segment_mosaic(model: ClassMapper, photos: _Photos, picture: Path | None) -> Array:
    """Return whether each window that lies inside one photo gets that photo's class."""
    layout = np.arange(len(model.classes_)).reshape(_MOSAIC_SHAPE)
    patches = []
    for names in model.classes_[layout]:
        patches.append([photos[name][:_PATCH, :_PATCH] for name in names])
    mosaic = ArraySource(np.block(patches))
    raster = Raster(mosaic, select(mosaic, channel=None))
    numbers = np.asarray(model.class_map(raster, _TILE, _STEP).compute())[..., 0]
    if picture:
        page = overlay(raster, class_colours(numbers, model.classes_), window=_TILE, step=_STEP)
        with replacing(picture) as file:
            save_png(page, file, software=overwriting.DEMO_MARK)

    rows, patch_rows = _windows_inside_patches(numbers.shape[0])
    cols, patch_cols = _windows_inside_patches(numbers.shape[1])
    return numbers[np.ix_(rows, cols)] == layout[np.ix_(patch_rows, patch_cols)]


def _windows_inside_patches(n_windows: int) -> tuple[Array, Array]:
    """Along one axis of the mosaic, the windows that cross no seam, and the patch of each."""
    patches, offsets = np.divmod(np.arange(n_windows) * _STEP, _PATCH)
    inside = np.flatnonzero(offsets <= _PATCH - _TILE)
    return inside, patches[inside]


def _halves() -> tuple[_Photos, _Photos]:
    """The left and right half of each photo, in grey so that colour gives nothing away."""
    left = {}
    right = {}
    for name, source in _PHOTOS.items():
        photo = getattr(skimage.data, source)()
        if photo.ndim == 3:
            photo = photo[..., 1]
        middle = photo.shape[1] // 2
        left[name] = photo[:, :middle]
        right[name] = photo[:, middle:]
    return left, right


def _tiles(photos: _Photos) -> tuple[list[Array], list[str]]:
    tiles = []
    labels = []
    for name, photo in photos.items():
        height, width = photo.shape
        for top in range(0, height - _TILE + 1, _TILE):
            for left in range(0, width - _TILE + 1, _TILE):
                tiles.append(photo[top : top + _TILE, left : left + _TILE])
                labels.append(name)
    return tiles, labels
