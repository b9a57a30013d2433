import tracemalloc

import numpy as np
import pytest
from helpers import labelled_tiles, photo

import fastex
from fastex import reference


def test_dmd_fisher_is_the_composition_of_the_references(classifier):
    features, image = classifier.features_, photo("gravel")[:400, :300]
    expected = reference.fisher_vector(reference.dmd(image / 255, features.pattern_), features.gmm_)
    np.testing.assert_allclose(features.transform([image])[0], expected, atol=1e-4)
    assert len(set(features.get_feature_names_out())) == len(expected) == 2 * 8 * 40


def test_fisher_vector_encodes_sets_of_any_size(rng):
    sets = [rng.normal(size=(n, 5)) for n in (1, 40, 300)]
    encoder = fastex.FisherVector(3)
    vectors = encoder.fit_transform(sets)
    np.testing.assert_array_equal(vectors[1], fastex.fisher_vector(sets[1], encoder.gmm_))
    for bad, message in [(sets[1], r"\[descriptors\]"), ([sets[0][:0]], r"X\[0\] has no")]:
        with pytest.raises(ValueError, match=message):
            encoder.transform(bad)


def test_descriptors_are_streamed():
    def peak(n_images):
        images = labelled_tiles(1, side=128)[0] * n_images
        tracemalloc.start()
        fastex.DMDFisher(n_gaussians=2, max_samples=3000, n_jobs=1).fit_transform(images)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(1)
    assert peak(100) < peak(5) + 2**20  # Their descriptors would take 66 MiB.
