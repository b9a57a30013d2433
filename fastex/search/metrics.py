"""The distances by name, and checking the arguments of a search."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import valid_choice, valid_finite, valid_int, valid_matrix
from ..typing import Array

HISTOGRAM_METRICS = ("canberra", "bray_curtis", "square_chord", "d1", "chi2")
METRICS = ("euclidean", "chebyshev", "cosine", *HISTOGRAM_METRICS)
_LARGEST_INT64 = 2**63 - 1


def valid_search(
    queries: ArrayLike, database: ArrayLike, k: object, metric: str
) -> tuple[Array, Array, int]:
    """Return both matrices and the number of neighbours. The database's values are not read."""
    valid_choice("metric", metric, METRICS)
    database = valid_matrix("database", database)
    queries = valid_matrix("queries", np.atleast_2d(queries), database.shape[1])
    n_neighbours = min(valid_int("k", k, 1, _LARGEST_INT64), len(database))
    return valid_values("queries", queries, metric), database, n_neighbours


def valid_values(name: str, vectors: Array, metric: str) -> Array:
    """Check that `vectors` hold only values for which the metric is defined."""
    valid_finite(name, vectors)
    if metric in HISTOGRAM_METRICS and vectors.min(initial=0) < 0:
        raise ValueError(
            f"{name} holds negative values, but metric {metric!r} is for histograms: "
            "use 'euclidean' or 'cosine'"
        )
    return vectors
