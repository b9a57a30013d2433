"""Multiresolution radial-difference binary patterns (Pavithra, Sree Sharmila and Subbulakshmi)."""

import functools
from collections.abc import Sequence

from numpy.typing import ArrayLike

from ...image.checked import valid_image
from ...image.pixels import value_pixels
from ...typing import Array
from .coder import Coder
from .comparison import Comparison
from .parameters import (
    Compare,
    LabelMapping,
    Ring,
    Wavelet,
    mrrd_rings,
    valid_filter,
    valid_points,
    valid_wavelet_levels,
)
from .rays import Term
from .wavelets import Cascade


def mrrd(
    image: ArrayLike,
    *,
    wavelet: Wavelet = "sym4",
    levels: Sequence[int] = (1, 2),
    radii: Sequence[float] = (1, 2),
    n_points: int = 8,
    mapping: LabelMapping = None,
    compare: Compare = "both",
) -> Array:
    """Return the maps of binary patterns that compare two wavelet levels at two radii.

    With A and B the `swt_approximations` at the two levels, bit p of the map for radii (n, m) is
    set if A's sample at radius n, less A's centre, is at least B's at radius m, less B's centre.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        A colour becomes HSV's V. The image is reflected at its edges. For a Dask array, the
        result is lazy too.
    wavelet : str or pywt.Wavelet
        Any discrete one. Only its low-pass filter is used.
    levels : two ints
        The levels of the stationary wavelet transform to compare. 0 is the image itself.
    radii : two or more floats
        There is a map for each ordered pair, in the order of `itertools.permutations`.
    n_points : int
        P, the samples on a circle, from 1 to 32.
    mapping : None, "uniform", "ri" or "riu2"
        None keeps the 2^P codes. "uniform" merges the patterns with several runs of ones, "ri"
        merges rotations (up to 16 points), and "riu2" does both. At 8 points they give 59, 36
        and 10 labels.
    compare : "both", "radii" or "levels"
        The last two are the paper's ablations: each pair of radii within each level, and the two
        levels at each radius.

    Returns
    -------
    (n_maps, H, W) ndarray
        Of the smallest unsigned type that holds every label.

    Examples
    --------
    >>> mrrd([[0] * 7] * 9, radii=(1, 2, 3)).shape
    (6, 9, 7)

    References
    ----------
    L. K. Pavithra, T. Sree Sharmila and P. Subbulakshmi (2021). Texture image classification and
    retrieval using multi-resolution radial gradient binary pattern. Applied Artificial
    Intelligence 35(15), 2298–2326. doi:10.1080/08839514.2021.2001176
    """
    coder = mrrd_coder(wavelet, levels, radii, n_points, mapping, compare)
    return coder.image_codes(image, border="reflect")


def mrrd_histogram(
    image: ArrayLike,
    *,
    wavelet: Wavelet = "sym4",
    levels: Sequence[int] = (1, 2),
    radii: Sequence[float] = (1, 2),
    n_points: int = 8,
    mapping: LabelMapping = None,
    compare: Compare = "both",
    mask: ArrayLike | None = None,
) -> Array:
    """Count each label in each map of `mrrd`, without making the maps.

    A pixel counts if both circles lie inside the image and `mask`.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        A colour becomes HSV's V.
    wavelet : str or pywt.Wavelet
        Any discrete one. Only its low-pass filter is used.
    levels : two ints
        The levels of the stationary wavelet transform to compare. 0 is the image itself.
    radii : two or more floats
        There is a map for each ordered pair, in the order of `itertools.permutations`.
    n_points : int
        P, the samples on a circle, from 1 to 32.
    mapping : None, "uniform", "ri" or "riu2"
        None keeps the 2^P codes. "uniform" merges the patterns with several runs of ones, "ri"
        merges rotations (up to 16 points), and "riu2" does both. At 8 points they give 59, 36
        and 10 labels.
    compare : "both", "radii" or "levels"
        The last two are the paper's ablations: each pair of radii within each level, and the two
        levels at each radius.
    mask : (H, W) bool array, optional
        True where pixels count. The others are kept out of the wavelet levels.

    Returns
    -------
    (n_maps · n_labels,) int64 ndarray
        One map's counts after another's.

    Examples
    --------
    >>> counts = mrrd_histogram([[0] * 7] * 9).reshape(2, 256)
    >>> counts[:, 255].tolist()
    [15, 15]

    References
    ----------
    L. K. Pavithra, T. Sree Sharmila and P. Subbulakshmi (2021). Texture image classification and
    retrieval using multi-resolution radial gradient binary pattern. Applied Artificial
    Intelligence 35(15), 2298–2326. doi:10.1080/08839514.2021.2001176
    """
    coder = mrrd_coder(wavelet, levels, radii, n_points, mapping, compare)
    return coder.histograms(valid_image(image, mask))


def mrrd_coder(
    wavelet: object,
    levels: object,
    radii: object,
    n_points: object,
    mapping: LabelMapping,
    compare: object,
) -> Coder[Comparison]:
    """Check the parameters of `mrrd`, and return its maps."""
    low_pass = valid_filter(wavelet)
    rings = mrrd_rings(valid_wavelet_levels(levels, low_pass), radii, compare)
    return _coder(low_pass, rings, valid_points(n_points, mapping), mapping)


@functools.lru_cache(maxsize=64)
def _coder(
    low_pass: tuple[float, ...],
    rings: tuple[tuple[Ring, Ring], ...],
    n_points: int,
    mapping: LabelMapping,
) -> Coder[Comparison]:
    maps = []
    depth = 0
    for (first_level, first_radius), (second_level, second_radius) in rings:
        terms = Term(first_level, (first_radius,)), Term(second_level, (second_radius,), sign=-1)
        maps.append(Comparison(terms, n_points, mapping))
        depth = max(depth, first_level, second_level)
    return Coder(maps, Cascade(low_pass, depth), value_pixels)
