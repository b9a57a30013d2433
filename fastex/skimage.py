"""scikit-image's texture functions, with its signatures and conventions, on fastex's kernels.

Change ``from skimage.feature import ...`` to ``from fastex.skimage import ...``. A call that the
kernels do not cover, such as one for codes of over 32 points, is passed on to scikit-image.
"""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import skimage.feature
lazy from sklearn.mixture import GaussianMixture

from .checks import valid_choice, valid_int, valid_matrix
from .encoding.moments import Mixture
from .encoding.parameters import valid_gaussians
from .features.glcm.matrices import Quantiser, count_pairs, property_numbers
from .features.glcm.parameters import Offset, valid_levels, valid_offsets
from .features.patterns.coder import Coder
from .features.patterns.comparison import Comparison
from .features.patterns.completed import signed_difference
from .features.patterns.lbp import lbp_coder
from .features.patterns.parameters import valid_radius
from .image.checked import CheckedImage, valid_image
from .kernels import haralick_unfolded, pattern_tasks
from .typing import Array
lazy from .encoding.gmm import DiagonalGMM

__all__ = ["fisher_vector", "graycomatrix", "graycoprops", "learn_gmm", "local_binary_pattern"]

_MAPPINGS = {"default": None, "ror": "least_rotation", "uniform": "riu2", "nri_uniform": "uniform"}
_MOST_BITS = 32  # The kernels' codes are uint32.
_MOST_POINTS = 4096  # More is a slip that would take hours.
_PROPERTIES = "contrast dissimilarity homogeneity ASM energy correlation mean variance std entropy"
_GMM_SETTINGS = {"covariance_type", "max_iter", "tol", "reg_covar", "random_state"}
_LEAST_POSTERIOR = 1e-10  # As a share of a point's largest. Less would not show in float32.


def local_binary_pattern(image: ArrayLike, P: int, R: float, method: str = "default") -> Array:
    """Code each pixel by the points on a circle round it that are at least as bright.

    Ties are decided exactly, where scikit-image leaves them to rounding.

    Parameters
    ----------
    image : (H, W) array
        It is taken to be 0 beyond its edges.
    P : int
        Points on the circle.
    R : float
        Its radius, in pixels.
    method : "default", "ror", "uniform", "nri_uniform" or "var"
        The plain code, its least rotation, its uniform pattern up to rotation, its uniform
        pattern, or the variance of the points.

    Returns
    -------
    (H, W) float64 ndarray

    References
    ----------
    Ojala, Pietikäinen and Mäenpää (2002), "Multiresolution gray-scale and rotation invariant
    texture classification with local binary patterns".

    Examples
    --------
    >>> local_binary_pattern(np.eye(3, dtype=np.uint8), P=4, R=1)[1].tolist()
    [15.0, 0.0, 15.0]
    """
    checked = _plane(image)
    method = valid_choice("method", method.lower(), [*_MAPPINGS, "var"])
    n_points = valid_int("P", int(P), 1, _MOST_POINTS)
    radius = valid_radius(R)
    if n_points > _MOST_BITS and method != "var":
        return _original("local_binary_pattern")(image, P, R, method)
    if checked.array.dtype.kind == "f":
        message = "Applying `local_binary_pattern` to floating-point images: noise may decide bits"
        warnings.warn(message, stacklevel=2)
    if method == "var":
        differences = signed_difference(n_points, radius, sign=1)
        coder = Coder[Comparison]([differences])
        return coder.codes(checked, "constant", np.float64, pattern_tasks.VARIANCE)[0]
    return lbp_coder(n_points, radius, _MAPPINGS[method]).codes(checked, "constant", np.float64)[0]


def graycomatrix(
    image: ArrayLike,
    distances: ArrayLike,
    angles: ArrayLike,
    levels: int | None = None,
    symmetric: bool = False,
    normed: bool = False,
) -> Array:
    """Count how often each grey level lies at a distance and an angle from each other.

    Parameters
    ----------
    image : (H, W) integer array
        Levels, from 0 to ``levels - 1``. It may be read-only.
    distances : sequence of float
        In pixels. Each offset is rounded to whole rows and columns.
    angles : sequence of float
        In radians, clockwise from the right.
    levels : int, optional
        256 by default, which only an image of 8 bits may leave out.
    symmetric : bool
        Count each pair in both orders.
    normed : bool
        Divide each matrix by its total.

    Returns
    -------
    (levels, levels, n_distances, n_angles) ndarray
        uint32, or float64 if `normed`. ``[i, j, d, a]`` counts pixels of level i that have one of
        level j at that offset.

    References
    ----------
    Haralick, Shanmugam and Dinstein (1973), "Textural features for image classification".

    Examples
    --------
    >>> graycomatrix([[0, 1, 1]], distances=[1], angles=[0], levels=2)[..., 0, 0].tolist()
    [[0, 1], [0, 1]]
    """
    checked = _plane(image)
    pixels = checked.array
    if pixels.dtype.kind == "f":
        raise ValueError("image must hold integers: for floats, use fastex.glcm")
    if levels is None and pixels.dtype not in (np.uint8, np.int8):
        raise ValueError(f"levels is required for an image of {pixels.dtype}")
    distances = np.asarray(distances, np.float64)
    angles = np.asarray(angles, np.float64)
    if distances.ndim != 1 or angles.ndim != 1:
        raise ValueError("distances and angles must be sequences of numbers")
    offsets = _offsets(tuple(distances.tolist()), tuple(angles.tolist()))
    levels = valid_levels(256 if levels is None else levels, len(offsets))
    if not _are_levels(pixels, levels):
        raise ValueError(f"image values must be from 0 to levels - 1, which is {levels - 1}")

    quantiser = Quantiser(levels, low=0, high=levels, holds_all=True)
    counts = count_pairs(
        checked, quantiser, offsets, np.uint32, is_symmetric=bool(symmetric), offsets_last=True
    )
    counts = counts.reshape(levels, levels, len(distances), len(angles))
    return _shares(counts) if normed else counts


def graycoprops(P: ArrayLike, prop: str = "contrast") -> Array:
    """Return one property of each co-occurrence matrix, once that is divided by its total.

    Parameters
    ----------
    P : (levels, levels, n_distances, n_angles) array
        From `graycomatrix`.
    prop : str
        "contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation", "mean",
        "variance", "std" or "entropy", which is in nats.

    Returns
    -------
    (n_distances, n_angles) float64 ndarray

    References
    ----------
    Haralick, Shanmugam and Dinstein (1973), "Textural features for image classification".

    Examples
    --------
    >>> matrices = graycomatrix([[0, 3, 0, 3]], distances=[1, 2], angles=[0], levels=4)
    >>> graycoprops(matrices, "contrast").tolist()
    [[9.0], [0.0]]
    """
    P = np.asarray(P)
    name = valid_choice("prop", prop, _PROPERTIES.split()).lower()
    if P.ndim != 4 or P.shape[0] != P.shape[1] or not P.size:
        raise ValueError(f"P must have shape (levels, levels, distances, angles), not {P.shape}")
    dtype = np.uint32 if P.dtype == np.uint32 else np.float64
    matrices = np.require(P, dtype, ["C", "A"]).reshape(len(P), len(P), -1)
    values = np.empty(P.shape[2:])
    haralick_unfolded.properties(matrices, property_numbers((name,)), values.reshape(1, -1))
    return values * math.log(2) if name == "entropy" else values


def learn_gmm(
    descriptors: Array | list[Array],
    *,
    n_modes: int = 32,
    gm_args: dict[str, object] | None = None,
) -> GaussianMixture:
    """Fit a Gaussian mixture with diagonal covariances, for `fisher_vector`.

    Parameters
    ----------
    descriptors : (n, D) ndarray, or a list of them
        Such as one array for each image.
    n_modes : int
        The number of Gaussians.
    gm_args : dict, optional
        Parameters of `GaussianMixture`. Unlike there, `random_state` is 0 by default.

    Returns
    -------
    sklearn.mixture.GaussianMixture

    Examples
    --------
    >>> descriptors = np.random.default_rng(0).normal(size=(100, 3))
    >>> learn_gmm(descriptors, n_modes=2).means_.shape
    (2, 3)
    """
    sets = descriptors if isinstance(descriptors, list) else [descriptors]
    settings = gm_args or {}
    if not _can_fit(sets, n_modes, settings):
        return _original("learn_gmm")(descriptors, n_modes=n_modes, gm_args=gm_args)
    gmm = GaussianMixture(n_modes, **settings | {"covariance_type": "diag"})
    seed = 0 if gmm.random_state is None else gmm.random_state
    fitted = DiagonalGMM(n_modes, max_iter=gmm.max_iter, tol=gmm.tol, random_state=seed)
    fitted.fit(np.vstack(sets))
    for name, value in vars(fitted).items():
        if name.endswith("_"):
            setattr(gmm, name, value)
    gmm.covariances_ += gmm.reg_covar
    gmm.precisions_ = 1 / gmm.covariances_
    gmm.precisions_cholesky_ = gmm.covariances_**-0.5
    return gmm


def fisher_vector(
    descriptors: Array, gmm: GaussianMixture, *, improved: bool = False, alpha: float = 0.5
) -> Array:
    """Encode descriptors by how they would move a mixture's parameters, to float32's precision.

    Parameters
    ----------
    descriptors : (n, D) ndarray
    gmm : sklearn.mixture.GaussianMixture
        With K Gaussians, such as one from `learn_gmm`.
    improved : bool
        Raise each term's size to the power `alpha`, and then scale the vector to unit length.
    alpha : float
        That power.

    Returns
    -------
    (K + 2 K D,) ndarray
        The terms of the weights, then of the means, and then of the deviations.

    References
    ----------
    Sánchez, Perronnin, Mensink and Verbeek, "Image classification with the Fisher vector:
    theory and practice", 2013.

    Examples
    --------
    >>> descriptors = np.random.default_rng(0).normal(size=(100, 3))
    >>> fisher_vector(descriptors[:9], learn_gmm(descriptors, n_modes=2)).shape
    (14,)
    """
    if not isinstance(descriptors, np.ndarray) or getattr(gmm, "covariance_type", None) != "diag":
        return _original("fisher_vector")(descriptors, gmm, improved=improved, alpha=alpha)
    gaussians = valid_gaussians(gmm)
    points = valid_matrix("descriptors", descriptors, gaussians.means.shape[1])
    if not len(points):
        raise ValueError("descriptors has no rows")
    moments = Mixture(gaussians).moments(points, _LEAST_POSTERIOR)
    weights = gaussians.weights[:, np.newaxis]
    of_weights = moments.counts[:, np.newaxis] - len(points) * weights
    of_means = moments.sums[0]
    of_deviations = moments.sums[1] / -math.sqrt(2)  # The sign is scikit-image's.
    terms = [(term / np.sqrt(weights)).ravel() for term in (of_weights, of_means, of_deviations)]
    vector = np.concatenate(terms) / len(points)
    if improved:
        vector = np.sign(vector) * np.abs(vector) ** alpha
        vector /= np.linalg.norm(vector)
    return vector.astype(np.result_type(descriptors, gmm.means_))


def _can_fit(sets: list[Array], n_modes: object, settings: dict[str, object]) -> bool:
    """Whether `DiagonalGMM` covers this call. scikit-image has its own errors for a wrong one."""
    if not all(isinstance(one, np.ndarray) and one.ndim == 2 for one in sets):
        return False
    has_one_width = len({one.shape[1] for one in sets}) == 1
    has_enough_points = isinstance(n_modes, int) and 0 < n_modes <= sum(map(len, sets))
    is_diagonal = settings.get("covariance_type", "diag") == "diag"
    return has_one_width and has_enough_points and is_diagonal and settings.keys() <= _GMM_SETTINGS


def _plane(image: ArrayLike) -> CheckedImage:
    image = np.asarray(image)
    if image.ndim != 2 or not image.size:
        raise ValueError(f"image must be a 2-dimensional array with pixels, not {image.shape}")
    return valid_image(image)


def _are_levels(pixels: Array, levels: int) -> bool:
    """Whether all of these integers are in [0, levels). The dtype alone may tell."""
    if pixels.dtype.kind == "u":
        return 256**pixels.itemsize <= levels or int(pixels.max()) < levels
    return pixels.min() >= 0 and int(pixels.max()) < levels


def _shares(counts: Array) -> Array:
    """Divide each matrix by its total. NumPy is far quicker along whole rows than short cells."""
    levels = len(counts)
    rows = counts.reshape(levels, -1).astype(np.float64)
    totals = rows.sum(axis=0).reshape(levels, -1).sum(axis=0)
    rows /= np.tile(np.maximum(totals, 1), levels)
    return rows.reshape(counts.shape)


def _round(value: float) -> int:
    """Halves go away from zero, as in C."""
    share, whole = math.modf(value)
    return int(whole) + int(2 * share)


@functools.lru_cache(maxsize=64)
def _offsets(distances: tuple[float, ...], angles: tuple[float, ...]) -> tuple[Offset, ...]:
    """Angles run clockwise from the right. Working these out costs as much as a small image."""
    steps = [
        (_round(math.sin(angle) * distance), _round(math.cos(angle) * distance))
        for distance in distances
        for angle in angles
    ]
    return valid_offsets(steps)


def _original(name: str) -> Callable[..., Any]:
    """scikit-image's own function. Each has its own signature and result."""
    return getattr(skimage.feature, name)
