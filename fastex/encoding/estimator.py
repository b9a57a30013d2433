"""What `DiagonalGMM` shares with its reference twin: scikit-learn's interface, with its checks."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..checks import valid_int, valid_number
from ..typing import Array, Seed
from .parameters import MAX_COMPONENTS, Schedule


class MixtureEstimator(DensityMixin, BaseEstimator):
    """The settings of `DiagonalGMM` and of its twin."""

    def __init__(
        self,
        n_components: int = 128,
        *,
        max_iter: int = 100,
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_samples: int = 500_000,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_samples = max_samples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_parameters(self) -> None:
        """Raise `ValueError` for a parameter that is out of range, before any work is done."""
        valid_int("n_components", self.n_components, 1, MAX_COMPONENTS)
        valid_int("max_iter", self.max_iter, 1)
        valid_number("tol", self.tol, 0)
        valid_number("reg_covar", self.reg_covar, 0)
        valid_int("max_samples", self.max_samples, 1)

    def _schedule(self) -> Schedule:
        return Schedule(int(self.n_components), int(self.max_iter), self.tol)

    def _valid_points(self, X: ArrayLike, *, is_training: bool = False) -> Array:
        if is_training:
            self.check_parameters()
        else:
            check_is_fitted(self, "means_")
        return validate_data(self, X, dtype=[np.float64, np.float32], order="C", reset=is_training)
