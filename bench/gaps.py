"""``python -m bench.gaps`` times every feature and interface on odd inputs, worst gaps first.

A cell's *gap* is its time, less one conversion pass, over the best time of its feature and size.
Its *ratio* is the peer's time on the plain 8-bit image, which is the peer's best case, over ours.
"""

import contextlib
import functools
import io
import sys

import dask.array
import numpy as np
import skimage.feature
lazy import mahotas

import fastex
from fastex.cli.main import run
from fastex.features.registry import FEATURES

from . import peers, photos
from .timing import best_times, figure, header, machine, one_thread, row

SHAPES = (32, 32), (200, 200), (1001, 1503), (4096, 4096)


def forms(shape):
    """Yield the name of each form of one picture, and the image."""
    plain = photos.mosaic(*shape)
    for dtype in ("uint8", "uint16", "float32", "float64"):
        yield dtype, photos.mosaic(*shape, dtype=dtype)
    yield "colour", np.dstack([plain, plain[::-1], plain[:, ::-1]])
    yield "strided", np.repeat(plain, 2, axis=1)[:, ::2]
    yield "Fortran", np.asfortranarray(plain)
    rows, cols = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    yield "masked", np.ma.array(plain, mask=rows**2 + cols**2 > 1.3)
    yield "flat", np.full(shape, 99, np.uint8)
    yield "noise", np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def functions():
    """Each function, and its peer if it has one."""

    def lbp(n_points, radius):
        ours = functools.partial(
            fastex.lbp_histogram, n_points=n_points, radius=radius, mapping="riu2"
        )
        return ours, lambda x: skimage.feature.local_binary_pattern(x, n_points, radius, "uniform")

    def sift(step):
        prepared = functools.cache(functools.partial(peers.opencv_sift, step=step))
        return functools.partial(fastex.dmd, step=step), lambda x: prepared(x.shape)(x)

    def transformer(features):
        fitted = features.fit(photos.tiles(8)[0])
        return lambda x: fitted.transform([x]), None

    return {
        "`integral_image`": (fastex.integral_image, skimage.transform.integral_image),
        "`block_means`": (functools.partial(fastex.block_means, block_size=5), None),
        "`dmd`": sift(3),
        "`dmd`, step 5": sift(5),
        "`dmd`, step 1": sift(1),
        "`lbp`": (fastex.lbp, lambda x: skimage.feature.local_binary_pattern(x, 8, 1)),
        "`lbp_histogram`": lbp(8, 1),
        "`lbp_histogram`, 12 points, radius 2.5": lbp(12, 2.5),
        "`lbp_histogram`, 16 points, radius 2": lbp(16, 2),
        "`mrrd_histogram`": (fastex.mrrd_histogram, None),
        "`glcm`": (
            fastex.glcm,
            lambda x: skimage.feature.graycomatrix(x, [1], np.arange(4) * np.pi / 4),
        ),
        "`haralick`": (fastex.haralick, mahotas.features.haralick),
        "`texture_map`": (
            functools.partial(fastex.texture_map, features="lbp", window=32, step=16),
            None,
        ),
        **{f'"{name}"': transformer(kind()) for name, kind in FEATURES.items()},
        '"dmd", 16 Gaussians': transformer(fastex.DMDFisher(n_gaussians=16)),
        '"dmd", 512 Gaussians': transformer(fastex.DMDFisher(n_gaussians=512, max_iter=5)),
    }


def image_cells(shapes):
    jobs = functions()
    for shape in shapes:
        images, area = dict(forms(shape)), shape[0] * shape[1]
        passes = {
            form: best_times([lambda x=x: np.ascontiguousarray(np.asarray(x), "f4")], 0.005, 1)[0]
            for form, x in images.items()
        }
        for name, (ours, peer) in jobs.items():
            is_heavy = name in ("`dmd`, step 1", '"dmd", 512 Gaussians')
            if is_heavy and area > 2e6:
                continue
            if shape == shapes[0]:
                for image in images.values():
                    ours(image)  # Compiles.
            calls = [functools.partial(ours, image) for image in images.values()]
            times = dict(zip(images, best_times(calls, 0.1, 1 if area > 2e6 else 2), strict=True))
            # A flat image does not set the bar, since it may need less work.
            best = min(time for form, time in times.items() if form != "flat")
            is_timed = peer and area <= (1e5 if is_heavy else 2e6 if "dmd" in name else 2e7)
            theirs = (
                best_times([functools.partial(peer, images["uint8"])], 0.02, 1)[0]
                if is_timed
                else np.nan
            )
            for form, time in times.items():
                yield (
                    name,
                    "×".join(map(str, shape)),
                    form,
                    time,
                    (time - passes[form]) / best,
                    theirs / time,
                )


def print_interfaces():
    """Milliseconds an image through each interface, for one image and for ten thousand."""
    paths, labels = photos.tile_files(10_000, side=32)
    folder, scratch = paths[0].parents[1], photos.scratch()
    print("\n" + header("32×32 files, ms each", "1", "10,000"))
    for name in ("lbp", "dmd", "default"):
        model = fastex.TextureClassifier(name).fit(paths[:200], labels[:200])
        index = fastex.TextureIndex(name).fit(paths[:200])
        fastex.save(model, scratch / "model")

        def command(some):
            with contextlib.redirect_stdout(io.StringIO()):
                run(["predict", str(scratch / "model"), str(folder if len(some) > 1 else some[0])])

        for interface, job in [
            ("transformer", model.features_.transform),
            ("classifier", model.predict),
            ("index, `add`", index.add),
            ("`fastex predict`, without start-up", command),
        ]:
            times = [
                best_times([functools.partial(job, some)], 0.05, 1)[0] / len(some)
                for some in (paths[:1], paths)
            ]
            print(
                row(f'"{name}" {interface}', *(figure(1000 * time) for time in times)), flush=True
            )

    image = photos.mosaic(4096)
    lazy = dask.array.from_array(image, 1024)
    calls = [
        lambda: fastex.lbp(image),
        lambda: fastex.skimage.local_binary_pattern(image, 8, 1),
        lambda: fastex.lbp(lazy).compute(scheduler="synchronous"),
    ]
    print("\n" + header("`lbp` of 4096², ms: function", "drop-in", "Dask"))
    print(row(*(figure(1000 * time) for time in best_times(calls))))


def main(count):
    with one_thread():
        cells = list(image_cells(SHAPES))
        slow, wide = sum(cell[5] < 1 for cell in cells), sum(cell[4] > 2.5 for cell in cells)
        print(f"Of {len(cells)} cells, {slow} trail their peer and {wide} have a gap over 2.5×.")
        by_ratio = sorted((cell for cell in cells if cell[5] == cell[5]), key=lambda cell: cell[5])
        for ranked in (sorted(cells, key=lambda cell: -cell[4]), by_ratio):
            print("\n" + header("feature", "size", "form", "ms", "gap", "ratio to peer"))
            for *names, time, gap, ratio in ranked[:count]:
                print(
                    row(
                        *names,
                        figure(1000 * time),
                        f"{gap:.1f}×",
                        f"{figure(ratio)}×" if ratio > 0 else "",
                    )
                )
        print_interfaces()


if __name__ == "__main__":
    print(machine(), end="\n\n")
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
