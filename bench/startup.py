"""``python -m bench.startup`` times new processes, with a cold cache of kernels and a warm one."""

import os
import subprocess
import sys
import time

import fastex

from . import photos
from .timing import best_times, header, row


def main():
    (paths, labels), folder = photos.tile_files(12), photos.scratch()

    def python(*arguments, cache="warm"):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / cache)}
        command = [sys.executable, *map(str, arguments)]
        return lambda: subprocess.run(command, env=environment, check=True, capture_output=True)

    print(
        header(
            "new process",
            "cold cache, s",
            "warm, s",
            "against `import numba, sklearn.svm`",
        )
    )
    jobs = {"`import fastex`": ("-c", "import fastex")}
    jobs["`lbp_histogram`"] = "-c", "import fastex; fastex.lbp_histogram([[True] * 3] * 3)"
    for name in ("dmd", "default"):
        fastex.save(fastex.TextureClassifier(name).fit(paths, labels), folder / name)
        jobs[f'`fastex predict`, "{name}", one image'] = (
            "-m",
            "fastex",
            "predict",
            folder / name,
            paths[0],
        )
    for number, (name, arguments) in enumerate(jobs.items()):
        job, start = python(*arguments, cache=f"cache{number}"), time.perf_counter()
        job()
        cold = time.perf_counter() - start
        warm, baseline = best_times([job, python("-c", "import numba, sklearn.svm")], 0, rounds=3)
        print(row(name, f"{cold:.1f}", f"{warm:.2f}", f"{warm / baseline:.2f}×"), flush=True)


if __name__ == "__main__":
    main()
