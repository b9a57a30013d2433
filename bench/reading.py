"""``python -m bench.reading`` times the reader on small files, and maps a huge GeoTIFF.

It uses only public names, so with another version first on ``PYTHONPATH`` it measures that one.
"""

import numpy as np
import rasterio
import skimage.data
from PIL import Image

import fastex

from . import photos
from .timing import best_times, figure, header, measure_command, row

N_FILES = 200
SIDE = 20_000


def small_files():
    print(header("`read_image`, µs a file", "32² grey", "32² RGB", "200² grey", "200² RGB"))
    for suffix in ("png", "jpg", "tif"):
        times = []
        for side, mode in [(32, "L"), (32, "RGB"), (200, "L"), (200, "RGB")]:
            folder = photos.scratch()
            paths = [folder / f"{number}.{suffix}" for number in range(N_FILES)]
            for number, path in enumerate(paths):
                pixels = skimage.data.astronaut()[number:, number:][:side, :side]
                Image.fromarray(pixels).convert(mode).save(path)
            times += best_times([lambda paths=paths: [*map(fastex.read_image, paths)]], 0.6)
        print(row(suffix.upper(), *(figure(1e6 * time / N_FILES) for time in times)), flush=True)


def write_geotiff(path, dtype, **options):
    rows = photos.mosaic(1024, SIDE, dtype)
    rows[:, :2000] = 0
    profile = {"width": SIDE, "height": SIDE, "count": 1, "dtype": dtype, "nodata": 0}
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 0, 0, -10, 0)}
    with rasterio.open(path, "w", "GTiff", **profile, **place, **options) as file:
        for top in range(0, SIDE, len(rows)):
            part = rows[: SIDE - top]
            file.write(part[np.newaxis], window=((top, top + len(part)), (0, SIDE)))


def huge_geotiff():
    print(header("`fastex map` of a 20,000² GeoTIFF, window 128", "s", "peak resident MiB"))
    folder = photos.scratch()
    for name, dtype, options in [
        ("uint8, tiled, deflate", "uint8", {"tiled": True, "compress": "deflate", "zlevel": 1}),
        ("uint8, in strips", "uint8", {}),
        ("float32, tiled", "float32", {"tiled": True}),
        ("float32, in strips, zstd", "float32", {"compress": "zstd", "zstd_level": 1}),
    ]:
        write_geotiff(folder / "in.tif", dtype, **options)
        command = "map", folder / "in.tif", "-o", folder / "out.tif", "--window", 128
        seconds, peak = min(measure_command(*command) for _ in range(2))  # The first may compile.
        print(row(name, figure(seconds), figure(peak)), flush=True)


def main():
    small_files()
    print()
    huge_geotiff()


if __name__ == "__main__":
    main()
