"""Binary patterns and nearest neighbours."""

import functools
import warnings

import numpy as np
import pywt
from scipy.spatial.distance import cdist
from skimage.feature import local_binary_pattern
lazy import faiss

import fastex

from .. import photos
from . import Contest, cosine, image_cases

warnings.filterwarnings("ignore", "Applying `local_binary_pattern`")


def _peer_histogram(image, n_points, radius, method):
    codes = local_binary_pattern(image, n_points, radius, method)[radius:-radius, radius:-radius]
    return np.bincount(codes.astype(np.intp).ravel(), minlength=256 if method == "default" else 0)


def lbp():
    for n_points, radius, mapping, method, goal in [
        (8, 1, None, "default", 60),
        (24, 3, "riu2", "uniform", 40),
    ]:
        circle = {"n_points": n_points, "radius": radius, "mapping": mapping}
        for side, dtype, target in image_cases(goal):
            image, case = photos.mosaic(side, dtype=dtype), f"{side}² {dtype}, {n_points} points"
            arguments = image, n_points, radius, method
            yield Contest(
                *("`lbp`", case, functools.partial(fastex.lbp, image, **circle), "scikit-image"),
                lambda arguments=arguments: functools.partial(local_binary_pattern, *arguments),
                lambda a, b: (a == b)[3:-3, 3:-3].mean() > 0.9,  # It decides ties by rounding.
                target,
            )
            yield Contest(
                *(
                    "`lbp_histogram`",
                    case,
                    functools.partial(fastex.lbp_histogram, image, **circle),
                ),
                "scikit-image",
                lambda arguments=arguments: functools.partial(_peer_histogram, *arguments),
                lambda a, b: cosine(a, b) > 0.98,
                target,
            )


def mrrd():
    def peer(image):
        (second, _), (first, _) = pywt.swt2(image, "sym4", 2)
        return local_binary_pattern(first, 8, 1), local_binary_pattern(second, 8, 2)

    for side, dtype, target in image_cases(25):
        image = photos.mosaic(side, dtype=dtype)
        yield Contest(
            *(
                "`mrrd_histogram`",
                f"{side}² {dtype}",
                functools.partial(fastex.mrrd_histogram, image),
            ),
            "`pywt.swt2` and two scikit-image LBP calls",
            lambda image=image: functools.partial(peer, image),
            lambda a, b, side=side: (
                a.sum() == len(b) * (side - 4) ** 2
            ),  # Like work, not like codes.
            target,
        )


def nearest():
    vectors = fastex.MRRD().transform(photos.tiles(20_100, side=96)[0])
    queries, database = vectors[:100], vectors[100:]

    def faiss_search(metric):
        index = faiss.IndexFlat(512, getattr(faiss, metric))
        tiny = np.float32(1e-30)  # Its Canberra distance makes 0/0 NaN.
        index.add(database + tiny)
        return lambda: index.search(queries + tiny, 20)[1]

    def scipy_search():
        wide = queries.astype(float), database.astype(float)
        return lambda: cdist(*wide, "canberra").argpartition(20, axis=1)[:, :20]

    def overlap(least):
        return lambda ours, theirs: (
            np.mean([np.isin(a, b) for a, b in zip(ours[1], theirs, strict=True)]) > least
        )

    canberra = functools.partial(faiss_search, "METRIC_Canberra")
    for metric, peer, prepare, least, target in [
        ("canberra", "faiss", canberra, 0.99, 20),
        ("canberra", "SciPy", scipy_search, 0.99, 20),
        ("d1", "faiss, Canberra", canberra, 0.1, 20),
        ("euclidean", "faiss", functools.partial(faiss_search, "METRIC_L2"), 0.99, 2),
    ]:
        ours = functools.partial(fastex.nearest, queries, database, 20, metric=metric)
        yield Contest(
            f"`nearest`, {metric}", "100 of 20,000×512", ours, peer, prepare, overlap(least), target
        )


def texture_map():
    def peer(image):
        codes = local_binary_pattern(image, 8, 1).astype(np.uint8)
        corners = range(0, len(image) - 63, 4)
        windows = (codes[y + 1 : y + 63, x + 1 : x + 63] for y in corners for x in corners)
        return np.array([np.bincount(window.ravel(), minlength=256) for window in windows])

    for side in (512, 2048):
        image = photos.mosaic(side)
        ours = functools.partial(fastex.texture_map, image, "lbp", window=64, step=4)
        yield Contest(
            *(
                "`texture_map`, LBP",
                f"{side}², window 64, step 4",
                ours,
                "scikit-image, `bincount`",
            ),
            lambda image=image: functools.partial(peer, image),
            lambda a, b: cosine(a.ravel(), b.ravel()) > 0.98,
            15,
        )
