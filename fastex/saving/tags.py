"""The one table of what can be saved, and of the tags that stand for it in a file.

A tag never changes. If a class is renamed, its row keeps its tag. If a parameter or an attribute
is renamed, its word becomes ``tag="new_name"``. A new model is a new row.
"""

import functools
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ..classify.classifier import TextureClassifier
from ..classify.familiarity import Familiarity
from ..classify.forest import RandomForest
from ..classify.shift_expert import ShiftExpert
from ..classify.svm import LinearSVM
from ..classify.trees import Trees
from ..encoding.descriptor_sets import FisherVector
from ..encoding.gmm import DiagonalGMM
from ..features import patterns
from ..features.default.bands import Mixing
from ..features.default.transformer import TextureEmbedding
from ..features.dense.exposure import Standard
from ..features.dmd import DMDFisher
from ..features.dmd.descriptor import MicroBlockDifferences
from ..features.dmd.pattern import DMDPattern
from ..features.fisher_features import DescriptorFisher
from ..features.glcm import GLCM
from ..features.table import TextureTable
from ..io.bands import Layout
from ..search.class_filing import ClassFiling
from ..search.file_records import FileRecords
from ..search.index import TextureIndex
from ..search.merging import IndexKeeper
from ..search.reducers import ColumnScaler, Compactor
from ..segment.details import DetailLabeller
from ..segment.novelty import Novelty
from ..segment.regions import RegionLabeller
from ..segment.segmenter import TextureSegmenter
from .archive import ForeignFile
from .file_hooks import FileKeeper

type Names = dict[str, str]  # From each field's tag to its name in Python.


class Row(NamedTuple):
    """How one class is stored."""

    live_class: type
    parameters: Names
    state: Names = {}  # noqa: RUF012
    derived: tuple[str, ...] = ()  # Attributes that the constructor works out again.
    keeper: Callable[[Any, Path], FileKeeper] | None = None


class Record(NamedTuple):
    """One object, with nothing but tags to name it and its fields."""

    tag: str
    parameters: dict[str, Any]
    state: dict[str, Any]


def _given(tags: str = "", **renamed: str) -> Names:
    """Arguments of the constructor. Each of `tags` is also the name of one."""
    return {tag: tag for tag in tags.split()} | renamed


def _learnt(tags: str = "", **renamed: str) -> Names:
    """Learnt attributes. Each of `tags`, with an underscore after it, is the name of one."""
    return {tag: f"{tag}_" for tag in tags.split()} | renamed


_READING = _given("channel channel_axis n_jobs")
_CIRCLE = _READING | _given("n_points radius mapping grid")
_MIXTURE = _given("n_components max_iter tol reg_covar max_samples random_state n_jobs")
_MODEL = _READING | _given("features classifier rotation_invariant random_state")

_FEATURES = _learnt("layout bands peaks dimmest least")
_COLUMNS = _learnt("n_features_in feature_names_in")  # scikit-learn's checks set these.

ROWS: dict[str, Row] = {
    # Features of images.
    "embedding": Row(
        TextureEmbedding,
        _READING | _given("rotation_invariant parts n_gaussians n_scales density random_state"),
        _FEATURES | _learnt("brightness contrast has_colour mixing recipe gmms axes"),
    ),
    "dmd": Row(
        DMDFisher,
        _READING
        | _given("patch_size block_size n_pairs n_components pattern step")
        | _given("n_gaussians power max_samples max_iter random_state"),
        _FEATURES | _learnt("pattern gmm"),
    ),
    "mrrd": Row(
        patterns.MRRD,
        _READING | _given("n_points radii levels wavelet compare mapping grid"),
        _FEATURES,
    ),
    "lbp": Row(patterns.LBP, _CIRCLE, _FEATURES),
    "ltp": Row(patterns.LTP, _CIRCLE | _given("threshold"), _FEATURES | _learnt("threshold")),
    "clbp": Row(patterns.CLBP, _CIRCLE, _FEATURES),
    "radial-difference-lbp": Row(patterns.RadialDifferenceLBP, _CIRCLE, _FEATURES),
    "radial-mean-lbp": Row(patterns.RadialMeanLBP, _CIRCLE, _FEATURES),
    "pyramid-lbp": Row(patterns.PyramidLBP, _CIRCLE | _given("n_octaves"), _FEATURES),
    "glcm": Row(
        GLCM,
        _READING | _given("offsets levels value_range properties average"),
        _FEATURES | _learnt("value_range"),
    ),
    "table": Row(
        TextureTable,
        _READING | _given("distance levels value_range properties n_points"),
        _FEATURES | _learnt("glcm lbp"),
    ),
    "descriptor-fisher": Row(
        DescriptorFisher,
        _READING | _given("descriptor n_gaussians power max_samples max_iter random_state"),
        _FEATURES | _learnt("gmm"),
    ),
    # Their parts.
    "dmd-descriptor": Row(MicroBlockDifferences, _given("pattern step"), derived=("side",)),
    "band-mixing": Row(Mixing, _given("centres scales weights")),
    "layout": Row(Layout, _given("bands fourth")),
    "dmd-pattern": Row(DMDPattern, _given("pairs projection patch_size block_size")),
    "mixture": Row(
        DiagonalGMM,
        _MIXTURE,
        _COLUMNS | _learnt("weights means covariances n_iter converged lower_bound"),
    ),
    "fisher-vector": Row(FisherVector, _MIXTURE | _given("power"), _learnt("gmm")),
    # Classifying.
    "classifier": Row(
        TextureClassifier,
        _MODEL,
        _learnt("features classifier familiarity shift_expert usual_area"),
    ),
    "shift-expert": Row(ShiftExpert, _given(), _learnt("coef intercept sharpness")),
    "familiarity": Row(
        Familiarity,
        _given("scaling"),
        _learnt(
            "centre factors width examples squared_lengths starts whiteners usual strays spread"
        )
        | _learnt("n_held_out term_shapes usual_misfits misfit_spreads"),
    ),
    "svm": Row(
        LinearSVM,
        _given("C loss scaling tol max_iter n_jobs"),
        _COLUMNS | _learnt("classes coef intercept centre sharpness n_iter"),
    ),
    "forest": Row(
        RandomForest,
        _given("n_estimators max_depth bootstrap random_state n_jobs"),
        _COLUMNS | _learnt("classes roots columns thresholds children leaf_classes leaf_shares"),
    ),
    # Segmenting.
    "segmenter": Row(
        TextureSegmenter,
        _READING | _given("features random_state"),
        _learnt("classes layout scales standard texture labeller novelty"),
    ),
    "standard": Row(Standard, _given("colour centres deviations prefers_own looks axes")),
    "region-labeller": Row(RegionLabeller, _given("weights offsets")),
    "detail-labeller": Row(DetailLabeller, _given("trees n_octaves is_oriented n_classes")),
    "novelty": Row(Novelty, _given("centres units prototypes")),
    "trees": Row(Trees, _given("roots columns thresholds children leaf_classes leaf_shares")),
    # Searching.
    "index": Row(
        TextureIndex,
        _MODEL | _given("metric compact rerank"),
        _learnt("features metric is_reranked reducer filing vectors files")
        | _learnt("n_learnt has_new_colour lineage learning"),
        keeper=IndexKeeper,
    ),
    "class-filing": Row(ClassFiling, _given("classifier"), _learnt("classifier is_labelled filed")),
    "file-records": Row(FileRecords, _given("folders folder_numbers names stamps")),
    "compactor": Row(Compactor, _given("random_state"), _learnt("centre axes term_shapes")),
    "column-scaler": Row(ColumnScaler, _given(), _learnt("factors")),
}


def tag_of(value: object) -> str | None:
    """The tag of exactly this object's class. A subclass, which may hold anything, has none."""
    return next((tag for tag, row in ROWS.items() if row.live_class is type(value)), None)


def take_apart(value: object) -> Record:
    """Put an object's fields under their tags. The fields themselves stay as they are."""
    class_name = type(value).__name__
    tag = tag_of(value)
    if tag is None:
        raise ValueError(f"cannot save {class_name}, which is not part of fastex: use joblib.dump")
    row = ROWS[tag]
    known = {*row.parameters.values(), *row.state.values(), *row.derived}
    for name in _field_names(value):
        if name not in known:
            raise ValueError(
                f"cannot save {class_name}.{name}, which has no tag in fastex.saving.tags: "
                "delete it if it is your own, or use joblib.dump"
            )

    attributes = _attributes(value)
    parameters = {field: getattr(value, name) for field, name in row.parameters.items()}
    state = {field: attributes[name] for field, name in row.state.items() if name in attributes}
    return Record(tag, parameters, state)


def assemble(record: Record) -> Any:
    """Build the object that `take_apart` describes. Parameters that it lacks get their defaults."""
    if record.tag not in ROWS:
        raise ForeignFile(f"holds a {record.tag!r}, which this version of fastex does not have")
    row = ROWS[record.tag]
    value = row.live_class(**_by_name(record.parameters, row.parameters))
    _attributes(value).update(_by_name(record.state, row.state))
    return value


def _by_name(fields: dict[str, Any], names: Names) -> dict[str, Any]:
    for field in fields:
        if field not in names:
            raise ForeignFile(
                f"holds a field {field!r}, which this version of fastex does not have"
            )
    return {names[field]: value for field, value in fields.items()}


def _attributes(value: object) -> dict[str, Any]:
    return getattr(value, "__dict__", {})  # A named tuple has none.


def _field_names(value: object) -> Iterable[str]:
    """All that has to be stored: what the constructor takes, and each public attribute."""
    live_class: type = type(value)
    yield from _parameter_names(live_class)
    for name in _attributes(value):
        is_cached = isinstance(getattr(live_class, name, None), functools.cached_property)
        if not name.startswith("_") and not is_cached:
            yield name


@functools.cache
def _parameter_names(live_class: type) -> list[str]:
    return list(inspect.signature(live_class).parameters)
