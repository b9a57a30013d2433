"""The recipe that every default model of format 1 was fitted with. It never changes."""

from collections.abc import Iterable
from typing import Any


def recipe_1(part_names: Iterable[str], is_invariant: bool) -> dict[str, Any]:
    """The recipe of a model with these parts, as `fastex.features.default.recipe` reads it."""

    def edges(n_turns: int, spacing: float, share: float) -> dict[str, Any]:
        return {
            "descriptor": "edges",
            "n_turns": n_turns,
            "floor": 0.15,
            "scales": [1.0, 0.7, 0.5, 0.35, 0.25],
            "spacing": spacing,
            "share": share,
            "n_axes": 40,
            "gaussian_share": 1.0,
        }

    colour = {
        "descriptor": "colour",
        "is_invariant": is_invariant,
        "brightness_weight": 0.15,
        "scales": [1.0, 0.5, 0.25],
        "spacing": 6.0,
        "share": 0.45,
        "n_axes": None,
        "gaussian_share": 0.5,
    }
    if is_invariant:
        parts = {"turned_edges": edges(n_turns=24, spacing=3.0, share=1.0), "colour": colour}
    else:
        parts = {
            "edges": edges(n_turns=2, spacing=5.0, share=0.55),
            "turned_edges": edges(n_turns=16, spacing=5.0, share=0.45),
            "colour": colour,
        }
    return {
        "parts": {name: parts[name] for name in part_names},
        "scales": [1.0, 0.7, 0.5, 0.35, 0.25],
        "spacing": {"usual_area": 40000.0, "growth": 1 / 3, "crowding": 0.7, "densest_map": 0.5},
        "power": 0.5,
        "cutoff": 1e-3,
        "stretch": 1.1,
    }
