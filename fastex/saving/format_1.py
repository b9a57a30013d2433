"""The migration from format 1, which release 0.1.0 wrote. Its files and its pickles share it.

It has two stages. `retag` puts the Python names of that release under tags. `upgrade` then runs
the steps for each record, which insert what that release left unsaid.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..search.merging import fingerprint
from ..typing import Array
from .archive import ForeignFile, Json
from .tags import Record, assemble, take_apart


class OldClass(NamedTuple):
    """A class of that release. Each field's tag is its name, less any last underscore."""

    tag: str
    parameters: str
    attributes: str = ""


_CIRCLE = "n_points radius mapping grid n_jobs"
_MIXTURE = "n_components max_iter tol reg_covar max_samples random_state n_jobs"
_MODEL = "features classifier rotation_invariant channel random_state n_jobs"
_COLUMNS = "n_features_in_ feature_names_in_"

# These lists describe old files, so they never change.
OLD_TRANSFORMERS = {
    "TextureEmbedding": OldClass(
        "embedding",
        "rotation_invariant parts n_gaussians n_scales density random_state n_jobs",
        "brightness_ contrast_ has_colour_ is_invariant_ gmms_ axes_ peaks_",
    ),
    "DMDFisher": OldClass(
        "dmd",
        "patch_size block_size n_pairs n_components pattern step n_gaussians power max_samples "
        "max_iter random_state n_jobs",
        "pattern_ gmm_ peaks_",
    ),
    "MRRD": OldClass("mrrd", "n_points radii levels wavelet compare mapping grid n_jobs"),
    "LBP": OldClass("lbp", _CIRCLE),
    "LTP": OldClass("ltp", f"{_CIRCLE} threshold", "threshold_ peaks_"),
    "CLBP": OldClass("clbp", _CIRCLE),
    "RadialDifferenceLBP": OldClass("radial-difference-lbp", _CIRCLE),
    "RadialMeanLBP": OldClass("radial-mean-lbp", _CIRCLE),
    "PyramidLBP": OldClass("pyramid-lbp", f"{_CIRCLE} n_octaves"),
    "GLCM": OldClass(
        "glcm", "offsets levels value_range properties average n_jobs", "value_range_ peaks_"
    ),
    "TextureTable": OldClass(
        "table", "distance levels value_range properties n_points n_jobs", "glcm_ lbp_ peaks_"
    ),
}
OLD_CLASSES = OLD_TRANSFORMERS | {
    "BandFeatures": OldClass("band-features", "features channel", "bands_"),
    "DMDPattern": OldClass("dmd-pattern", "pairs projection patch_size block_size"),
    "DiagonalGMM": OldClass(
        "mixture",
        _MIXTURE,
        f"{_COLUMNS} weights_ means_ covariances_ n_iter_ converged_ lower_bound_",
    ),
    "FisherVector": OldClass("fisher-vector", f"{_MIXTURE} power", "gmm_"),
    "TextureClassifier": OldClass("classifier", _MODEL, "features_ classifier_"),
    "LinearSVM": OldClass(
        "svm",
        "C scaling tol max_iter n_jobs",
        f"{_COLUMNS} classes_ coef_ intercept_ centre_ sharpness_ n_iter_",
    ),
    "RandomForest": OldClass(
        "forest",
        "n_estimators max_depth bootstrap random_state n_jobs",
        f"{_COLUMNS} classes_ roots_ columns_ thresholds_ children_ leaf_classes_ leaf_shares_",
    ),
    "TextureIndex": OldClass(
        "index",
        f"{_MODEL} metric compact rerank",
        "features_ metric_ is_reranked_ reducer_ guide_ vectors_ sources_",
    ),
    "ClassGuide": OldClass("class-filing", "classifier", "classifier_ is_labelled_ filed_"),
    "Sources": OldClass("file-records", "folders folder_numbers names stamps"),
    "Compactor": OldClass("compactor", "random_state", "centre_ axes_"),
    "ColumnScaler": OldClass("column-scaler", "", "factors_"),
}
_OTHER_TAGS = {"guide_": "filing", "sources_": "files"}


def retag(class_name: str, fields: dict[str, Any]) -> Record:
    """The record of an object with these parameters and attributes."""
    if class_name not in OLD_CLASSES:
        raise ForeignFile(f"holds a {class_name!r}, which this version of fastex does not have")
    old = OLD_CLASSES[class_name]

    def tagged(names: str) -> dict[str, Any]:
        present = [name for name in names.split() if name in fields]
        return {_OTHER_TAGS.get(name, name.removesuffix("_")): fields[name] for name in present}

    return Record(old.tag, tagged(old.parameters), tagged(old.attributes))


def retag_manifest(node: Json) -> Json:
    """A manifest in the shape that it has in format 2, whose records still need `upgrade`."""

    def retag_fields(fields: dict[str, Json]) -> dict[str, Json]:
        return {name: retag_manifest(field) for name, field in fields.items()}

    match node:
        case list():
            return [retag_manifest(item) for item in node]
        case {"tuple": items}:
            return {"tuple": retag_manifest(items)}
        case {"dict": fields}:
            return {"dict": retag_fields(fields)}
        case {"class": class_name, "parameters": parameters, "state": state}:
            return retag(class_name, retag_fields(parameters | state))._asdict()
        case {"pattern": fields}:
            return retag("DMDPattern", retag_fields(fields))._asdict()
        case {"sources": fields}:
            return retag("Sources", retag_fields(fields))._asdict()
    return node


def upgrade(record: Record) -> Record:
    """Run the steps for one record. The objects in its fields are already up to date."""
    for step in _STEPS.get(record.tag, ()):
        record = step(record)
    return record


def _with_state(record: Record, **fields: object) -> Record:
    return record._replace(state=record.state | fields)


def _layout(bands: tuple[int, ...] | None) -> object:
    """Format 1 measured one band or RGB, and ignored any alpha."""
    return assemble(Record("layout", {"bands": bands, "fourth": "ignored"}, {}))


def _add_layout(record: Record) -> Record:
    return _with_state(record, layout=_layout(None))


def _add_layout_and_scale(record: Record) -> Record:
    """Of its training images' scale, a transformer that learns kept only the peaks."""
    if not record.state:  # It has not been fitted.
        return record
    return _with_state(_add_layout(record), dimmest=None, least=None)


def _add_recipe(record: Record) -> Record:
    """An embedding leant on that release's constants, and noted only which of two sets."""
    if not record.state:
        return record
    state = dict(record.state)
    is_invariant = state.pop("is_invariant")
    return record._replace(state=state | {"recipe": _recipe(state["gmms"], is_invariant)})


def _recipe(part_names: Iterable[str], is_invariant: bool) -> dict[str, Any]:
    """The recipe that every model with these parts was fitted with. It never changes."""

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


def _add_index_history(record: Record) -> Record:
    """An index kept nothing about when, or from what, it had learnt."""
    if not record.state:
        return record
    vectors = record.state["vectors"]
    reducer = record.state["reducer"]
    axes = None if reducer is None else take_apart(reducer).state.get("axes")
    n_learnt = None if axes is None else _count_learnt(axes)
    return _with_state(
        record,
        lineage=fingerprint(vectors),
        learning=fingerprint(vectors),
        n_learnt=n_learnt or len(vectors),
        has_new_colour=False,  # The next update reads the files again, and sees.
    )


def _count_learnt(axes: Array) -> int | None:
    """The most images that a compactor can have learnt from, if its axes show that.

    It kept a principal axis, of length 1, for every four. Its other axes are random, and longer.
    """
    squared_lengths = np.einsum("ij,ij->i", axes, axes)
    n_principal = int(np.count_nonzero(np.abs(squared_lengths - 1) < 0.01))
    return 4 * n_principal + 3 if n_principal < min(axes.shape) else None


def _lengthen_stamps(record: Record) -> Record:
    """No file's folder is known (−1), and every file was read by the first rules (1)."""
    stamps = record.parameters["stamps"]
    longer = np.hstack([stamps, np.tile([-1, 1], (len(stamps), 1))])
    return record._replace(parameters=record.parameters | {"stamps": longer})


def _unwrap_bands(record: Record) -> Record:
    """Features from ``fastex extract`` had a wrapper that held their channel, with −1 for all."""
    channel = record.parameters["channel"]
    bands = record.state["bands"]
    first = take_apart(bands[0])
    if channel != -1:
        return first._replace(parameters=first.parameters | {"channel": channel})
    state = {"bands": bands, "layout": _layout(tuple(range(len(bands))))}
    return Record(first.tag, first.parameters | {"channel": "all"}, state)


# What each kind of record goes through, in order.
_STEPS: dict[str, list[Callable[[Record], Record]]] = {
    "embedding": [_add_layout_and_scale, _add_recipe],
    "dmd": [_add_layout_and_scale],
    "glcm": [_add_layout_and_scale],
    "table": [_add_layout_and_scale],
    "ltp": [_add_layout_and_scale],
    "mrrd": [_add_layout],
    "lbp": [_add_layout],
    "clbp": [_add_layout],
    "radial-difference-lbp": [_add_layout],
    "radial-mean-lbp": [_add_layout],
    "pyramid-lbp": [_add_layout],
    "band-features": [_unwrap_bands],
    "index": [_add_index_history],
    "file-records": [_lengthen_stamps],
}
