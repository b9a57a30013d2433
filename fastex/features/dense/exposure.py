"""Putting images in standard units, which follow a change of exposure but not one of content.

An image's own mean and deviation undo its exposure, but they also move with the share that each
phase has of it. So an image takes whichever units, its own or a training image's, make its small
windows look most like the training images' windows.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...checks import valid_array, valid_choice, valid_flag
from ...encoding.linear_algebra import eigenvectors, one_blas_thread
from ...image.checked import Planes
from ...image.pixels import strip_height
from ...intensity.scale import gain
from ...io.source import ImageError
from ...kernels import projection
from ...typing import Array

MOST_PLANES = 16  # More bands are reduced to so many principal components.

_WINDOW = 8  # The side of a window, in pixels.
_N_WINDOWS = 1024  # Measure an image. Its mean is then good to a few hundredths of a deviation.
_N_COMPARED = 128  # Of those, are compared with the training images'.
_N_KEPT = 1024  # Of all the training images'.
_MOST_UNITS = 8  # Of training images, that are tried on a new one.
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples shift windows, so that no regular pattern hides.
_WILD_SHARE = 0.002  # Of pixels at each end, which may be hot or dead.
_N_SORTED = 2**13  # Pixels, which are enough to find that share.
_TAME_ROOM = 4  # Times the range of the rest. Values further out are clipped.
_LIMIT = 32  # In deviations. A value beyond it would swamp its neighbours.
_FAINTEST_COLOUR = 0.03  # As a share of the grey's deviation. Less is what JPEG leaves in grey.
_LEAST_COLOUR_UNIT = 0.1  # Likewise, so that faint colour noise is not amplified.
_LEAST_COMPONENT_UNIT = 0.25
_ROUNDING = 1e-12  # As a share of a plane's mean. One that varies no more is flat.
_FLAT = 0.02  # In deviations: windows with less contrast all look alike.
_CLEARLY_NEARER = 1.5  # The factor by which other units must beat the usual kind.
_LEAST_DISAGREEMENT = 0.1  # Of classes between training images, for exposure to be blamed.
_CLEARLY_MORE_ALIKE = 1.15  # The factor by which their own units must then lower it.


class Units(NamedTuple):
    """What is taken from each plane, and what it is then divided by."""

    centres: Array
    deviations: Array


class Survey(NamedTuple):
    """Some windows of an image. A picture's planes are grey, then blue and red less grey."""

    units: Units  # Its own. A deviation may be 0.
    means: Array  # (n_windows, n_planes)
    contrasts: Array  # Likewise: the deviation within each.
    is_picture: bool
    is_rgb: bool

    @classmethod
    def joined(cls, parts: Sequence[Survey]) -> Survey:
        """That of an image, from those of its pieces."""
        means = _thinned(np.concatenate([part.means for part in parts]), _N_WINDOWS)
        contrasts = _thinned(np.concatenate([part.contrasts for part in parts]), _N_WINDOWS)
        return parts[0]._replace(units=_common_units(parts), means=means, contrasts=contrasts)


class Standard(NamedTuple):
    """What a model has learnt of its training images' values."""

    colour: str  # "none" if it measures none, "needed" if no training image was grey, or "either".
    centres: Array  # (n_units, n_planes), of units that training images had.
    deviations: Array
    prefers_own: bool  # Whether each training image had its own.
    looks: Array  # (n_windows, 2 n_planes) float32, of training windows in their units.
    axes: Array | None  # (MOST_PLANES, n_planes) float32, if there are more.

    @property
    def n_planes(self) -> int:
        """Of what `standardise` gives."""
        return min(self.centres.shape[1], MOST_PLANES)

    def units_for(self, pieces: Sequence[Planes], is_picture: bool) -> Units:
        """Choose an image's units, from some pieces of it."""
        found = survey(pieces, is_picture)
        known = [*map(Units, self.centres, self.deviations, strict=True)]
        if found is None:
            return known[0]
        if self.colour == "needed" and not found.is_rgb:
            raise ImageError("the image is grey, but the training images are in colour")
        found = _measured(found, self.colour)
        own = _usable(found.units, self.colour, flat=self.deviations[0])
        distances = [self._distance(found, units) for units in known]
        handicap = 1 / _CLEARLY_NEARER if self.prefers_own else _CLEARLY_NEARER
        is_own_nearer = self._distance(found, own) * handicap < min(distances)
        return own if is_own_nearer else known[int(np.argmin(distances))]

    def standardise(self, piece: Planes, units: Units) -> Array:
        """Return (H, W, n_planes) float32, which is all NaN where any band does not count."""
        height, width = piece.shape
        out = np.empty((height, width, self.n_planes), np.float32)
        n_rows = strip_height(width)
        for top in range(0, height, n_rows):
            strip = piece.crop(slice(top, top + n_rows))
            scaled = np.empty((*strip.shape, len(units.centres)), np.float32)
            for number, plane in enumerate(_planes(strip, in_colour=self.colour != "none")):
                plane -= units.centres[number]
                plane /= units.deviations[number]
                scaled[..., number] = plane.clip(-_LIMIT, _LIMIT, out=plane)
            out[top : top + n_rows] = self._reduced(scaled)
        return out

    def check(self, bands: Sequence[int] | None) -> None:
        """Raise `ValueError` unless what has been loaded is whole, and suits a layout's bands."""
        valid_choice("colour", self.colour, ["none"] if bands else ["none", "needed", "either"])
        n_planes = len(bands or [0]) if self.colour == "none" else 3
        valid_flag("prefers_own", self.prefers_own)
        n_units = len(valid_array("centres", self.centres, np.float64, None, n_planes))
        if valid_array("deviations", self.deviations, np.float64, n_units, n_planes).min() <= 0:
            raise ValueError("deviations must be above 0")
        valid_array("looks", self.looks, np.float32, None, 2 * n_planes)
        if n_planes > MOST_PLANES or self.axes is not None:
            valid_array("axes", self.axes, np.float32, self.n_planes, n_planes)

    def _reduced(self, scaled: Array) -> Array:
        if self.axes is not None:
            out = np.empty((*scaled.shape[:2], MOST_PLANES), np.float32)
            pixels = scaled.reshape(-1, scaled.shape[2])
            projection.project(pixels, projection.pack(self.axes), out.reshape(-1, MOST_PLANES))
            return out
        is_gap = np.isnan(scaled)
        if scaled.shape[2] > 1 and is_gap.any():
            scaled[is_gap.any(axis=2)] = np.nan
        return scaled

    def _distance(self, found: Survey, units: Units) -> float:
        """From an image's windows in these units, to the nearest training windows."""
        looks = _thinned(_looks(found, units), _N_COMPARED)
        squares = np.empty((len(looks), len(self.looks)), np.float32)
        projection.project(looks, projection.pack(-2 * self.looks), squares)
        squares += np.einsum("ij,ij->i", self.looks, self.looks)
        least = squares.min(axis=1) + (looks**2).sum(axis=1)
        return float(np.sqrt(least.clip(min=0)).mean())


def survey(pieces: Sequence[Planes], is_picture: bool) -> Survey | None:
    """Measure windows that are spread over some pieces of an image. None if no pixel counts."""
    count = math.ceil(_N_WINDOWS / len(pieces))
    windows = np.concatenate([_windows(piece, count, is_picture) for piece in pieces], axis=1)
    is_counted = ~np.isnan(windows).any(axis=0)
    sizes = is_counted.sum(axis=1)
    if not sizes.any():
        return None

    means = []
    variances = []
    for values in windows:
        low, high = _tame_range(values[is_counted])
        values = np.where(is_counted, values.clip(low, high), 0)
        mean = values.sum(axis=1) / sizes.clip(min=1)
        squares = ((values - mean[:, None]) * is_counted) ** 2
        means.append(mean[sizes > 0])
        variances.append((squares.sum(axis=1) / sizes.clip(min=1))[sizes > 0])
    if is_picture and len(windows) == 1:
        means += [0 * means[0]] * 2
        variances += [0 * variances[0]] * 2
    parts = Units(np.column_stack(means), np.sqrt(np.column_stack(variances)))
    return Survey(_pooled(parts), *parts, is_picture, is_rgb=pieces[0][0].array.ndim == 3)


def plane_means(piece: Planes, rows: Array, cols: Array, is_picture: bool) -> Array:
    """The mean of a `Survey`'s planes over some pixels that count."""
    pixels = piece.crop(rows[None], cols[None])
    return np.array([plane.mean() for plane in _planes(pixels, in_colour=is_picture)])


def learn_standard(
    surveys: Sequence[Survey], class_means: Sequence[dict[int, Array]]
) -> tuple[Standard, list[Units]]:
    """Return the standard, and each training image's units.

    Images get their own units if that makes each class more alike from one to the next.
    `class_means` has each image's `plane_means`, by class.
    """
    colour = _colour_use(surveys)
    surveys = [_measured(one, colour) for one in surveys]
    pooled = _common_units(surveys)
    common = _usable(pooled, colour, flat=np.ones_like(pooled.deviations))
    own = [_usable(one.units, colour, flat=common.deviations) for one in surveys]
    units = [common] * len(surveys)
    disagreement = _disagreement(class_means, units)
    prefers_own = disagreement > max(
        _LEAST_DISAGREEMENT, _CLEARLY_MORE_ALIKE * _disagreement(class_means, own)
    )
    if prefers_own:
        units = own

    looks = _thinned(np.concatenate([*map(_looks, surveys, units, strict=True)]), _N_KEPT)
    known = _thinned(np.array(own), _MOST_UNITS) if prefers_own else np.array([common])
    centres, deviations = map(np.ascontiguousarray, known.swapaxes(0, 1))
    axes = _principal_axes(looks) if centres.shape[1] > MOST_PLANES else None
    return Standard(colour, centres, deviations, bool(prefers_own), looks, axes), units


def _planes(piece: Planes, in_colour: bool) -> Iterator[Array]:
    """Yield new float64 planes, in which 8 and 16 bits span 0 to 1 and NaN marks a gap."""
    for plane in piece:
        factor = gain(plane)
        grey = plane.grey()
        yield grey * factor
        for band in (2, 0) if in_colour else ():
            colour = plane.array[..., band] if plane.array.ndim == 3 else grey
            yield (colour - grey) * factor


def _windows(piece: Planes, count: int, is_picture: bool) -> Array:
    """About `count` windows, as (n_planes, n_windows, n_pixels). Grey has only one plane."""
    height, width = piece.shape
    n_rows = min(max(round(math.sqrt(count * height / max(width, 1))), 1), count)
    rows = _window_lines(height, n_rows)
    cols = _window_lines(width, count // max(len(rows), 1))
    mosaic = piece.crop(rows.reshape(-1)).crop(slice(None), cols.reshape(-1))
    planes = np.array([*_planes(mosaic, in_colour=is_picture and piece[0].array.ndim == 3)])
    by_window = planes.reshape(len(planes), *rows.shape, *cols.shape).swapaxes(2, 3)
    return by_window.reshape(len(planes), len(rows) * len(cols), _WINDOW**2)


def _window_lines(length: int, count: int) -> Array:
    """The rows, or the columns, of up to `count` windows along an axis, as (n, `_WINDOW`)."""
    count = min(count, math.ceil(length / _WINDOW))
    spacing = length / max(count, 1)
    steps = np.arange(count)
    starts = steps * spacing + steps * _GOLDEN % 1 * max(spacing - _WINDOW, 0)
    return np.minimum(starts.astype(np.intp)[:, None] + np.arange(_WINDOW), length - 1)


def _tame_range(values: Array) -> tuple[float, float]:
    """A range that leaves out only a few values that are far from all the others."""
    ordered = np.sort(values[:: len(values) // _N_SORTED | 1])  # Odd, unlike a window's side.
    n_wild = int(_WILD_SHARE * len(ordered))
    low = ordered[n_wild]
    high = ordered[-1 - n_wild]
    room = _TAME_ROOM * (high - low) or np.inf
    return low - room, high + room


def _pooled(parts: Units) -> Units:
    """The units of a whole, from those of its parts along the first axis."""
    variances = (parts.deviations**2).mean(axis=0) + parts.centres.var(axis=0)
    return Units(parts.centres.mean(axis=0), np.sqrt(variances))


def _common_units(surveys: Sequence[Survey]) -> Units:
    return _pooled(Units(*np.array([one.units for one in surveys]).swapaxes(0, 1)))


def _colour_use(surveys: Sequence[Survey]) -> str:
    if not any(one.is_rgb for one in surveys):
        return "none"
    grey, *colours = _common_units(surveys).deviations
    if max(colours) <= _FAINTEST_COLOUR * grey:
        return "none"
    return "needed" if all(one.is_rgb for one in surveys) else "either"


def _measured(found: Survey, colour: str) -> Survey:
    """Less a picture's colour differences, if they are not measured."""
    if colour != "none" or not found.is_picture:
        return found
    units = Units(found.units.centres[:1], found.units.deviations[:1])
    return found._replace(units=units, means=found.means[:, :1], contrasts=found.contrasts[:, :1])


def _usable(units: Units, colour: str, flat: Array) -> Units:
    """Units that can divide. A plane that varies only by rounding takes the deviation `flat`."""
    centres, deviations = units
    if colour != "none":
        deviations = np.maximum(deviations, _LEAST_COLOUR_UNIT * deviations[0])
    is_flat = deviations <= _ROUNDING * abs(centres)
    return Units(centres, np.where(is_flat, flat, deviations))


def _looks(found: Survey, units: Units) -> Array:
    """Each window's means, then half the logs of its contrasts, which weigh about the same."""
    means = ((found.means - units.centres) / units.deviations).clip(-_LIMIT, _LIMIT)
    contrasts = np.log(found.contrasts / units.deviations + _FLAT) / 2
    return np.hstack([means, contrasts]).astype(np.float32)


def _thinned(rows: Array, count: int) -> Array:
    """Up to `count` rows, from all over."""
    if len(rows) <= count:
        return rows
    return rows[(np.arange(count) * _GOLDEN % 1 * len(rows)).astype(np.intp)]


def _disagreement(class_means: Sequence[dict[int, Array]], units: Sequence[Units]) -> float:
    """The share of the variance of class means that lies between images, in these units."""
    by_class: dict[int, list[Array]] = {}
    for means, (centres, deviations) in zip(class_means, units, strict=True):
        for label, mean in means.items():
            standard = (mean[: len(centres)] - centres) / deviations
            by_class.setdefault(label, []).append(standard)
    within = sum(len(means) * np.var(means, axis=0).sum() for means in by_class.values())
    every = np.concatenate([*by_class.values()])
    return float(within / (len(every) * every.var(axis=0).sum() or 1))


def _principal_axes(looks: Array) -> Array:
    """Those of windows' means, in which noise counts for little, scaled to about one deviation.

    A band whose contrast varies from place to place counts for more, since that is texture.
    """
    means, contrasts = np.hsplit(looks, 2)
    with one_blas_thread():
        covariance = np.cov(means.T, bias=True) + np.diag(contrasts.var(axis=0))
    variances, axes = eigenvectors(covariance, MOST_PLANES)
    units = np.sqrt(variances.clip(min=_LEAST_COMPONENT_UNIT**2))
    return (axes / units[:, None]).astype(np.float32)
