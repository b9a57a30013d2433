"""Local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002)."""

import functools

from numpy.typing import ArrayLike

from ...checks import valid_choice
from ...image.checked import BORDERS, valid_image
from ...typing import Array
from .coder import Coder
from .comparison import Comparison
from .parameters import Border, LabelMapping, valid_points, valid_radius
from .rays import Term


def lbp(
    image: ArrayLike,
    *,
    n_points: int = 8,
    radius: float = 1,
    mapping: LabelMapping = None,
    border: Border = "reflect",
) -> Array:
    """Return each pixel's local binary pattern.

    Bit p is set if the bilinear sample at (row, col) = (−R sin θ, R cos θ), θ = 2πp/P, is at least
    the centre. A tie in exact arithmetic sets it. Reading a masked or non-finite pixel clears it.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        For a Dask array, the result is lazy too.
    n_points : int
        P, the samples on a circle, from 1 to 32.
    radius : float
        R, in pixels.
    mapping : None, "uniform", "ri" or "riu2"
        None keeps the 2^P codes. "uniform" merges the patterns with several runs of ones, "ri"
        merges rotations (up to 16 points), and "riu2" does both. At 8 points they give 59, 36
        and 10 labels.
    border : "reflect", "wrap" or "constant"
        How the image goes on past its edges, as in `numpy.pad`.

    Returns
    -------
    (H, W) ndarray
        Of the smallest unsigned type that holds every label. The labels are the bins of
        `lbp_histogram`.

    Examples
    --------
    >>> int(lbp([[150, 137, 137], [145, 144, 144], [149, 144, 144]])[1, 1])
    249

    References
    ----------
    T. Ojala, M. Pietikäinen and T. Mäenpää (2002). Multiresolution gray-scale and rotation
    invariant texture classification with local binary patterns. IEEE Transactions on Pattern
    Analysis and Machine Intelligence 24(7), 971–987. doi:10.1109/TPAMI.2002.1017623
    """
    coder = lbp_coder(valid_points(n_points, mapping), valid_radius(radius), mapping)
    return coder.image_codes(image, valid_choice("border", border, BORDERS))[0]


def lbp_histogram(
    image: ArrayLike,
    *,
    n_points: int = 8,
    radius: float = 1,
    mapping: LabelMapping = None,
    mask: ArrayLike | None = None,
) -> Array:
    """Count each label of `lbp`, without making the map.

    A pixel counts if its circle lies inside the image, and every pixel that it reads is finite
    and True in `mask`.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
    n_points : int
        P, the samples on a circle, from 1 to 32.
    radius : float
        Of the circle, in pixels.
    mapping : None, "uniform", "ri" or "riu2"
        None keeps the 2^P codes. "uniform" merges the patterns with several runs of ones, "ri"
        merges rotations (up to 16 points), and "riu2" does both. At 8 points they give 59, 36
        and 10 labels.
    mask : (H, W) bool array, optional
        True where pixels count.

    Returns
    -------
    (n_labels,) int64 ndarray

    Examples
    --------
    >>> lbp_histogram([[7] * 5] * 5, mapping="riu2").tolist()
    [0, 0, 0, 0, 0, 0, 0, 0, 9, 0]

    References
    ----------
    T. Ojala, M. Pietikäinen and T. Mäenpää (2002). Multiresolution gray-scale and rotation
    invariant texture classification with local binary patterns. IEEE Transactions on Pattern
    Analysis and Machine Intelligence 24(7), 971–987. doi:10.1109/TPAMI.2002.1017623
    """
    coder = lbp_coder(valid_points(n_points, mapping), valid_radius(radius), mapping)
    return coder.histograms(valid_image(image, mask))


@functools.lru_cache(maxsize=256)
def lbp_coder(n_points: int, radius: float, mapping: str | None) -> Coder[Comparison]:
    return Coder([Comparison((Term(level=0, radii=(radius,)),), n_points, mapping)])
