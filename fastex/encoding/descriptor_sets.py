"""Fisher vectors of descriptor sets of any origin."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..checks import valid_finite, valid_generator, valid_jobs, valid_matrix
from ..kernels.runtime import limit_threads, map_ranges
from ..sampling import SamplePlan
from ..typing import Array, Seed
from .fisher import normalised, posterior_cutoff
from .gmm import DiagonalGMM
from .moments import Mixture
from .parameters import valid_gaussians, valid_power


class FisherVector(TransformerMixin, BaseEstimator):
    """Learn a vocabulary from sets of local descriptors, and encode each set as one vector.

    `X` is a sequence of (n_i, D) arrays, such as SIFT descriptors or a network's activations.

    Parameters
    ----------
    n_components : int
        Gaussians in the vocabulary. A vector has 2 · n_components · D values.
    power : float in (0, 1]
        As in `fisher_vector`.
    max_samples, max_iter, tol, reg_covar, random_state, n_jobs
        As in `DiagonalGMM`. If `fit` is given `y`, each class has an equal share of the sample.

    Attributes
    ----------
    gmm_ : DiagonalGMM
    """

    def __init__(
        self,
        n_components: int = 128,
        *,
        power: float = 0.5,
        max_samples: int = 500_000,
        max_iter: int = 100,
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.power = power
        self.max_samples = max_samples
        self.max_iter = max_iter
        self.tol = tol
        self.reg_covar = reg_covar
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the vocabulary."""
        settings = self.get_params()
        valid_power(settings.pop("power"))
        gmm = DiagonalGMM(**settings)
        gmm.check_parameters()
        if not len(sets := _valid_sets(X)):
            raise ValueError("X has no descriptor sets to learn from")
        plan = SamplePlan(len(sets), y, self.max_samples, valid_generator(self.random_state))
        samples: list[Array] = []
        for index in range(len(sets)):
            points = _valid_set(sets, index, samples[0].shape[1] if samples else None)
            samples.append(points[plan.choose(index, len(points))])
        self.gmm_ = gmm.fit(plan.gather(samples, self.n_components))
        return self

    def transform(self, X: Any) -> Array:
        """Return an (n_sets, 2·K·D) float32 array."""
        check_is_fitted(self)
        mixture, power = Mixture(valid_gaussians(self.gmm_)), valid_power(self.power)
        sets, means = _valid_sets(X), mixture.gaussians.means
        out = np.empty((len(sets), 2 * means.size), np.float32)

        def fill(index: int, _: int) -> None:
            points = _valid_set(sets, index, means.shape[1])
            moments = mixture.moments(points, posterior_cutoff(len(points), mixture, power))
            out[index] = normalised(moments, mixture, power)

        with limit_threads(valid_jobs(self.n_jobs)):
            map_ranges(fill, len(sets), 1)
        return out

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        check_is_fitted(self)
        return np.array(list(term_names("fisher", self.gmm_)), object)

    def check_state(self) -> None:
        self.gmm_.check_state()


def term_names(prefix: str, gmm: DiagonalGMM) -> Iterator[str]:
    """Name each term of a Fisher vector by its order, Gaussian and dimension."""
    for order in ("mean", "variance"):
        for gaussian, dimension in np.ndindex(gmm.means_.shape):
            yield f"{prefix}_{order}_{gaussian}_{dimension}"


def _valid_sets(X: Any) -> Any:
    if getattr(X, "ndim", None) == 2:
        raise ValueError("X is one set of descriptors, not several: pass [descriptors]")
    return X if hasattr(X, "__getitem__") and not hasattr(X, "iloc") else list(X)


def _valid_set(sets: Any, index: int, n_dims: int | None) -> Array:
    name = f"X[{index}]"
    points = valid_finite(name, valid_matrix(name, sets[index], n_dims))
    if not len(points):
        raise ValueError(f"{name} has no descriptors")
    return points
