"""What the default features are, as data: their descriptors, scales and constants.

A fitted model keeps its own recipe, and is saved with it. So the numbers here can change without
changing the answers of any model. A descriptor whose arithmetic changes needs a new name, and a new
entry needs a default in `valid_recipe` that does what recipes without it did.
"""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...checks import as_tuple, valid_choice, valid_int, valid_number
from .edges_and_colour import KINDS, Kind

type RecipeData = dict[str, Any]  # Nested dicts, lists, text and numbers.

_SCALES = [1.0, 0.7, 0.5, 0.35, 0.25]  # About half an octave apart.
_COMPONENTS_WITH_EDGES = 4  # Of many bands. Later ones are mostly noise.


class PartRecipe(NamedTuple):
    """One local descriptor, how densely it is taken, and what it counts for."""

    kind: Kind
    scales: tuple[float, ...]
    spacing: float  # Pixels between descriptors, at full scale in an image of the usual area.
    share: float  # Of the vector's squared length, relative to the other parts.
    n_axes: int | None  # Principal components to keep, or None for the descriptor as it is.
    gaussian_share: float  # Of `n_gaussians`.
    # Added to each Gaussian's variance, as a share of the data's. Levels vary far more between
    # images than within one, so that narrow Gaussians would each know only a single image.
    widening: float


class Spacing(NamedTuple):
    """How the spacing of descriptors follows the image's area and the scale."""

    usual_area: float
    growth: float  # As a power of the area: small images need every descriptor, and large ones few.
    crowding: float  # As a power of the scale: coarse ones count for more than their area.
    densest_map: float  # The least factor on it in a map, where small windows would be slow.


class Recipe(NamedTuple):
    """A recipe that has been checked."""

    parts: dict[str, PartRecipe]
    scales: tuple[float, ...]  # Of all parts, from the finest. `n_scales` keeps the first few.
    spacing: Spacing
    power: float
    cutoff: float  # Smaller posteriors cost time, and change no accuracy.
    stretch: float  # A factor on z, which `stretch.py` chooses.


PART_NAMES = ("edges", "turned_edges", "colour", "brightness")


def picture_recipe(names: Sequence[str], is_invariant: bool, has_colour: bool) -> RecipeData:
    """The recipe of a new fit on grey or RGB. `Recipe` and `KINDS` explain its entries."""
    parts = _edge_parts(names, is_invariant)
    if has_colour:
        parts["colour"] = _levels(is_invariant) | {"gaussian_share": 0.5, "widening": 0.1}
    elif "brightness" in names:
        # A small part, since lighting moves it. It is for classes that differ in nothing else.
        sparse = {"n_planes": 1, "scales": [1.0], "spacing": 8.0, "share": 0.025}
        parts["brightness"] = _levels(is_invariant=True) | sparse
    return _recipe(parts)


def bands_recipe(names: Sequence[str], is_invariant: bool, n_components: int) -> RecipeData:
    """The recipe of a new fit on many bands, which are mixed into so many components."""
    parts = _edge_parts(names, is_invariant)
    if parts:
        first = next(iter(parts.values()))
        for plane in range(1, min(n_components, _COMPONENTS_WITH_EDGES)):
            smaller = {"plane": plane, "spacing": 5.0, "share": 0.5, "gaussian_share": 0.25}
            parts[f"component{plane}_edges"] = first | smaller
    if "colour" in names:
        spectrum = {"n_planes": n_components, "brightness_weight": 1.0, "share": 1.4}
        parts["colour"] = _levels(is_invariant=True) | spectrum
    return _recipe(parts)


def _edge_parts(names: Sequence[str], is_invariant: bool) -> dict[str, RecipeData]:
    edges = {
        "descriptor": "edges",
        "floor": 0.05,
        "scales": _SCALES,
        "n_axes": 40,
        "gaussian_share": 1.0,
    }
    if is_invariant:
        parts = {"turned_edges": edges | {"n_turns": 24, "spacing": 3.0, "share": 1.0}}
    else:
        parts = {
            "edges": edges | {"n_turns": 2, "spacing": 5.0, "share": 0.55},
            "turned_edges": edges | {"n_turns": 16, "spacing": 5.0, "share": 0.45},
        }
    return {name: part for name, part in parts.items() if name in names}


def _levels(is_invariant: bool) -> RecipeData:
    return {
        "descriptor": "colour",
        "is_invariant": is_invariant,
        "n_planes": 3,
        "brightness_weight": 0.15,
        "scales": _SCALES[::2],
        "spacing": 6.0,
        "share": 0.45,
        "n_axes": None,
        "gaussian_share": 1 / 16,
        "widening": 0.3,
    }


def _recipe(parts: dict[str, RecipeData]) -> RecipeData:
    recipe = {
        "parts": parts,
        "scales": _SCALES,
        "spacing": {"usual_area": 200.0**2, "growth": 1 / 3, "crowding": 0.7, "densest_map": 0.5},
        "power": 0.5,
        "cutoff": 0.02,
        "stretch": 1.0,
    }
    return copy.deepcopy(recipe)  # A model shares no list with this module.


def valid_recipe(data: RecipeData) -> Recipe:
    """Check a recipe, which may have come from a file, so that it is safe to give to kernels."""
    scales = _valid_scales(data["scales"])
    parts = {name: _valid_part(part) for name, part in data["parts"].items()}
    if not all(set(part.scales) <= set(scales) for part in parts.values()):
        raise ValueError("each part's scales must be among the recipe's")
    spacing = data["spacing"]
    return Recipe(
        parts=parts,
        scales=scales,
        spacing=Spacing(
            usual_area=valid_number("usual_area", spacing["usual_area"], 1, 1e6),
            growth=valid_number("growth", spacing["growth"], 0, 0.5),
            crowding=valid_number("crowding", spacing["crowding"], 0, 1),
            densest_map=valid_number("densest_map", spacing["densest_map"], 0, 100),
        ),
        power=valid_number("power", data["power"], 0, 1, above=True),
        cutoff=valid_number("cutoff", data["cutoff"], 1e-36, 1),
        stretch=valid_number("stretch", data["stretch"], 0.1, 10),
    )


def _valid_part(data: Mapping[str, Any]) -> PartRecipe:
    kind = KINDS[valid_choice("descriptor", data["descriptor"], KINDS)]
    return PartRecipe(
        kind.from_data(data),
        scales=_valid_scales(data["scales"]),
        spacing=valid_number("spacing", data["spacing"], 0.1, 1e4),
        share=valid_number("share", data["share"], 0, 1e6, above=True),
        n_axes=None if data["n_axes"] is None else valid_int("n_axes", data["n_axes"], 1),
        gaussian_share=valid_number("gaussian_share", data["gaussian_share"], 0, 1, above=True),
        widening=valid_number("widening", data.get("widening", 0.0), 0, 100),
    )


def _valid_scales(scales: object) -> tuple[float, ...]:
    return tuple(valid_number("each scale", one, 1 / 64, 1) for one in as_tuple("scales", scales))
