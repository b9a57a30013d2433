import tracemalloc

import numpy as np
import pytest
import zarr
from helpers import labelled_tiles, photo, write_raster
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.pipeline import make_union

import fastex
from fastex.features.registry import FEATURES
from fastex.maps import block_job as blocks

IMAGE = photo("brick")[:90, :123]
MASK = np.ones(IMAGE.shape, bool)
MASK[20:70, :60] = False


def cut_out(features, window, step, mask):
    def cell(y, x):
        try:
            return features.transform(
                [np.ma.array(IMAGE, mask=~mask)[y : y + window, x : x + window]]
            )[0]
        except ValueError:
            return np.full(len(features.get_feature_names_out()), np.nan)

    return np.array(
        [[cell(y, x) for x in range(0, 124 - window, step)] for y in range(0, 91 - window, step)]
    )


@pytest.mark.parametrize(
    "features",
    [
        fastex.LBP(radius=(1, 2.5), mapping="uniform"),
        fastex.LBP(grid=2, mapping="riu2"),
        fastex.LTP(),
        fastex.GLCM(offsets=[(0, 1), (-2, 3)], average=False),
        fastex.TextureTable(),
        make_union(fastex.LBP(mapping="riu2"), fastex.GLCM()),
    ],
    ids=repr,
)
@settings(max_examples=6)
@given(st.integers(1, 40), st.integers(13, 45), st.sampled_from([MASK, MASK | True]))
def test_parity_with_windows_cut_out(features, window, step, mask):
    actual = fastex.texture_map(IMAGE, features.fit([IMAGE]), window=window, step=step, mask=mask)
    np.testing.assert_allclose(actual, cut_out(features, window, step, mask), rtol=1e-6)


def test_parity_with_the_whole_images_descriptors(classifier):
    features = classifier.features_
    actual = fastex.texture_map(IMAGE, features, window=32, step=10, mask=MASK)
    points, corners = fastex.dmd(IMAGE / 255, features.pattern_, mask=MASK, return_positions=True)
    codes, histograms = fastex.mrrd(IMAGE), fastex.texture_map(IMAGE, "mrrd", window=32, step=10)
    for row, col in np.ndindex(actual.shape[:2]):
        inside = (abs(corners - [10 * row + 8.5, 10 * col + 8.5]) < 9).all(axis=1)
        expected = fastex.fisher_vector(points[inside], features.gmm_) if inside.any() else np.nan
        np.testing.assert_allclose(actual[row, col], expected, atol=1e-4)
        counts = np.bincount(
            codes[1, 10 * row + 2 :, 10 * col + 2 :][:28, :28].ravel(), minlength=256
        )
        np.testing.assert_allclose(histograms[row, col, 256:], counts / 28**2, rtol=1e-6)


def test_one_window_over_an_image_is_its_embedding():
    image = photo("astronaut")[:120, :120]
    features = fastex.TextureEmbedding(n_gaussians=8).fit([image])
    np.testing.assert_allclose(
        fastex.texture_map(image, features, window=120)[0], features.transform([image]), atol=1e-4
    )


@pytest.mark.parametrize("name", FEATURES)
def test_tiling_changes_nothing(name, monkeypatch):
    options = {"window": 33, "step": 11, "mask": MASK}
    whole = fastex.texture_map(IMAGE, name, **options)
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 1)
    np.testing.assert_allclose(fastex.texture_map(IMAGE, name, **options), whole, atol=1e-6)
    assert np.isnan(whole[2, 0]).all()
    assert np.isfinite(whole[-1, -1]).all()


def test_zarr_in_and_out():
    image = zarr.array(photo("grass"), chunks=(100, 70))
    out = zarr.zeros((125, 125, 10), chunks=(50, 7, 10), dtype="f4")
    fastex.texture_map(image, features := fastex.LBP(mapping="riu2"), window=16, step=4, out=out)
    np.testing.assert_array_equal(
        out[:], fastex.texture_map(photo("grass"), features, window=16, step=4)
    )
    with pytest.raises(ValueError, match=r"out must .* \(32, 32, 10\)"):
        fastex.texture_map(image, features, window=16, out=out)
    assert fastex.texture_map(IMAGE, features, window=100).shape == (0, 1, 10)


@pytest.mark.parametrize(
    "job",
    [
        fastex.lbp_histogram,
        fastex.mrrd_histogram,
        fastex.haralick,
        lambda image: fastex.texture_map(image, "lbp", window=500),
        lambda image: fastex.DMDFisher(n_gaussians=2, step=9, max_samples=999).fit_transform(
            [image]
        ),
    ],
)
def test_memory_does_not_grow_with_the_image(job):
    def peak(height):
        image = np.broadcast_to(photo("grass")[0].astype("f4"), (height, 512))
        tracemalloc.start()
        with fastex.kernels.runtime.limit_threads(1):
            job(image)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(100)
    assert peak(60_000) < peak(20_000) + 2**24  # The extra rows take 78 MiB.


@pytest.mark.parametrize(("labels", "nothing"), [("abc", ""), ([0, 1, 2], -1), ([-1, 0, 1], None)])
def test_segment(labels, nothing):
    model = fastex.TextureClassifier("lbp").fit(labelled_tiles(4)[0], np.repeat(list(labels), 4))
    mosaic = np.hstack([*labelled_tiles(1, half=1)[0], np.full((64, 64), np.nan)])
    assert model.segment(mosaic, window=64).tolist() == [[*labels, nothing]]


def test_regions(rng):
    labels = np.zeros(IMAGE.shape, np.int64)
    labels[5:40, 5:40], labels[50:, 30:][np.tri(40, 93, dtype=bool)], labels[0, 0] = 2**40, 3, -1
    table = fastex.region_features(IMAGE, labels, "lbp")
    assert table.pop("label").tolist() == [-1, 3, 2**40]
    assert table.pop("pixel_count").tolist() == [1, 820, 1225]
    counts, rows = fastex.lbp_histogram(IMAGE, mask=labels == 3), np.column_stack([*table.values()])
    assert np.isnan(rows[0]).all()
    np.testing.assert_allclose(rows[1], counts / counts.sum(), rtol=1e-6)
    noisy = np.where(labels, IMAGE, rng.integers(0, 256, IMAGE.shape, np.uint8))
    np.testing.assert_equal(
        fastex.region_features(noisy, labels), fastex.region_features(IMAGE, labels)
    )


def test_the_background_does_not_teach_the_vocabulary():
    labels = np.zeros(IMAGE.shape, int)
    labels[:40, :40] = 1
    first, second = (
        fastex.region_features(x, labels, "default") for x in (IMAGE, IMAGE * (labels > 0))
    )
    np.testing.assert_array_equal([*first.values()], [*second.values()])


@pytest.mark.parametrize("name", FEATURES)
@pytest.mark.parametrize("image", [np.full((40, 40), np.nan), IMAGE[:1, :1]])
def test_an_image_with_nothing_to_learn_from_gives_nan(name, image):
    assert np.isnan(fastex.texture_map(image, name, window=len(image))).all()


def test_a_thin_strip_in_a_large_mask_does_not_stop_learning():
    image, mask = np.tile(photo("grass"), (5, 4)), np.zeros((2560, 2048), bool)
    mask[:40, :40] = mask[1030:1034] = True
    cells = fastex.texture_map(image, fastex.DMDFisher(n_gaussians=2), window=40, mask=mask)
    assert np.argwhere(np.isfinite(cells[..., 0])).tolist() == [[0, 0]]


@pytest.mark.parametrize("value", [1e8, 1e20])
def test_a_wild_pixel_changes_only_its_own_windows(value):
    image = photo("grass")[:48, :384] / 255
    features = fastex.DMDFisher(n_gaussians=4).fit([image])
    clean = fastex.texture_map(image, features, window=48)
    image[20, 20] = value
    cells = fastex.texture_map(image, features, window=48)
    np.testing.assert_allclose(cells[:, 1:], clean[:, 1:], atol=1e-6)
    if value < 1e15:
        np.testing.assert_allclose(cells[:, 0], features.transform([image[:, :48]]), atol=1e-4)


@pytest.mark.parametrize("features", ["table", "mrrd", fastex.TextureEmbedding(n_gaussians=2)])
def test_long_compressed_strips_give_the_same_map(features, monkeypatch, tmp_path):
    monkeypatch.setattr("fastex.io.formats.tiff_planes._WHOLE_BYTES", 0)
    monkeypatch.setattr("fastex.maps.block_map._STRIP_BYTES", 0)
    monkeypatch.setattr("fastex.maps.block_job._BLOCK_SIDE", 64)
    image = np.tile(photo("grass")[:200], 2)
    path = write_raster(tmp_path / "a.tif", image, compress="deflate")
    actual, expected = (fastex.texture_map(one, features, window=32) for one in (path, image))
    np.testing.assert_allclose(actual, expected, atol=1e-6)
