import io
from pathlib import Path

import pytest
from helpers import posix_only

from fastex.io.writing import replacing

pytestmark = pytest.mark.usefixtures("in_scratch")


@posix_only
def test_a_failed_write_that_a_library_hides_still_fails():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def write_carelessly():
        with replacing("a") as file:
            resource.setrlimit(resource.RLIMIT_FSIZE, (9, limits[1]))
            try:
                file.write(bytes(4 * io.DEFAULT_BUFFER_SIZE))
            except OSError:
                pass
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with pytest.raises(OSError, match="too large"):
        write_carelessly()
    assert not Path("a").exists()
