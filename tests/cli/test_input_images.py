"""Which parts of a folder the commands use."""

import shutil

import pytest

import fastex


@pytest.mark.parametrize(
    ("parts", "n_trained", "fold"),
    [
        (["train"] * 4 + ["val"] * 3 + ["test"], 21, (21, 3)),
        (["train"] * 6 + ["valid"] * 2, 24, (18, 6)),
        (["train"] * 5 + ["test"] * 2 + ["unlabelled"], 15, (15, 6)),
    ],
)
def test_commands_follow_the_parts(cli, folder, tmp_path, parts, n_trained, fold):
    root, quick = tmp_path / "data", ("--features", "lbp", "--json")
    for number, path in enumerate(fastex.load_folder(folder).paths):
        (root / parts[number % 8] / path.parent.name).mkdir(parents=True, exist_ok=True)
        path.rename(root / parts[number % 8] / path.parent.name / path.name)
    trained = cli("train", root, "-o", tmp_path / "model", *quick).json
    assert (trained["n_images"], trained["classes"]) == (n_trained, ["brick", "grass", "moon"])
    (result,) = cli("evaluate", root, *quick).json["folds"]
    assert (result["n_train"], result["n_test"]) == fold
    (result,) = cli("evaluate", root, *quick, "--train-per-class", 2).json["folds"]
    assert (result["n_train"], result["n_test"]) == (6, fold[1])
    assert len(cli("predict", tmp_path / "model", root, "--json").json["predictions"]) == 24
    assert cli("index", root, "-o", tmp_path / "index", *quick).json["n_images"] == 24


def test_a_test_part_of_unknown_images_is_not_tested_on(cli, folder, tmp_path):
    shutil.copytree(folder / "moon", tmp_path / "data/test/unknown")
    folder.rename(tmp_path / "data/train")
    result = cli("evaluate", tmp_path / "data", "--features", "lbp", "--json").json
    assert (result["protocol"], len(result["classes"])) == ("5 stratified folds", 3)


def test_a_validation_part_with_no_classes_is_not_trained_on(cli, folder, tmp_path):
    shutil.copytree(folder / "moon", tmp_path / "data/val/images")
    folder.rename(tmp_path / "data/train")
    done = cli("train", tmp_path / "data", "-o", tmp_path / "model", "--features", "lbp", "--json")
    assert done.json["n_images"] == 24
    assert "Left out 8 images" in done.errors[0]
