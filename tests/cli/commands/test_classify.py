import shutil

import numpy as np
import pytest
from helpers import posix_only
from PIL import Image

import fastex

QUICK = "--features", "dmd", "--set", "n_gaussians=8"


def test_demo(cli):
    assert cli("demo", "--json").json["accuracy"] > 0.9


def test_train_then_predict(cli, folder, tmp_path):
    cli("train", folder, "-o", tmp_path / "model", *QUICK, "--set", "C=3")
    assert fastex.load(tmp_path / "model").classifier_.C == 3
    rows = cli("predict", tmp_path / "model", folder, "--json").json["predictions"]
    assert [row["label"] for row in rows] == fastex.load_folder(folder).labels.tolist()
    table = cli("predict", tmp_path / "model", folder / "moon/16.png").out
    assert table.splitlines()[1].split()[:2] == [str(folder / "moon/16.png"), "moon"]


def test_evaluate_prints_folds_and_classes(cli, folder):
    out = cli("evaluate", folder, *QUICK).out
    assert all(word in out for word in ("fold 5", "brick", "balanced accuracy"))
    result = cli("evaluate", folder, *QUICK, "--train-per-class", 3, "--repeats", 2, "--json").json
    assert result["accuracy"] > 0.9
    assert [fold["n_train"] for fold in result["folds"]] == [9, 9]


@posix_only
def test_names_stay_text_in_the_report_and_the_terminal(cli, folder, tmp_path):
    shutil.copy(folder / "moon/16.png", folder / "brick/<img src=x>.png")
    (folder / "brick").rename(folder / "<script>[bold]\x1b[2J")
    out = cli("evaluate", folder, *QUICK, "--report", tmp_path / "page.html").out
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert r"<script>[bold]\x1b[2J" in out
    assert "&lt;script&gt;" in page
    assert "data:image/jpeg" in page
    assert "<script" not in page
    assert "<img src=x" not in page


def test_bad_files_are_listed_and_the_rest_is_done(cli, folder, tmp_path):
    (folder / "moon/cut.png").write_bytes((folder / "moon/16.png").read_bytes()[:300])
    Image.fromarray(np.zeros((9, 9), np.uint8)).save(folder / "grass/tiny.png")
    for command in [
        ("train", folder, "-o", tmp_path / "model", *QUICK),
        ("evaluate", folder, *QUICK),
        ("predict", tmp_path / "model", folder),
    ]:
        done = cli(*command, "--json", status=1)
        small, cut = sorted(done.errors)
        assert "tiny.png: is 9×9 pixels, smaller than the 15×15 patch" in small
        assert "cut.png: is cut off" in cut
    assert len(done.json["predictions"]) == 24


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate empty", "empty: no image files"),
        ("evaluate absent", "absent: No such file"),
        ("evaluate textures/moon", "has no class folders"),
        ("evaluate single", "single: has only one class, 'moon'"),
        ("evaluate textures --features dmd --set step=0", "step must be an integer from 1"),
        ("evaluate textures --features dmd --set patch_size=99", "smaller than the 99×99 patch"),
        ("evaluate textures --set colours=3", "--set colours: no such parameter"),
        ("evaluate textures --jobs 0", "n_jobs"),
        ("evaluate textures --repeats x", "--repeats"),
        ("train textures -o textures/moon/16.png", "is one of the inputs"),
        ("train textures -o single/moon/16.png", "is not a fastex classifier"),
        ("train textures -o absent/model", "cannot be written"),
        ("predict textures/moon/16.png textures", "16.png: is not a fastex model"),
    ],
)
def test_a_mistake_is_one_line(cli, folder, monkeypatch, arguments, message):
    monkeypatch.chdir(folder.parent)
    (folder.parent / "empty").mkdir()
    shutil.copytree(folder / "moon", "single/moon")
    (line,) = cli(*arguments.split(), status=2 if "--repeats" in arguments else 1).errors
    assert message in line
