"""The Fisher vector of a set of descriptors."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import valid_matrix
from ..kernels import fisher
from ..typing import Array
from .moments import Mixture
from .parameters import FittedMixture, valid_gaussians, valid_power

_TOLERANCE = 1e-4  # How far a value of the normalised vector may be from the exact one.
_LARGEST_CUTOFF = 1e-4  # However many descriptors there are.
_SMALLEST_CUTOFF = 1e-36  # Still a normal float32.
_LONG = 2048  # K·D. A vector this long spreads the dropped terms thinly enough.


def fisher_vector(descriptors: ArrayLike, gmm: FittedMixture, *, power: float = 0.5) -> Array:
    """Encode a set of descriptors by how they would pull on a Gaussian mixture.

    Parameters
    ----------
    descriptors : (n, D) array
        One local descriptor a row.
    gmm : DiagonalGMM, or GaussianMixture with ``covariance_type="diag"``
        Fitted, with K components.
    power : float in (0, 1]
        Each term t becomes sign(t)·|t|^power, before the vector is scaled to length 1.

    Returns
    -------
    (2·K·D,) float32 ndarray
        K·D mean terms, then K·D variance terms. All zeros if there is no descriptor.

    References
    ----------
    Sánchez, Perronnin, Mensink and Verbeek, "Image classification with the Fisher vector:
    theory and practice", 2013.

    Examples
    --------
    >>> from fastex import DiagonalGMM
    >>> points = np.random.default_rng(0).normal(size=(500, 3))
    >>> fisher_vector(points[:50], DiagonalGMM(4).fit(points)).shape
    (24,)
    """
    mixture = Mixture(valid_gaussians(gmm))
    power = valid_power(power)
    points = valid_matrix("descriptors", descriptors, mixture.gaussians.means.shape[1])
    return encode(points, mixture, power)


def encode(points: Array, mixture: Mixture, power: float) -> Array:
    """`fisher_vector` for checked arguments."""
    moments = mixture.moments(points, posterior_cutoff(len(points), mixture, power))
    out = np.empty(moments.sums.size, np.float32)
    length = 1.0
    fisher.normalise(moments.sums, mixture.gaussians.weights, power, length, out)
    return out


def posterior_cutoff(n_descriptors: int, mixture: Mixture, power: float) -> float:
    """The posterior that can be dropped while the normalised vector stays within 1e-4.

    A dropped posterior p leaves out a term of about (p / n)^power, so few descriptors or a low
    power need a lower cutoff. So does a short vector, whose terms are each a larger share of it.
    """
    cutoff = min(n_descriptors * _TOLERANCE ** max(2, 1 / power), _LARGEST_CUTOFF)
    shortness = min(1.0, mixture.gaussians.means.size / _LONG) ** 2
    return max(_SMALLEST_CUTOFF, cutoff * shortness)
