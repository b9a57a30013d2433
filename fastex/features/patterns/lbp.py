"""Local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002)."""

import functools
from typing import Any

from ...checks import valid_choice
from ...image.checked import BORDERS, valid_image
from ...typing import Array
from .coder import Coder
from .comparison import Comparison, Term
from .parameters import valid_points, valid_radius


def lbp(
    image: Any,
    *,
    n_points: int = 8,
    radius: float = 1,
    mapping: str | None = None,
    border: str = "reflect",
) -> Array:
    """Return each pixel's local binary pattern.

    Bit p is set if the bilinear sample at (row, col) = (−R sin θ, R cos θ), θ = 2πp/P, is at least
    the centre. A tie in exact arithmetic sets it. Reading a masked or non-finite pixel clears it.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        For a Dask array, the result is lazy too.
    n_points : int
        P, from 1 to 32.
    radius : float
        R, in pixels.
    mapping : None, "uniform", "ri" or "riu2"
        None keeps the 2^P codes. "uniform" merges the patterns with several runs of ones, "ri"
        merges rotations (up to 16 points), and "riu2" does both. At 8 points they give 59, 36
        and 10 labels, which are the bins of `lbp_histogram`.
    border : "reflect", "wrap" or "constant"
        How the image goes on past its edges, as in `numpy.pad`.

    Returns
    -------
    (H, W) ndarray
        Of the smallest unsigned type that holds every label.

    Examples
    --------
    >>> int(lbp([[150, 137, 137], [145, 144, 144], [149, 144, 144]])[1, 1])
    249
    """
    coder = lbp_coder(valid_points(n_points, mapping), valid_radius(radius), mapping)
    return coder.image_codes(image, valid_choice("border", border, BORDERS))[0]


def lbp_histogram(
    image: Any,
    *,
    n_points: int = 8,
    radius: float = 1,
    mapping: str | None = None,
    mask: Any = None,
) -> Array:
    """Count each label of `lbp`, as int64, without making the map.

    A pixel counts if its circle lies inside the image, and every pixel that it reads is finite
    and True in `mask`.

    Examples
    --------
    >>> lbp_histogram([[7] * 5] * 5, mapping="riu2").tolist()
    [0, 0, 0, 0, 0, 0, 0, 0, 9, 0]
    """
    coder = lbp_coder(valid_points(n_points, mapping), valid_radius(radius), mapping)
    return coder.histograms(valid_image(image, mask))


@functools.lru_cache(maxsize=256)
def lbp_coder(n_points: int, radius: float, mapping: str | None) -> Coder:
    return Coder([Comparison((Term(0, (radius,)),), n_points, mapping)])
