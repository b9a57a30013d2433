"""The default features, from an image's pixels to its vector, with the whole image at once."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..encoding.parameters import valid_gaussians
from ..image.checked import valid_image
from ..io.source import HUGE
from ..typing import Array
from .mixture import fisher_terms, normalised
from .pixels import bands, grey, windows

type Data = dict[str, Any]

_SPIKE_RATIO = 5
_LARGEST = 1e9
_FURTHEST = 50


class FittedEmbedding(Protocol):
    """What a `TextureEmbedding` has learnt."""

    n_scales: int | None
    density: float
    recipe_: Data
    brightness_: float
    contrast_: float
    mixing_: tuple[Array, Array, Array] | None
    peaks_: dict[str, float]
    gmms_: dict[str, Any]
    axes_: dict[str, Array]


def texture_embedding(image: ArrayLike, features: FittedEmbedding) -> Array:
    """The twin of ``features.transform([image])[0]``, for a fitted `fastex.TextureEmbedding`."""
    recipe = features.recipe_
    planes = _planes(image, features)
    area = np.count_nonzero(~np.isnan(planes[0]))
    rules = recipe["spacing"]
    sparseness = (area / rules["usual_area"]) ** rules["growth"] / math.sqrt(features.density)

    vectors = []
    for name, part in recipe["parts"].items():
        points = []
        weights = []
        for scale in recipe["scales"][: features.n_scales]:
            if scale in part["scales"]:
                crowding = scale ** rules["crowding"]
                level = [shrink(plane, scale) for plane in planes]
                for values, area_each in _describe(level, part, sparseness * crowding):
                    counted = values[~np.isnan(values).any(axis=1)]
                    points.append(counted)
                    weights.append(np.full(len(counted), area_each / crowding**2))
        projected = np.vstack(points)
        if name in features.axes_:
            projected = projected @ features.axes_[name].T
        gaussians = valid_gaussians(features.gmms_[name])
        terms = fisher_terms(
            projected, gaussians, np.hstack(weights), recipe["stretch"], recipe["cutoff"]
        )
        vectors.append(normalised(terms, recipe["power"]) * math.sqrt(part["share"]))
    vector = np.concatenate(vectors)
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def _planes(image: ArrayLike, features: FittedEmbedding) -> list[Array]:
    """Grey less the usual brightness, then blue and red less grey, in units of contrast.

    If the features mix many bands, these are the components instead.
    """
    if features.mixing_ is None:
        dtype = valid_image(image).array.dtype
        pixels = bands(image)
    else:
        dtype = np.asarray(image).dtype
        pixels = np.ma.array(image, np.float64, copy=True).filled(np.nan)
        pixels[np.isnan(pixels).any(axis=2)] = np.nan
    full_scale = np.iinfo(dtype).max if dtype.kind in "iu" and dtype.itemsize <= 2 else 1
    pixels[(np.abs(pixels) >= HUGE).any(axis=2)] = np.nan
    pixels = _without_spikes(pixels, max(features.peaks_.values()) * full_scale)
    pixels = (np.trunc(pixels) if dtype.kind in "iu" else pixels) / full_scale
    if features.mixing_ is not None:
        return list(np.moveaxis(mixed(pixels, *features.mixing_), 2, 0))
    level = grey(pixels)
    planes = level - features.brightness_, pixels[..., -1] - level, pixels[..., 0] - level
    return [(plane / features.contrast_).clip(-_LARGEST, _LARGEST) for plane in planes]


def mixed(pixels: Array, centres: Array, scales: Array, weights: Array) -> Array:
    """The components of pixels whose last axis has their bands."""
    return ((pixels - centres) * scales).clip(-_FURTHEST, _FURTHEST) @ weights


def _without_spikes(pixels: Array, peak: float) -> Array:
    """Clip each value to a few times the peak, or its second-largest neighbour if that is more."""
    sizes = np.pad(np.nan_to_num(np.abs(pixels)), [(1, 1), (1, 1), (0, 0)])
    height, width, _ = pixels.shape
    around = [sizes[y : y + height, x : x + width] for y, x in np.ndindex(3, 3) if (y, x) != (1, 1)]
    most = _SPIKE_RATIO * np.maximum(peak, np.sort(around, axis=0)[-2])
    return pixels.clip(-most, most) if peak else pixels


def _describe(level: list[Array], part: Data, factor: float) -> Iterator[tuple[Array, float]]:
    """Yield a part's descriptors on one scale, a grid at a time, and the area that each has."""
    spacing = part["spacing"] * factor
    if part["descriptor"] == "colour":
        step = max(1, round(spacing))
        measures = [
            colour(plane, part["is_invariant"], 1 if number else part["brightness_weight"])
            for number, plane in enumerate(level[: part.get("n_planes", 3)])
        ]
        yield np.dstack(measures)[::step, ::step].reshape(-1, 4 * len(measures)), step**2
        return

    # Turns that are 45° apart share a grid, on which neighbours take them in turn.
    plane = level[part.get("plane", 0)]
    n_turns = min(part["n_turns"], 8)
    n_grids = part["n_turns"] // n_turns
    spacing *= math.sqrt(n_grids)
    step = max(1, round(spacing))
    repeats = min(n_turns, 2 ** max(0, round(-2 * math.log2(spacing))))
    for grid in range(n_grids if min(plane.shape) >= 13 else 0):
        angles = 2 * np.pi * (np.arange(n_turns) / n_turns + grid / part["n_turns"])
        turned = np.array([edges(plane, angle, part["floor"]) for angle in angles])
        turned = turned[:, grid * step // n_grids :: step, ::step]
        rows, cols, repeat = np.indices((*turned.shape[1:3], repeats)).reshape(3, -1)
        turns = (3 * rows + cols + repeat * n_turns // repeats) % n_turns
        yield turned[turns, rows, cols], step**2 / repeats / n_grids


def shrink(plane: Array, scale: float) -> Array:
    """Each new pixel is the mean of the known area that it covers, if that is half or more."""

    def overlaps(side: int) -> Array:
        """How much of each new pixel each old one covers, along one axis."""
        new = np.arange(int(side * scale + 1e-6))[:, None]
        old = np.arange(side) * scale
        return (np.minimum(new + 1, old + scale) - np.maximum(new, old)).clip(min=0)

    down, across = map(overlaps, plane.shape)
    total, area = (down @ values @ across.T for values in (np.nan_to_num(plane), ~np.isnan(plane)))
    return (total / np.where(area > 0.499, area, np.nan)).astype(np.float32)


def derivatives(plane: Array) -> tuple[Array, ...]:
    """The slopes across and down, and the second derivative's a + b cos 2θ + c sin 2θ."""

    def stencil(*rows: list[float]) -> Array:
        return (windows(plane, 3) * np.array(rows)).sum(axis=(2, 3))[..., None]

    across = stencil([-1, 0, 1], [-4, 0, 4], [-1, 0, 1]) / 6
    down = stencil([-1, -4, -1], [0, 0, 0], [1, 4, 1]) / 6
    a = stencil([1, 4, 1], [4, -20, 4], [1, 4, 1]) / 12
    b = stencil([0, -1, 0], [1, 0, 1], [0, -1, 0]) / 2
    c = stencil([1, 0, -1], [0, 0, 0], [-1, 0, 1]) * 0.28
    return across, down, a, b, c


def edge_votes(plane: Array, angle: float) -> Array:
    """Each inner pixel's votes for 8 directions of edge, 4 of dark line and 4 of bright line."""
    across, down, a, b, c = derivatives(plane)
    angles, half_turn = angle + np.arange(8) * np.pi / 4, np.cos(np.pi / 4)
    slopes = across * np.cos(angles) + down * np.sin(angles) - half_turn * np.hypot(across, down)
    # Lines repeat after 180°, so four directions are enough.
    bends = 2 * (a + b * np.cos(2 * angles[:4]) + c * np.sin(2 * angles[:4]))
    lines = np.dstack([bends, -bends]) - (abs(a) + np.hypot(b, c))
    return np.maximum(np.dstack([slopes / (1 - half_turn), lines]), 0)


def edges(plane: Array, angle: float, floor: float) -> Array:
    """Four cells of 16 channels in each 13×13 patch, turned by `angle`."""
    votes = edge_votes(plane, angle)
    angles = angle + np.arange(8) * np.pi / 4
    weights = np.outer([1, 2, 3, 2, 1], [1, 2, 3, 2, 1]) / 81
    pooled = np.dstack(
        [(windows(one, 5) * weights).sum(axis=(2, 3)) for one in np.moveaxis(votes, 2, 0)]
    )
    height, width = np.subtract(plane.shape, 12)
    corners = np.rint(3 + 3j + 8**0.5 * np.exp(1j * angles[1::2]))
    cells = np.dstack([pooled[int(z.imag) :, int(z.real) :][:height, :width] for z in corners])
    return np.sqrt(cells / (cells.mean(axis=2, keepdims=True) + floor))


def colour(plane: Array, is_invariant: bool, mean_weight: float) -> Array:
    """The four values of one plane in each 9×9 patch."""
    patches = windows(plane.astype(np.float64), 9)
    blocks = patches.reshape(*patches.shape[:2], 3, 3, 3, 3)
    means = blocks.mean(axis=(3, 5))
    north, west, middle, east, south = (
        means[:, :, y, x] for y, x in [(0, 1), (1, 0), (1, 1), (1, 2), (2, 1)]
    )
    a, b = south - north, east - west
    if is_invariant:
        a, b = np.hypot(a, b), 2 * middle - (north + south + west + east) / 2
    spread = 2 * (patches[:, :, 3:6, 3:6].var(axis=(2, 3)) + 0.01) ** (1 / 8)
    middle, a, b = (value / np.sqrt(1 + abs(value)) for value in (mean_weight * middle, a, b))
    return np.dstack([2 * middle, spread, a / 2, b / 2]).astype(np.float32)
