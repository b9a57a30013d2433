"""Telling labels that smoothing or lossy compression has invented from small and thin regions.

It goes by shapes, since the order of colours and of a palette's indices means nothing.
"""

import itertools

import numpy as np
lazy from skimage.measure import label as number_pieces

from ...typing import Array

_LEAST_SOFT_VALUES = 3  # Fewer thin labels than this may well be outlines.
_MOST_EDGE = 0.75  # Thin stripes and noise have no flat ground for soft values to lie between.
_LEAST_THIN = 0.75  # The share of a soft value's pixels that are specks, or part two others.
_LEAST_SOLID = 3  # Inner pixels for each of a region's outline. The foot of a slope has fewer.
_LEAST_SHEATHED = 0.25  # The share of a smoothed region's outline that touches soft values.
_LEAST_FLAT = 4  # A flat area has so many times the pixels that a usual value has on edges.
_MOST_PIECES = 1.5  # For each label, if they are numbered pieces. A crop may cut some in two.


def count_soft_values(labels: Array) -> int:
    """How many values only sheathe the larger regions, if most do. Or else 0."""
    if min(labels.shape) < 3:
        return 0
    pixels = labels.reshape(-1)
    width = labels.shape[1]
    centre = labels[1:-1, 1:-1]
    edges = _inner_edges(pixels, width)
    is_edge = edges[1:-1, 1:-1]
    if not 0 < np.count_nonzero(edges) < _MOST_EDGE * centre.size:
        return 0

    places = np.flatnonzero(edges)
    edge = pixels[places]
    neighbours = np.array([pixels[places + step] for step in (-width, width, -1, 1)])
    values, sizes = np.unique(edge, return_counts=True)
    thin_values, n_thin = np.unique(edge[_is_thin(edge, neighbours)], return_counts=True)
    is_soft = n_thin > _LEAST_THIN * sizes[values.searchsorted(thin_values)]
    n_soft = int(np.count_nonzero(is_soft))
    if n_soft < max(_LEAST_SOFT_VALUES, len(values) / 2):
        return 0

    # A soft edge parts two flat areas. Tiny cells and thin lines have only their ground.
    flats, areas = np.unique(centre[~is_edge], return_counts=True)
    largest = np.argsort(areas)[-2:]
    if len(flats) < 2 or areas[largest[0]] <= _LEAST_FLAT * np.median(sizes):
        return 0
    outlines = np.append(sizes, 0)[values.searchsorted(flats)]
    is_solid = areas > _LEAST_SOLID * outlines
    solid = np.union1d(flats[is_solid], flats[largest])
    for flat in flats[largest]:
        touches_slope = ~np.isin(neighbours[:, edge == flat], solid).all(axis=0)
        if np.count_nonzero(touches_slope) <= _LEAST_SHEATHED * len(touches_slope):
            return 0

    # Numbered pieces each occur once. So may deep soft values, but all lie between the flats.
    spans_all = {*flats[largest]} == {values[0], values[-1]}
    _, n_pieces = number_pieces(labels, return_num=True)
    return n_soft if spans_all or n_pieces > _MOST_PIECES * len(values) else 0


def _inner_edges(pixels: Array, width: int) -> Array:
    """Mark the pixels, off the border, that differ from a neighbour. Flat arrays are quickest."""
    is_edge = np.zeros(len(pixels), bool)
    for step in (1, width):
        differs = pixels[step:] != pixels[:-step]
        is_edge[step:] |= differs
        is_edge[:-step] |= differs
    edges = is_edge.reshape(-1, width)
    edges[[0, -1]] = False
    edges[:, [0, -1]] = False
    return edges


def _is_thin(edge: Array, neighbours: Array) -> Array:
    """Mark the pixels that are specks, or lie between two other values."""
    is_other = neighbours != edge
    is_thin = is_other.sum(axis=0, dtype=np.uint8) >= 3
    for a, b in itertools.combinations(range(len(neighbours)), 2):
        is_thin |= is_other[a] & is_other[b] & (neighbours[a] != neighbours[b])
    return is_thin
