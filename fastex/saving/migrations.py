"""Bringing the manifest of an older file up to the current format, before anything is built."""

from typing import Any

import numpy as np

from ..search.merging import fingerprint
from ..typing import Array

# The transformers of images in format 1. This list describes old files, and never changes.
_TRANSFORMERS_1 = frozenset(
    "TextureEmbedding DMDFisher MRRD LBP LTP CLBP RadialDifferenceLBP RadialMeanLBP PyramidLBP "
    "GLCM TextureTable".split()
)


def migrate(version: int, model: Any, arrays: list[Array]) -> Any:
    """Return `model` in the current format. Arrays may be replaced in place."""
    return _from_version_1(model, arrays) if version == 1 else model


def migrate_pickled_index(state: dict[str, Any]) -> dict[str, Any]:
    """The same for an index from ``joblib.dump``, which one with another library's part needs."""
    if "vectors_" not in state or "lineage_" in state:
        return state
    state["sources_"].stamps = _longer_stamps(state["sources_"].stamps)
    history = _index_history(state["vectors_"], getattr(state["reducer_"], "axes_", None))
    return state | history | {"_origins": {}}


def _from_version_1(node: Any, arrays: list[Array]) -> Any:
    if isinstance(node, list):
        return [_from_version_1(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    node = {name: _from_version_1(item, arrays) for name, item in node.items()}
    match node:
        case {"class": str(name), "state": state} if name in _TRANSFORMERS_1:
            state["layout_"] = _layout(None)
            if "peaks_" in state:
                state["dimmest_"] = state["least_"] = None
        case {"class": "TextureIndex", "state": state}:
            axes = (state["reducer_"] or {}).get("state", {}).get("axes_")
            state |= _index_history(
                arrays[state["vectors_"]["array"]], axes and arrays[axes["array"]]
            )
        case {"class": "BandFeatures"}:
            return _as_transformer(node)
        case {"sources": {"stamps": {"array": number}}}:
            arrays[number] = _longer_stamps(arrays[number])
    return node


def _index_history(vectors: Array, axes: Array | None) -> dict[str, Any]:
    """What an index of format 1 did not record. `axes` are those of any compactor."""
    return {
        "lineage_": fingerprint(vectors),
        "learning_": fingerprint(vectors),
        "n_learnt_": (axes is not None and _count_learnt(axes)) or len(vectors),
        "has_new_colour_": False,  # The next update reads the files again, and sees.
    }


def _longer_stamps(stamps: Array) -> Array:
    """No folder is known, and every file was read by the rules of version 1."""
    return np.hstack([stamps, np.tile([-1, 1], (len(stamps), 1))])


def _as_transformer(node: Any) -> Any:
    """Features from ``fastex extract`` had a wrapper that held their channel, with −1 for all."""
    channel, bands = node["parameters"]["channel"], node["state"]["bands_"]
    if channel != -1:
        return bands[0] | {"parameters": bands[0]["parameters"] | {"channel": channel}}
    return {
        "class": bands[0]["class"],
        "parameters": bands[0]["parameters"] | {"channel": "all"},
        "state": {"bands_": bands, "layout_": _layout({"tuple": list(range(len(bands)))})},
    }


def _count_learnt(axes: Array) -> int | None:
    """The most images that a compactor can have learnt from, if its axes show that.

    It kept a principal axis, of length 1, for every four. Its other axes are random, and longer.
    """
    n_principal = np.count_nonzero(np.abs(np.einsum("ij,ij->i", axes, axes) - 1) < 0.01)
    return 4 * int(n_principal) + 3 if n_principal < min(axes.shape) else None


def _layout(bands: Any) -> Any:
    """Format 1 measured one band or RGB, and ignored any alpha."""
    return {"layout": {"bands": bands, "fourth": "ignored"}}
