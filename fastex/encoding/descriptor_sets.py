"""Fisher vectors of descriptor sets of any origin."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..checks import valid_finite, valid_generator, valid_jobs, valid_matrix
from ..kernels.runtime import limit_threads, map_ranges
from ..sampling import SamplePlan
from ..typing import Array, Seed
from .fisher import encode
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
        Each term t becomes sign(t)·|t|^power, before the vector is scaled to length 1.
    max_samples : int
        The vocabulary is learnt from at most this many descriptors. If `fit` is given `y`, each
        class has an equal share of them.
    max_iter : int
        The most EM steps on the whole sample.
    tol : float
        EM stops when a step gains less than this in mean log-likelihood.
    reg_covar : float
        The least variance of a Gaussian, as a share of the descriptors' in that dimension.
    random_state : int, Generator, RandomState or None
        Seeds the sample and the start of EM.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    gmm_ : DiagonalGMM
        The vocabulary.

    References
    ----------
    Sánchez, Perronnin, Mensink and Verbeek, "Image classification with the Fisher vector:
    theory and practice", 2013.

    Examples
    --------
    >>> generator = np.random.default_rng(0)
    >>> sets = [generator.normal(size=(n, 3)) for n in (200, 150)]
    >>> FisherVector(4).fit_transform(sets).shape
    (2, 24)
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

    def fit(self, X: Iterable[ArrayLike], y: ArrayLike | None = None) -> Self:
        """Learn the vocabulary.

        Parameters
        ----------
        X : sequence of (n_i, D) arrays
            The sets of descriptors.
        y : (n_sets,) array, optional
            Each set's class, used only to balance the sample.

        Returns
        -------
        self
        """
        settings = self.get_params()
        valid_power(settings.pop("power"))
        gmm = DiagonalGMM(**settings)
        gmm.check_parameters()
        sets = _valid_sets(X)
        if not len(sets):
            raise ValueError("X has no descriptor sets to learn from")
        plan = SamplePlan(len(sets), y, self.max_samples, valid_generator(self.random_state))
        samples = []
        n_dims = None
        for index in range(len(sets)):
            points = _valid_set(sets, index, n_dims)
            n_dims = points.shape[1]
            samples.append(points[plan.choose(index, len(points))])
        self.gmm_ = gmm.fit(plan.gather(samples, self.n_components))
        return self

    def transform(self, X: Iterable[ArrayLike]) -> Array:
        """Encode each set as its Fisher vector.

        Parameters
        ----------
        X : sequence of (n_i, D) arrays
            The sets of descriptors.

        Returns
        -------
        (n_sets, 2·K·D) float32 ndarray
            K·D mean terms, then K·D variance terms.
        """
        check_is_fitted(self)
        mixture = Mixture(valid_gaussians(self.gmm_))
        power = valid_power(self.power)
        sets = _valid_sets(X)
        n_components, n_dims = mixture.gaussians.means.shape
        out = np.empty((len(sets), 2 * n_components * n_dims), np.float32)

        def fill(index: int, _: int) -> None:
            out[index] = encode(_valid_set(sets, index, n_dims), mixture, power)

        with limit_threads(valid_jobs(self.n_jobs)):
            map_ranges(fill, len(sets), size=1)
        return out

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return the name of each column.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        (2·K·D,) object ndarray
            Such as ``"fisher_mean_3_0"``: the order, the Gaussian and the dimension.
        """
        check_is_fitted(self)
        return np.array(list(term_names("fisher", self.gmm_)), object)

    def check_state(self) -> None:
        """Raise `ValueError` if the vocabulary is not what the kernels expect."""
        self.gmm_.check_state()


def term_names(prefix: str, gmm: DiagonalGMM) -> Iterator[str]:
    """Name each term of a Fisher vector by its order, Gaussian and dimension."""
    for order in ("mean", "variance"):
        for gaussian, dimension in np.ndindex(gmm.means_.shape):
            yield f"{prefix}_{order}_{gaussian}_{dimension}"


def _valid_sets(X: Iterable[ArrayLike]) -> Sequence[ArrayLike]:
    if getattr(X, "ndim", None) == 2:
        raise ValueError("X is one set of descriptors, not several: pass [descriptors]")
    # What can be indexed may load its sets on demand. A pandas object is indexed by label.
    is_sequence = hasattr(X, "__getitem__") and not hasattr(X, "iloc")
    return cast(Sequence[ArrayLike], X) if is_sequence else list(X)


def _valid_set(sets: Sequence[ArrayLike], index: int, n_dims: int | None) -> Array:
    name = f"X[{index}]"
    points = valid_finite(name, valid_matrix(name, sets[index], n_dims))
    if not len(points):
        raise ValueError(f"{name} has no descriptors")
    return points
