import numpy as np
from helpers import images, masked_images
from hypothesis import given

from fastex.image.checked import valid_image
from fastex.image.pixels import gapped_pixels, value_pixels
from fastex.reference import pixels as twin


@given(masked_images(max_side=20))
def test_grey_parity(case):
    image = valid_image(*case)
    expected = twin.grey(*case)
    np.testing.assert_allclose(image.grey(), expected, rtol=1e-15, atol=1e-15, strict=True)
    np.testing.assert_array_equal(gapped_pixels(image)[0], image.grey())


@given(images(max_side=20))
def test_hsv_value_parity(array):
    image = valid_image(array)
    expected = np.atleast_3d(image.array).max(axis=2)
    np.testing.assert_array_equal(value_pixels(image, 0, len(array)), expected)


def test_grey_is_a_copy_that_may_be_changed():
    array = np.ones((3, 3))
    valid_image(array, np.eye(3, dtype=bool)).grey()[:] = 5
    assert (array == 1).all()
