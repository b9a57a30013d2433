import numpy as np
import pytest
from helpers import photo

import fastex
from fastex.reference.patterns import approximation, differences, histogram, labels

IMAGE = photo("brick")[:60, :71]
MASK = np.hypot(*np.indices(IMAGE.shape) - 30) < 27


@pytest.fixture(params=[np.ones_like(MASK), MASK], ids=["whole", "masked"])
def image(request):
    return np.ma.array(IMAGE, mask=~request.param)


def plane(image):
    return image.astype(float).filled(np.nan)


def assert_describes(transformer, image, histograms):
    expected = np.concatenate([counts / max(counts.sum(), 1) for counts in histograms])
    np.testing.assert_allclose(transformer.fit_transform([image])[0], expected, rtol=1e-6)
    assert len(set(transformer.get_feature_names_out())) == len(expected)


def test_lbp_and_mrrd_parity(image):
    circles = [(8, 1), (16, 2)]
    counts = [fastex.lbp_histogram(image, n_points=n, radius=r, mapping="riu2") for n, r in circles]
    assert_describes(fastex.LBP(n_points=(8, 16), radius=(1, 2), mapping="riu2"), image, counts)
    assert_describes(fastex.MRRD(), image, fastex.mrrd_histogram(image).reshape(2, 256))


def test_grid_parity(image):
    codes = fastex.lbp(IMAGE, radius=2).astype(int)
    counts = np.pad(~np.isnan(differences(plane(image), 8, 2, 2)[0]).any(axis=0), 2)
    cells = [
        np.s_[y : y + 20, x * 71 // 7 : (x + 1) * 71 // 7] for y in (0, 20, 40) for x in range(7)
    ]
    expected = [np.bincount(codes[cell][counts[cell]], minlength=256) for cell in cells]
    assert_describes(fastex.LBP(radius=2, grid=(3, 7)), image, expected)


def test_ltp_parity(image):
    steps, ties = differences(plane(image), 8, 1, 1)
    learnt = np.nanmean(abs(steps).mean(axis=0)) / 2
    for given, t in [(5, 5), (None, learnt)]:
        expected = [histogram(steps - t, ties, None), histogram(-steps - t, ties, None)]
        assert_describes(fastex.LTP(threshold=given), image, expected)


def test_clbp_parity(image):
    steps, ties = differences(plane(image), 8, 1, 1)
    counts, centres = ~np.isnan(steps).any(axis=0), plane(image)[1:-1, 1:-1]
    magnitudes = labels(abs(steps) - abs(steps[:, counts]).mean(), ties, "riu2")
    joint = (labels(steps, ties, "riu2") * 10 + magnitudes) * 2 + (
        centres >= centres[counts].mean()
    )
    assert_describes(fastex.CLBP(), image, [np.bincount(joint[counts], minlength=200)])


def test_radial_parity(image):
    (outer, ties), (inner, _) = (differences(plane(image), 8, radius, 2) for radius in (2, 1))
    assert_describes(fastex.RadialDifferenceLBP(), image, [histogram(outer - inner, ties, None)])
    assert_describes(fastex.RadialMeanLBP(), image, [histogram(outer + inner, ties, None)])


def test_pyramid_parity(image):
    expected = []
    for octave in range(3):
        smooth = approximation(plane(image), np.array([1, 4, 6, 4, 1]) / 16, octave, "reflect")
        phases = [
            smooth[y :: 2**octave, x :: 2**octave] for y, x in np.ndindex(2**octave, 2**octave)
        ]
        expected.append(sum(fastex.reference.lbp_histogram(phase) for phase in phases))
    assert_describes(fastex.PyramidLBP(), image, expected)
