"""Files saved in each format version still open, and give the answers that they gave then."""

import json
import zipfile
from pathlib import Path

import frozen_answers
import numpy as np
import pytest
from helpers import photo

import fastex

FROZEN = Path(__file__).with_name("frozen")
QUERIES = [photo(name)[300:380, 200:280] for name in ("brick", "grass", "astronaut")]


def answers(model):
    return np.array(
        model.search(QUERIES, 3) if hasattr(model, "search") else model.predict_proba(QUERIES)
    )


@pytest.mark.parametrize("path", sorted(FROZEN.glob("*.fastex")), ids=lambda path: path.stem)
def test_a_frozen_file_gives_its_answers(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(answers(fastex.load(path)), expected, atol=2e-3)


def frozen_models():
    for archive in sorted(FROZEN.glob("*.zip")):
        with zipfile.ZipFile(archive) as opened:
            stems = [Path(name).stem for name in opened.namelist() if name.endswith(".fastex")]
        yield from (pytest.param(archive, stem, id=f"{archive.stem}-{stem}") for stem in stems)


@pytest.mark.parametrize(("archive", "stem"), list(frozen_models()))
def test_every_kind_of_model_gives_its_answers(archive, stem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(members=[f"{stem}.fastex", f"{stem}.npz"])
    frozen_answers.write_queries()
    fastex.save(fastex.load(f"{stem}.fastex"), f"{stem}-saved-again.fastex")

    for name in (stem, f"{stem}-saved-again"):
        actual = frozen_answers.answers(Path(f"{name}.fastex"))
        frozen_answers.assert_answers(actual, f"{stem}.npz")
