"""Co-occurrence properties of many regions, a batch of small neighbours at a time.

A region that is large, or that a shared range may refuse, is described on its own.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...image.checked import CheckedImage
from ...image.extremes import Tails, might_have_wild, tame_extremes, unless_an_object
from ...image.pixels import gapped_pixels
from ...image.region_set import RegionSet
from ...kernels import haralick_regions
from ...kernels.runtime import map_ranges
from ...typing import Array
from ..mappers import Describer, describe_each_region
from .matrices import Quantiser, Settings, offset_array, property_numbers, rounding_slack
from .ranges import fixed_range, robust_ranges

_TILE = 512  # A batch's boxes begin in one square of this side, and none is longer.
_BATCH_AREA = 2**18  # Their total area, about. It bounds memory, since boxes may overlap.
_BATCH_SIZE = 2048  # And so does their number, for regions of a few pixels.
_USUALLY_OUTSIDE = 0.5  # With a larger share outside a shared range, a region may be refused.


class _Batch(NamedTuple):
    """Some regions, as `haralick_regions.cut_out` gives them."""

    laid_out: Array
    boxes: Array
    strides: Array
    values: Array  # The pixels that count. Each region's are a run, from its start to its end.
    starts: Array
    ends: Array


def rows_on_own_ranges(
    image: CheckedImage, regions: RegionSet, settings: Settings, describe_one: Describer
) -> Array:
    """Each region's properties, its contrast in stored units, and the two ends of its range."""

    def describe(batch: _Batch) -> tuple[Array, Array]:
        if fixed := fixed_range(image):
            lows, highs = (np.full(len(batch.boxes), end) for end in fixed)
        else:
            _sort_and_tame(batch)
            lows, highs = robust_ranges(batch.values, batch.starts, batch.ends)
        contrasts = np.empty((len(lows), len(settings.offsets)))
        statistics = _statistics(image, batch, lows, highs, settings, contrasts)
        contrasts = settings.columns(contrasts[:, np.newaxis])
        return np.column_stack([statistics, contrasts, lows, highs]), np.ones(len(lows), bool)

    n_columns = settings.n_columns + settings.columns_each + 2
    return _describe_all(image, regions, settings, n_columns, describe, describe_one)


def rows_on_shared_range(
    image: CheckedImage,
    regions: RegionSet,
    settings: Settings,
    quantiser: Quantiser,
    describe_one: Describer,
) -> Array:
    """Each region's properties. `describe_one` decides whether it is too far out of range."""

    def describe(batch: _Batch) -> tuple[Array, Array]:
        is_outside = (batch.values < quantiser.low) | (batch.values > quantiser.high)
        outside = np.flatnonzero(is_outside)
        n_outside = outside.searchsorted(batch.ends) - outside.searchsorted(batch.starts)
        is_usual = n_outside <= _USUALLY_OUTSIDE * (batch.ends - batch.starts)
        lows = np.full(len(is_usual), quantiser.low)
        highs = np.full(len(is_usual), quantiser.high)
        no_contrasts = np.empty((0, 0))
        return _statistics(image, batch, lows, highs, settings, no_contrasts), is_usual

    return _describe_all(image, regions, settings, settings.n_columns, describe, describe_one)


def _describe_all(
    image: CheckedImage,
    regions: RegionSet,
    settings: Settings,
    n_columns: int,
    describe_batch: Callable[[_Batch], tuple[Array, Array]],
    describe_one: Describer,
) -> Array:
    """`describe_batch` gives a row for each region, and which of the rows hold."""
    out = np.empty((len(regions.boxes), n_columns), np.float32)
    is_done = np.zeros(len(out), bool)
    batches = list(_batches(regions.boxes))

    def fill(index: int, _: int) -> None:
        chosen = batches[index]
        rows, is_usual = describe_batch(_cut_out(image, regions, chosen, settings))
        rows[np.isnan(rows).any(axis=1)] = np.nan
        out[chosen] = rows
        is_done[chosen] = is_usual

    map_ranges(fill, len(batches), 1)
    others = np.flatnonzero(~is_done)
    out[others] = describe_each_region(describe_one, n_columns, image, regions, others)
    return out


def _batches(boxes: Array) -> Iterator[Array]:
    """Share out the indices of the small boxes."""
    tops, bottoms, lefts, rights = boxes.T
    heights = bottoms - tops
    widths = rights - lefts
    small = np.flatnonzero((heights <= _TILE) & (widths <= _TILE))
    if not len(small):
        return
    tiles = (tops[small] // _TILE << 32) + lefts[small] // _TILE
    order = np.argsort(tiles, kind="stable")
    costs = np.maximum(heights * widths, _BATCH_AREA // _BATCH_SIZE)
    for in_tile in _runs(small[order], tiles[order]):
        yield from _runs(in_tile, costs[in_tile].cumsum() // _BATCH_AREA)


def _runs(items: Array, keys: Array) -> list[Array]:
    """Split the items wherever their key changes."""
    return np.split(items, np.flatnonzero(np.diff(keys)) + 1)


def _cut_out(image: CheckedImage, regions: RegionSet, chosen: Array, settings: Settings) -> _Batch:
    boxes = regions.boxes[chosen]
    tops, bottoms, lefts, rights = boxes.T
    top = int(tops.min())
    left = int(lefts.min())
    pixels, _ = gapped_pixels(image.crop(slice(top, bottoms.max()), slice(left, rights.max())))

    # The gaps after each row keep a pair from wrapping round to the next.
    reach = max(abs(dx) for _, dx in settings.offsets)
    strides = rights - lefts + np.minimum(rights - lefts, reach)
    laid_out = np.empty((bottoms - tops) @ strides)
    values = np.zeros(regions.sizes[chosen].sum() + 1)
    ends = np.empty(len(chosen), np.int64)
    haralick_regions.cut_out(
        pixels, top, left, regions.numbers, chosen, boxes, strides, laid_out, values, ends
    )
    values[ends[-1]] = 0  # The spare one, which an empty region reads.
    starts = np.concatenate([[0], ends[:-1]])
    return _Batch(laid_out, boxes, strides, values, starts, ends)


def _sort_and_tame(batch: _Batch) -> None:
    """Sort each region's values, and take its wild pixels out of them and out of its box."""
    laid_out, boxes, strides, values, starts, ends = batch
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        values[start:end].sort()
    sizes = (boxes[:, 1] - boxes[:, 0]) * strides
    box_ends = sizes.cumsum()
    for index in np.flatnonzero(might_have_wild(values, starts, ends)):
        run = values[starts[index] : ends[index]]
        tame = tame_extremes([Tails(len(run), run, run)])
        if not tame.has_wild:
            continue
        box = laid_out[box_ends[index] - sizes[index] : box_ends[index]].reshape(-1, strides[index])
        is_wild = (box < tame.low) | (box > tame.high)
        if unless_an_object(tame, np.argwhere(is_wild), box[is_wild]).has_wild:
            box[is_wild] = np.nan
            ends[index] = starts[index] + run.searchsorted(tame.high, side="right")
            starts[index] += run.searchsorted(tame.low)


def _statistics(
    image: CheckedImage,
    batch: _Batch,
    lows: Array,
    highs: Array,
    settings: Settings,
    contrasts: Array,
) -> Array:
    """(n_regions, n_columns). Also fill `contrasts`, (n_regions, n_offsets), unless it is empty."""
    n_offsets = len(settings.offsets)
    side = 1 << (settings.levels - 1).bit_length()
    table = np.empty((len(settings.properties), len(lows) * n_offsets))
    haralick_regions.properties(
        batch.laid_out,
        batch.boxes,
        batch.strides,
        lows,
        np.where(highs > lows, highs - lows, np.inf),
        rounding_slack(image),
        settings.levels,
        offset_array(settings.offsets),
        property_numbers(settings.properties),
        np.zeros(side * side, np.uint32),
        table,
        contrasts,
    )
    return settings.columns(table.reshape(-1, len(lows), n_offsets).swapaxes(0, 1))
