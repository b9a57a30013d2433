"""Putting images in standard units, which follow a change of exposure but not one of content.

An image's own mean and deviation undo its exposure, but they also move with the share that each
phase has of it. So an image takes whichever units, its own or a training image's, make its small
windows look most like the training images' windows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...checks import valid_array, valid_choice, valid_flag
from ...encoding.linear_algebra import nearest_distances
from ...image.checked import Planes
from ...image.pixels import strip_height
from ...io.source import ImageError
from ...kernels import projection
from ...typing import Array
from .components import MOST_PLANES, component_axes
from .surveys import Survey, Units, common_units, float_planes, survey, thinned

_N_COMPARED = 128  # Of those, are compared with the training images'.
_N_KEPT = 1024  # Of all the training images'.
_MOST_UNITS = 8  # Of training images, that are tried on a new one.
_LIMIT = 32  # In deviations. A value beyond it would swamp its neighbours.
_FAINTEST_COLOUR = 0.03  # As a share of the grey's deviation. Less is what JPEG leaves in grey.
_LEAST_COLOUR_UNIT = 0.1  # Likewise, so that faint colour noise is not amplified.
_ROUNDING = 1e-12  # As a share of a plane's mean. One that varies no more is flat.
_FLAT = 0.02  # In deviations: windows with less contrast all look alike.
_CLEARLY_NEARER = 1.5  # The factor by which other units must beat the usual kind.
_LEAST_DISAGREEMENT = 0.1  # Of classes between training images, for exposure to be blamed.
_CLEARLY_MORE_ALIKE = 1.15  # The factor by which their own units must then lower it.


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
            for number, plane in enumerate(float_planes(strip, in_colour=self.colour != "none")):
                plane -= units.centres[number]
                plane /= units.deviations[number]
                scaled[..., number] = plane.clip(-_LIMIT, _LIMIT, out=plane)
            out[top : top + n_rows] = self._reduced(scaled)
        return out

    def noise_factors(self, units: Units) -> Array:
        """What a sensor's noise of one deviation becomes, in each plane of `standardise`."""
        if self.colour == "none":
            return np.ones(self.n_planes, np.float32)
        return (units.deviations[0] / units.deviations).astype(np.float32)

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
        looks = thinned(_looks(found, units), _N_COMPARED)
        return float(nearest_distances(looks, self.looks).mean())


def learn_standard(
    surveys: Sequence[Survey], class_traits: Sequence[dict[int, Array]]
) -> tuple[Standard, list[Units]]:
    """Return the standard, and each training image's units.

    Images get their own units if that makes each class more alike from one to the next.
    `class_traits` has what `measure_strokes` gives for each image, by class.
    """
    colour = _colour_use(surveys)
    surveys = [_measured(one, colour) for one in surveys]
    pooled = common_units(surveys)
    common = _usable(pooled, colour, flat=np.ones_like(pooled.deviations))
    own = [_usable(one.units, colour, flat=common.deviations) for one in surveys]
    units = [common] * len(surveys)
    disagreement = _disagreement(_by_class(class_traits, units))
    prefers_own = disagreement > max(
        _LEAST_DISAGREEMENT, _CLEARLY_MORE_ALIKE * _disagreement(_by_class(class_traits, own))
    )
    if prefers_own:
        units = own

    looks = thinned(np.concatenate([*map(_looks, surveys, units, strict=True)]), _N_KEPT)
    known = thinned(np.array(own), _MOST_UNITS) if prefers_own else np.array([common])
    centres, deviations = map(np.ascontiguousarray, known.swapaxes(0, 1))
    axes = None
    if centres.shape[1] > MOST_PLANES:
        traits = [np.mean(of_class, axis=0) for of_class in _by_class(class_traits, units)]
        axes = component_axes(looks, np.array(traits))
    return Standard(colour, centres, deviations, bool(prefers_own), looks, axes), units


def _colour_use(surveys: Sequence[Survey]) -> str:
    if not any(one.is_rgb for one in surveys):
        return "none"
    grey, *colours = common_units(surveys).deviations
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


def _by_class(class_traits: Sequence[dict[int, Array]], units: Sequence[Units]) -> list[Array]:
    """Each class's traits in these units, as (n_images that have it, n_traits, n_planes)."""
    by_class: dict[int, list[Array]] = {}
    for of_image, (centres, deviations) in zip(class_traits, units, strict=True):
        for label, traits in of_image.items():
            standard = traits[:, : len(centres)].copy()
            standard[0] -= centres
            by_class.setdefault(label, []).append(standard / deviations)
    return [np.array(traits) for traits in by_class.values()]


def _disagreement(by_class: Sequence[Array]) -> float:
    """The share of the variance of class means that lies between images."""
    class_means = [traits[:, 0] for traits in by_class]
    within = sum(len(means) * means.var(axis=0).sum() for means in class_means)
    every = np.concatenate(class_means)
    return float(within / (len(every) * every.var(axis=0).sum() or 1))
