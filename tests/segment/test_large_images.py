"""Blocks leave no seams, and training reads and holds only what it needs."""

import tracemalloc

import dask.array
import numpy as np
import pytest
import zarr
from helpers import write_raster
from scenes import mosaic, mosaic_with_particles, particles, strokes_on

import fastex
from fastex.segment import samples, strokes, training

KINDS = {
    "regions": (mosaic, "default"),
    "narrow trees": (particles, "default"),
    "wide trees": (mosaic_with_particles, "default"),
    "another descriptor": (mosaic, fastex.MicroBlockDifferences()),
}


def trained(kind):
    scene, features = KINDS[kind]
    image, truth = scene(0)
    return fastex.TextureSegmenter(features=features).fit([image], [strokes_on(truth)])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(70, 811), (811, 70)])
def test_blocks_give_the_very_numbers_of_the_whole(kind, shape, rng, monkeypatch):
    model = trained(kind)
    # A jumble leaves the smoothing in doubt everywhere, so that it reaches as far as it can.
    pieces = KINDS[kind][0](1)[0][:160, :192].reshape(10, 16, 12, 16).swapaxes(1, 2)
    chosen = pieces.reshape(-1, 16, 16)[rng.integers(120, size=(51, 51))]
    image = chosen.swapaxes(1, 2).reshape(816, 816)[: shape[0], : shape[1]]
    image = np.ma.array(image, mask=rng.random(shape) < 0.002)
    image[20:50, 30:65] = np.ma.masked
    whole = model.predict_proba([image])
    monkeypatch.setattr("fastex.maps.pixel_map._BLOCK_SIDE", 64)
    np.testing.assert_array_equal(model.predict_proba([image]), whole)


def test_files_zarr_and_dask_give_the_same_labels(tmp_path, monkeypatch):
    model = trained("regions")
    image, _ = mosaic(1, (150, 700))
    mask = np.tri(*image.shape, k=600, dtype=bool)
    expected = model.segment(image, mask=mask)
    monkeypatch.setattr("fastex.maps.pixel_map._BLOCK_SIDE", 128)
    monkeypatch.setattr("fastex.maps.block_map._TASK_SIDE", 256)

    write_raster(tmp_path / "image.tif", image, tiled=True)
    stored = zarr.create_array(tmp_path / "image.zarr", data=image, chunks=(50, 90))
    for form in (tmp_path / "image.tif", tmp_path / "image.zarr", stored):
        out = zarr.zeros(image.shape, chunks=(70, 150), dtype=np.int32)
        assert model.segment(form, mask=mask, out=out) is out
        np.testing.assert_array_equal(out[:], expected)
    lazy = model.segment(dask.array.from_array(image, 77), mask=dask.array.from_array(mask, 99))
    assert lazy.numblocks == (1, 3)
    np.testing.assert_array_equal(lazy.compute(), expected, strict=True)


@pytest.mark.parametrize(
    "out", [np.empty((192, 255), "u1"), np.empty((192, 256), bool), [], "image"]
)
def test_an_out_that_cannot_hold_the_labels_is_refused(out):
    image, _ = mosaic(0)
    with pytest.raises(ValueError, match="out must"):
        trained("regions").segment(image, out=image if isinstance(out, str) else out)


class Repeated:
    """A huge array of one tile over and over, which counts the pixels that are read."""

    def __init__(self, tile, side):
        self.tile = tile
        self.shape = (side, side)
        self.dtype = tile.dtype
        self.n_read = 0

    def __getitem__(self, box):
        rows, cols = (np.arange(self.shape[0])[span] for span in box)
        self.n_read += len(rows) * len(cols)
        return self.tile[rows % len(self.tile)][:, cols % self.tile.shape[1]]


@pytest.mark.parametrize("held_bytes", [0, 2**26])
def test_training_reads_only_round_the_strokes(held_bytes, monkeypatch):
    monkeypatch.setattr(training, "_HELD_BYTES", held_bytes)
    image, truth = mosaic(0)
    huge = Repeated(image, 6000)
    drawn = np.zeros(huge.shape, np.uint8)
    drawn[1920:2112, 2560:2816] = strokes_on(truth)  # They cross from one tile into the next.
    model = fastex.TextureSegmenter().fit([huge], [drawn])
    assert huge.n_read < 0.025 * drawn.size
    assert model.score([image], [truth]) > 0.9


def test_a_full_mask_trains_in_bounded_memory_and_keeps_a_rare_class(monkeypatch):
    monkeypatch.setattr(strokes, "_MOST_TILES", 3)
    monkeypatch.setattr(samples, "_MOST_SAMPLES", 2000)
    image, truth = particles(0, (128, 128))
    image = np.tile(image, (24, 24))
    truth = np.tile(truth, (24, 24))
    image[2000:2004, 700:704] = 255
    truth[2000:2004, 700:704] = 9
    model = fastex.TextureSegmenter(n_jobs=1)
    model.fit([image[:128, :128]], [truth[:128, :128]])  # This compiles.

    tracemalloc.start()
    model.fit([image], [truth])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 150 * 2**20  # The whole image's features would take twice this.
    assert (model.segment(image[1920:2048, 640:768])[81:83, 61:63] == 9).all()
