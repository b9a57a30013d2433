"""Each hot kernel beside the least work that could do its job."""

import numba
import numpy as np

import fastex

from .. import photos
from ..timing import best_times, figure, header, one_thread, row


@numba.njit
def increments(pixels):
    counts = np.zeros((4, 256), np.uint32)
    for four in pixels.reshape(-1, 4):
        for copy in range(4):
            counts[copy, four[copy]] += np.uint32(1)
    return counts


def sgemm(rows, depth, cols):
    a, b, out = (
        np.ones(shape, np.float32) for shape in [(rows, depth), (depth, cols), (rows, cols)]
    )
    return lambda: np.matmul(a, b, out=out)


def jobs():
    small, large = photos.mosaic(200), photos.mosaic(2048)
    points, vectors = fastex.dmd(small), np.random.default_rng(0).random((20_000, 512), np.float32)
    gmm = fastex.DiagonalGMM(max_iter=20).fit(fastex.dmd(photos.mosaic(1024)))
    yield (
        "`dmd`, 200²",
        lambda: fastex.dmd(small),
        "its projection as one sgemm",
        sgemm(3844, 64, 40),
    )
    yield (
        "`fisher_vector`",
        lambda: fastex.fisher_vector(points, gmm),
        "its posteriors' sgemm",
        sgemm(3844, 80, 128),
    )
    yield (
        "`lbp_histogram`, 2048²",
        lambda: fastex.lbp_histogram(large),
        "one increment a pixel",
        lambda: increments(large),
    )
    yield (
        "`haralick`, 2048²",
        lambda: fastex.haralick(large),
        "four increments a pixel",
        lambda: [increments(large) for _ in range(4)],
    )
    yield (
        "`nearest`, Euclidean",
        lambda: fastex.nearest(vectors[:100], vectors, 20, metric="euclidean"),
        "one sgemm",
        sgemm(100, 512, 20_000),
    )


def print_floors():
    print(header("job", "ms", "floor", "floor, ms", "floor's share of our time"))
    with one_thread():
        for name, ours, floor_name, floor in jobs():
            time, least = best_times([ours, floor])
            print(
                row(
                    name,
                    figure(1000 * time),
                    floor_name,
                    figure(1000 * least),
                    f"{least / time:.0%}",
                )
            )
