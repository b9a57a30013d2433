import json
from types import SimpleNamespace

import pytest

from fastex.cli.main import run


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
