import numpy as np
import pytest
import skimage.feature as theirs
from helpers import photo
from sklearn.mixture import GaussianMixture

from fastex import skimage as ours

pytestmark = pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")


@pytest.mark.parametrize("method", ["default", "ror", "uniform", "nri_uniform", "var"])
@pytest.mark.parametrize(("P", "R"), [(4, 1), (8, 1.5), (24, 3)])
def test_local_binary_pattern_parity(rng, method, P, R):
    image = rng.integers(1, 60_000, (40, 50), np.uint16)
    actual, expected = (
        module.local_binary_pattern(image, P, R, method) for module in (ours, theirs)
    )
    assert actual.dtype == expected.dtype
    assert np.isclose(actual, expected, rtol=1e-3 * (method == "var")).mean() > 0.998


def test_where_we_are_exact():
    assert not ours.local_binary_pattern(np.full((7, 7), 0.7), 8, 1, "var")[1:-1, 1:-1].any()
    assert ours.local_binary_pattern(np.zeros((7, 7), np.uint8), 32, 2)[3, 3] == 2**32 - 1
    assert ours.local_binary_pattern(np.zeros((7, 7), np.uint8), 40, 2, "uniform")[3, 3] == 40


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("normed", [False, True])
@pytest.mark.parametrize("side", [60, 400])
def test_cooccurrence_parity(symmetric, normed, side):
    image, arguments = photo("grass")[:side, : side + 10], ([1, 2, 99], np.arange(5) * np.pi / 4)
    actual = ours.graycomatrix(image, *arguments, symmetric=symmetric, normed=normed)
    expected = theirs.graycomatrix(image.copy(), *arguments, symmetric=symmetric, normed=normed)
    np.testing.assert_array_equal(actual, expected, strict=True)
    props = "contrast dissimilarity homogeneity ASM energy correlation mean variance std entropy"
    for prop in props.split():
        np.testing.assert_allclose(
            ours.graycoprops(actual, prop), theirs.graycoprops(actual, prop), 1e-9, 1e-12
        )


@pytest.mark.parametrize("n_angles", [1, 3, 64, 70])
def test_parity_of_properties_for_any_number_of_matrices(rng, n_angles):
    matrices = rng.poisson(0.7, (50, 50, 1, n_angles)).astype(np.uint32)
    for prop in ("contrast", "correlation", "energy", "entropy", "mean"):
        expected = theirs.graycoprops(matrices, prop)
        np.testing.assert_allclose(ours.graycoprops(matrices, prop), expected, 1e-9, 1e-12)


def test_a_level_that_does_not_vary_has_full_correlation_in_shares_too(rng):
    shares = np.zeros((256, 256, 1, 1))
    shares[251, :, 0, 0] = rng.random(256)
    assert ours.graycoprops(shares, "variance") == 0
    assert ours.graycoprops(shares, "correlation") == 1


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i8"])
def test_cooccurrence_parity_at_few_levels(dtype):
    image = (photo("grass")[:32, :32] // 32).astype(dtype)
    arguments = [1, 3], [0, 2, 4], 8
    expected = theirs.graycomatrix(image, *arguments)
    np.testing.assert_array_equal(ours.graycomatrix(image, *arguments), expected, strict=True)


def test_angles_run_clockwise():
    counts = ours.graycomatrix(np.uint8([[0, 1], [2, 3]]), [1], [np.pi / 4], 4)
    assert np.argwhere(counts[..., 0, 0]).tolist() == [[0, 3]]
    with pytest.raises(ValueError, match="levels"):
        ours.graycomatrix(np.uint8([[0, 4]]), [1], [0], 4)


@pytest.mark.parametrize("improved", [False, True])
def test_fisher_vector_parity(rng, improved):
    sets = [rng.normal(shift, 1, (200, 6)) for shift in range(3)]
    gmm = ours.learn_gmm(sets, n_modes=4)
    assert isinstance(gmm, GaussianMixture)
    assert gmm.score(sets[1]) > theirs.learn_gmm(sets, n_modes=4).score(sets[1]) - 0.2
    actual, expected = (
        module.fisher_vector(sets[0], gmm, improved=improved) for module in (ours, theirs)
    )
    np.testing.assert_allclose(actual, expected, atol=2e-5, strict=True)
