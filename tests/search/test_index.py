import os
import shutil

import numpy as np
import pytest
from helpers import labelled_tiles
from sklearn.dummy import DummyClassifier
from sklearn.metrics import average_precision_score

import fastex
from fastex.search.rerank import rerank

IMAGES, LABELS = labelled_tiles(6)
QUERIES, TRUTH = labelled_tiles(2, half=1)


def test_search_is_nearest_on_the_features():
    index = fastex.TextureIndex("mrrd").fit(IMAGES[:5]).add(IMAGES[5:])
    expected = fastex.nearest(*map(fastex.MRRD().transform, (QUERIES, IMAGES)), 99)
    np.testing.assert_array_equal(index.search(QUERIES, 99), expected)
    assert expected[1].shape == (6, 18)


def test_a_failed_add_changes_nothing():
    index = fastex.TextureIndex("lbp").fit(IMAGES)
    with pytest.raises(ValueError, match=r"X\[1\]"):
        index.add([IMAGES[0], np.zeros((1, 1))])
    assert len(index.ids_) == len(index.vectors_) == 18


@pytest.mark.parametrize("classifier", ["forest", "svm"])
def test_the_second_approach_takes_a_class_at_a_time(tmp_path, classifier):
    index = fastex.TextureIndex("mrrd", classifier=classifier).fit(IMAGES[:12], LABELS[:12])
    fastex.save(index.add(IMAGES[12:], LABELS[12:]), tmp_path / "index")
    distances, indices = fastex.load(tmp_path / "index").search(QUERIES, 8)
    found = np.array(LABELS)[indices]
    assert (found[:, :6].T == TRUTH).all()
    assert (found[:, 6] == found[:, 7]).all()
    assert (found[:, 6] != TRUTH).all()
    assert (np.diff(distances[:, :6]) >= 0).all()
    assert index.add(QUERIES).search(QUERIES, 1)[1].ravel().tolist() == list(range(18, 24))


def test_bad_settings():
    for index, message in [
        (fastex.TextureIndex("lbp", classifier="forest"), "needs labels"),
        (fastex.TextureIndex("lbp", metric="manhattan"), "metric must be"),
        (fastex.TextureIndex(fastex.DMDFisher(n_gaussians=2), metric="d1"), "negative"),
    ]:
        with pytest.raises(ValueError, match=message):
            index.fit(IMAGES)


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_an_index_finds_its_images(folder, tmp_path_factory, monkeypatch, relocate):
    home, elsewhere = folder.parent.resolve(), tmp_path_factory.mktemp("elsewhere").resolve()
    monkeypatch.chdir(home)
    fastex.save(fastex.TextureIndex("lbp").fit(fastex.load_folder("textures").paths), "index")
    monkeypatch.chdir(elsewhere)
    shutil.copy(home / "index", "alone")
    for path in (home / "index", "alone"):
        assert fastex.load(path).ids_[0] == str(home / "textures/brick/00.png")
    relocate(home, elsewhere / "new")
    assert fastex.load("new/index").ids_[0] == str(elsewhere / "new/textures/brick/00.png")


def test_update_notices_a_change_that_keeps_the_size_and_time(tmp_path):
    path = tmp_path / "a.pgm"
    path.write_bytes(b"P5 64 64 255\n" + IMAGES[0].tobytes())
    index, status = fastex.TextureIndex("lbp").fit([path]), path.stat()
    path.write_bytes(b"P5 64 64 255\n" + IMAGES[-1].tobytes())
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    np.testing.assert_array_equal(
        index.update([path]).vectors_, fastex.LBP().transform(IMAGES[-1:])
    )


def test_retrieval_figures():
    labels = np.arange(18) % 3
    result = fastex.evaluate(fastex.TextureIndex("lbp"), IMAGES, labels, k=4)
    hits = labels[fastex.TextureIndex("lbp").fit(IMAGES).search(IMAGES, 18)[1]] == labels[:, None]
    assert result.precision_at_k == pytest.approx(hits[:, :4].mean())
    assert result.recall_at_k == pytest.approx(hits[:, :4].sum() / 18 / 6)
    precisions = [average_precision_score(row, -np.arange(18)) for row in hits]
    assert result.mean_average_precision == pytest.approx(np.mean(precisions))


def test_an_evaluated_classifier_never_sees_a_querys_label():
    shuffled = np.random.default_rng(0).permutation(np.arange(60) % 4)
    index = fastex.TextureIndex("lbp", classifier="forest")
    assert fastex.evaluate(index, labelled_tiles(20)[0], shuffled, k=10).precision_at_k < 0.5
    index.set_params(classifier=DummyClassifier())
    assert fastex.evaluate(index, IMAGES, LABELS, train_per_class=3).accuracy == pytest.approx(
        1 / 3
    )


def test_the_default_index_is_short_and_an_image_finds_itself(tmp_path):
    fastex.save(fastex.TextureIndex().fit(IMAGES[:1]).add(IMAGES[1:]), tmp_path / "index")
    index = fastex.load(tmp_path / "index")
    distances, indices = index.search(IMAGES, 18)
    assert index.vectors_[0].nbytes == 1024
    assert (indices[:, 0].tolist(), distances[:, 0].max()) == (list(range(18)), 0)
    assert (np.diff(distances) >= 0).all()
    np.testing.assert_array_equal(index.search(IMAGES, 3)[1], indices[:, :3])
    assert (np.array(LABELS)[index.search(QUERIES, 3)[1]].T == TRUTH).mean() > 0.9


def test_reranking_follows_a_cluster_for_a_query_from_outside(rng):
    def arcs(angles):
        rings = [
            np.column_stack([np.cos(angles), np.sin(angles), np.full(len(angles), z)])
            for z in (-0.25, 0.25)
        ]
        return np.hstack([np.vstack(rings), rng.normal(0, 0.01, (2 * len(angles), 5))]).astype("f4")

    vectors, query = arcs(np.linspace(0, 2, 100)), arcs(np.array([0.003]))[:1]
    distances, indices = fastex.nearest(query, vectors, 200, metric="cosine")
    before = np.mean(indices[0, :50] < 100)
    assert np.mean(rerank(query, vectors, distances, indices, 50)[1] < 100) > before + 0.1


def test_an_index_does_not_adopt_other_files_of_the_same_name_and_size(tmp_path):
    for day, image in [("monday", IMAGES[0]), ("tuesday", IMAGES[-1])]:
        (tmp_path / day).mkdir()
        (tmp_path / day / "a.pgm").write_bytes(b"P5 64 64 255\n" + image.tobytes())
    fastex.save(
        fastex.TextureIndex("lbp").fit([tmp_path / "monday/a.pgm"]), tmp_path / "monday/index"
    )
    assert (
        "monday"
        in fastex.load(shutil.copy(tmp_path / "monday/index", tmp_path / "tuesday")).ids_[0]
    )


def test_update_stores_a_file_once_and_takes_new_labels(folder):
    paths = fastex.load_folder(folder).paths
    index = fastex.TextureIndex("lbp", classifier="forest").fit(paths[:3], list("aab"))
    index.update([*paths[:4], paths[3]], list("baabb"))
    assert dict(zip(index.ids_, index.filing_.labels(), strict=True)) == dict(
        zip(map(str, paths[:4]), "baab", strict=True)
    )
    assert len(index.ids_) == 4
