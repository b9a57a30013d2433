"""``python -m bench.commands`` runs each command at a usual size and at ten times that."""

import numpy as np
from PIL import Image

from . import photos
from .timing import figure, header, measure_command, row

N_FILES = 1000
MAP_SIDE = 2000
N_CELLS_ACROSS = 32


def folder_commands(count):
    """A name, and the arguments, for each command on this many PNG files of 64×64."""
    paths, _ = photos.tile_files(count, side=64)
    images, scratch = paths[0].parents[1], photos.scratch()
    model, index = scratch / "model", scratch / "index"
    yield "`train`", "train", images, "-o", model
    yield "`predict`", "predict", model, images
    yield "`evaluate`", "evaluate", images, "--report", scratch / "report.html"
    yield "`evaluate --retrieval`", "evaluate", images, "--retrieval"
    yield "`index`", "index", images, "-o", index
    yield "`index`, with nothing changed", "index", images, "-o", index
    yield "`search`", "search", index, paths[0]
    yield "`extract`", "extract", images, "-o", scratch / "table.csv"


def image_commands(factor):
    """The same for one image, of `factor` times the usual area."""
    scratch, side = photos.scratch(), round(MAP_SIDE * factor**0.5)
    image, masks, model = scratch / "a.tif", scratch / "masks", scratch / "model"
    Image.fromarray(photos.mosaic(side, dtype="uint16")).save(image)
    cells = np.arange(side) // (MAP_SIDE // N_CELLS_ACROSS)
    masks.mkdir()
    Image.fromarray(np.uint16(1 + cells[:, None] * 128 + cells)).save(masks / "a.tif")
    measure_command("train", photos.tile_files(40, side=64)[0][0].parents[1], "-o", model)
    yield "`extract --masks`", "extract", image, "--masks", masks, "-o", scratch / "table.csv"
    yield "`map`", "map", image, "--window", 32, "-o", scratch / "map.tif"
    yield "`map --model`", "map", image, "--model", model, "--window", 64, "-o", scratch / "map.png"


def main():
    for _, *arguments in [*folder_commands(40), *image_commands(0.05)]:  # Compiles.
        measure_command(*arguments)
    print(header("command", "usual size", "s", "at ten times", "peak MiB", "at ten times"))
    for size, usual, large in [
        (f"{N_FILES:,} files of 64²", folder_commands(N_FILES), folder_commands(10 * N_FILES)),
        (f"{MAP_SIDE:,}² uint16", image_commands(1), image_commands(10)),
    ]:
        for (name, *first), (_, *second) in zip(usual, large, strict=True):
            times, peaks = zip(measure_command(*first), measure_command(*second), strict=True)
            print(row(name, size, *map(figure, times), *map(figure, peaks)), flush=True)


if __name__ == "__main__":
    main()
