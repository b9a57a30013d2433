"""An index follows its files, learns again when it must, and loses no entry."""

import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import labelled_tiles, photo, write_raster
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from PIL import Image

import fastex
from fastex.saving import archive

pytestmark = pytest.mark.usefixtures("in_scratch")

TILES, LABELS = labelled_tiles(14)
SMALL = fastex.TextureEmbedding(n_gaussians=2)


def write(folder, tiles):
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, f"{number:02}.png") for number in range(len(tiles))]
    for path, tile in zip(paths, tiles, strict=True):
        Image.fromarray(tile).save(path)
    return paths


def contents(index):
    index = fastex.load(index) if isinstance(index, str) else index
    names = [str(Path(path).relative_to(Path.cwd().resolve()).as_posix()) for path in index.ids_]
    assert len(set(names)) == len(names)
    return dict(zip(names, map(bytes, index.vectors_), strict=True))


class IndexAgainstADictionary(RuleBasedStateMachine):
    """`files` is what is on disk, `stored` what the index should hold, and `saved` its file."""

    names = st.tuples(st.sampled_from(["a", "a/deep", "ab"]), st.sampled_from("xyz"))

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.root, self.files = Path(self.scratch.name).resolve(), {}
        self.write(("anchor", "x"), 0)
        self.index = fastex.TextureIndex("lbp").fit(list(self.files))
        self.stored, self.saved = dict(self.files), None

    def teardown(self):
        self.scratch.cleanup()

    @rule(name=names, tile=st.integers(0, 9))
    def write(self, name, tile):
        path = self.root / name[0] / f"{name[1]}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(TILES[tile]).save(path)
        self.files[str(path)] = tile

    @rule(name=names)
    def remove(self, name):
        path = self.root / name[0] / f"{name[1]}.png"
        path.unlink(missing_ok=True)
        self.files.pop(str(path), None)

    @rule()
    def update_everything(self):
        self.index.update(list(self.files))
        self.stored = dict(self.files)

    @rule(folder=st.sampled_from(["a", "a/deep", "ab"]))
    def update_one_folder(self, folder):
        def is_inside(path):
            return Path(path).is_relative_to(self.root / folder)

        inside = {path: tile for path, tile in self.files.items() if is_inside(path)}
        self.index.update(list(inside), under=self.root / folder)
        self.stored = {p: tile for p, tile in self.stored.items() if not is_inside(p)} | inside

    @precondition(lambda self: self.files.keys() - self.stored.keys())
    @rule()
    def add(self):
        path = min(self.files.keys() - self.stored.keys())
        self.index.add([path])
        self.stored[path] = self.files[path]

    @rule()
    def save(self):
        fastex.save(self.index, self.root / "index")
        self.saved = dict(self.stored)

    @precondition(lambda self: self.saved)
    @rule()
    def reload(self):
        self.index, self.stored = fastex.load(self.root / "index"), dict(self.saved)

    @invariant()
    def holds_what_the_dictionary_does(self):
        assert sorted(self.index.ids_) == sorted(self.stored)
        expected = fastex.LBP().transform([TILES[self.stored[path]] for path in self.index.ids_])
        np.testing.assert_array_equal(self.index.vectors_, expected)


TestIndexAgainstADictionary = IndexAgainstADictionary.TestCase
TestIndexAgainstADictionary.settings = settings(stateful_step_count=30)


@pytest.mark.parametrize("leaves_a_mount_point", [False, True])
def test_only_the_named_folder_changes(cli, leaves_a_mount_point):
    for name, tiles in [("a", TILES[:3]), ("b", TILES[3:6]), ("bb", TILES[6:9])]:
        write(name, tiles)
        cli("index", name, "-o", "index", "--features", "lbp")
    before, index = contents("index"), fastex.load("index")
    Path("a").rename("unplugged")
    if leaves_a_mount_point:
        Path("a").mkdir()
    write("bb", TILES[9:10])
    Path("b/00.png").unlink()
    del before["b/00.png"]
    assert cli("index", "b", "-o", "index", "--json").json["dropped"] == 1
    assert contents("index") == before
    assert contents(index.update(fastex.load_folder("b").paths)) == before
    assert index.update([]).update(["b/01.png", "bb/01.png"]).ids_.size == len(before)


def test_a_file_that_no_longer_reads_keeps_its_entry(cli):
    paths = write("a", TILES[:3])
    cli("index", "a", "-o", "index", "--features", "lbp")
    before = contents("index")
    paths[1].write_bytes(paths[1].read_bytes()[:99])
    assert "01.png: is cut off" in cli("index", "a", "-o", "index", status=1).errors[-1]
    assert contents("index") == before


def test_a_new_side_file_is_a_change():
    path = write_raster(Path("a.tif"), TILES[0])
    index = fastex.TextureIndex("lbp").fit([path])
    before = index.vectors_
    Path("a.tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1">'
        f"<NoDataValue>{TILES[0][9, 9]}</NoDataValue></PAMRasterBand></PAMDataset>"
    )
    np.testing.assert_array_equal(index.update([path]).vectors_, index.embed([path]))
    assert (index.vectors_ != before).any()


def test_files_that_an_older_release_read_differently_are_described_again(cli):
    Path("a").mkdir()
    hole = np.where(np.tri(64, k=-30, dtype=bool), np.uint8(0), TILES[0])
    write_raster("a/hole.tif", hole, nodata=0)
    tifffile.imwrite("a/plain.tif", TILES[1])
    index = fastex.TextureIndex("lbp").fit(["a/hole.tif", "a/plain.tif"])
    expected = contents(index)
    index.vectors_[0] = fastex.LBP().transform([hole])[0]
    index.files_.stamps[:, -1] = 1  # As the migration leaves them.
    fastex.save(index, "index")
    assert contents(fastex.load("index").update([])) == expected
    assert cli("index", "a", "-o", "index", "--json").json["described"] == 1
    assert contents("index") == expected
    assert not fastex.load("index").files_.is_outdated.any()


def test_commands_at_once_lose_nothing(cli):
    for number, name in enumerate("abcd"):
        write(name, TILES[6 * number :][:6])
    cli("index", "a", "-o", "index", "--features", "lbp")
    commands = [[sys.executable, "-m", "fastex", "index", name, "-o", "index"] for name in "bcd"]
    with ThreadPoolExecutor(3) as pool:
        assert [done.returncode for done in pool.map(subprocess.run, commands)] == [0, 0, 0]
    assert len(contents("index")) == 24
    assert sorted(path.name for path in Path().iterdir()) == [*"abcd", "index"]


@pytest.mark.parametrize("classifier", [None, "forest"])
def test_programs_that_loaded_one_index_keep_each_others_changes(classifier):
    a, b, c = (write(name, TILES[start::3][:12]) for start, name in enumerate("abc"))
    labels = LABELS[::3][:12]
    fastex.save(fastex.TextureIndex("table", classifier=classifier).fit(a, labels), "index")
    first, second = fastex.load("index"), fastex.load("index")
    write("a", TILES[:2])
    a[0].unlink()
    fastex.save(first.update([*a[1:], *b], [*labels[1:], *labels]), "index")
    fastex.save(second.add(c[:6], labels[:6]), "index")
    fastex.save(second.add(c[6:]), "index")
    assert contents("index") == contents(second.update([], under="a")) | contents(first)
    assert len(contents("index")) == 35
    fastex.save(first.add(TILES[:2]), "index")
    fastex.save(second.add(TILES[2:3]), "index")
    assert list(fastex.load("index").ids_).count(None) == 3


@pytest.mark.parametrize("order", [1, -1])
def test_a_merge_keeps_what_one_side_learnt_again(order):
    a, b, c = write("a", TILES[:1]), write("b", TILES[1:12]), write("c", TILES[12:14])
    fastex.save(fastex.TextureIndex("table").fit(a), "index")
    grown, other = fastex.load("index"), fastex.load("index").update(c)
    with pytest.warns(UserWarning, match="learnt again"):
        grown.update(b)
    for index in [grown, other][::order]:
        fastex.save(index, "index")
    assert contents("index") == contents(grown.add(c))


def test_another_index_replaces_a_file_as_a_whole():
    first, second = (
        fastex.TextureIndex("lbp").fit(write(n, TILES[i:][:2])) for i, n in enumerate("ab")
    )
    for index in (first, second, first):
        fastex.save(index, "index")
        assert contents("index") == contents(index)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_mapped_index_is_closed_before_it_is_replaced(monkeypatch):
    def is_mapped():
        return str(Path("index").resolve()) in Path("/proc/self/maps").read_text()

    monkeypatch.setattr(archive, "_MAPPED_BYTES", 1)
    fastex.save(fastex.TextureIndex(SMALL).fit(write("a", TILES[:3])), "index")
    index, replace, seen = fastex.load("index"), Path.replace, []
    assert is_mapped()
    monkeypatch.setattr(Path, "replace", lambda *paths: seen.append(is_mapped()) or replace(*paths))
    fastex.save(index.update([]), "index")
    assert seen == [False]
    assert contents("index") == contents(index)


def test_an_index_that_has_grown_tenfold_learns_again(cli):
    a, b = write("a", [TILES[0] // 12]), write("b", TILES[1:])
    cli("index", "a", "-o", "index", "--set", "n_gaussians=2", "--seed", 3)
    done = cli("index", "b", "-o", "index", "--json")
    assert done.json["learnt_again"]
    assert "learnt again, as it has grown from 1 to 42" in done.errors[0]
    fresh = fastex.TextureIndex(
        fastex.TextureEmbedding(n_gaussians=2, random_state=3), random_state=3
    )
    assert contents("index") == contents(fresh.fit(a + b))
    assert not cli("index", "b", "-o", "index").errors


@pytest.mark.parametrize("was_added", [False, True])
def test_colour_after_grey_is_learnt(was_added):
    grey = write("a", [np.dstack([tile] * 3) for tile in TILES[:6]])
    colour = write("b", [photo("astronaut")[:64, 64 * i :][:, :64] for i in range(2)])
    index = fastex.TextureIndex(SMALL, classifier="svm").fit(grey[:4], list("aabb"))
    assert index.update(grey, list("aabbab")).n_learnt_ == 4
    if was_added:
        index.add(colour)
    with pytest.warns(UserWarning, match="now holds colour"):
        index.update(colour)
    assert (index.features_.has_colour_, index.n_learnt_) == (True, 8)
    assert index.filing_.labels()[:6].tolist() == list("aabbab")


@pytest.mark.parametrize("damage", [shutil.rmtree, lambda a: Path(a, "00.png").write_text("x")])
def test_an_outgrown_index_stays_while_a_file_cannot_be_read(cli, damage):
    write("a", TILES[:2])
    write("b", TILES[2:])
    cli("index", "a", "-o", "index", "--features", "table")
    before = contents("index")
    damage("a")
    (line,) = cli("index", "b", "-o", "index").errors
    assert all(text in line for text in ("stays as it is", "00.png", "run fastex index"))
    assert before.items() < contents("index").items()
    assert len(contents("index")) == 42
    write("a", TILES[:2])
    assert cli("index", "b", "-o", "index", "--json").json["learnt_again"]


def test_a_bad_new_file_does_not_stop_learning_again(cli):
    write("a", TILES[:1])
    cli("index", "a", "-o", "index", "--features", "table")
    write("a", TILES[:12])[5].write_text("x")
    done = cli("index", "a", "-o", "index", "--json", status=1)
    assert (done.json["learnt_again"], done.json["n_images"]) == (True, 11)


def test_an_index_of_arrays_says_to_fit_again():
    index = fastex.TextureIndex("table").fit(TILES[:1])
    with pytest.warns(UserWarning, match="call fit"):
        assert len(index.update(write("a", TILES[1:])).ids_) == 42


@pytest.mark.parametrize("was_loaded", [False, True])
def test_a_stale_index_does_not_replace_one_that_another_process_rebuilt(was_loaded):
    index = fastex.TextureIndex("lbp").fit(write("a", TILES[:4]))
    fastex.save(index, "index")
    index = fastex.load("index") if was_loaded else index
    write("b", TILES[4:10])
    command = "index", "b", "-o", "index", "--features", "lbp", "--rebuild"
    subprocess.run([sys.executable, "-m", "fastex", *command], check=True, capture_output=True)
    fastex.save(fastex.load("index"), "index")  # That does not make it this process's work.
    with pytest.raises(ValueError, match="made anew"):
        fastex.save(index.add(TILES[:1]), "index")
    assert len(contents("index")) == 6


@pytest.mark.parametrize("is_left_empty", [False, True])
def test_only_force_drops_a_folder_that_has_gone(cli, is_left_empty):
    for name in "ab":
        write(name, TILES[:2])
        cli("index", name, "-o", "index", "--features", "lbp")
    shutil.rmtree("a")
    if is_left_empty:
        Path("a").mkdir()
    assert "add --force" in cli("index", "a", "-o", "index", status=1).errors[0]
    assert len(contents("index")) == 4
    cli("index", "a", "-o", "index", "--force")
    assert sorted(contents("index")) == ["b/00.png", "b/01.png"]


def test_one_colour_image_among_many_is_noticed():
    grey = [tile[:24, :24] for tile in TILES]
    index = fastex.TextureIndex(SMALL).fit(grey)
    assert index.add([*grey * 7, photo("astronaut")[:24, :24]]).has_new_colour_


def test_a_merge_keeps_the_limits_that_one_side_stretched():
    deep = TILES[0] * np.uint16(257)
    fastex.save(fastex.TextureIndex("glcm").fit(write("a", [deep])), "index")
    first, second = fastex.load("index"), fastex.load("index")
    fastex.save(first.add(write("b", [deep // 2])), "index")
    dim = write("c", [deep // 3, deep // 9])
    fastex.save(second.add(dim), "index")
    assert fastex.load("index").search(dim[1:], 1)[0] == 0
