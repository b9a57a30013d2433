"""Re-ranking a shortlist by diffusion on its own neighbour graph. No label is used.

The query joins its shortlist as one more node, so it gains the same whether it is stored or not.
Each node is described by where a short random walk from it ends. Nodes of one cluster share that
description even if they are not close, and their distance shrinks by as much as they do.
"""

import numpy as np

from ..kernels.pairwise import gram
from ..kernels.runtime import map_ranges
from ..typing import Array

SHORTLIST = 256  # Room for a cluster and its surroundings. The cost grows as its cube.
_NEIGHBOURS = 32  # That a node links to: few enough for most to be of its own cluster.
_HALF_STRENGTH_RANK = 3  # A mutual link has half its strength if both ends rank it here.
_ONE_WAY_SHARE = 0.1  # A link that only one end makes is often between two clusters.
_DOUBLINGS = 4  # The walk takes 16 steps.
_MOST_SHRINKAGE = 0.98  # Short of 1, so that only a duplicate is at distance 0.
_NEGLIGIBLE = np.float32(1e-12)  # Products of smaller values would be subnormal, and slow.
_LEAST_LENGTH = np.float32(1e-30)  # Keeps a row of zeros as it is.


def rerank(
    queries: Array, vectors: Array, distances: Array, indices: Array, k: int
) -> tuple[Array, Array]:
    """Return the best `k` of each row of cosine `distances` and `indices`, which are overwritten.

    Distances only shrink, so whatever follows the shortlist stays after it.
    """

    def reorder(row: int, _: int) -> None:
        listed = indices[row, :SHORTLIST]
        near = distances[row, :SHORTLIST]
        nodes = np.vstack([queries[row], vectors[listed]])
        near *= 1 - _MOST_SHRINKAGE * _likeness(nodes)
        order = np.lexsort([listed, near])
        near[:] = near[order]
        listed[:] = listed[order]

    map_ranges(reorder, len(queries), size=1)
    return distances[:, :k], indices[:, :k]


def _likeness(nodes: Array) -> Array:
    """How much of its neighbourhood each later node shares with the first, from 0 to 1."""
    links = _links(nodes)
    scales = (links.sum(axis=1) + _NEGLIGIBLE) ** -0.5
    stay = np.eye(len(nodes), dtype=np.float32)
    walk = (links * scales * scales[:, None] + stay) / 2
    for _ in range(_DOUBLINGS):
        walk = gram(np.where(walk > _NEGLIGIBLE, walk, 0))  # It is symmetric: this squares it.
    ends = _unit(np.sqrt(walk))
    return (ends[1:] * ends[0]).sum(axis=1).clip(0, 1)


def _links(nodes: Array) -> Array:
    """The symmetric strengths of the links between nodes and their nearest neighbours."""
    cosines = gram(_unit(nodes))
    np.fill_diagonal(cosines, -1)
    n_neighbours = min(_NEIGHBOURS, len(nodes) - 1)
    neighbours = np.argsort(-cosines, axis=1)[:, :n_neighbours]

    # Links fade with rank, which suits both small and large clusters.
    fading = (_HALF_STRENGTH_RANK / (_HALF_STRENGTH_RANK + np.arange(n_neighbours))) ** 0.5
    directed = np.zeros_like(cosines)
    np.put_along_axis(directed, neighbours, fading, axis=1)
    mutual = directed * directed.T
    one_way = directed**2 + directed.T**2

    cosines = cosines.clip(min=0)
    return cosines * cosines * cosines * (mutual + _ONE_WAY_SHARE * one_way)


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), _LEAST_LENGTH)
