"""The distances by name, and checking the arguments of a search."""

from typing import Any

import numpy as np

from ..checks import valid_choice, valid_finite, valid_int, valid_matrix
from ..typing import Array

HISTOGRAM_METRICS = ("canberra", "bray_curtis", "square_chord", "d1", "chi2")
METRICS = ("euclidean", "chebyshev", "cosine", *HISTOGRAM_METRICS)


def valid_search(queries: Any, database: Any, k: Any, metric: Any) -> tuple[Array, Array, int]:
    """Return both matrices and the number of neighbours. The database's values are not read."""
    valid_choice("metric", metric, METRICS)
    database = valid_matrix("database", database)
    queries = valid_matrix("queries", np.atleast_2d(queries), database.shape[1])
    k = min(valid_int("k", k, 1, 2**63 - 1), len(database))
    return valid_values("queries", queries, metric), database, k


def valid_values(name: str, vectors: Array, metric: str) -> Array:
    valid_finite(name, vectors)
    if metric in HISTOGRAM_METRICS and vectors.min(initial=0) < 0:
        raise ValueError(
            f"{name} holds negative values, but metric {metric!r} is for histograms: "
            "use 'euclidean' or 'cosine'"
        )
    return vectors
