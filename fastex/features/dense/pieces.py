"""The dense features of a piece of an image. None depends on how the image is cut."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...image.checked import CheckedImage
from ...local.cell_maps import CellMap, lay_on_cells, side_by_side
from ...local.descriptor import LocalDescriptor
from ...local.strips import Strip, StripPlace
from ...typing import Array
from .descriptors import (
    ALIGNMENT,
    COARSEST,
    Curvatures,
    EdgeCells,
    ToneCells,
    padded_to_cells,
    without_orientation,
)

FINEST = 1  # The octave of the narrowest cells.
N_OCTAVES = COARSEST - FINEST + 1
ORIENTED = 3  # That of the oriented features: narrower cells are too noisy for a linear model.
ORIENTED_REACH = 40  # In pixels: from a cell, to the furthest pixel that its features depend on.
POOLED_REACH = 4 * ALIGNMENT

_EDGES = [EdgeCells(octave) for octave in range(ORIENTED)]
_TONES = ToneCells(0)
_FINEST_EDGES = 2  # In narrower cells they add little, and take most of the memory.
_AREA = 512**2  # Every piece claims the same, since a descriptor may space its patches by it.
# Other descriptors expect about 0 to 1, which then spans three deviations either way.
_MIDDLE_GREY = np.float32(1 / 2)
_DEVIATION = np.float32(1 / 6)


class Wanted(NamedTuple):
    """Which maps to make."""

    is_oriented: bool  # Whether that one is.
    n_octaves: int  # Of pooled ones.


EVERY_MAP = Wanted(is_oriented=True, n_octaves=N_OCTAVES)
ORIENTED_MAP = Wanted(is_oriented=True, n_octaves=0)


class DenseFeatures(NamedTuple):
    """Maps that cover a piece, and run on past it to a whole number of the widest cells."""

    planes: Array  # (H, W, n_planes) float32, with NaN where a pixel does not count.
    oriented: list[CellMap]  # One map at the octave `ORIENTED`, if it is wanted.
    pooled: list[CellMap]  # One for each octave wanted. A quarter turn leaves them alone.

    @property
    def nbytes(self) -> int:
        return self.planes.nbytes + sum(one.values.nbytes for one in self.oriented + self.pooled)


def extra_reach(texture: LocalDescriptor | None) -> int:
    """How much further than the usual features those of this descriptor read."""
    return 0 if texture is None else texture.span + texture.margin


def describe_piece(
    planes: Array, top: int, left: int, texture: LocalDescriptor | None, wanted: Wanted
) -> DenseFeatures:
    """Describe standardised (H, W, n_planes) that start at multiples of `ALIGNMENT`.

    `texture` takes the place of `EdgeCells`.
    """
    planes = padded_to_cells(planes, least_side=max(2 * extra_reach(texture), 1))
    height, width, n_planes = planes.shape
    rows = range(top, top + height)
    cols = range(left, left + width)
    place = StripPlace(rows, cols, own_rows=None, area=_AREA)

    oriented = []
    pooled = defaultdict(list)
    for number in range(n_planes):
        plane = np.ascontiguousarray(planes[..., number])
        for is_oriented, found in _maps(plane, place, texture, wanted):
            if is_oriented:
                oriented.append(found)
            else:
                pooled[found.octave].append(found)
    by_octave = [side_by_side(pooled.pop(octave)) for octave in sorted(pooled)]
    return DenseFeatures(planes, [side_by_side(oriented)] if oriented else [], by_octave)


def describe_blank(n_planes: int, texture: LocalDescriptor | None) -> DenseFeatures:
    """The features of one pixel, which show how deep each map is."""
    return describe_piece(np.zeros((1, 1, n_planes), np.float32), 0, 0, texture, EVERY_MAP)


def _maps(
    plane: Array, place: StripPlace, texture: LocalDescriptor | None, wanted: Wanted
) -> Iterator[tuple[bool, CellMap]]:
    """Yield one plane's maps, each after whether it is an oriented one."""
    pooled_octaves = range(FINEST, FINEST + wanted.n_octaves)
    widest = max([*pooled_octaves, ORIENTED if wanted.is_oriented else 0])
    strip = Strip(CheckedImage(plane, mask=None), place, span=ALIGNMENT)
    sources: list[tuple[LocalDescriptor, Strip]] = [(_TONES, strip)]
    if texture is not None:
        picture = CheckedImage(plane * _DEVIATION + _MIDDLE_GREY, mask=None)
        sources.append((texture, Strip(picture, place, texture.span)))
    elif widest >= _FINEST_EDGES:
        sources += [(edges, strip) for edges in _EDGES if edges.span <= 2**widest]

    for descriptor, source in sources:
        for finest in lay_on_cells(descriptor.describe(source), place, ORIENTED):
            for found in finest.up_to(widest):
                if wanted.is_oriented and found.octave == ORIENTED:
                    yield True, found
                if found.octave not in pooled_octaves:
                    continue
                if descriptor not in _EDGES:
                    yield False, found
                elif found.octave >= _FINEST_EDGES:
                    yield False, without_orientation(found)

    for octave in pooled_octaves:
        (found,) = lay_on_cells(Curvatures(octave).describe(strip), place, COARSEST)
        yield False, found
