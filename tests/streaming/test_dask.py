"""Dask arrays, and a real cluster of separate processes on loopback."""

import os

import dask.array
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from helpers import labelled_tiles, photo
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score

import fastex
from fastex.kernels.runtime import thread_count
from fastex.streaming import batches


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@settings(max_examples=10)
@given(
    st.integers(1, 60),
    st.integers(1, 60),
    st.integers(1, 40),
    st.sampled_from(["reflect", "wrap", "constant"]),
    st.booleans(),
)
def test_any_chunking_gives_the_same_result(height, width, chunk, border, is_colour):
    image = photo("astronaut")[:height, :width, : 3 if is_colour else 1].squeeze(
        () if is_colour else 2
    )
    lazy = dask.array.from_array(image, (chunk, 17, 2)[: image.ndim])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastex.streaming.dask_tiles._LEAST_TILE", 1)
        patch.setattr("fastex.maps.block_job.BLOCK_VALUES", 1000)
        patch.setattr("fastex.maps.block_map._TASK_SIDE", 1)
        for job in (
            lambda x: fastex.lbp(x, radius=2.5, border=border),
            lambda x: fastex.mrrd(x, wavelet="db2"),
            lambda x: fastex.texture_map(x, "mrrd", window=20, step=13),
        ):
            result = job(lazy)
            assert isinstance(result, dask.array.Array)
            np.testing.assert_array_equal(result.compute(), job(image), strict=True)


def test_maps_and_estimators_on_a_cluster(client, classifier):
    options = {"features": classifier.features_, "window": 64, "step": 50}
    lazy = fastex.texture_map(dask.array.from_array(photo("grass"), 100), **options)
    np.testing.assert_array_equal(
        client.compute(lazy).result(), fastex.texture_map(photo("grass"), **options)
    )
    with client.as_current(), joblib.parallel_config("dask", client=client):
        scores = cross_val_score(
            fastex.TextureClassifier("lbp"), *labelled_tiles(6), cv=2, n_jobs=2
        )
    assert scores.min() > 0.8
    assert (
        client.submit(lambda: (os.environ.pop("OMP_NUM_THREADS", 0), thread_count())[1]).result()
        == 1
    )


def test_commands_give_the_same_on_a_cluster(cli, client, classifier, folder, monkeypatch):
    monkeypatch.setattr(batches, "_CLUSTER_BATCH", 5)
    monkeypatch.chdir(folder.parent)
    fastex.save(classifier, "model")
    (folder / "moon/bad.png").touch()
    results = []
    for extra in ((), ("--scheduler", client.scheduler.address)):
        done = cli("predict", "model", "textures", "--json", *extra, status=1)
        assert "bad.png" in done.errors[0]
        cli("extract", "textures", "-o", "table.npz", *extra, status=1)
        cli("index", "textures", "-o", "index", "--features", "lbp", "--rebuild", *extra, status=1)
        results.append(
            [
                done.json["predictions"],
                np.load("table.npz")["features"],
                fastex.load("index").vectors_,
            ]
        )
    np.testing.assert_equal(*results)


def test_a_worker_killed_in_mid_run_loses_nothing(client, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_CLUSTER_BATCH", 2)
    marker, paths = tmp_path / "killed", fastex.load_folder(folder).paths

    def job(images):
        if images.positions[0] == 10 and not marker.exists():
            marker.touch()
            os._exit(1)
        return fastex.LBP().transform(images)

    token = batches.cluster.set(client)
    try:
        parts = [*batches.map_batches(job, fastex.streaming.sequences.valid_images(paths), "")]
    finally:
        batches.cluster.reset(token)
    assert marker.exists()
    np.testing.assert_array_equal(np.vstack(parts), fastex.LBP().transform(paths))
