"""Bringing the manifest of an older file up to the current format, before anything is built."""

from typing import Any

import numpy as np

from ..checks import Array
from .merging import fingerprint

# The transformers of images in format 1. This list describes old files, and never changes.
_TRANSFORMERS_1 = frozenset(
    "TextureEmbedding DMDFisher MRRD LBP LTP CLBP RadialDifferenceLBP RadialMeanLBP PyramidLBP "
    "GLCM TextureTable".split()
)


def migrate(version: int, model: Any, arrays: list[Array]) -> Any:
    """Return `model` in the current format. Arrays may be replaced in place."""
    return _from_version_1(model, arrays) if version == 1 else model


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
                state["dimmest_"] = None
        case {"class": "TextureIndex", "state": state}:
            vectors = arrays[state["vectors_"]["array"]]
            state["lineage_"] = state["learning_"] = fingerprint(vectors)
            state["n_learnt_"] = _count_learnt(state["reducer_"], arrays) or len(vectors)
            state["has_new_colour_"] = False  # The next update reads the files again, and sees.
        case {"class": "BandFeatures"}:
            return _as_transformer(node)
        case {"sources": {"stamps": {"array": number}}}:
            # No folder is known, and every file was read by the rules of version 1.
            stamps = arrays[number]
            arrays[number] = np.hstack([stamps, np.tile([-1, 1], (len(stamps), 1))])
    return node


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


def _count_learnt(reducer: Any, arrays: list[Array]) -> int | None:
    """The most images that a compactor can have learnt from, if its axes show that.

    It kept a principal axis, of length 1, for every four. Its other axes are random, and longer.
    """
    if reducer is None or reducer["class"] != "Compactor":
        return None
    axes = arrays[reducer["state"]["axes_"]["array"]]
    n_principal = np.count_nonzero(np.abs(np.einsum("ij,ij->i", axes, axes) - 1) < 0.01)
    return 4 * int(n_principal) + 3 if n_principal < min(axes.shape) else None


def _layout(bands: Any) -> Any:
    """Format 1 measured one band or RGB, and ignored any alpha."""
    return {"layout": {"bands": bands, "fourth": "ignored"}}
