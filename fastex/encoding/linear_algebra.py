"""Principal components and the like, with the same bits on any number of threads."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import scipy.linalg  # noqa: F401  It has its own BLAS, which must be loaded to be found.
from threadpoolctl import ThreadpoolController

from ..kernels import projection
from ..kernels.pairwise import gram
from ..typing import Array

_BLAS_LIMIT = threading.RLock()  # The limit is process-wide, so two callers must not interleave.
_thread_pools = functools.cache(ThreadpoolController)  # Finding the libraries takes milliseconds.


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Within this, NumPy's linear algebra rounds in the same way on any number of cores."""
    with _BLAS_LIMIT, _thread_pools().limit(limits=1, user_api="blas"):
        yield


def eigenvectors(symmetric: Array, count: int) -> tuple[Array, Array]:
    """The largest `count` eigenvalues, and their vectors as rows."""
    with one_blas_thread():
        values, vectors = np.linalg.eigh(symmetric.astype(np.float64))
    return values[::-1][:count], np.ascontiguousarray(vectors.T[::-1][:count])


def nearest_distances(points: Array, others: Array) -> Array:
    """From each float32 row to the nearest of a few others. All should lie near the origin."""
    squares = np.empty((len(points), len(others)), np.float32)
    projection.project(points, projection.pack(-2 * others), squares)
    squares += (others**2).sum(axis=1)
    return np.sqrt((squares.min(axis=1) + (points**2).sum(axis=1)).clip(min=0))


def principal_axes(points: Array, count: int) -> Array:
    """The float32 directions, as rows, along which float32 `points` vary most."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    scatter = gram(np.ascontiguousarray(centred.T, np.float32))
    _, axes = eigenvectors(scatter, count)
    return axes.astype(np.float32)
