"""The lowest and highest values of an image, apart from a few wild ones such as hot pixels."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..typing import Array

_MOST_WILD = 1024
_NEIGHBOURS = 16  # How closely these follow each other shows how long a tail is by nature.
_LEAST_GAP = 0.2  # As a share of the span of the other values.
_SURE_GAP = 2  # Likewise. No tail is long enough to explain one so wide.
_GAP_FACTOR = 3
# A glimpse has the extremes of so many interleaved groups. No usual width makes them columns.
_GROUPS = 16 * 67


class Extremes(NamedTuple):
    low: float
    high: float
    has_wild: bool  # Whether some values lie outside.


class Tails(NamedTuple):
    """How many values there are, and some from each end of them, in rising order."""

    size: int
    lowest: Array
    highest: Array


def tail_length(size: int) -> int:
    return _most_wild(size) + _NEIGHBOURS + 1


def glimpse_tails(values: Array, length: int) -> Tails:
    """Some values from each end of a flat array, its extremes among them, in one quick pass."""
    if len(values) <= _GROUPS:
        return find_tails(values, length)
    whole = len(values) // _GROUPS * _GROUPS
    groups, rest = values[:whole].reshape(-1, _GROUPS), values[whole:]
    lowest, highest = (np.concatenate([end(groups, axis=0), rest]) for end in (np.min, np.max))
    return Tails(len(values), np.sort(lowest)[:length], np.sort(highest)[-length:])


def find_tails(values: Array, length: int) -> Tails:
    """The `length` lowest and highest values of a flat array."""
    ordered = np.sort(values)
    return Tails(len(values), ordered[:length].copy(), ordered[-length:].copy())


def plain_extremes(glimpses: Sequence[Tails]) -> Extremes | None:
    """The extremes, if glimpses show that none is wild: more values could only narrow the gaps."""
    size, lowest, highest = _joined(glimpses)
    most = _most_wild(size)
    if len(lowest) <= most:
        return None
    ends = lowest[: most + 1].tolist(), highest[: most + 1].tolist()  # Quicker, for so few.
    widest = max((abs(a - b) for end in ends for a, b in itertools.pairwise(end)), default=0)
    is_plain = widest <= _LEAST_GAP * (ends[1][-1] - ends[0][-1])
    return Extremes(ends[0][0], ends[1][0], False) if is_plain else None


def tame_extremes(parts: Sequence[Tails]) -> Extremes:
    """The extremes of all these parts' values, less a few that a wide gap parts from the rest."""
    size, lowest, highest = _joined(parts)
    if not size:
        return Extremes(0.0, 0.0, False)
    most = _most_wild(size)
    n_low = _count_wild(-lowest, -highest[most], size)
    n_high = _count_wild(highest, lowest[most], size)
    return Extremes(float(lowest[n_low]), float(highest[n_high]), n_low + n_high > 0)


def unless_an_object(extremes: Extremes, points: Array, values: Array) -> Extremes:
    """Take back the wild pixels, at `points`, if they make up a solid object with a texture."""
    places = set(map(tuple, points.tolist()))
    n_inner = sum({(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)} <= places for y, x in places)
    if 3 * n_inner <= len(places) or values.min() == values.max():
        return extremes
    return Extremes(min(extremes.low, values.min()), max(extremes.high, values.max()), False)


def _joined(parts: Sequence[Tails]) -> Tails:
    """The tails of the whole as float64, each in order from its end inwards."""
    if len(parts) == 1:
        size, lowest, highest = parts[0]
    else:
        size = sum(part.size for part in parts)
        lowest = np.sort(np.concatenate([[], *(part.lowest for part in parts)]))
        highest = np.sort(np.concatenate([[], *(part.highest for part in parts)]))
    return Tails(size, lowest.astype(np.float64), highest[::-1].astype(np.float64))


def _most_wild(size: int) -> int:
    """One in a thousand, or a few in a small image. More are part of the texture."""
    return min(max(size // 1000, 4), size // 16, _MOST_WILD)


@np.errstate(over="ignore")
def _count_wild(falling: Array, floor: float, size: int) -> int:
    """How many of the highest values are wild. `floor` is the other end of the range."""
    most, reach = _most_wild(size), min(_NEIGHBOURS, size // 8)
    if falling[0] - falling[most] <= _LEAST_GAP * (falling[most] - floor):
        return 0
    steps = -np.diff(falling[: most + reach + 1])
    gaps, rest = steps[:most], falling[1 : most + 1]
    spans, spreads = rest - floor, rest - falling[reach + 1 : most + reach + 1]
    # Among a few whole numbers, one step is a large share of the span.
    is_over_a_step = (gaps > spans) | (gaps > _GAP_FACTOR * steps[steps > 0].min())
    is_past_the_tail = (gaps > _GAP_FACTOR * spreads) | (gaps > _SURE_GAP * spans)
    is_wide = (spans > 0) & (gaps > _LEAST_GAP * spans) & is_past_the_tail
    cuts = np.flatnonzero(is_wide & is_over_a_step)
    return int(cuts[-1]) + 1 if len(cuts) else 0
