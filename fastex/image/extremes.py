"""The lowest and highest values of an image, apart from a few wild ones such as hot pixels."""

import itertools
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..typing import Array

_MOST_WILD = 1024  # However large the image, so that its tails stay short.
_NEIGHBOURS = 16  # How closely these follow each other shows how long a tail is by nature.
_LEAST_GAP = 0.2  # As a share of the span of the other values.
_SURE_GAP = 2  # Likewise. No tail is long enough to explain one so wide.
_GAP_FACTOR = 3  # How many times wider than those beside it a gap must be.
_LEAST_INNER = 3  # In a solid object, more than one pixel in so many is off its outline.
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
    """How many values to keep from each end of so many."""
    return _most_wild(size) + _NEIGHBOURS + 1


def glimpse_tails(values: Array, length: int) -> Tails:
    """Some values from each end of a flat array, its extremes among them, in one quick pass."""
    if len(values) <= _GROUPS:
        return find_tails(values, length)
    whole = len(values) // _GROUPS * _GROUPS
    groups = values[:whole].reshape(-1, _GROUPS)
    rest = values[whole:]
    lowest = np.concatenate([groups.min(axis=0), rest])
    highest = np.concatenate([groups.max(axis=0), rest])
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
    rising = lowest[: most + 1].tolist()  # Lists are quicker, for so few.
    falling = highest[: most + 1].tolist()
    low_gaps = map(operator.sub, rising[1:], rising, strict=False)
    high_gaps = map(operator.sub, falling, falling[1:], strict=False)
    widest = max(itertools.chain(low_gaps, high_gaps), default=0)
    is_plain = widest <= _LEAST_GAP * (falling[-1] - rising[-1])
    return Extremes(rising[0], falling[0], has_wild=False) if is_plain else None


def tame_extremes(parts: Sequence[Tails]) -> Extremes:
    """The extremes of all these parts' values, less a few that a wide gap parts from the rest."""
    size, lowest, highest = _joined(parts)
    if not size:
        return Extremes(low=0.0, high=0.0, has_wild=False)
    most = _most_wild(size)
    n_low = _count_wild(-lowest, -highest[most], size)
    n_high = _count_wild(highest, lowest[most], size)
    return Extremes(float(lowest[n_low]), float(highest[n_high]), has_wild=n_low + n_high > 0)


@np.errstate(over="ignore")
def might_have_wild(values: Array, starts: Array, ends: Array) -> Array:
    """Mark each of many sorted runs of `values` in which `tame_extremes` might find wild ones."""
    sizes, kinds = np.unique(ends - starts, return_inverse=True)
    mosts = np.array([_most_wild(size) for size in sizes.tolist()])[kinds]
    reaches = np.array([_reach(size) for size in sizes.tolist()])[kinds]
    runs = np.repeat(np.arange(len(starts)), mosts)  # One for each gap that might be a cut.
    ranks = np.arange(len(runs)) - (mosts.cumsum() - mosts)[runs]
    first = starts[runs]
    last = ends[runs] - 1
    is_suspect = np.zeros(len(starts), bool)
    for outermost, other_end, inwards in [(first, last, 1), (last, first, -1)]:
        inner = outermost + inwards * (ranks + 1)
        rest = values[inner]
        gaps = inwards * (rest - values[inner - inwards])
        spans = inwards * (values[other_end - inwards * mosts[runs]] - rest)
        spreads = inwards * (values[inner + inwards * reaches[runs]] - rest)
        is_suspect[runs[_is_wide(gaps, spans, spreads)]] = True
    return is_suspect


def unless_an_object(extremes: Extremes, points: Array, values: Array) -> Extremes:
    """Take back the wild pixels, at `points`, if they make up a solid object with a texture."""
    places = set(map(tuple, points.tolist()))
    n_inner = 0
    for y, x in places:
        neighbours = {(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)}
        n_inner += neighbours <= places
    if _LEAST_INNER * n_inner <= len(places) or values.min() == values.max():
        return extremes
    low = min(extremes.low, values.min())
    high = max(extremes.high, values.max())
    return Extremes(low, high, has_wild=False)


def _joined(parts: Sequence[Tails]) -> Tails:
    """The tails of the whole as float64, each in order from its end inwards."""
    if len(parts) == 1:
        size, lowest, highest = parts[0]
    else:
        size = sum(part.size for part in parts)
        lowest = np.sort(np.concatenate([part.lowest for part in parts] or [np.empty(0)]))
        highest = np.sort(np.concatenate([part.highest for part in parts] or [np.empty(0)]))
    return Tails(size, lowest.astype(np.float64), highest[::-1].astype(np.float64))


def _most_wild(size: int) -> int:
    """One in a thousand, or a few in a small image. More are part of the texture."""
    return min(max(size // 1000, 4), size // 16, _MOST_WILD)


def _reach(size: int) -> int:
    """How many values after a gap show how long the tail is."""
    return min(_NEIGHBOURS, size // 8)


@np.errstate(over="ignore")
def _count_wild(falling: Array, floor: float, size: int) -> int:
    """How many of the highest values are wild. `floor` is the other end of the range."""
    most = _most_wild(size)
    reach = _reach(size)
    if falling[0] - falling[most] <= _LEAST_GAP * (falling[most] - floor):
        return 0
    steps = -np.diff(falling[: most + reach + 1])
    gaps = steps[:most]
    rest = falling[1 : most + 1]  # The highest value that a cut at each gap would leave.
    spans = rest - floor
    spreads = rest - falling[reach + 1 : most + reach + 1]
    # Among a few whole numbers, one step is a large share of the span.
    is_over_a_step = (gaps > spans) | (gaps > _GAP_FACTOR * steps[steps > 0].min())
    cuts = np.flatnonzero(_is_wide(gaps, spans, spreads) & is_over_a_step)
    return int(cuts[-1]) + 1 if len(cuts) else 0


def _is_wide(gaps: Array, spans: Array, spreads: Array) -> Array:
    """Mark the gaps that neither the span of the rest nor the spread of the next few explains."""
    is_past_the_tail = (gaps > _GAP_FACTOR * spreads) | (gaps > _SURE_GAP * spans)
    return (spans > 0) & (gaps > _LEAST_GAP * spans) & is_past_the_tail
