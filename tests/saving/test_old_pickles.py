"""What release 0.1.0 pickled still opens, though its modules have moved."""

import importlib
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import frozen_answers
import frozen_pickles
import joblib
import numpy as np
import pytest
from helpers import labelled_tiles
from PIL import Image
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import fastex

pytestmark = pytest.mark.usefixtures("in_scratch")

PICKLES = zipfile.Path(Path(__file__).with_name("frozen") / "1-pickles.zip")
STEMS = [path.stem for path in PICKLES.glob("*.joblib")]


def extracted(name):
    Path(name).write_bytes((PICKLES / name).read_bytes())
    return name


def unpickle(module, class_name, **fields):
    """Do as `pickle` does with an object of 0.1.0."""
    old_class = getattr(importlib.import_module(module), class_name)
    value = old_class.__new__(old_class)
    value.__setstate__(fields)
    return value


@pytest.mark.parametrize("stem", STEMS)
def test_a_pickle_gives_its_answers_and_can_be_stored_again(stem):
    frozen_answers.write_queries()
    model = joblib.load(extracted(f"{stem}.joblib"))
    assert type(model) is getattr(fastex, type(model).__name__)
    fastex.save(model, "saved")
    for copy in (model, fastex.load("saved"), pickle.loads(pickle.dumps(model))):
        frozen_answers.assert_answers(frozen_pickles.answers(copy), extracted(f"{stem}.npz"))


def test_a_pickle_opens_in_a_program_that_has_not_imported_fastex():
    code = f"import joblib; print(joblib.load({extracted('default-index.joblib')!r}).n_learnt_)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "7\n", done.stderr


def test_a_pickled_index_can_be_updated_and_shared():
    index = joblib.load(extracted("forest-index.joblib"))
    for name, tile in zip("ab", labelled_tiles(1)[0], strict=False):
        Image.fromarray(tile).save(f"{name}.png")
    fastex.save(index, "index")
    fastex.save(fastex.load("index").update(["a.png"]), "index")
    fastex.save(index.update(["b.png"]), "index")
    assert len(fastex.load("index").ids_) == 8


def test_transformers_inside_another_librarys_pipeline_are_migrated():
    table = joblib.load(extracted("table.joblib"))
    pipeline = make_pipeline(table)
    model = unpickle("fastex.models.classifier", "TextureClassifier", features_=pipeline, note="x")
    assert (model.features_, model.note) == (pipeline, "x")
    cut_out = frozen_answers.CUT_OUT  # Its alpha was ignored.
    np.testing.assert_array_equal(table.transform([cut_out]), table.transform([cut_out[..., :3]]))


@pytest.mark.parametrize(
    ("module", "class_name", "method"),
    [
        ("fastex.features.embedding", "TextureEmbedding", "transform"),
        ("fastex.models.index", "TextureIndex", "search"),
    ],
)
def test_an_unfitted_model_stays_unfitted(module, class_name, method):
    model = unpickle(module, class_name, random_state=3)
    assert repr(model) == f"{class_name}(random_state=3)"
    with pytest.raises(NotFittedError):
        getattr(model, method)([frozen_answers.GREY])


def test_the_old_modules_serve_nothing_else():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("fastex.models.storage")
    with pytest.raises(TypeError, match="import it from fastex"):
        importlib.import_module("fastex.models.svm").LinearSVM()
