import contextlib
import io
import json
import os
import shutil
import zipfile

import numpy as np
import pytest
from helpers import labelled_tiles
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC

import fastex
from fastex.saving import archive

TRAIN, LABELS = labelled_tiles(4)


@pytest.fixture
def saved(tmp_path, classifier):
    fastex.save(classifier, tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, change):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    manifest = json.loads(members["fastex.json"])
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as new:
        for name, data in (members | {"fastex.json": json.dumps(manifest)}).items():
            new.writestr(name, data)


@pytest.mark.parametrize("kind", ["svm", "forest"])
@pytest.mark.parametrize("labels", [LABELS, np.array(LABELS, object), np.arange(12) % 2 == 0])
def test_round_trip(tmp_path, kind, labels):
    model = fastex.TextureClassifier(fastex.DMDFisher(n_gaussians=4), classifier=kind)
    fastex.save(model.fit(TRAIN, labels), tmp_path / "model")
    loaded = fastex.load(tmp_path / "model")
    assert repr(loaded) == repr(model)
    np.testing.assert_array_equal(loaded.predict(TRAIN), model.predict(TRAIN), strict=True)


def test_a_local_descriptor_is_saved_if_it_is_our_own(tmp_path):
    class Theirs(fastex.MicroBlockDifferences):
        pass

    path = tmp_path / "model"
    model = fastex.DescriptorFisher(fastex.MicroBlockDifferences(step=5), n_gaussians=2).fit(TRAIN)
    fastex.save(model, path)
    np.testing.assert_array_equal(fastex.load(path).transform(TRAIN), model.transform(TRAIN))

    shorter = fastex.MicroBlockDifferences(fastex.DMDPattern.random(n_components=3))
    fastex.save(model.set_params(descriptor=shorter), path)
    with pytest.raises(ValueError, match="as they were in training"):
        fastex.load(path).transform(TRAIN)
    with pytest.raises(ValueError, match=r"Theirs.*joblib"):
        fastex.save(model.set_params(descriptor=Theirs()), path)


def test_large_arrays_are_mapped_and_aligned(saved, classifier, monkeypatch):
    monkeypatch.setattr(archive, "_MAPPED_BYTES", 1000)
    loaded = fastex.load(saved)
    assert not loaded.classifier_.coef_.flags.writeable
    assert loaded.classifier_.coef_.ctypes.data % 64 == 0
    np.testing.assert_array_equal(
        loaded.decision_function(TRAIN), classifier.decision_function(TRAIN)
    )


def test_a_foreign_part_suggests_joblib(tmp_path):
    model = fastex.TextureClassifier(fastex.DMDFisher(n_gaussians=2), classifier=SVC())
    with pytest.raises(ValueError, match=r"SVC.*joblib"):
        fastex.save(model.fit(TRAIN, LABELS), tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_keeps_the_previous_file(saved, classifier, monkeypatch, failure):
    def fail(_):
        raise failure

    saved.write_bytes(b"previous")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        fastex.save(classifier, saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [b"previous"]


def test_cut_off_foreign_and_newer_files(saved):
    rewrite(saved, lambda manifest, _: manifest.update(format_version=99))
    with pytest.raises(ValueError, match="version 99, from a newer fastex"):
        fastex.load(saved)
    saved.write_bytes(saved.read_bytes()[:-500])
    with pytest.raises(ValueError, match="model: is cut off"):
        fastex.load(saved)
    with saved.open("wb") as file:
        np.savez(file, a=[1])
    with pytest.raises(ValueError, match="not a fastex model"):
        fastex.load(saved)


def test_only_our_own_classes_are_built(saved):
    rewrite(saved, lambda manifest, _: manifest["model"].update({"tag": "Popen"}))
    with pytest.raises(ValueError, match="Popen"):
        fastex.load(saved)


@pytest.mark.parametrize("kind", ["svm", "forest"])
def test_every_array_has_its_shape_checked(tmp_path, kind):
    path = tmp_path / "model"
    model = fastex.TextureClassifier(fastex.DMDFisher(n_gaussians=4), classifier=kind).fit(
        TRAIN, LABELS
    )
    fastex.save(model, path)
    for name in zipfile.ZipFile(io.BytesIO(path.read_bytes())).namelist()[1:]:

        def shorten(_, members, name=name):
            data = io.BytesIO()
            np.save(data, np.load(io.BytesIO(members[name]))[:0])
            members[name] = data.getvalue()

        fastex.save(model, path)
        rewrite(path, shorten)
        with pytest.raises(ValueError, match="damaged"):
            fastex.load(path)


@pytest.fixture(scope="module", params=["classifier", "index"])
def intact(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("intact") / "model"
    if request.param == "index":
        model = fastex.TextureIndex("table", classifier=fastex.RandomForest(3))
    else:
        model = fastex.TextureClassifier(fastex.TextureEmbedding(n_gaussians=2))
    fastex.save(model.fit(TRAIN, LABELS), path)
    return path


def answer(model):
    return (
        model.search(TRAIN[:2], 3)
        if hasattr(model, "search")
        else model.decision_function(TRAIN[:2])
    )


@given(st.floats(0, 1, exclude_max=True), st.binary(max_size=8))
def test_damaged_bytes_give_an_error_or_the_right_answer(intact, share, noise):
    data, path = intact.read_bytes(), intact.with_name("damaged")
    start = int(share * len(data))
    path.write_bytes(data[:start] + noise + (data[start + len(noise) :] if noise else b""))
    with contextlib.suppress(ValueError):
        np.testing.assert_array_equal(answer(fastex.load(path)), answer(fastex.load(intact)))


@settings(max_examples=150)
@given(
    st.data(),
    st.sampled_from([None, -1, 0, 3, 10**9, 0.5, "x", [], True, {"array": 0}, {"array": 3}]),
)
def test_a_changed_manifest_gives_an_error_or_an_answer(intact, data, value):
    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    def change(manifest, _):
        found = list(places(manifest))
        node, key = found[data.draw(st.integers(0, len(found) - 1))]
        node[key] = value

    path = shutil.copy(intact, intact.with_name("changed"))
    rewrite(path, change)
    with contextlib.suppress(ValueError):
        assert np.isfinite(answer(fastex.load(path))).all()
