"""A model as JSON data that points to arrays, and back. Only classes with a tag are built."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..typing import Array
from .archive import Json
from .tags import Record, assemble, tag_of, take_apart


def encode(value: Any, arrays: list[Array]) -> Json:
    """Return `value` as JSON data, and append its arrays to `arrays`."""

    def encode_fields(fields: dict[str, Any]) -> Json:
        return {name: encode(field, arrays) for name, field in fields.items()}

    match value:
        case np.generic():
            return encode(value.item(), arrays)
        case None | bool() | int() | float() | str():
            return value
        case np.random.Generator() | np.random.RandomState():
            return None  # It has been drawn from, so it could not repeat the fit.
        case list():
            return [encode(item, arrays) for item in value]
        case tuple() | range() if tag_of(value) is None:
            return {"tuple": encode(list(value), arrays)}
        case dict() if not all(isinstance(key, str) for key in value):
            raise ValueError("cannot save a dict whose keys are not all text")
        case dict():
            return {"dict": encode_fields(value)}
        case np.ndarray() if value.dtype.kind in "OT":
            return {"objects": encode(value.tolist(), arrays)}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case _ if hasattr(value, "dec_lo") and value.family_name:  # A named PyWavelets wavelet.
            return value.name

    record = take_apart(value)
    return {
        "tag": record.tag,  # First, so that the start of a file shows what it holds.
        "parameters": encode_fields(record.parameters),
        "state": encode_fields(record.state),
    }


def decode(node: Json, arrays: list[Array], upgrade: Callable[[Record], Record]) -> Any:
    """Undo `encode`. Each record passes through `upgrade`, once its fields have been built."""

    def decode_fields(fields: dict[str, Json]) -> dict[str, Any]:
        return {name: decode(field, arrays, upgrade) for name, field in fields.items()}

    match node:
        case list():
            return [decode(item, arrays, upgrade) for item in node]
        case {"tuple": items}:
            return tuple(decode(items, arrays, upgrade))
        case {"dict": fields}:
            return decode_fields(fields)
        case {"objects": items}:
            return np.array(decode(items, arrays, upgrade), object)
        case {"array": number}:
            return arrays[number]
        case {"tag": tag, "parameters": parameters, "state": state}:
            record = Record(tag, decode_fields(parameters), decode_fields(state))
            return assemble(upgrade(record))
        case dict():
            raise ValueError("the manifest has an unknown entry")
    return node
