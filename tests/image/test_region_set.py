import numpy as np
from helpers import images
from hypothesis import given

from fastex.image.region_set import find_regions


def assert_found(labels):
    regions = find_regions(labels)
    np.testing.assert_array_equal(regions.labels, np.unique(labels[labels != 0]))
    np.testing.assert_array_equal(regions.numbers != 0, labels != 0)
    for index, label in enumerate(regions.labels):
        rows, cols = np.nonzero(labels == label)
        assert (regions.numbers[rows, cols] == index + 1).all()
        assert regions.sizes[index] == len(rows)
        box = [rows.min(), rows.max() + 1, cols.min(), cols.max() + 1]
        assert regions.boxes[index].tolist() == box


@given(images(max_side=130, dtypes=["u1", ">u2", "i4", "u8"], colour=False))
def test_parity_on_noise(labels):
    assert_found(labels)
    assert_found(labels * (labels % 3 == 0))


def test_parity_across_strips():
    rows, cols = np.indices((700, 448), np.int32)
    assert_found((rows + cols) // 150 - 2)
