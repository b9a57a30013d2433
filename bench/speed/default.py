"""The default features, beside a pretrained network."""

import numpy as np

import fastex

from .. import peers, photos
from . import Contest


def pipeline():
    (train, labels), (test, truth) = photos.tile_files(40), photos.tile_files(16, seed=1)
    model = fastex.TextureClassifier().fit(train, labels)

    def prepare_network():
        embed = peers.dinov2()
        svm = fastex.LinearSVM().fit(embed(train), labels)
        return lambda: svm.predict(embed(test))

    yield Contest(
        *("files to predictions, default", "16 PNG files of 200²", lambda: model.predict(test)),
        *("DINOv2-small, PyTorch, float32", prepare_network),
        lambda a, b: min(np.mean(a == truth), np.mean(b == truth)) > 0.9,
        25,
    )
