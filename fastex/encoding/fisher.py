"""The Fisher vector of a set of descriptors."""

from typing import Any

import numpy as np

from ..checks import valid_matrix
from ..kernels import fisher
from ..typing import Array
from .moments import Mixture, Moments
from .parameters import valid_gaussians, valid_power


def fisher_vector(descriptors: Any, gmm: Any, *, power: float = 0.5) -> Array:
    """Encode a set of descriptors by how they would pull on a Gaussian mixture.

    Parameters
    ----------
    descriptors : (n, D) array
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
    mixture, power = Mixture(valid_gaussians(gmm)), valid_power(power)
    points = valid_matrix("descriptors", descriptors, mixture.gaussians.means.shape[1])
    return normalised(
        mixture.moments(points, posterior_cutoff(len(points), mixture, power)), mixture, power
    )


def posterior_cutoff(n_descriptors: int, mixture: Mixture, power: float) -> float:
    """The posterior that can be dropped while the normalised vector stays within 1e-4.

    A dropped posterior p leaves out a term of about (p / n)^power, so few descriptors or a low
    power need a lower cutoff. So does a short vector, whose terms are each a larger share of it.
    """
    shortness = min(1.0, mixture.gaussians.means.size / 2048) ** 2
    return max(1e-36, min(n_descriptors * 1e-4 ** max(2, 1 / power), 1e-4) * shortness)


def normalised(moments: Moments, mixture: Mixture, power: float) -> Array:
    out = np.empty(moments.sums.size, np.float32)
    fisher.normalise(moments.sums, mixture.gaussians.weights, power, 1.0, out)
    return out
