"""Every function that has a peer, on a 32×32 image, where fixed costs show."""

import functools

import numpy as np
import skimage.feature
import skimage.transform
lazy import mahotas

import fastex

from .. import peers, photos
from . import Contest, are_close, cosine
from .patterns import peer_histogram, peer_mrrd


def contests():
    image = photos.photo("gravel")[:32, :32].copy()
    angles = np.arange(4) * np.pi / 4
    matrices = skimage.feature.graycomatrix(image, [1], angles)

    def contest(job, ours, peer, prepare_peer, agree):
        return Contest(job, "32² uint8", ours, peer, prepare_peer, agree, target=1)

    def beside_skimage(job, ours, theirs, agree):
        return contest(job, ours, "scikit-image", lambda: theirs, agree)

    def mostly_equal(ours, theirs):  # scikit-image decides ties by rounding.
        return (ours == theirs)[1:-1, 1:-1].mean() > 0.9

    for name, arguments, agree in [
        ("graycomatrix", (image, [1], angles), np.array_equal),
        ("graycoprops", (matrices, "contrast"), are_close),
        ("local_binary_pattern", (image, 8, 1), mostly_equal),
    ]:
        ours, theirs = (
            functools.partial(getattr(module, name), *arguments)
            for module in (fastex.skimage, skimage.feature)
        )
        yield beside_skimage(f"drop-in `{name}`", ours, theirs, agree)
    yield beside_skimage(
        "`glcm`",
        lambda: fastex.glcm(image),
        lambda: skimage.feature.graycomatrix(image, [1], angles),
        lambda ours, theirs: np.array_equal(ours, np.moveaxis(theirs[:, :, 0], 2, 0)),
    )
    yield beside_skimage(
        "`integral_image`",
        lambda: fastex.integral_image(image),
        lambda: skimage.transform.integral_image(image),
        lambda ours, theirs: np.array_equal(ours[1:, 1:], theirs),
    )
    yield beside_skimage(
        "`lbp`",
        lambda: fastex.lbp(image),
        lambda: skimage.feature.local_binary_pattern(image, 8, 1),
        mostly_equal,
    )
    yield beside_skimage(
        "`lbp_histogram`",
        lambda: fastex.lbp_histogram(image),
        lambda: peer_histogram(image, n_points=8, radius=1, mapping=None),
        lambda ours, theirs: cosine(ours, theirs) > 0.98,
    )
    yield contest(
        "`mrrd_histogram`",
        lambda: fastex.mrrd_histogram(image),
        "PyWavelets, scikit-image",
        lambda: functools.partial(peer_mrrd, image),
        lambda ours, _: np.array_equal(ours, fastex.reference.mrrd_histogram(image)),
    )
    yield contest(
        "`haralick`",
        lambda: fastex.haralick(image),
        "mahotas",
        lambda: functools.partial(mahotas.features.haralick, image, use_x_minus_y_variance=True),
        are_close,
    )
    yield contest(
        "`dmd`",
        lambda: fastex.dmd(image),
        "OpenCV SIFT",
        lambda: functools.partial(peers.opencv_sift(image.shape), image),
        lambda ours, theirs: len(ours) == len(theirs),
    )
