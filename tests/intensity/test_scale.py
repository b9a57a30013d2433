"""An image on another scale than the training images is refused, and a dim one is not."""

import dask.array
import numpy as np
import pytest
from helpers import labelled_tiles, photo

import fastex
from fastex.image.checked import valid_image
from fastex.intensity.scale import gain
from fastex.intensity.spikes import without_spikes

TRAIN, LABELS = labelled_tiles(4)
TEST = labelled_tiles(2, half=1)[0]


def in_bits(image, bits):
    return np.uint16(np.rint(image / 255 * (2**bits - 1)))


FORMS = {
    "8": lambda image: image,
    "12": lambda image: in_bits(image, 12),
    "14": lambda image: in_bits(image, 14),
    "16": lambda image: in_bits(image, 16),
    "0-1": lambda image: image / np.float32(255),
    "0-255": lambda image: image.astype(np.float32),
}


def fitted(form, name="table"):
    features = {
        "default": fastex.TextureEmbedding(n_gaussians=2),
        "dmd": fastex.DMDFisher(n_gaussians=2),
    }
    return fastex.TextureClassifier(features.get(name, name)).fit(
        [*map(FORMS[form], TRAIN)], LABELS
    )


@pytest.mark.parametrize("name", ["default", "dmd", "ltp", "table"])
@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ("16", "12"),
        ("12", "16"),
        ("8", "14"),
        ("8", "12"),
        ("12", "8"),
        ("0-1", "0-255"),
        ("0-255", "0-1"),
    ],
)
def test_another_scale_is_refused(name, trained, given):
    model = fitted(trained, name)
    for image in map(FORMS[given], TEST):
        with pytest.raises(
            ValueError, match=r"X\[0\]: is .* range 0–.* training images have range"
        ):
            model.predict([image])
    with pytest.raises(ValueError, match="one scale"):
        model.segment(image, window=32)


@pytest.mark.parametrize("form", ["8", "12", "16", "0-1"])
def test_the_limits_of_exposure(form):
    model, images = fitted(form), [*map(FORMS[form], TRAIN)]
    dimmest, brightest = min(images, key=np.max), max(images, key=np.max)
    assert len(model.predict([(image / 4).astype(image.dtype) for image in images])) == 12
    dark = (dimmest / 8.1).astype(dimmest.dtype)
    dark[5, 5] = brightest.max()  # A hot pixel does not hide it.
    with pytest.raises(ValueError, match="one scale"):
        model.predict([dark])
    if form in ("12", "0-1"):
        assert len(model.predict([image * 4 for image in images])) == 12
        with pytest.raises(ValueError, match="one scale"):
            model.predict([brightest * 9])


def test_a_dim_picture_in_a_wider_dtype_is_accepted():
    dim = TRAIN[0] // 4
    scores = fitted("8").decision_function([dim, dim * np.uint16(257), dim / 255])
    np.testing.assert_allclose(scores[1:], scores[[0, 0]], atol=1e-4)


def test_no_training_image_is_refused_though_only_some_were_learnt_from(monkeypatch):
    monkeypatch.setattr("fastex.features.default.transformer._MAX_IMAGES", 2)
    monkeypatch.setattr("fastex.search.reducers._MAX_IMAGES", 4)
    images = [*TRAIN * 3, TRAIN[0] // 20]
    index = fastex.TextureIndex(fastex.TextureEmbedding(n_gaussians=2)).fit(images)
    assert index.search(images[-1:], 1)[1].tolist() == [[36]]


def test_a_huge_image_may_be_mostly_dark(rng):
    image = rng.integers(0, 5, (2600, 2600), np.uint8)
    features = fitted("8").features_
    with pytest.raises(ValueError, match="one scale"):
        fastex.texture_map(dask.array.from_array(image), features, window=1300)
    image[-200:, -200:] = photo("grass")[:200, :200]
    assert np.isfinite(fastex.texture_map(image, features, window=1300)).all()


def test_one_dark_band_is_no_change_of_scale():
    image = np.dstack([TRAIN[0]] * 5)
    features = fastex.GLCM().fit([image])
    assert np.isfinite(features.transform([image // np.uint8([1, 1, 1, 1, 20])])).all()
    with pytest.raises(ValueError, match="one scale"):
        features.transform([image // 20])


@pytest.mark.parametrize("name", ["default", "glcm"])
def test_flat_black_against_flat_white(name):
    flats = [np.full((64, 64), value, np.uint8) for value in (0, 0, 255, 255, 100)]
    model = fastex.TextureClassifier(name).fit(flats[:4], list("bbww"))
    assert model.predict(flats[:4]).tolist() == list("bbww")
    assert np.isfinite(model.predict_proba([flats[4], TRAIN[0]])).all()


def test_twelve_bits_are_told_from_dim_light_as_closely_as_the_limits_allow():
    dim = in_bits(TRAIN[0] / TRAIN[0].max() * 66, 16)
    features = fastex.GLCM().fit([*map(FORMS["16"], TRAIN), dim])
    assert len(features.transform([dim // 4])) == 1
    with pytest.raises(ValueError, match="one scale"):
        features.transform([in_bits(TRAIN[0] / TRAIN[0].max() * 255, 12)])
    with pytest.raises(ValueError, match="one scale"):
        fastex.GLCM().fit([TRAIN[0], TRAIN[0] // 4]).transform([in_bits(TRAIN[0], 12).astype("i2")])


@pytest.mark.parametrize("name", ["default", "dmd", "clbp"])
@pytest.mark.parametrize(("form", "value"), [("0-1", -9999), ("0-1", 1e6), ("12", 65535)])
def test_one_wild_pixel_does_not_outweigh_an_image(name, form, value):
    features, clean = fitted(form, name).features_, FORMS[form](photo("grass")[:160, :160])
    spoilt = clean.copy()
    spoilt[70, 70] = value
    for a, b in (
        features.transform([clean, spoilt]),
        [fastex.texture_map(one, features, window=160)[0, 0] for one in (clean, spoilt)],
    ):
        assert a @ b / np.linalg.norm(a) / np.linalg.norm(b) > 0.95


@pytest.mark.parametrize("trained", ["8", "0-1"])
def test_centred_values_are_refused_after_positive_ones(trained):
    model, image = fitted(trained), photo("grass")[:64, :64]
    for centred in (image / 127.5 - 1, (image - np.int16(128)).astype("i1")):
        with pytest.raises(ValueError, match="far below zero"):
            model.predict([centred])
        assert len(fastex.GLCM().fit([centred]).transform([centred])) == 1
    assert len(model.predict([image / 255 - 0.1])) == 1


def test_training_floats_may_differ_in_brightness_but_not_in_scale():
    with pytest.raises(ValueError, match=r"X\[12\]: .*one scale"):
        fastex.GLCM().fit([*map(FORMS["0-1"], TRAIN), FORMS["0-255"](TRAIN[5])])
    fading = [*map(FORMS["0-255"], [*TRAIN, TRAIN[5] / 30, TRAIN[5] / 300])]
    assert len(fastex.GLCM().fit_transform(fading)) == 14


def test_an_index_takes_images_that_shade_off_from_its_own():
    fading = [in_bits(TRAIN[0], 16) // factor for factor in (1, 27, 3, 9)]
    index = fastex.TextureIndex("glcm").fit(fading[:1])
    with pytest.raises(ValueError, match=r"X\[0\]: .*one scale"):
        index.add(fading[1:3])
    with pytest.raises(ValueError, match="one scale"):
        index.search(fading[3:])  # The failure moved no limit.
    assert index.add(fading[1:]).search(fading[1:2], 1)[0] == 0


def test_evaluation_tests_images_that_shade_off_from_the_training_ones():
    images = [in_bits(image, 16) // factor for factor in (1, 3, 9) for image in TRAIN]
    model, test = fastex.TextureClassifier("glcm"), np.arange(36) >= 12
    assert fastex.evaluate(model, images, np.tile(LABELS, 3), test=test).folds[0].n_test == 24
    with pytest.raises(ValueError, match="one scale"):
        fastex.evaluate(
            model,
            [*map(FORMS["16"], TRAIN), *map(FORMS["12"], TRAIN)],
            [*LABELS] * 2,
            test=test[:24],
        )


@pytest.mark.parametrize("dtype", ["u2", ">i2", "f2", "f8"])
def test_only_lone_pixels_are_clipped(dtype):
    image = np.full((20, 20), 10, dtype)
    image[2:8, 2:8], image[12, 3:17] = 1000 + 99 * np.eye(6), 3000
    spoilt = image.copy()
    spoilt[0, 19] = spoilt[16, 5:7] = 30000
    checked = valid_image(spoilt)
    image[0, 19] = image[16, 5:7] = 100
    image[12, [3, 16]] = 100  # A line's ends have one neighbour each.
    np.testing.assert_allclose(without_spikes(checked, 20 * gain(checked)).array, image, atol=1)


def test_a_blank_frame_or_a_dark_half_is_no_other_scale(rng):
    blank = rng.integers(0, 2, (64, 64)).astype("f4")
    assert len(fastex.GLCM().fit_transform([*map(FORMS["0-255"], TRAIN), blank])) == 13
    image = np.tile(photo("grass"), (5, 5)).astype("f4")
    image[:1024] /= 300
    assert np.isfinite(fastex.texture_map(image, "glcm", window=1280)).all()
