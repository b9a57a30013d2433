"""Which descriptors the embedding takes, how densely, and what each counts for."""

import functools
from typing import NamedTuple

from .kinds import Edges, Kind, Tints

PART_NAMES = ("edges", "turned_edges", "colour")


class Part(NamedTuple):
    kind: Kind
    spacing: float  # Pixels between descriptors, at full scale in a 200×200 image.
    share: float  # Of the embedding's squared length, relative to the other parts.
    n_axes: int | None  # Principal components to keep, or None for the descriptor as it is.
    gaussians: float = 1  # As a share of `n_gaussians`.


@functools.cache
def make_parts(is_invariant: bool) -> dict[str, Part]:
    colour = Part(Tints(is_invariant), 6, 0.45, None, 0.5)
    if is_invariant:
        return {"turned_edges": Part(Edges(24), 3, 1, 40), "colour": colour}
    return {
        "edges": Part(Edges(2), 5, 0.55, 40),
        "turned_edges": Part(Edges(16), 5, 0.45, 40),
        "colour": colour,
    }
