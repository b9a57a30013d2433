"""Multiresolution radial-difference binary patterns (Pavithra, Sree Sharmila and Subbulakshmi)."""

import functools
from typing import Any

from ...image.checked import valid_image
from ...image.pixels import value_pixels
from ...typing import Array
from .coder import Coder
from .comparison import Comparison, Term
from .parameters import Ring, mrrd_rings, valid_filter, valid_levels, valid_points
from .wavelets import Cascade


def mrrd(
    image: Any,
    *,
    wavelet: Any = "sym4",
    levels: Any = (1, 2),
    radii: Any = (1, 2),
    n_points: int = 8,
    mapping: str | None = None,
    compare: str = "both",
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
    levels : two ints
    radii : two or more floats
        There is a map for each ordered pair, in the order of `itertools.permutations`.
    n_points, mapping
        As in `lbp`.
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
    """
    coder = mrrd_coder(wavelet, levels, radii, n_points, mapping, compare)
    return coder.image_codes(image, "reflect")


def mrrd_histogram(
    image: Any,
    *,
    wavelet: Any = "sym4",
    levels: Any = (1, 2),
    radii: Any = (1, 2),
    n_points: int = 8,
    mapping: str | None = None,
    compare: str = "both",
    mask: Any = None,
) -> Array:
    """Count each label in each map of `mrrd`, as int64, one map after another.

    A pixel counts if both circles lie inside the image and `mask`. Values outside the mask are
    kept out of the wavelet levels.
    """
    coder = mrrd_coder(wavelet, levels, radii, n_points, mapping, compare)
    return coder.histograms(valid_image(image, mask))


def mrrd_coder(
    wavelet: Any, levels: Any, radii: Any, n_points: Any, mapping: Any, compare: Any
) -> Coder:
    low_pass = valid_filter(wavelet)
    rings = mrrd_rings(valid_levels(levels, low_pass), radii, compare)
    return _coder(low_pass, tuple(rings), valid_points(n_points, mapping), mapping)


@functools.lru_cache(maxsize=64)
def _coder(
    low_pass: tuple[float, ...],
    rings: tuple[tuple[Ring, Ring], ...],
    n_points: int,
    mapping: str | None,
) -> Coder:
    maps = [
        Comparison((Term(a, (n,)), Term(b, (m,), -1)), n_points, mapping)
        for (a, n), (b, m) in rings
    ]
    depth = max(level for pair in rings for level, _ in pair)
    return Coder(maps, Cascade(low_pass, depth), value_pixels)
