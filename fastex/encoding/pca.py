"""Principal components, with the same bits on any number of threads."""

import threading

import numpy as np
from threadpoolctl import threadpool_limits

from ..kernels.pairwise import gram
from ..typing import Array

_BLAS_LIMIT = threading.Lock()  # The limit is process-wide, so two callers must not interleave.


def eigenvectors(symmetric: Array, count: int) -> tuple[Array, Array]:
    """The largest `count` eigenvalues, and their vectors as rows."""
    with _BLAS_LIMIT, threadpool_limits(1, "blas"):
        values, vectors = np.linalg.eigh(symmetric.astype(np.float64))
    return values[::-1][:count], np.ascontiguousarray(vectors.T[::-1][:count])


def principal_axes(points: Array, count: int) -> Array:
    """The float32 directions, as rows, along which float32 `points` vary most."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    scatter = gram(np.ascontiguousarray(centred.T, np.float32))
    _, axes = eigenvectors(scatter, count)
    return axes.astype(np.float32)
