"""Exact nearest neighbours."""

from typing import Any

import numpy as np

from ..kernels.neighbours import Scan
from ..kernels.runtime import map_ranges, thread_count
from ..typing import Array
from .metrics import valid_search, valid_values

_QUERIES = 256
_LEAST_RANKED = 512  # To rank so many rows or more, all of them, a sort beats a heap.
_RANKED_QUERIES = 32
_BLOCK_VALUES = 2**17
_MIN_TERMS = 2**19  # Less is not worth a thread.


def nearest(queries: Any, database: Any, k: int, *, metric: str = "d1") -> tuple[Array, Array]:
    """Find each query's `k` nearest rows of `database`, exactly.

    Parameters
    ----------
    queries : (n_queries, D) or (D,) array
    database : (n_rows, D) array
        It may be memory-mapped. Contiguous float32 or float64 is not copied.
    k : int
        If there are fewer rows than this, all are returned.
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

    Examples
    --------
    >>> nearest([[0, 3]], [[4, 0], [0, 2], [0, 4]], 2, metric="euclidean")
    (array([[1., 1.]]), array([[1, 2]]))
    """
    return search_rows(*valid_search(queries, database, k, metric), metric, is_checked=False)


def search_rows(
    queries: Array, database: Array, k: int, metric: str, is_checked: bool = True
) -> tuple[Array, Array]:
    """`nearest` for checked arguments. The database's values may be left to check on the way."""
    distances, indices = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
    if not distances.size:
        return distances, indices
    block = min(4096, max(64, _BLOCK_VALUES // database.shape[1]))
    if len(queries) == 1 and is_checked:  # Each row is then read once, and need not stay in cache.
        block *= 8

    def search(first: int, last: int) -> None:
        def scan_part(start: int, stop: int) -> tuple[Array, Array]:
            scan = Scan(queries[first:last], min(k, stop - start), metric)
            for top in range(start, stop, block):
                rows = database[top : min(top + block, stop)]
                if not scan.add(rows, top, is_checked):
                    valid_values("database", rows, metric)
            return scan.distances, scan.indices

        # The answer is exact, so unlike a sum it cannot depend on how the rows are shared out.
        n_parts = min(thread_count(), 1 + (last - first) * database.size // _MIN_TERMS)
        parts = map_ranges(scan_part, len(database), -(-len(database) // n_parts))
        found, rows = (np.hstack(one) for one in zip(*parts, strict=True))
        order = np.lexsort([rows, found])[:, :k]
        distances[first:last] = np.take_along_axis(found, order, axis=1)
        indices[first:last] = np.take_along_axis(rows, order, axis=1)

    def rank_all(first: int, last: int) -> None:
        scan = Scan(queries[first:last], 0, metric)
        for top in range(0, len(database), block):
            rows = database[top : top + block]
            if (found := scan.measure(rows)) is None:
                valid_values("database", rows, metric)
            distances[first:last, top : top + block] = found
        for row in range(first, last):
            order = np.argsort(distances[row])
            ordered = distances[row, order]
            if (ordered[1:] == ordered[:-1]).any():  # Only ties need the far slower stable sort.
                order = np.argsort(distances[row], kind="stable")
            distances[row], indices[row] = ordered, order

    if k == len(database) >= _LEAST_RANKED:
        map_ranges(rank_all, len(queries), _RANKED_QUERIES)
    else:
        map_ranges(search, len(queries), _QUERIES)
    return distances, indices
