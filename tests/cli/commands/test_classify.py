import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import posix_only, read_csv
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


def test_evaluate_gives_the_loss_under_each_shift_in_every_form(cli, folder, tmp_path):
    command = "evaluate", folder, "--features", "lbp"
    shifts = cli(*command, "--json").json["shifts"]
    assert shifts["blur"]["loss"] > 0
    out = cli(*command, "--report", tmp_path / "page.html").out
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for shift in shifts.values():
        figures = f"{shift['accuracy']:.1%}", f"{100 * shift['loss']:.1f}"
        for text in (out, page):
            (line,) = [line for line in text.splitlines() if shift["description"] in line]
            assert all(figure in line for figure in figures)
    assert cli(*command, "--no-shifts", "--json").json["shifts"] == {}


@pytest.fixture
def stranger(cli, folder, in_scratch):
    """An image of no class, beside a `model` of the folder."""
    cli("train", folder, "-o", "model", "--features", "lbp")
    Image.fromarray(np.uint8(np.indices((64, 64)).sum(axis=0) // 2 % 2 * 200)).save("stranger.png")
    return "stranger.png"


def test_every_output_of_predict_flags_the_unfamiliar(cli, stranger):
    paths = "textures/brick/00.png", stranger
    done = cli("predict", "model", *paths, "-o", "out.csv", "--report", "page.html")
    assert [line.split()[-1] for line in done.out.splitlines()] == ["unfamiliar", "no", "yes"]

    rows = cli("predict", "model", *paths, "--json").json["predictions"]
    model = fastex.load("model")
    assert [row["unfamiliar"] for row in rows] == [False, True]
    assert [row["familiarity"] for row in rows] == pytest.approx(model.familiarity(paths))
    assert [row["confidence"] for row in rows] == pytest.approx(model.predict_proba(paths).max(1))
    assert read_csv("out.csv") == [{name: str(row[name]) for name in row} for row in rows]

    page = Path("page.html").read_text(encoding="utf-8")
    assert page.index(stranger) < page.index("00.png")
    assert page.count('class="unfamiliar"') == 1


def test_a_report_of_many_predictions_is_bounded_and_keeps_the_doubtful(cli, stranger, monkeypatch):
    monkeypatch.setattr("fastex.cli.writers.reports._MAX_THUMBNAILS", 6)
    cli("predict", "model", "textures", stranger, "--report", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert 2 <= page.count("<img") <= 6
    assert stranger in page


def test_a_model_of_format_1_leaves_the_flag_empty(cli, folder, in_scratch):
    model = Path(__file__).parents[2] / "saving/frozen/1-table-classifier.fastex"
    done = cli(
        "predict", model, folder / "moon", "-o", "out.csv", "--report", "page.html", "--json"
    )
    assert {row["unfamiliar"] for row in done.json["predictions"]} == {None}
    assert {row["unfamiliar"] for row in read_csv("out.csv")} == {""}
    assert sum("new fit" in line for line in done.errors) == 1
    assert "new fit" in Path("page.html").read_text(encoding="utf-8")


def test_no_label_is_a_formula_in_the_csv(cli, folder, in_scratch):
    for old, new in [("brick", "=1+1"), ("grass", "-5"), ("moon", "++")]:
        (folder / old).rename(folder / new)
    cli("train", folder, "-o", "model", "--features", "lbp")
    cli("predict", "model", folder, "-o", "out.csv")
    assert {row["label"] for row in read_csv("out.csv")} == {"'=1+1", "-5", "++"}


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
        ("train textures -o model --report a.html", "--report does not apply to a classifier"),
        ("predict textures/moon/16.png textures", "16.png: is not a fastex model"),
    ],
)
def test_a_mistake_is_one_line(cli, folder, monkeypatch, arguments, message):
    monkeypatch.chdir(folder.parent)
    (folder.parent / "empty").mkdir()
    shutil.copytree(folder / "moon", "single/moon")
    (line,) = cli(*arguments.split(), status=2 if "--repeats" in arguments else 1).errors
    assert message in line
