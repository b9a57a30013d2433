"""Release 0.1.0, taken from the repository's history, to be timed beside today's code."""

import functools
import importlib.util
import io
import subprocess
import sys
import tarfile
from pathlib import Path

NAME = "fastex 0.1.0"
_COMMIT = "7461e73"
_ROOT = Path(__file__).parents[1]
_FOLDER = _ROOT / "build/release"  # It stays, so that its kernels are compiled only once.


@functools.cache
def fastex():
    """That release's package, under another name. Without the history, this raises ImportError."""
    if not _FOLDER.is_dir():
        command = ["git", "-C", _ROOT, "archive", _COMMIT, "fastex", "kernels"]
        try:
            archive = subprocess.run(command, check=True, capture_output=True).stdout
        except (OSError, subprocess.CalledProcessError) as error:
            raise ImportError(NAME) from error
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(_FOLDER, filter="data")
    spec = importlib.util.spec_from_file_location("released", _FOLDER / "fastex/__init__.py")
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package
