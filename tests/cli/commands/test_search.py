import shutil

from fastex.io import reading


def test_index_then_search(cli, folder, tmp_path):
    index, query, page = tmp_path / "index", folder / "grass/09.png", tmp_path / "page.html"
    cli("index", folder, "-o", index, "--features", "mrrd")
    matches = cli("search", index, query, "-k", 5, "--json", "--report", page).json["matches"]
    assert (matches[0]["path"], matches[0]["distance"]) == (str(query.resolve()), 0)
    assert ["grass" in match["path"] for match in matches] == [True] * 5
    assert page.read_text(encoding="utf-8").count("data:image/jpeg") == 6
    assert len(cli("search", index, query, "-k", 99).out.splitlines()) == 25
    assert (
        "must end in one of .html"
        in cli("search", index, query, "--report", folder / "moon/16.png", status=1).errors[0]
    )


def test_a_second_run_reads_only_what_changed(cli, folder, tmp_path, monkeypatch):
    command, read = ("index", folder, "-o", tmp_path / "index", "--json"), []
    cli(*command, "--features", "lbp")
    (folder / "brick/00.png").rename(folder / "brick/new.png")
    shutil.copy(folder / "moon/16.png", folder / "brick/01.png")
    (folder / "brick/02.png").touch()
    opener = reading._open
    monkeypatch.setattr(
        reading, "_open", lambda path, *rest: read.append(path) or opener(path, *rest)
    )
    result = cli(*command).json
    assert (result["n_images"], result["described"], result["dropped"]) == (24, 2, 1)
    assert sorted(read) == [str(folder / "brick/01.png"), str(folder / "brick/new.png")]
    assert cli(*command, "--features", "lbp").json["described"] == 0
    assert "--rebuild" in cli(*command[:-1], "--features", "mrrd", status=1).errors[0]
    assert cli(*command, "--features", "mrrd", "--rebuild").json["described"] == 24


def test_index_does_not_replace_another_kind_of_file(cli, folder, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "not a fastex" in cli("index", folder, "-o", tmp_path / "notes", status=1).errors[0]
    assert (tmp_path / "notes").read_text() == "mine"


def test_evaluate_retrieval(cli, folder, tmp_path):
    command = "evaluate", folder, "--retrieval", "--features", "mrrd"
    assert cli(*command, "-k", 5, "--json").json["precision_at_k"] > 0.9
    out = cli(*command, "--classifier", "forest", "--report", tmp_path / "page.html").out
    assert all(word in out for word in ("Top 20", "mAP", "classifier's accuracy"))
    assert "data:image/jpeg" in (tmp_path / "page.html").read_text(encoding="utf-8")
