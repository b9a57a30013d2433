"""Real images that need no download: the photos in scikit-image's wheel."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

NAMES = ("brick", "grass", "gravel", "moon")
_SCRATCH = tempfile.TemporaryDirectory(prefix="fastex-bench-")


@functools.cache
def photo(name):
    return getattr(skimage.data, name)()


def mosaic(height, width=None, dtype="uint8"):
    """The four photos side by side, repeated to any size, over the dtype's usual range."""
    shape = height, width or height
    block = np.block([[photo("brick"), photo("grass")], [photo("gravel"), photo("moon")]])
    repeats = [-(-side // len(block)) for side in shape]
    pixels = np.tile(block, repeats)[: shape[0], : shape[1]].copy()
    if dtype == "uint8":
        return pixels
    return pixels.astype(dtype) * 257 if dtype == "uint16" else pixels.astype(dtype) / 255


def tiles(count, side=200, seed=0):
    """Random crops, and the name of the photo that each is from."""
    generator = np.random.default_rng(seed)
    labels = [NAMES[i % len(NAMES)] for i in range(count)]
    corners = generator.integers(0, 512 - side + 1, (count, 2))
    crops = [
        photo(n)[y : y + side, x : x + side] for n, (y, x) in zip(labels, corners, strict=True)
    ]
    return [crop.copy() for crop in crops], labels


def scratch():
    """A new folder, removed when the benchmark ends."""
    return Path(tempfile.mkdtemp(dir=_SCRATCH.name))


@functools.cache
def tile_files(count, side=200, seed=0):
    """`tiles` as PNG files in ``<class>/<image>``."""
    root, (images, labels) = scratch(), tiles(count, side, seed)
    paths = [root / label / f"{i:06}.png" for i, label in enumerate(labels)]
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(image).save(path)
    return paths, labels
