"""scikit-image's texture functions, with its signatures and conventions, on fastex's kernels.

Change ``from skimage.feature import ...`` to ``from fastex.skimage import ...``. A call that the
kernels do not cover, such as one with over 32 points, is passed on to scikit-image.
"""

import functools
import math
import warnings
from typing import Any

import numpy as np
lazy import skimage.feature
lazy from sklearn.mixture import GaussianMixture

from .checks import valid_choice, valid_int, valid_matrix
from .encoding.moments import Mixture
from .encoding.parameters import valid_gaussians
from .features.glcm.matrices import Quantiser, count_pairs, matrix_properties
from .features.glcm.parameters import Offset, valid_levels, valid_offsets
from .features.patterns.coder import Coder
from .features.patterns.comparison import Comparison
from .features.patterns.lbp import lbp_coder
from .features.patterns.parameters import valid_radius
from .features.patterns.rays import Term
from .image.checked import CheckedImage, valid_image
from .kernels import pattern_tasks
from .typing import Array
lazy from .encoding.gmm import DiagonalGMM

__all__ = ["fisher_vector", "graycomatrix", "graycoprops", "learn_gmm", "local_binary_pattern"]

_MAPPINGS = {"default": None, "ror": "least_rotation", "uniform": "riu2", "nri_uniform": "uniform"}
_PROPERTIES = "contrast dissimilarity homogeneity ASM energy correlation mean variance std entropy"
_GMM_SETTINGS = {"covariance_type", "max_iter", "tol", "reg_covar", "random_state"}


def local_binary_pattern(image: Any, P: int, R: float, method: str = "default") -> Array:
    """As `skimage.feature.local_binary_pattern`, with exact ties."""
    checked, method = _plane(image), valid_choice("method", method.lower(), [*_MAPPINGS, "var"])
    n_points, radius = valid_int("P", int(P), 1, 4096), valid_radius(R)
    if n_points > 32 and method != "var":
        return _original("local_binary_pattern")(image, P, R, method)
    if checked.array.dtype.kind == "f":
        message = "Applying `local_binary_pattern` to floating-point images: noise may decide bits"
        warnings.warn(message, stacklevel=2)
    if method == "var":
        differences = Comparison((Term(0, (radius,)),), n_points, None, threshold=None)
        coder = Coder[Comparison]([differences])
        return coder.codes(checked, "constant", np.float64, pattern_tasks.VARIANCE)[0]
    return lbp_coder(n_points, radius, _MAPPINGS[method]).codes(checked, "constant", np.float64)[0]


def graycomatrix(
    image: Any,
    distances: Any,
    angles: Any,
    levels: int | None = None,
    symmetric: bool = False,
    normed: bool = False,
) -> Array:
    """As `skimage.feature.graycomatrix`. Read-only images work too."""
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


def graycoprops(P: Any, prop: str = "contrast") -> Array:
    """As `skimage.feature.graycoprops`."""
    P, name = np.asarray(P), valid_choice("prop", prop, _PROPERTIES.split()).lower()
    if P.ndim != 4 or P.shape[0] != P.shape[1] or not P.size:
        raise ValueError(f"P must have shape (levels, levels, distances, angles), not {P.shape}")
    matrices = np.require(P, np.uint32 if P.dtype == np.uint32 else np.float64, ["C", "A"])
    values = matrix_properties(matrices.reshape(1, len(P), len(P), -1), (name,), is_folded=False)
    return values.reshape(P.shape[2:]) * (math.log(2) if name == "entropy" else 1)


def learn_gmm(descriptors: Any, *, n_modes: int = 32, gm_args: dict[str, Any] | None = None) -> Any:
    """As `skimage.feature.learn_gmm`. The result is a `GaussianMixture`, and seeded by default."""
    sets, settings = descriptors if isinstance(descriptors, list) else [descriptors], gm_args or {}
    if not (
        all(isinstance(one, np.ndarray) and one.ndim == 2 for one in sets)
        and len({one.shape[1] for one in sets}) == 1
        and isinstance(n_modes, int)
        and 0 < n_modes <= sum(map(len, sets))
        and settings.keys() <= _GMM_SETTINGS
        and settings.get("covariance_type", "diag") == "diag"
    ):
        return _original("learn_gmm")(descriptors, n_modes=n_modes, gm_args=gm_args)
    gmm = GaussianMixture(n_modes, **settings | {"covariance_type": "diag"})
    seed = 0 if gmm.random_state is None else gmm.random_state
    fitted = DiagonalGMM(n_modes, max_iter=gmm.max_iter, tol=gmm.tol, random_state=seed).fit(
        np.vstack(sets)
    )
    vars(gmm).update({name: value for name, value in vars(fitted).items() if name.endswith("_")})
    gmm.covariances_ += gmm.reg_covar
    gmm.precisions_, gmm.precisions_cholesky_ = 1 / gmm.covariances_, gmm.covariances_**-0.5
    return gmm


def fisher_vector(
    descriptors: Any, gmm: Any, *, improved: bool = False, alpha: float = 0.5
) -> Array:
    """As `skimage.feature.fisher_vector`, to float32's precision."""
    if not isinstance(descriptors, np.ndarray) or getattr(gmm, "covariance_type", None) != "diag":
        return _original("fisher_vector")(descriptors, gmm, improved=improved, alpha=alpha)
    weights, means, _ = gaussians = valid_gaussians(gmm)
    points = valid_matrix("descriptors", descriptors, means.shape[1])
    if not len(points):
        raise ValueError("descriptors has no rows")
    moments = Mixture(gaussians).moments(points, 1e-10)
    terms = [
        moments.counts[:, None] - len(points) * weights[:, None],
        moments.sums[0],
        moments.sums[1] / -(2**0.5),
    ]
    vector = np.concatenate([(term / np.sqrt(weights)[:, None]).ravel() for term in terms]) / len(
        points
    )
    if improved:
        vector = np.sign(vector) * np.abs(vector) ** alpha
        vector /= np.linalg.norm(vector)
    return vector.astype(np.result_type(descriptors, gmm.means_))


def _plane(image: Any) -> CheckedImage:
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


def _original(name: str) -> Any:
    return getattr(skimage.feature, name)
