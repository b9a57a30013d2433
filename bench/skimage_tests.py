"""``python -m bench.skimage_tests`` runs scikit-image's own tests against `fastex.skimage`.

They are fetched with pip from its 0.25.2 wheel, the last that has them.
"""

import subprocess
import sys
import zipfile

import pytest

import fastex.skimage

from .photos import scratch

FILES = "test_texture.py", "test_fisher_vector.py"
MOVED_HELPER = (  # Later releases keep it in another module.
    b"testing import expected_warnings,",
    b"_warnings import expected_warnings\nfrom skimage._shared.testing import",
)


class Substitute:
    """Puts our functions in place of those that the test modules have imported."""

    def pytest_collection_modifyitems(self, items):
        for module in {item.module for item in items}:
            for name in set(fastex.skimage.__all__) & vars(module).keys():
                setattr(module, name, getattr(fastex.skimage, name))


def main():
    folder = scratch()
    download = "pip", "download", "-q", "--no-deps", "scikit-image==0.25.2"
    download += "--only-binary=:all:", "--python-version=3.13"  # Its last Python.
    subprocess.run([sys.executable, "-m", *download, "-d", folder], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        for name in FILES:
            source = wheel.read(f"skimage/feature/tests/{name}")
            (folder / name).write_bytes(source.replace(*MOVED_HELPER))
    (folder / "pytest.ini").touch()
    # The block-pattern tests in the same file are of a function that we do not replace.
    return pytest.main([str(folder), "-q", "--tb=short", "-k", "not MBLBP"], plugins=[Substitute()])


if __name__ == "__main__":
    sys.exit(main())
