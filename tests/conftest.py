import json
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import labelled_tiles
from hypothesis import HealthCheck, settings
from PIL import Image

import fastex
from fastex.cli.main import run

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def folder(tmp_path):
    """Eight PNG tiles of each of three textures, as <class>/<image>."""
    root = tmp_path / "textures"
    for number, (tile, label) in enumerate(zip(*labelled_tiles(8), strict=True)):
        (root / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(tile).save(root / label / f"{number:02}.png")
    return root


@pytest.fixture(scope="session")
def classifier():
    return fastex.TextureClassifier(fastex.DMDFisher(n_gaussians=8)).fit(*labelled_tiles(6))


@pytest.fixture
def cli(capsys):
    """Run a command, and return its `status`, `out`, `errors` (as lines) and any `json`."""

    def call(*arguments, status=0):
        actual = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert actual == status, err
        errors = [line for line in err.splitlines() if not line.startswith("Compiling")]
        parsed = json.loads(out) if "--json" in arguments else None
        return SimpleNamespace(out=out, errors=errors, json=parsed)

    return call


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
