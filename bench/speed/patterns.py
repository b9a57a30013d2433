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
from . import Contest, by_cpu, cosine, image_cases

warnings.filterwarnings("ignore", "Applying `local_binary_pattern`")

CIRCLES = [
    {"n_points": 8, "radius": 1, "mapping": None},
    {"n_points": 24, "radius": 3, "mapping": "riu2"},
]


def peer_codes(image, n_points, radius, mapping):
    return local_binary_pattern(image, n_points, radius, "uniform" if mapping else "default")


def peer_histogram(image, n_points, radius, mapping):
    codes = peer_codes(image, n_points, radius, mapping)[radius:-radius, radius:-radius]
    return np.bincount(codes.astype(np.intp).ravel(), minlength=0 if mapping else 256)


def peer_mrrd(image):
    """Work like MRRD's, though not its codes, which no other library has."""
    (second, _), (first, _) = pywt.swt2(image, "sym4", 2)
    return local_binary_pattern(first, 8, 1), local_binary_pattern(second, 8, 2)


def lbp():
    for circle, goal in zip(CIRCLES, (by_cpu(80, 130), by_cpu(40, 70)), strict=True):
        for side, dtype, target in image_cases(goal):
            image = photos.mosaic(side, dtype=dtype)
            case = f"{side}² {dtype}, {circle['n_points']} points"
            yield Contest(
                job="`lbp_histogram`",
                case=case,
                ours=functools.partial(fastex.lbp_histogram, image, **circle),
                peer="scikit-image",
                prepare_peer=functools.partial(functools.partial, peer_histogram, image, **circle),
                agree=lambda a, b: cosine(a, b) > 0.98,  # It decides ties by rounding.
                target=target,
            )
            yield Contest(
                job="`lbp`",
                case=case,
                ours=functools.partial(fastex.lbp, image, **circle),
                peer="scikit-image",
                prepare_peer=functools.partial(functools.partial, peer_codes, image, **circle),
                agree=lambda a, b: (a == b)[3:-3, 3:-3].mean() > 0.9,
                target=None,
            )


def mrrd():
    for side, dtype, target in image_cases(by_cpu(30, 50)):
        image = photos.mosaic(side, dtype=dtype)
        yield Contest(
            job="`mrrd_histogram`",
            case=f"{side}² {dtype}",
            ours=functools.partial(fastex.mrrd_histogram, image),
            peer="PyWavelets, scikit-image",
            prepare_peer=lambda image=image: functools.partial(peer_mrrd, image),
            agree=lambda counts, maps, side=side: counts.sum() == len(maps) * (side - 4) ** 2,
            target=target,
        )


@functools.cache
def search_vectors():
    """100 queries and 20,000 rows, all MRRD histograms."""
    vectors = fastex.MRRD().transform(photos.tiles(20_100, side=96)[0])
    return vectors[:100], vectors[100:]


def nearest():
    queries, database = search_vectors()

    def faiss_search(metric):
        index = faiss.IndexFlat(512, getattr(faiss, metric))
        tiny = np.float32(1e-30)  # Its Canberra distance makes 0/0 NaN.
        index.add(database + tiny)
        return lambda: index.search(queries + tiny, 20)[1]

    def scipy_search(shift):
        wide = queries.astype(float) + shift, database.astype(float) + shift
        return lambda: cdist(*wide, "canberra").argpartition(20, axis=1)[:, :20]

    def overlap(ours, theirs):
        return np.mean([np.isin(a, b) for a, b in zip(ours[1], theirs, strict=True)]) > 0.99

    for metric, peer, prepare, target in [
        ("canberra", "SciPy", lambda: scipy_search(0), by_cpu(15, 35)),
        ("d1", "SciPy", lambda: scipy_search(0.5), by_cpu(15, 35)),  # D1 is Canberra's, so shifted.
        ("canberra", "faiss", lambda: faiss_search("METRIC_Canberra"), None),
        ("euclidean", "faiss", lambda: faiss_search("METRIC_L2"), 2),
    ]:
        ours = functools.partial(fastex.nearest, queries, database, 20, metric=metric)
        job = f"`nearest`, {metric}"
        yield Contest(job, "100 of 20,000×512", ours, peer, prepare, overlap, target)


def texture_map():
    def peer(image):
        codes = local_binary_pattern(image, 8, 1).astype(np.uint8)
        corners = range(0, len(image) - 63, 4)
        windows = (codes[y + 1 : y + 63, x + 1 : x + 63] for y in corners for x in corners)
        return np.array([np.bincount(window.ravel(), minlength=256) for window in windows])

    for side in (512, 2048):
        image = photos.mosaic(side)
        yield Contest(
            job='`texture_map`, `"lbp"`',
            case=f"{side}², window 64, step 4",
            ours=functools.partial(fastex.texture_map, image, "lbp", window=64, step=4),
            peer="scikit-image, `bincount`",
            prepare_peer=lambda image=image: functools.partial(peer, image),
            agree=lambda a, b: cosine(a.ravel(), b.ravel()) > 0.98,
            target=15,
        )
