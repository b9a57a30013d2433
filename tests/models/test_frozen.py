"""Files saved in each format version still open, and give the answers that they gave then."""

import json
from pathlib import Path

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
