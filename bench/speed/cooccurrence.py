"""Co-occurrence, and the drop-in for scikit-image."""

import functools

import numpy as np
import skimage.feature
lazy import mahotas

import fastex

from .. import photos
from . import Contest, are_close, image_cases


def haralick():
    def prepare(image):
        return functools.partial(mahotas.features.haralick, image, use_x_minus_y_variance=True)

    for side, dtype, target in image_cases(5):
        image, levels = photos.mosaic(side, dtype=dtype), photos.mosaic(side)
        if dtype != "uint8":  # mahotas takes levels, so it gets those that we work out.
            levels = ((levels - levels.min()) * 256.0 / np.ptp(levels)).clip(0, 255).astype("u1")
        yield Contest(
            job="`haralick`",
            case=f"{side}² {dtype}",
            ours=functools.partial(fastex.haralick, image),
            peer="mahotas",
            prepare_peer=functools.partial(prepare, levels),
            agree=are_close,
            target=target,
        )


def drop_in():
    def properties(module, image):
        matrices = module.graycomatrix(image, [1], np.arange(4) * np.pi / 4)
        names = "contrast", "homogeneity", "energy", "correlation"
        return [module.graycoprops(matrices, name) for name in names]

    def codes(module, image):
        return module.local_binary_pattern(image, 8, 1)

    for job, name, agree, target in [
        (properties, "drop-in `graycomatrix`, four `graycoprops`", np.allclose, 6),
        (codes, "drop-in `local_binary_pattern`", lambda a, b: (a == b).mean() > 0.9, 30),
    ]:
        for side in (200, 2048):
            image = photos.mosaic(side)
            ours, theirs = (
                functools.partial(job, one, image) for one in (fastex.skimage, skimage.feature)
            )
            yield Contest(
                name, f"{side}² uint8", ours, "scikit-image", lambda f=theirs: f, agree, target
            )
