"""Files name nothing as Python does, and lose nothing."""

import inspect
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import fastex
from fastex.features.registry import FEATURES
from fastex.saving import format_1, tags
from fastex.saving.storage import stored_tag

FROZEN = Path(__file__).with_name("frozen")


class Scale(BaseEstimator):
    def __init__(self, size=1):
        self.size = size

    def fit(self, X, y=None):
        self.mean_ = np.mean(X, axis=0)
        return self

    def check_state(self):
        pass


class Ruler(BaseEstimator):
    """`Scale`, with every name changed."""

    def __init__(self, length=1):
        self.length = length

    def fit(self, X, y=None):
        self.average_ = np.mean(X, axis=0)
        return self

    def check_state(self):
        pass


SCALE_ROW = tags.Row(Scale, {"size": "size"}, {"mean": "mean_"})
RULER_ROW = tags.Row(Ruler, {"size": "length"}, {"mean": "average_"})


def test_no_tag_has_changed():
    """Add new tags to the pinned ones. Once released, one can go only through a migration."""
    pinned = {}
    for line in (FROZEN / "2-tags.txt").read_text().splitlines():
        tag, parameters, state = line.split("|")
        pinned[tag.strip()] = (set(parameters.split()), set(state.split()))
    assert {tag: (set(row.parameters), set(row.state)) for tag, row in tags.ROWS.items()} == pinned


def test_every_public_estimator_has_a_row_with_its_parameters():
    public = [getattr(fastex, name) for name in fastex.__all__]
    estimators = {one for one in public if isinstance(one, type) and issubclass(one, BaseEstimator)}
    rows = {row.live_class: row for row in tags.ROWS.values()}
    for live_class in (estimators - {fastex.TextureTransformer}) | set(FEATURES.values()):
        parameters = inspect.signature(live_class).parameters
        assert set(rows[live_class].parameters.values()) == set(parameters)


def test_a_rename_changes_no_file(tmp_path, monkeypatch):
    monkeypatch.setitem(tags.ROWS, "scale", SCALE_ROW)
    fastex.save(Scale(size=3).fit([[1, 2]]), tmp_path / "before")
    monkeypatch.setitem(tags.ROWS, "scale", RULER_ROW)
    loaded = fastex.load(tmp_path / "before")
    assert (type(loaded), loaded.length, loaded.average_.tolist()) == (Ruler, 3, [1, 2])
    fastex.save(loaded, tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


@pytest.mark.parametrize(
    ("row", "name"),
    [(SCALE_ROW._replace(parameters={}), "size"), (SCALE_ROW._replace(state={}), "mean_")],
)
def test_a_field_with_no_tag_is_refused(tmp_path, monkeypatch, row, name):
    monkeypatch.setitem(tags.ROWS, "scale", row)
    with pytest.raises(ValueError, match=f"cannot save Scale.{name}, which has no tag"):
        fastex.save(Scale().fit([[1]]), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_field_from_a_later_release_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(tags.ROWS, "scale", SCALE_ROW)
    fastex.save(Scale().fit([[1]]), tmp_path / "model")
    monkeypatch.setitem(tags.ROWS, "scale", SCALE_ROW._replace(state={}))
    with pytest.raises(ValueError, match="holds a field 'mean', which this version"):
        fastex.load(tmp_path / "model")


@pytest.mark.parametrize(
    "model", [fastex.LinearSVM(), fastex.RandomForest(2), fastex.DiagonalGMM(1)]
)
def test_what_is_learnt_from_a_data_frame_is_kept(tmp_path, model):
    table = pd.DataFrame({"a": [0.0, 1, 2, 3], "b": [1.0, 0, 1, 0]})
    fastex.save(model.fit(table, [0, 0, 1, 1]), tmp_path / "model")
    assert vars(fastex.load(tmp_path / "model")).keys() == vars(model).keys()


@pytest.mark.parametrize(
    ("stem", "tag"), [("1-table-classifier", "classifier"), ("1-mrrd-forest-index", "index")]
)
def test_the_start_of_a_file_of_either_format_shows_what_it_holds(tmp_path, stem, tag):
    old, new, cut = FROZEN / f"{stem}.fastex", tmp_path / "new", tmp_path / "cut"
    fastex.save(fastex.load(old), new)
    for path in (old, new):
        cut.write_bytes(path.read_bytes()[:200])
        assert stored_tag(cut) == tag
    cut.write_text('{"tag": "index"}')
    assert stored_tag(cut) is None


def test_the_migration_drops_no_field_of_a_released_file():
    def check(node):
        if "class" in node:
            record = format_1.retag(node["class"], node["parameters"] | node["state"])
            assert len(record.parameters) == len(node["parameters"])
            assert len(record.state) == len(node["state"])
            seen.add(node["class"])
        return node

    seen = set()
    with zipfile.ZipFile(FROZEN / "1.zip") as models:
        for name in models.namelist():
            if name.endswith(".fastex"):
                with zipfile.ZipFile(models.open(name)) as model:
                    json.loads(model.read("fastex.json"), object_hook=check)
    assert seen > format_1.OLD_TRANSFORMERS.keys()
