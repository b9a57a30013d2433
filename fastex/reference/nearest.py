"""Nearest neighbours, from the whole matrix of distances."""

import numpy as np
from numpy.typing import ArrayLike

from ..search.metrics import valid_search, valid_values
from ..typing import Array


def _ratio(top: Array, bottom: Array) -> Array:
    """The quotient, with 0/0 taken as 0."""
    return top / np.where(bottom == 0, 1, bottom)


def _cosine(a: Array, b: Array) -> Array:
    return 1 - _ratio((a * b).sum(axis=1), np.linalg.norm(a) * np.linalg.norm(b, axis=1))


# From one vector to each row of a matrix.
_DISTANCES = {
    "euclidean": lambda a, b: np.sqrt(((a - b) ** 2).sum(axis=1)),
    "chebyshev": lambda a, b: abs(a - b).max(axis=1),
    "cosine": _cosine,
    "canberra": lambda a, b: _ratio(abs(a - b), a + b).sum(axis=1),
    "bray_curtis": lambda a, b: _ratio(abs(a - b).sum(axis=1), (a + b).sum(axis=1)),
    "square_chord": lambda a, b: ((np.sqrt(a) - np.sqrt(b)) ** 2).sum(axis=1),
    "d1": lambda a, b: (abs(a - b) / (1 + a + b)).sum(axis=1),
    "chi2": lambda a, b: _ratio((a - b) ** 2, a + b).sum(axis=1),
}


def nearest(
    queries: ArrayLike, database: ArrayLike, k: int, *, metric: str = "d1"
) -> tuple[Array, Array]:
    """The twin of `fastex.nearest`."""
    queries, database, k = valid_search(queries, database, k, metric)
    database = valid_values("database", database, metric).astype(np.float64)
    distances = np.empty((len(queries), len(database)))
    for row, query in enumerate(queries.astype(np.float64)):
        distances[row] = _DISTANCES[metric](query, database)
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, indices, axis=1), indices
