import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastex.maps.cells import cells_to_pixels


@given(window=st.integers(1, 9), step=st.integers(1, 9), length=st.integers(9, 30))
def test_a_pixel_takes_the_nearest_window_that_holds_it(window, step, length):
    starts = np.arange(0, length - window + 1, step)
    cells = np.arange(len(starts), dtype=float)[np.newaxis]
    places = np.arange(length)
    (found,) = cells_to_pixels(cells, places[:1], places, window=window, step=step)

    for place, number in enumerate(found):
        holders = starts[(starts <= place) & (place < starts + window)]
        assert np.isnan(number) == (len(holders) == 0)
        if len(holders):
            assert starts[int(number)] in holders
            distances = abs(holders + window / 2 - place)
            assert abs(starts[int(number)] + window / 2 - place) == distances.min()
