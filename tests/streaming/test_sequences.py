"""The kinds of sequence that an estimator takes its images from."""

from collections.abc import Sequence

import numpy as np

import fastex


class Video(Sequence):
    """Decodes each frame into the same buffer, as some readers do."""

    def __init__(self, frames):
        self.frames = frames
        self.buffer = np.empty_like(frames[0])

    def __len__(self):
        return len(self.frames)

    def __getitem__(self, index):
        self.buffer[:] = self.frames[index]
        return self.buffer


def test_one_thread_describes_each_image_before_it_asks_for_the_next(rng):
    frames = rng.integers(0, 256, (64, 32, 32), np.uint8)
    features = fastex.LBP(n_jobs=1)
    np.testing.assert_array_equal(features.transform(Video(frames)), features.transform(frames))
