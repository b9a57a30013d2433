import numpy as np
import pytest

from fastex.image.checked import CheckedImage, Planes, for_estimators
from fastex.image.shifts import SHIFTS, shifted

PICTURE = np.random.default_rng(0).integers(0, 256, (40, 48, 3), np.uint8)


def shift(array, name, strength=None, mask=None):
    planes = for_estimators([CheckedImage(array, mask)])
    strength = SHIFTS[name].usual if strength is None else strength
    return shifted(planes, name, strength, np.random.default_rng(0))[0]


@pytest.mark.parametrize("name", SHIFTS)
@pytest.mark.parametrize("picture", [PICTURE, PICTURE[..., 0]], ids=["rgb", "grey"])
def test_a_shift_does_the_same_in_every_depth(name, picture):
    expected = shift(picture, name).array
    assert expected.dtype == np.uint8
    assert np.abs(expected - picture.astype(float)).mean() > 2
    for dtype, factor in [(np.uint16, 16), (np.int64, 1000), (np.float32, 1 / 255)]:
        found = shift(picture.astype(dtype) * dtype(factor), name).array
        assert found.dtype == dtype
        np.testing.assert_allclose((found / factor).clip(0, 255), expected, atol=0.6)


@pytest.mark.parametrize("name", SHIFTS)
def test_missing_pixels_stay_missing_and_do_not_spread(name):
    image = PICTURE[..., 0].astype(np.float32)
    image[:, :24] = -3.4e38
    found = shift(image, name)
    assert not found.mask[:, :23].any()
    assert found.mask[:, 25:].all()
    assert np.abs(found.array[found.mask]).max() < 400


def test_strengths_mean_what_their_labels_say():
    flat = np.full((64, 64), 200, np.uint8)
    assert (shift(flat, "exposure", 0.5).array == 100).all()
    assert (shift(flat, "exposure", 2).array == 255).all()
    assert (shift(flat, "gamma", 2).array == 157).all()
    assert shift(flat, "noise", 8).array.std() == pytest.approx(8, rel=0.05)
    shaded = shift(flat, "uneven light", 0.25).array
    assert (shaded.min(), shaded.max()) == (150, 200)
    assert shift(flat, "zoom", 0.5).shape == (32, 32)
    ramp = np.tile(np.arange(64, dtype=np.float32), (64, 1))
    np.testing.assert_allclose(np.diff(shift(ramp, "zoom", 2).array), 0.5, atol=1e-3)


def test_bands_share_their_light_but_not_their_noise():
    bands = Planes([CheckedImage(PICTURE[..., 0], None)] * 2)
    generator = np.random.default_rng(0)
    first, second = shifted(bands, "uneven light", 0.5, generator)
    np.testing.assert_array_equal(first.array, second.array)
    first, second = shifted(bands, "noise", 8, generator)
    assert (first.array != second.array).mean() > 0.9
