"""Re-ranking a shortlist by diffusion on its own neighbour graph. No label is used.

The query joins its shortlist as one more node, so it gains the same whether it is stored or not.
Each node is described by where a short random walk from it ends. Nodes of one cluster share that
description even if they are not close, and their distance shrinks by as much as they do.
"""

import numpy as np

from ..kernels.pairwise import gram
from ..kernels.runtime import map_ranges
from ..typing import Array

SHORTLIST = 256
_NEIGHBOURS = 32
_DOUBLINGS = 4  # The walk takes 16 steps.
_MOST_SHRINKAGE = 0.98  # Short of 1, so that only a duplicate is at distance 0.


def rerank(
    queries: Array, vectors: Array, distances: Array, indices: Array, k: int
) -> tuple[Array, Array]:
    """Return the best `k` of each row of cosine `distances` and `indices`, which are overwritten.

    Distances only shrink, so whatever follows the shortlist stays after it.
    """

    def reorder(row: int, _: int) -> None:
        listed, near = indices[row, :SHORTLIST], distances[row, :SHORTLIST]
        near *= 1 - _MOST_SHRINKAGE * _likeness(np.vstack([queries[row], vectors[listed]]))
        order = np.lexsort([listed, near])
        near[:], listed[:] = near[order], listed[order]

    map_ranges(reorder, len(queries), 1)
    return distances[:, :k], indices[:, :k]


def _likeness(nodes: Array) -> Array:
    """How much of its neighbourhood each later node shares with the first, from 0 to 1."""
    cosines = gram(_unit(nodes))
    np.fill_diagonal(cosines, -1)
    neighbours = np.argsort(-cosines, axis=1)[:, : min(_NEIGHBOURS, len(nodes) - 1)]
    # Links fade with rank, which suits both small and large clusters. Mutual ones count most.
    links = np.zeros_like(cosines)
    np.put_along_axis(links, neighbours, (3 / (3 + np.arange(neighbours.shape[1]))) ** 0.5, axis=1)
    cosines = cosines.clip(0)
    links = cosines * cosines * cosines * (links * links.T + 0.1 * (links**2 + links.T**2))
    scales = (links.sum(axis=1) + np.float32(1e-12)) ** -0.5
    walk = (links * scales * scales[:, None] + np.eye(len(nodes), dtype=np.float32)) / 2
    for _ in range(_DOUBLINGS):
        walk = gram(np.where(walk > 1e-12, walk, 0))  # Products of smaller values would be slow.
    ends = _unit(np.sqrt(walk))
    return (ends[1:] * ends[0]).sum(axis=1).clip(0, 1)


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-30))
