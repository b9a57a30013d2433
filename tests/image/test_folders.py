import pytest
from helpers import posix_only

import fastex


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_labels_and_groups(tmp_path):
    touch(tmp_path, "b/two/1.png", "a/one/2.TIF", "a/one/1.jpeg")
    folder = fastex.load_folder(tmp_path)
    assert [path.name for path in folder.paths] == ["1.jpeg", "2.TIF", "1.png"]
    assert folder.labels.tolist() == ["a", "a", "b"]
    assert folder.groups.tolist() == ["one", "one", "two"]
    assert fastex.load_folder(tmp_path / "a").groups is None
    assert fastex.load_folder(tmp_path / "a/one").labels is None


@posix_only
def test_clutter_and_link_loops_are_passed_over(tmp_path):
    touch(tmp_path, "cafe\u0301/木 1.PNG", ".DS_Store", "README.md", ".git/x.png")
    touch(tmp_path, "cafe\u0301/._1.png", "cafe\u0301/Thumbs.db", "__MACOSX/a/1.png")
    (tmp_path / "cafe\u0301/loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    folder = fastex.load_folder(tmp_path)
    assert [path.name for path in folder.paths] == ["木 1.PNG"]
    assert folder.labels.tolist() == ["café"]


def test_an_empty_folder_is_named(tmp_path):
    with pytest.raises(ValueError, match=f"{tmp_path.name}: no image files"):
        fastex.load_folder(tmp_path)
