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


@pytest.mark.parametrize(
    "names",
    [
        ("train", "val", "test"),
        ("Training", "Validation", "Testing"),
        ("seg_train", "valid_set", "testset"),
    ],
)
@pytest.mark.parametrize("layout", ["{part}/{label}/1.png", "{label}/{part}/1.png"])
def test_parts(tmp_path, names, layout):
    touch(tmp_path, *(layout.format(part=part, label=label) for part in names for label in "ab"))
    folder = fastex.load_folder(tmp_path)
    assert (len(folder.paths), set(folder.labels)) == (6, {"a", "b"})
    for name, part in zip(names, ("train", "validation", "test"), strict=True):
        assert [name in path.parts for path in folder.part(part).paths] == [True, True]


def test_a_class_may_be_called_train(tmp_path):
    touch(tmp_path, "train/1.png", "bus/1.png", "test_tube/1.png")
    folder = fastex.load_folder(tmp_path)
    assert (folder.parts, folder.labels.tolist()) == (None, ["bus", "test_tube", "train"])


@pytest.mark.parametrize(
    ("folders", "parts"),
    [
        (["trainval", "test"], {"train", "test"}),
        (["train_val", "test"], {"train", "test"}),
        (["training", "validation", "evaluation"], {"train", "validation", "test"}),
        (["train", "eval", "test"], {"train", "validation", "test"}),
        (["val", "test"], {"validation", "test"}),
        (["seg_train/seg_train", "seg_test/seg_test"], {"train", "test"}),
        (["train/images"], {"train"}),
        (["TRAINset", "TESTset"], {"train", "test"}),
        (["mask_train", "mask_test"], {"train", "test"}),
        (["train", "test_with_labels"], {"train", "test"}),
    ],
)
def test_other_spellings_of_parts(tmp_path, folders, parts):
    touch(tmp_path, *(f"{folder}/{label}/1.png" for folder in folders for label in "ab"))
    found = fastex.load_folder(tmp_path)
    assert (set(found.parts), set(found.labels), found.groups) == (parts, {"a", "b"}, None)


def test_kinds_of_train_are_classes(tmp_path):
    touch(tmp_path, "freight_train/s1/1.png", "passenger_train/s2/1.png")
    assert fastex.load_folder(tmp_path).parts is None
    touch(tmp_path, "road/car/1.png", "road/train/steam/1.png", "road/train/diesel/1.png")
    assert fastex.load_folder(tmp_path / "road").labels.tolist() == ["car", "train", "train"]


@pytest.mark.parametrize(
    ("trained", "others"),
    [
        (["train_set/{}"], ["pred"]),
        (["train/{}", "train_aug/{}"], []),
        (["TrainSplit/{}"], ["TestSplit/{}"]),
        (["train/{}"], ["train_masks/{}", "test/{}"]),
        (["train/images/{}"], ["train/masks/{}", "test/images/{}"]),
        (["{}/train"], ["{}/test", "a/extra"]),
    ],
)
def test_what_lies_beside_the_training_images_is_left_out(tmp_path, trained, others):
    def files(folders):
        return {f"{folder.format(label)}/1.png" for folder in folders for label in "ab"}

    touch(tmp_path, *files(trained + others))
    found = fastex.load_folder(tmp_path).part("train", "validation")
    assert set(found.paths) == {tmp_path / name for name in files(trained)}
    assert set(found.labels) == {"a", "b"}


def test_groups_lie_below_parts(tmp_path):
    touch(tmp_path, "a/train/s1/1.png", "a/test/s2/1.png", "b/train/s3/1.png", "b/test/s4/1.png")
    assert sorted(fastex.load_folder(tmp_path).groups) == ["s1", "s2", "s3", "s4"]


def test_a_class_has_the_training_parts_spelling(tmp_path):
    touch(tmp_path, "train/fine/1.png", "train/Coarse/1.png", "test/Fine/1.png")
    assert fastex.load_folder(tmp_path).part("test").labels.tolist() == ["fine"]
