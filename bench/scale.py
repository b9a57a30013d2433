"""``python -m bench.scale`` measures huge images, large indexes and Dask workers."""

import contextlib
import io
import time

import numpy as np
lazy from distributed import LocalCluster

import fastex
from fastex.cli.main import run
from fastex.search.file_records import FileRecords

from . import photos
from .timing import best_times, figure, header, machine, one_thread, peak_mib, row


def mapped_image(side):
    path, band = photos.scratch() / "image.npy", photos.mosaic(1024, side)
    image = np.lib.format.open_memmap(path, "w+", np.uint8, (side, side))
    for top in range(0, side, 1024):
        image[top : top + 1024] = band[: side - top]
    return np.load(path, mmap_mode="r")


def print_growth(name, unit, jobs):
    """`jobs` has a function for each of two sizes, the second ten times the first."""
    jobs[min(jobs)]()  # Compiles.
    small, large = (1e9 * best_times([job], 0.5, 1)[0] / size for size, job in jobs.items())
    cells = figure(small), figure(large), f"{large / small:.2f}×", *map(peak_mib, jobs.values())
    print(row(name, unit, *cells), flush=True)


def saved_index(size):
    """An index of random short vectors, saved and opened again."""
    index, path = fastex.TextureIndex().fit(photos.tiles(8)[0]), photos.scratch() / "index"
    index.vectors_ = np.random.default_rng(0).standard_normal((size, 256), np.float32) / 16
    index.files_ = FileRecords.of([None] * size)
    fastex.save(index, path)
    return path


def growth():
    train = photos.tiles(8)[0]
    dmd, default = fastex.DMDFisher().fit(train), fastex.TextureEmbedding().fit(train)
    images = mapped_image(6325), mapped_image(20_000)
    print(header("job", "ns a", "small", "ten times that", "ratio", "peak MiB, small", "large"))
    for name, job in {
        "`lbp_histogram`, to 20,000²": fastex.lbp_histogram,
        "`mrrd_histogram`, to 20,000²": fastex.mrrd_histogram,
        "`haralick`, to 20,000²": fastex.haralick,
        "`DMDFisher`, to 20,000²": lambda image: dmd.transform([image]),
        "`TextureEmbedding`, to 20,000²": lambda image: default.transform([image]),
        "`texture_map`, to 20,000²": lambda image: fastex.texture_map(
            image, "lbp", window=256, step=128
        ),
    }.items():
        print_growth(name, "pixel", {x.size: lambda x=x, job=job: job(x) for x in images})

    paths, labels = photos.tile_files(400, side=64)
    model = fastex.TextureClassifier("dmd").fit(paths, labels)
    print_growth(
        "`predict`, to 12,000 files",
        "file",
        {400 * n: lambda n=n: model.predict(paths * n) for n in (3, 30)},
    )

    files = {size: saved_index(size) for size in (100_000, 1_000_000)}
    indexes = {size: fastex.load(path) for size, path in files.items()}
    searches = {n: lambda i=i: i.search_vectors(i.vectors_[:1], 10) for n, i in indexes.items()}
    print_growth("one query, to 1,000,000 vectors", "vector", searches)
    vectors = indexes[1_000_000].vectors_
    with one_thread():
        times = best_times(
            [lambda: fastex.load(files[1_000_000]), searches[1_000_000], vectors.max]
        )
    print(
        "\n" + header("a million vectors, one thread, ms: `load`", "one query", "one pass of `max`")
    )
    print(row(*(figure(1000 * time) for time in times)))


def workers():
    paths, labels = photos.tile_files(1500)
    model, times = photos.scratch() / "model", []
    fastex.save(fastex.TextureClassifier().fit(paths[:40], labels[:40]), model)
    for count in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with (
            LocalCluster(n_workers=count, **options) as cluster,
            contextlib.redirect_stdout(io.StringIO()),
        ):
            command = [
                "predict",
                str(model),
                str(paths[0].parents[1]),
                "--scheduler",
                cluster.scheduler_address,
            ]
            for _ in range(2):  # The first run loads the kernels in each worker.
                start = time.perf_counter()
                if run(command):
                    raise SystemExit("fastex predict failed")
            times.append(time.perf_counter() - start)
    print("\n" + header("`fastex predict`, 1,500 files, s: one worker", "two", "ratio"))
    print(row(*map(figure, times), f"{times[0] / times[1]:.2f}×"))


if __name__ == "__main__":
    print(machine(), end="\n\n")
    growth()
    workers()
