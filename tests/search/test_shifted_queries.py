import numpy as np
import pytest
from helpers import grain, grains, under_shift

import fastex

IMAGES, _ = grains(20)


@pytest.fixture(scope="module")
def index():
    return fastex.TextureIndex().fit(IMAGES)


@pytest.mark.parametrize(("name", "least"), [("blur", 0.85), ("exposure", 0.98), ("JPEG", 0.98)])
def test_a_shifted_copy_finds_its_original_first(index, name, least):
    _, found = index.search(under_shift(IMAGES, name), 1)
    assert np.mean(found[:, 0] == np.arange(len(IMAGES))) >= least


def test_labels_keep_an_index_from_ignoring_what_parts_them(rng):
    labels = np.arange(40) % 2
    images = [np.uint8(grain(rng, (1, 1)).clip(0, 255) * [1, 0.6][label]) for label in labels]
    index = fastex.TextureIndex(classifier="svm").fit(images[:20], labels[:20])
    _, found = index.search(images[20:], 3)
    assert np.mean(labels[found] == labels[20:, None]) >= 0.95
