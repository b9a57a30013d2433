"""The models that release 0.1.0 pickled, and the questions that they are asked.

``python tests/frozen_pickles.py FILE.zip``, with that release installed, froze them. They hold
nothing of scikit-learn's, whose own pickles need not open in its later versions.
"""

import contextlib
import sys
import tempfile
import zipfile
from pathlib import Path

import frozen_answers
import joblib
import numpy as np
from frozen_answers import COLOUR, FEATURES, GREY, sketch, training_set

import fastex

DESCRIPTOR_SETS = list(np.sin(np.arange(1200.0) ** 2).reshape(3, 100, 4))


def fitted_models():
    images, labels = training_set(is_colour=True)
    short_embedding = fastex.TextureEmbedding(n_gaussians=2, parts="colour")
    models = {
        "default-classifier": fastex.TextureClassifier(FEATURES["default"]),
        "dmd-classifier": fastex.TextureClassifier(FEATURES["dmd"]),
        "table-classifier": fastex.TextureClassifier("table"),
        "default-index": fastex.TextureIndex(short_embedding),
        "forest-index": fastex.TextureIndex("glcm", classifier=fastex.RandomForest(3)),
        "dmd": FEATURES["dmd"],
        "table": FEATURES["table"],
    }
    fitted = {name: model.fit(images, labels) for name, model in models.items()}
    return fitted | {"fisher-vector": fastex.FisherVector(2).fit(DESCRIPTOR_SETS)}


def answers(model):
    if isinstance(model, fastex.TextureClassifier | fastex.TextureIndex):
        return frozen_answers.model_answers(model)
    queries = DESCRIPTOR_SETS if isinstance(model, fastex.FisherVector) else [GREY, COLOUR]
    return {"vectors": sketch(model.transform(queries))}


def freeze(target):
    with (
        zipfile.ZipFile(target, "x", zipfile.ZIP_DEFLATED, compresslevel=9) as archive,
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
    ):
        frozen_answers.write_queries()
        for name, model in fitted_models().items():
            path = Path(f"{name}.joblib")
            joblib.dump(model, path)
            frozen_answers.add_with_answers(archive, path, answers(model))


if __name__ == "__main__":
    freeze(sys.argv[1])
