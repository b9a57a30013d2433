"""Every example in the README and the manual runs."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from helpers import photo, striped_mosaic
from PIL import Image

from fastex.cli.main import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(
        r"^```(python|console)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
    )


def write_sample(root):
    """Two images with their true labels, and strokes on the first."""
    first, second = striped_mosaic(0), striped_mosaic(1)
    for place, name in enumerate(["images", "labels", "scribbles"]):
        (root / name).mkdir(parents=True)
        Image.fromarray(first[place]).save(root / name / "a.png")
        if name != "scribbles":
            Image.fromarray(second[place]).save(root / name / "b.png")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_examples_run(page, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    Image.fromarray(photo("brick")[:128, :128]).save("photo.png")
    write_sample(Path("sample"))
    names = {"__name__": "example"}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                assert run(shlex.split(line.removeprefix("$ fastex "))) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_reference_is_current():
    expected = runpy.run_path(str(ROOT / "docs/generate.py"))["api_reference"]()
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == expected, "python -m docs.generate"
