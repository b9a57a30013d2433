"""Jobs that have no fast peer, and the core kernels, beside release 0.1.0."""

import functools

import numpy as np
import scipy.ndimage

from .. import photos, release
from . import against_release, are_close, calling
from .patterns import CIRCLES, search_vectors


def core_kernels():
    """These gains stand for the AVX2 targets on a newer CPU, whose peers are not held back."""
    for side in (200, 2048):
        image = photos.mosaic(side)
        case = f"{side}² uint8"
        yield against_release("`dmd`", case, calling("dmd", image), are_close, target=1.45)
        for circle, target in zip(CIRCLES, (1.45, 1.4), strict=True):
            prepare = calling("lbp_histogram", image, **circle)
            points = f"{case}, {circle['n_points']} points"
            yield against_release("`lbp_histogram`", points, prepare, np.array_equal, target)
        prepare = calling("mrrd_histogram", image)
        yield against_release("`mrrd_histogram`", case, prepare, np.array_equal, target=1.5)
    for metric in ("canberra", "d1"):
        yield against_release(
            job=f"`nearest`, {metric}",
            case="100 of 20,000×512",
            prepare=calling("nearest", *search_vectors(), 20, metric=metric),
            agree=lambda ours, theirs: np.array_equal(ours[1], theirs[1]),
            target=2.1,
        )


def regions():
    image = photos.mosaic(1024)
    labels = _cells(len(image), across=41)

    def agree(ours, theirs):
        # By default that release learnt its range of greys, where this one takes 0 to 255.
        package = release.fastex()
        expected = package.region_features(image, labels, package.GLCM(value_range=(0, 255)))
        return all(are_close(ours[name], expected[name]) for name in theirs)

    prepare = calling("region_features", image, labels, "glcm")
    yield against_release('`region_features`, `"glcm"`', "1,681 cells in 1024²", prepare, agree, 12)


def maps():
    image = photos.mosaic(1024)[256:768, 256:768].copy()
    for name, target in [("table", 40), ("glcm", 15)]:
        prepare = calling("texture_map", image, name, window=7, step=1)
        case = "512², window 7, step 1"
        yield against_release(f'`texture_map`, `"{name}"`', case, prepare, are_close, target)


def classifiers():
    train = photos.tiles(40)
    test, truth = photos.tiles(16, seed=1)
    mosaic = photos.mosaic(1024)

    @functools.cache
    def default(package):
        return package.TextureClassifier().fit(*train)

    yield against_release(
        job="`segment`, default",
        case="1024², window 64, step 8",
        prepare=lambda package: lambda: default(package).segment(mosaic, window=64, step=8),
        agree=lambda ours, theirs: np.mean(ours == theirs) > 0.99,
        target=4,
    )
    yield against_release(
        job="`predict`, default",
        case="16 arrays of 200²",
        prepare=lambda package: functools.partial(default(package).predict, test),
        agree=np.array_equal,
        target=1.5,
    )
    yield against_release(
        job='`fit`, `"dmd"`',
        case="40 arrays of 200²",
        prepare=lambda package: lambda: package.TextureClassifier("dmd").fit(*train),
        agree=lambda ours, theirs: ours.score(test, truth) >= theirs.score(test, truth),
        target=2,
    )


def _cells(side, across):
    """A label image of round cells on a jittered grid, with some background between them."""
    spacing = side / across
    jitter = np.random.default_rng(0).uniform(0.3, 0.7, (2, across, across))
    rows, cols = ((np.indices((across, across)) + jitter) * spacing).astype(int)
    seeds = np.zeros((side, side), np.int32)
    seeds[rows, cols] = np.arange(1, across**2 + 1).reshape(across, across)
    distances, nearest = scipy.ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    return seeds[*nearest] * (distances < spacing / 2)
