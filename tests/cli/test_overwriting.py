"""Every output ends as the whole new file, or as the old one and an error."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import posix_only, striped_mosaic
from PIL import Image

import fastex
from fastex.cli import overwriting
from fastex.features.registry import FEATURES

MAP = "map textures/moon/16.png --window 16 -o"
LABEL = "map in.png --model a.segmenter -o"
COMMANDS = {
    "out.model": "train textures --features lbp -o",
    "out.index": "index textures --features lbp -o",
    "out.csv": "extract textures -o",
    "out.npz": "extract textures -o",
    "out.npy": MAP,
    "out.tif": MAP,
    "out.png": MAP,
    "out.zarr": MAP,
    "out.html": "evaluate textures --features lbp --no-shifts --report",
    "found.html": "search an.index textures/moon/16.png --report",
    "labels.csv": "predict a.classifier textures -o",
    "labels.html": "predict a.classifier textures --report",
    "out.segmenter": "train in.png --scribbles strokes.png -o",
    "areas.csv": "predict a.segmenter in.png -o",
    "areas.html": "predict a.segmenter in.png --report",
    **{f"phases.{ending}": LABEL for ending in ("npy", "tif", "png", "zarr")},
}


IMAGE, _, STROKES = striped_mosaic(0)


@pytest.fixture(scope="module")
def segmenter():
    return fastex.TextureSegmenter().fit([IMAGE], [STROKES])


@pytest.fixture(autouse=True)
def _beside_the_folder(cli, folder, monkeypatch, classifier, segmenter):
    monkeypatch.chdir(folder.parent)
    cli("index", "textures", "-o", "an.index", "--features", "lbp")
    fastex.save(classifier, "a.classifier")
    fastex.save(segmenter, "a.segmenter")
    Image.fromarray(IMAGE).save("in.png")
    Image.fromarray(STROKES).save("strokes.png")


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@posix_only
@pytest.mark.parametrize("name", COMMANDS)
def test_a_disk_that_fills_at_any_byte(cli, name):
    resource = pytest.importorskip("resource")
    command = *COMMANDS[name].split(), name
    cli(*command)
    before, limits = everything(), resource.getrlimit(resource.RLIMIT_FSIZE)
    size = max(len(data or "") for path, data in before.items() if path.parts[0] == name)
    for room in {0, 1, size // 2, size // 4096 * 4096 - 1 if size > 4096 else 9, size - 40}:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            done = cli(*command, status=1)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert done.errors == [f"error: {name}: File too large"]
        assert everything() == before


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("stage", ["fsync", "rename"])
def test_a_failure_while_putting_it_in_place(cli, monkeypatch, name, stage):
    def refuse_drafts(move):
        def moved(source, target):
            if Path(source).suffix == ".part":
                raise OSError(errno.EIO, "Input/output error")
            return move(source, target)

        return moved

    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    command = *COMMANDS[name].split(), name
    cli(*command)
    before = everything()
    if stage == "fsync":
        monkeypatch.setattr(os, "fsync", fail)
    else:
        monkeypatch.setattr(os, "rename", refuse_drafts(os.rename))
        monkeypatch.setattr(os, "replace", refuse_drafts(os.replace))
    assert cli(*command, status=1).errors == [f"error: {name}: Input/output error"]
    assert everything() == before


# Runs a command, and signals itself at the first audited event of a kind that names a given text.
SIGNALLED = """
import os, runpy, sys
number, event, text, *sys.argv[1:] = sys.argv[1:]

def hook(name, arguments, sent=[]):
    if name == event and text in str(arguments[0]) and not sent:
        sent.append(True)
        os.kill(os.getpid(), int(number))

sys.addaudithook(hook)
runpy.run_module("fastex", run_name="__main__")
"""


def run_signalled(name, event, text, command):
    number = getattr(signal, name)
    done = subprocess.run(
        [sys.executable, "-c", SIGNALLED, str(number), event, text, *command],
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, "Traceback" in done.stderr) == (-number, False), done.stderr


@posix_only
@pytest.mark.parametrize(
    ("name", "signal_name", "event", "text"),
    [
        ("out.tif", "SIGINT", "import", "typer"),
        ("out.tif", "SIGINT", "import", "numba"),
        ("out.tif", "SIGINT", "shutil.copymode", ""),
        ("out.index", "SIGTERM", "shutil.copymode", ""),
        ("out.csv", "SIGHUP", "os.rename", ".part"),
        ("out.zarr", "SIGTERM", "open", "/c/0"),
    ],
)
def test_a_signal_leaves_the_old_file_and_no_draft(cli, name, signal_name, event, text):
    command = *COMMANDS[name].split(), name
    cli(*command)
    before = everything()
    run_signalled(signal_name, event, text, command)
    assert everything() == before


@posix_only
def test_a_signal_leaves_no_draft_of_the_maps_that_threads_write(cli):
    run_signalled(
        "SIGTERM", "os.rename", ".part", "predict a.segmenter textures --maps maps".split()
    )
    assert not list(Path("maps").rglob(".*"))


@posix_only
@pytest.mark.parametrize("name", ["out.index", "out.zarr"])
def test_the_next_run_clears_up_after_a_kill(cli, name):
    command = *COMMANDS[name].split(), name
    cli(*command)
    before = everything()
    run_signalled("SIGKILL", "os.rename", ".part", command)
    assert list(Path().glob(".fastex-*.lock"))
    cli(*command)
    assert everything() == before


def other_file(name):
    """A user's own file, in the format that its name says."""
    pixels, path = np.eye(9, dtype=np.uint8), Path(name)
    match path.suffix:
        case ".png" | ".tif":
            Image.fromarray(pixels).save(path)
        case ".npy":
            np.save(path, pixels)
        case ".npz":
            np.savez(path, features=pixels, columns=["area"], paths=["a.png"])
        case ".zarr":
            pytest.importorskip("zarr").save_array(name, pixels)
        case _:
            path.write_text("path,label\na.png,brick\n")


@pytest.mark.parametrize("name", COMMANDS)
def test_only_a_commands_own_output_is_replaced_without_force(cli, name):
    command = *COMMANDS[name].split(), name
    other_file(name)
    before = everything()
    assert "add --force" in cli(*command, status=1).errors[0]
    assert everything() == before
    cli(*command, "--force")
    assert everything() != before
    cli(*command)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (COMMANDS["out.index"], COMMANDS["out.model"]),
        (COMMANDS["out.model"], COMMANDS["out.index"]),
        (COMMANDS["out.model"], "index textures --features lbp --rebuild -o"),
        (COMMANDS["out.html"], COMMANDS["found.html"]),
        (COMMANDS["out.model"], COMMANDS["out.segmenter"]),
        (COMMANDS["out.csv"], COMMANDS["labels.csv"]),
        (COMMANDS["labels.csv"], COMMANDS["areas.csv"]),
        (MAP, "demo --features lbp --picture"),
    ],
)
def test_one_kind_of_output_does_not_replace_another(cli, first, second):
    name = {MAP: "a.png", COMMANDS["out.csv"]: "a.csv", COMMANDS["labels.csv"]: "a.csv"}.get(
        first, "a.html"
    )
    cli(*first.split(), name)
    assert "add --force" in cli(*second.split(), name, status=1).errors[0]
    cli(*second.split(), name, "--force")
    cli(*second.split(), name)


def test_force_replaces_no_input_and_no_plain_folder(cli):
    image = "textures/moon/16.png"
    assert "one of the inputs" in cli(*MAP.split(), image, "--force", status=1).errors[0]
    shutil.copytree("textures", "photos.zarr")
    assert "is a folder" in cli(*MAP.split(), "photos.zarr", "--force", status=1).errors[0]


@pytest.mark.parametrize("name", FEATURES)
def test_every_table_is_known_by_its_columns_until_it_is_edited(cli, name):
    tifffile.imwrite(
        "a.tif", np.array([Image.open("textures/moon/16.png")] * 2), metadata={"axes": "CYX"}
    )
    for image in ("a.tif", "textures/moon/16.png"):
        cli("extract", image, "-o", "a.csv", "--features", name)
        assert overwriting.holds(Path("a.csv"), overwriting.TABLE)
    table = Path("a.csv").read_text()
    for column in ("diagnosis", "visit_day_1"):
        Path("a.csv").write_text(table.replace("\n", f",{column}\n", 1))
        assert not overwriting.holds(Path("a.csv"), overwriting.TABLE)
