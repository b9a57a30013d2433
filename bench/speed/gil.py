"""The share of a job's time that holds the GIL, which caps what more cores can give."""

import re
import signal
import subprocess
import sys

import fastex

from .. import photos
from ..timing import header, one_thread, row

_SECONDS = 5


def _predict_files(side, count):
    paths = photos.tile_files(count, side=side, seed=1)[0]
    return lambda model: model.predict(paths)


def _on_mosaic(side, job):
    image = photos.mosaic(side)
    return lambda model: job(model, image)


JOBS = {
    "`predict`, PNG files of 200²": lambda: _predict_files(side=200, count=256),
    "`predict`, PNG files of 512²": lambda: _predict_files(side=512, count=128),
    "`predict`, one array of 4096²": lambda: _on_mosaic(4096, lambda m, x: m.predict([x])),
    "`segment`, 2048², window 64, step 16": lambda: _on_mosaic(
        2048, lambda model, image: model.segment(image, window=64, step=16)
    ),
}


def repeat_for_ever(name):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # So that the files are removed.
    model = fastex.TextureClassifier().fit(*photos.tiles(40))
    job = JOBS[name]()
    with one_thread():
        job(model)
        print("ready", flush=True)
        while True:
            job(model)


def _count_samples(pid, mode):
    output = photos.scratch() / "stacks.txt"
    options = f"--mode {mode} -d {_SECONDS} -r 5khz --collapsed -o".split()
    command = [sys.executable, "-m", "profiling.sampling", "attach", *options, output, str(pid)]
    subprocess.run(command, check=True, capture_output=True)
    # A name that is read from a running process may be garbled, so only the counts are parsed.
    return sum(map(int, re.findall(rb"(?m) (\d+)$", output.read_bytes())))


def print_shares():
    """Python's sampling profiler looks at one thread: at all times, then when it has the GIL."""
    print(header("job, with the default features", "holds the GIL"))
    for name in JOBS:
        code = f"from bench.speed.gil import repeat_for_ever; repeat_for_ever({name!r})"
        with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
            try:
                process.stdout.readline()
                share = _count_samples(process.pid, "gil") / _count_samples(process.pid, "wall")
            finally:
                process.terminate()
        print(row(name, f"{share:.1%}"), flush=True)
