"""Sums over rectangles, beside OpenCV."""

import functools

import numpy as np
lazy import cv2

import fastex

from .. import photos
from . import Contest, are_close


def _opencv(name, *arguments, **options):
    cv2.setNumThreads(1)
    return functools.partial(getattr(cv2, name), *arguments, **options)


def contests():
    image = photos.mosaic(1024)
    for size in (5, 51, 201):
        inside = slice(size // 2, -(size // 2))
        yield Contest(
            job="`block_means`",
            case=f"1024² uint8, size {size}",
            ours=functools.partial(fastex.block_means, image, size),
            peer="`cv2.boxFilter`",
            prepare_peer=lambda size=size: _opencv("boxFilter", image, cv2.CV_64F, (size, size)),
            agree=lambda ours, theirs, inside=inside: are_close(ours, theirs[inside, inside]),
            target=1,
        )
    yield Contest(
        job="`integral_image`",
        case="1024² uint8",
        ours=functools.partial(fastex.integral_image, image),
        peer="`cv2.integral`",
        prepare_peer=lambda: _opencv("integral", image, sdepth=cv2.CV_64F),
        agree=np.array_equal,
        target=1,
    )
