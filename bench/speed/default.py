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
        job="files to predictions, default",
        case="16 PNG files of 200²",
        ours=lambda: model.predict(test),
        peer="DINOv2-small, PyTorch, float32",
        prepare_peer=prepare_network,
        agree=lambda a, b: min(np.mean(a == truth), np.mean(b == truth)) > 0.9,
        target=25,
    )
