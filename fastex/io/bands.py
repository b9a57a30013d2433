"""Which of an image's bands are measured, and what a fourth plane is.

A function decides for each image. An estimator decides once, from its training images, and keeps
the decision as a `Layout`.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from ..checks import valid_choice, valid_int
from ..typing import Array
from .source import EVERYTHING, Box, Form, ImageError, Piece, Source, either, tiles

type Channel = int | tuple[int, ...] | Literal["all"] | None
type Role = Literal["constant", "mask", "band"]

_FOURTH = 3  # Counted from 0.
_MOST_SOFT = 0.15  # The share of a mask that may be neither clear nor opaque, as at soft edges.
_ENOUGH_TILES = 16  # Of a huge image: so many in which the fourth plane varies settle its role.
_LEAST_BAND_VOTES = 0.1  # Fewer are cut-outs with unusually soft edges.
_GLANCE_STEP = 8  # Every so many pixels show more than one colour in nearly any real picture.


class LayoutClue(NamedTuple):
    """What one training image says about the layout."""

    form: Form
    fourth: Role | None = None


class Layout(NamedTuple):
    """The bands that an estimator was trained on."""

    bands: tuple[int, ...] | None = None  # None for one picture, grey or RGB.
    # None if no training image had a fourth plane. "ignored" passes over true alpha too.
    fourth: Role | Literal["ignored"] | None = None


class Selection(NamedTuple):
    """What to read of one source."""

    bands: tuple[int, ...]
    is_picture: bool  # Whether they make one grey or RGB picture, or are each measured alone.
    role: Role | None = None  # Of a fourth plane in doubt.
    uses_alpha: bool = False
    is_drawing: bool = False  # The colour is flat, and the picture is in its alpha.

    @property
    def layout(self) -> Layout:
        return Layout(None if self.is_picture else self.bands, self.role)

    def read(self, source: Source, box: Box = EVERYTHING) -> tuple[Array, Array | None]:
        """Return the (rows, cols, bands) values and, if any are missing, a mask of that shape."""
        values, missing, alpha = self._read_with_alpha(source, box)
        if missing is not None and self.is_picture and values.shape[2] > 1:
            # A real pixel may have 0, or any 8-bit value, in one of red, green and blue.
            is_common = source.nodata == 0 or (source.nodata is not None and values.itemsize == 1)
            combine = np.logical_and if is_common else np.logical_or
            in_red_green = combine(missing[..., :1], missing[..., 1:2])
            missing = combine(in_red_green, missing[..., 2:])
        if alpha is not None and self.is_drawing:
            values = np.repeat(alpha[..., None], values.shape[2], axis=2)
        elif alpha is not None:
            missing = either(missing, (alpha == 0)[..., None])
        if missing is None or not missing.any():
            return values, None
        return values, np.broadcast_to(missing, values.shape)

    def _read_with_alpha(self, source: Source, box: Box) -> Piece:
        if self.role != "mask":
            piece = source.read(box, self.bands)
            ignores_alpha = piece.alpha is not None and not self.uses_alpha
            return piece._replace(alpha=None) if ignores_alpha else piece
        values, missing, _ = source.read(box, (*self.bands, _FOURTH))
        if missing is not None:
            missing = missing[..., :-1]
        return Piece(values[..., :-1], missing, alpha=values[..., -1])


def valid_channel(channel: object) -> Channel:
    if channel is None:
        return None
    if isinstance(channel, str) and channel == "all":
        return "all"
    if isinstance(channel, int | np.integer):
        return valid_int("channel", channel, low=0)
    several = channel if isinstance(channel, list | tuple | range) else np.asanyarray(channel)
    if getattr(several, "ndim", 1) != 1 or not len(several):
        raise ValueError(f"channel must be a number from 0, several, or 'all', not {channel!r}")
    bands = tuple(valid_int("each of channel", band, low=0) for band in several)
    if len(set(bands)) < len(bands):
        raise ValueError(f"channel names a band twice: {channel!r}")
    return bands


def valid_layout(layout: object) -> Layout:
    """Check a layout that has been stored."""
    if not isinstance(layout, Layout) or not isinstance(valid_channel(layout.bands), tuple | None):
        raise ValueError("layout_ must list the bands")
    valid_choice("a fourth plane", layout.fourth, (None, "constant", "mask", "band", "ignored"))
    return layout


def channel_for(source: Source, channel: Channel) -> Channel:
    """A model's channel, which does not apply to an array that is one plane already."""
    is_plane = source.path is None and source.form.n_bands == 1
    return None if is_plane and isinstance(channel, int) else channel


def select(source: Source, channel: Channel, layout: Layout | None = None) -> Selection:
    """Choose the bands of one image: by its own look, or to match an estimator's `layout`."""
    role = _choose_role(source, channel, layout) if source.form.is_fourth_in_doubt else None
    bands, is_picture = _choose(source.form, channel, role)
    if layout is not None:
        _check_layout(layout, len(bands), is_picture)
        is_picture = layout.bands is None
    ignores_alpha = layout is not None and layout.fourth == "ignored"
    uses_alpha = role == "mask" or (source.has_alpha and not ignores_alpha)
    selection = Selection(bands, is_picture, role, uses_alpha)
    if uses_alpha and _is_drawing(source, selection):
        return selection._replace(is_drawing=True)
    return selection


def learn_layout(clues: Sequence[LayoutClue], channel: Channel) -> Layout:
    """The layout of most training images."""
    votes = Counter(clue.fourth for clue in clues)
    fourth: Role | None = None
    if votes["band"] > _LEAST_BAND_VOTES * (votes["band"] + votes["mask"]):
        fourth = "band"
    elif votes["mask"] or votes["constant"]:
        fourth = "mask" if votes["mask"] else "constant"
    if _names_the_fourth(channel):
        fourth = "band"

    choices = Counter[tuple[int, ...] | None]()
    for form, count in Counter(clue.form for clue in clues).items():
        with suppress(ImageError):  # That image fails by name when it is read.
            bands, is_picture = _choose(form, channel, fourth)
            choices[None if is_picture else bands] += count
    commonest = max(choices, key=choices.__getitem__, default=None)
    # Four bands that files declare must still be four when they come as an array.
    if commonest and _FOURTH in commonest:
        fourth = "band"
    return Layout(commonest, fourth)


def fourth_role(source: Source) -> Role:
    """A fourth plane is ignored if constant, a mask if nearly all opaque or clear, else a band."""
    extremes: set[float] = set()
    n_pixels = 0
    n_clear = 0
    n_varied_tiles = 0
    n_brightest = Counter[float]()
    for box in tiles(source.size([_FOURTH])):
        plane = _fourth_values(source, box)
        if not plane.size:
            continue
        low = np.nan_to_num(np.fmin.reduce(plane, axis=None)).item()
        high = np.nan_to_num(np.fmax.reduce(plane, axis=None)).item()
        extremes |= {low, high}
        n_pixels += plane.size
        n_clear += plane.size - int(np.count_nonzero(plane))
        n_brightest[high] += int(np.count_nonzero(plane == high))
        n_varied_tiles += low != high
        if n_varied_tiles == _ENOUGH_TILES:
            break
    if len(extremes) <= 1:
        return "constant"
    brightest = max(extremes)
    is_full_scale = brightest >= 1 and np.log2(brightest + 1.0).is_integer()
    n_opaque = n_brightest[brightest] if is_full_scale else 0
    n_soft = n_pixels - n_clear - n_opaque
    # A dark band with a few bright spots is nearly all "clear" too, but hardly any is opaque.
    return "mask" if n_soft <= _MOST_SOFT * n_pixels and n_soft < n_opaque else "band"


def _fourth_values(source: Source, box: Box) -> Array:
    """The fourth plane, less no-data that would pass for opaque, as 255 would."""
    values, missing, _ = source.read(box, [_FOURTH])
    plane = np.ascontiguousarray(values)
    if missing is None:
        return plane
    missing_in_first = source.read(box, [0]).missing
    if missing_in_first is None:
        return plane
    return plane[~(missing & missing_in_first) | (plane == 0)]


def _choose_role(source: Source, channel: Channel, layout: Layout | None) -> Role:
    """The role of a fourth plane in doubt. What an estimator has learnt outranks how it looks."""
    learnt = layout.fourth if layout else None
    if learnt == "band" or _names_the_fourth(channel):
        return "band"
    if learnt == "mask":
        return "mask"
    if learnt == "ignored":
        return "constant"
    role = fourth_role(source)
    if role == "band" and learnt == "constant":
        return "constant"
    if role == "constant" and layout and _names_the_fourth(layout.bands):
        return "band"
    return role


def _names_the_fourth(channel: Channel) -> bool:
    return channel == _FOURTH or (isinstance(channel, tuple) and _FOURTH in channel)


def _choose(form: Form, channel: Channel, role: Role | None) -> tuple[tuple[int, ...], bool]:
    """The bands to measure, and whether they are one picture."""
    count = form.n_bands - (form.is_fourth_in_doubt and role != "band")
    if channel is None and form.kind == "stack":
        raise ImageError(
            f"has {count} bands or pages that it does not call channels: choose one, from 0 to "
            f"{count - 1}, with channel=N (--channel N), or several, or 'all'"
        )
    if channel is None or channel == "all":
        is_picture = count == 1 or (form.kind == "picture" and count == 3)
        return tuple(range(count)), is_picture and channel is None
    bands = (channel,) if isinstance(channel, int) else channel
    if max(bands) >= count:
        raise ImageError(f"has no channel {max(bands)}: the last is {count - 1}")
    return bands, isinstance(channel, int)


def _check_layout(layout: Layout, n_bands: int, is_picture: bool) -> None:
    found = "1 band" if n_bands == 1 else f"{n_bands} bands"
    if layout.bands is None and not is_picture:
        raise ImageError(
            f"has {found}, but the features were fitted on grey or RGB images: "
            "choose a band with channel=N (--channel N), or fit on images like this one alone"
        )
    if layout.bands is not None and len(layout.bands) != n_bands:
        raise ImageError(f"has {found}, but the features were fitted on {len(layout.bands)}")


def _is_drawing(source: Source, selection: Selection) -> bool:
    """Whether all that is visible has one colour, and the alpha varies."""
    if source.form.kind != "picture":
        return False
    n_colours = min(source.form.n_bands, 3)
    colours = selection._replace(bands=tuple(range(n_colours)))
    colour = None
    alphas: set[float] = set()
    for box in tiles(source.size(colours.bands)):
        values, _, alpha = colours._read_with_alpha(source, box)
        assert alpha is not None
        for skip in (_GLANCE_STEP, 1):
            visible = values[::skip, ::skip][alpha[::skip, ::skip] != 0]
            if len(visible):
                colour = visible[0] if colour is None else colour
                if (visible != colour).any():
                    return False
        alphas |= {alpha.min().item(), alpha.max().item()}
    return len(alphas) > 1
