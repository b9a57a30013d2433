import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import labelled_tiles, photo, posix_only, run_python

import fastex
from fastex.kernels import runtime
from fastex.kernels.runtime import limit_threads, map_ranges, sum_ranges, thread_count


@pytest.fixture(autouse=True)
def _five_cores(monkeypatch):
    monkeypatch.setattr(runtime.threads, "_cores", lambda: 5)
    for variable in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(variable, raising=False)
    runtime.threads._pool.cache_clear()


def test_ranges_run_together_and_come_back_in_order():
    barrier = threading.Barrier(3, timeout=30)

    def task(start, stop):
        barrier.wait()
        return start, stop, thread_count()

    assert map_ranges(task, 10, 4) == [(0, 4, 1), (4, 8, 1), (8, 10, 1)]
    assert sum_ranges(lambda start, stop: sum(range(start, stop)), 1000, 3) == 499_500


def test_the_first_error_in_order_is_raised():
    with pytest.raises(KeyError, match="3"):
        map_ranges(lambda start, _: {0: 0, 1: 1, 2: 2}[start], 50, 1)


@pytest.mark.parametrize("variable", ["NUMBA_NUM_THREADS", "OMP_NUM_THREADS"])
def test_the_environment_caps_n_jobs(monkeypatch, variable):
    with limit_threads(-2):
        assert thread_count() == 4
        monkeypatch.setenv(variable, "2")
        assert thread_count() == 2
        monkeypatch.delenv(variable)


def test_any_number_of_threads_gives_the_same_bits():
    def scores(n_jobs):
        model = fastex.TextureClassifier(fastex.DMDFisher(n_gaussians=8), n_jobs=n_jobs)
        return model.fit(*labelled_tiles(5, side=128)).decision_function([photo("gravel")])

    np.testing.assert_array_equal(scores(1), scores(5))


def checksum(_=None):
    return fastex.dmd(photo("grass")).tobytes()


def test_calls_from_many_threads():
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(checksum, range(12))) == {checksum()}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_calls_after_a_fork():
    expected, context = checksum(), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: exit(checksum() != expected))
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_import_loads_neither_numba_nor_scikit_learn():
    assert (
        run_python("import sys, fastex; print({'numba', 'sklearn'} & {*sys.modules})") == "set()\n"
    )


COMPILES = """
import fastex
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    total = fastex.integral_image([[1, 2]])[-1, -1]
print(total, bool(recorder.buffer))
"""


def test_a_cache_is_used_and_a_damaged_one_is_mended(tmp_path):
    def compiles():
        return {"3.0 True\n": True, "3.0 False\n": False}[
            run_python(COMPILES, NUMBA_CACHE_DIR=str(tmp_path))
        ]

    assert [compiles(), compiles()] == [True, False]
    for pattern, damage in [
        ("*.nbi", lambda data: b""),
        ("*.nbc", lambda data: data[: len(data) // 2]),
        ("*.nbc", lambda data: data[:500] + bytes(2000) + data[2500:]),
    ]:
        for path in tmp_path.rglob(pattern):
            path.write_bytes(damage(path.read_bytes()))
        assert [compiles(), compiles()] == [True, False]


@posix_only
def test_a_cache_on_a_full_disk(tmp_path):
    code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))" + COMPILES
    environment = {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    assert run_python(code, **environment) == "3.0 True\n"


def test_a_disabled_compiler_is_one_line(folder):
    command = [sys.executable, "-m", "fastex", "evaluate", folder]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "NUMBA_DISABLE_JIT=1" in line) == (1, True)


def test_bounds_checks_reach_vector_loads():
    code = """
import numpy as np
from fastex.kernels import block_sums
try:
    block_sums.block_means(np.zeros((2, 99)), 1, None, np.zeros((2, 999)))
except IndexError:
    print("caught")
"""
    assert run_python(code, NUMBA_BOUNDSCHECK="1") == "caught\n"


def test_eight_processes_on_a_cold_cache(tmp_path):
    code = """
import sys, numpy, fastex
print(int(fastex.integral_image(numpy.ones((2, 3), sys.argv[1]))[2, 3]))
"""

    def start(dtype):
        return run_python(code, dtype, NUMBA_CACHE_DIR=str(tmp_path))

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(start, ["u1", "f4"] * 4)) == {start("u1"), start("f4")} == {"6\n"}


def test_a_read_only_install(tmp_path):
    (tmp_path / "file").touch()
    environment = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file/cache"),
    }
    assert (
        run_python("import fastex; print(fastex.integral_image([[1, 2]])[1, 2])", **environment)
        == "3.0\n"
    )
