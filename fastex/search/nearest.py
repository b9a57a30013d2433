"""Exact nearest neighbours."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..kernels.neighbours import Scan
from ..kernels.runtime import map_ranges, thread_count
from ..typing import Array
from .metrics import valid_search, valid_values

_QUERIES = 256  # At a time: they share each pass over the database, and still fit in cache.
_LEAST_RANKED = 512  # To rank so many rows or more, all of them, a sort beats a heap.
_RANKED_QUERIES = 32  # At a time. Ranking is parallel only over queries, so they come in few.
_BLOCK_VALUES = 2**17  # Of the database at a time: they stay in the second-level cache.
_LEAST_BLOCK_ROWS = 64  # Fewer would not repay a pass over the queries.
_MOST_BLOCK_ROWS = 4096  # This bounds the matrix of estimates.
_STREAMED_BLOCKS = 8  # Rows that are read only once need not stay in cache, so take more.
_MIN_TERMS = 2**19  # Less is not worth a thread.


def nearest(
    queries: ArrayLike, database: ArrayLike, k: int, *, metric: str = "d1"
) -> tuple[Array, Array]:
    """Find each query's `k` nearest rows of `database`, exactly.

    Parameters
    ----------
    queries : (n_queries, D) or (D,) array
        The vectors whose neighbours are wanted.
    database : (n_rows, D) array
        The vectors to search. It may be memory-mapped. Contiguous float32 or float64 is not
        copied.
    k : int
        Neighbours for each query. If there are fewer rows than this, all are returned.
    metric : str
        "euclidean", "chebyshev" or "cosine" (1 − cos, and 1 for a zero vector). Or, for values
        that are not negative, with 0/0 taken as 0: "d1" (Σ |a − b| / (1 + a + b)), "canberra"
        (Σ |a − b| / (a + b)), "chi2" (Σ (a − b)² / (a + b)), "square_chord" (Σ (√a − √b)²) or
        "bray_curtis" (Σ |a − b| / Σ (a + b)).

    Returns
    -------
    distances : (n_queries, k) float64 ndarray
        Nearest first, and equal distances in order of index.
    indices : (n_queries, k) int64 ndarray
        The neighbours' rows in `database`.

    Examples
    --------
    >>> nearest([[0, 3]], [[4, 0], [0, 2], [0, 4]], 2, metric="euclidean")
    (array([[1., 1.]]), array([[1, 2]]))
    """
    queries, database, k = valid_search(queries, database, k, metric)
    return search_rows(queries, database, k, metric, is_checked=False)


def search_rows(
    queries: Array, database: Array, k: int, metric: str, *, is_checked: bool = True
) -> tuple[Array, Array]:
    """`nearest` for checked arguments. The database's values may be left to check on the way."""
    distances = np.empty((len(queries), k))
    indices = np.empty((len(queries), k), np.int64)
    if not distances.size:
        return distances, indices
    block_rows = min(_MOST_BLOCK_ROWS, max(_LEAST_BLOCK_ROWS, _BLOCK_VALUES // database.shape[1]))
    if len(queries) == 1 and is_checked:
        block_rows *= _STREAMED_BLOCKS

    def search(start: int, stop: int) -> None:
        some = slice(start, stop)
        found = _search(queries[some], database, k, metric, block_rows, is_checked=is_checked)
        distances[some], indices[some] = found

    def rank_all(start: int, stop: int) -> None:
        _measure(queries[start:stop], database, metric, block_rows, out=distances[start:stop])
        for query in range(start, stop):
            distances[query], indices[query] = _sorted(distances[query])

    if k == len(database) >= _LEAST_RANKED:
        map_ranges(rank_all, len(queries), _RANKED_QUERIES)
    else:
        map_ranges(search, len(queries), _QUERIES)
    return distances, indices


def _search(
    queries: Array, database: Array, k: int, metric: str, block_rows: int, *, is_checked: bool
) -> tuple[Array, Array]:
    """Scan one part of the database on each thread, and merge what they find."""

    def scan_part(start: int, stop: int) -> Scan:
        scan = Scan(queries, min(k, stop - start), metric)
        for top in range(start, stop, block_rows):
            rows = database[top : min(top + block_rows, stop)]
            if not scan.add(rows, top, is_checked=is_checked):
                valid_values("database", rows, metric)  # This raises, and says what is wrong.
        return scan

    # The answer is exact, so unlike a sum it cannot depend on how the rows are shared out.
    n_parts = min(thread_count(), 1 + len(queries) * database.size // _MIN_TERMS)
    scans = map_ranges(scan_part, len(database), math.ceil(len(database) / n_parts))
    distances = np.hstack([scan.distances for scan in scans])
    indices = np.hstack([scan.indices for scan in scans])
    order = np.lexsort([indices, distances])[:, :k]
    return np.take_along_axis(distances, order, axis=1), np.take_along_axis(indices, order, axis=1)


def _measure(queries: Array, database: Array, metric: str, block_rows: int, out: Array) -> None:
    """Fill `out` with every query's distance to every row."""
    scan = Scan(queries, k=0, metric=metric)
    for top in range(0, len(database), block_rows):
        rows = database[top : top + block_rows]
        distances = scan.measure(rows)
        if distances is None:
            valid_values("database", rows, metric)  # This raises, and says what is wrong.
        out[:, top : top + block_rows] = distances


def _sorted(distances: Array) -> tuple[Array, Array]:
    """The distances in order, and where each was. Equal ones keep their order."""
    order = np.argsort(distances)
    ordered = distances[order]
    if (ordered[1:] == ordered[:-1]).any():  # Only ties need the far slower stable sort.
        order = np.argsort(distances, kind="stable")
    return ordered, order
