"""Saving and loading estimators as data. Loading builds only fastex's own classes."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..classify.classifier import TextureClassifier
from ..classify.forest import RandomForest
from ..classify.svm import LinearSVM
from ..encoding.descriptor_sets import FisherVector
from ..encoding.gmm import DiagonalGMM
from ..features.dmd.pattern import DMDPattern
from ..features.names import FEATURES
from ..io.bands import Layout
from ..io.writing import locked
from ..kernels.runtime import JitDisabled
from ..search.class_filing import ClassGuide
from ..search.file_records import Sources
from ..search.index import TextureIndex
from ..search.merging import file_state, merge, origin_of
from ..search.reducers import ColumnScaler, Compactor
from ..typing import Array
from .archive import ForeignFile, read_archive, write_archive

_CLASSES: dict[str, Any] = {
    one.__name__: one
    for one in (
        *FEATURES.values(),
        ClassGuide,
        ColumnScaler,
        Compactor,
        DiagonalGMM,
        FisherVector,
        LinearSVM,
        RandomForest,
        TextureClassifier,
        TextureIndex,
    )
}

_own_files: dict[
    Path, tuple[int, ...]
] = {}  # The state of each that holds only this process's work.


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted fastex estimator to one file. A failure leaves any previous file whole.

    If another process has updated an index's file since it was loaded or saved, the file gets the
    changes of both.

    Raises
    ------
    ValueError
        If a part of it is another library's. Use ``joblib.dump`` for such a model. Or if another
        process has made the file anew since this index was loaded from it or saved to it.
    """
    _encode(estimator, [])  # So that a foreign part is named before anything else is checked.
    check_is_fitted(estimator)
    target = Path(path).resolve()
    with locked(path):
        _unmap(estimator, target)
        is_index = isinstance(estimator, TextureIndex)
        stored = _with_others_changes(estimator, target) if is_index else estimator
        arrays: list[Array] = []
        model = _encode(stored, arrays)
        if is_index:
            model["home"] = str(target.parent)
        is_own = not is_index or str(target) not in estimator._origins or _is_own(target)
        write_archive(path, model, arrays)
        _own_files[target] = file_state(target.stat()) if is_own else ()
        if is_index:
            status = target.stat() if stored is estimator else None
            origin = origin_of(estimator, status)
            estimator._origins = estimator._origins | {str(target): origin}


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. No code from the file is run, and large arrays are memory-mapped.

    Raises
    ------
    ValueError
        If the file is cut off, damaged, foreign or from a newer fastex.
    """
    with Path(path).open("rb") as file:
        try:
            model, arrays = read_archive(file)
            estimator = _decode(model, arrays)
            estimator.check_state()
            if isinstance(estimator, TextureIndex):
                target = Path(path).resolve()
                estimator.sources_.follow(model["home"], str(target.parent))
                origin = origin_of(estimator, os.fstat(file.fileno()))
                estimator._origins = {str(target): origin}
        except JitDisabled:
            raise
        except ForeignFile as error:
            raise ValueError(f"{path}: {error}") from None
        except Exception as error:  # What was read may have any shape, and fail in any way.
            raise ValueError(f"{path}: is cut off or damaged: {error}") from error
    return estimator


def _with_others_changes(index: TextureIndex, target: Path) -> TextureIndex:
    """The index to write: this one, merged with the file if that is a later state of it."""
    origin = index._origins.get(str(target))
    if origin is None or not target.is_file() or origin.file_state == file_state(target.stat()):
        return index
    try:
        theirs = load(target)
    except ValueError:
        return index
    if getattr(theirs, "lineage_", None) != index.lineage_:
        if _is_own(target):
            return index  # A program may replace its own work.
        raise ValueError(
            f"{target}: has been made anew by another process since this index was loaded or "
            "saved: load it again, or save to another file"
        )
    _unmap(theirs, target)
    try:
        return merge(index, theirs, origin)
    except ValueError as error:
        raise ValueError(f"{target}: {error}") from error


def _is_own(target: Path) -> bool:
    return not target.is_file() or _own_files.get(target) == file_state(target.stat())


def _unmap(value: Any, target: Path) -> None:
    """Read into memory each array in `value` that is mapped from `target`, which closes the map.

    Windows cannot replace a file that is mapped.
    """
    if isinstance(value, list | tuple):
        for item in value:
            _unmap(item, target)
    elif isinstance(value, BaseEstimator | Sources | dict):
        fields = value if isinstance(value, dict) else vars(value)
        for name, item in fields.items():
            if _mapped_file(item) == target:
                fields[name] = item.copy()
            else:
                _unmap(item, target)


def _mapped_file(value: Any) -> Path | None:
    while isinstance(value, np.ndarray):
        if isinstance(value, np.memmap) and value.filename:
            return Path(value.filename).resolve()
        value = value.base
    return None


def _is_learnt(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _encode(value: Any, arrays: list[Array]) -> Any:
    """Return `value` as JSON data, with its arrays moved to `arrays`."""

    def fields(items: dict[str, Any]) -> dict[str, Any]:
        return {name: _encode(item, arrays) for name, item in items.items()}

    match value:
        case np.generic():
            return _encode(value.item(), arrays)
        case None | bool() | int() | float() | str():
            return value
        case np.random.Generator() | np.random.RandomState():
            return None  # It has been drawn from, so it could not repeat the fit.
        case list():
            return [_encode(item, arrays) for item in value]
        case Layout():
            return {"layout": fields(value._asdict())}
        case tuple() | range():
            return {"tuple": _encode(list(value), arrays)}
        case dict():
            return {"dict": fields(value)}
        case np.ndarray() if value.dtype.kind in "OT":
            return {"objects": _encode(value.tolist(), arrays)}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case DMDPattern():
            return {"pattern": fields(vars(value))}
        case Sources():
            return {"sources": fields({name: getattr(value, name) for name in value.FIELDS})}
        case _ if hasattr(value, "dec_lo") and value.family_name:  # A named PyWavelets wavelet.
            return value.name
        case BaseEstimator() if _CLASSES.get(type(value).__name__) is type(value):
            return {
                "class": type(value).__name__,
                "parameters": fields(value.get_params(deep=False)),
                "state": fields({k: v for k, v in vars(value).items() if _is_learnt(k)}),
            }
    raise ValueError(
        f"cannot save {type(value).__name__}, which is not part of fastex: use joblib.dump"
    )


def _decode(value: Any, arrays: list[Array]) -> Any:
    def fields(items: dict[str, Any]) -> dict[str, Any]:
        return {name: _decode(item, arrays) for name, item in items.items()}

    match value:
        case list():
            return [_decode(item, arrays) for item in value]
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": items}:
            return fields(items)
        case {"objects": items}:
            return np.array(_decode(items, arrays), object)
        case {"array": number}:
            return arrays[number]
        case {"layout": items}:
            return Layout(**fields(items))
        case {"pattern": items}:
            return DMDPattern(**fields(items))
        case {"sources": items}:
            return Sources(**fields(items))
        case {"class": name, "parameters": parameters, "state": state}:
            if name not in _CLASSES:
                raise ForeignFile(f"holds a {name!r}, which this version of fastex does not have")
            estimator = _CLASSES[name](**fields(parameters))
            vars(estimator).update({k: v for k, v in fields(state).items() if _is_learnt(k)})
            return estimator
        case dict():
            raise ValueError("the manifest has an unknown entry")
    return value
