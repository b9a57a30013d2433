"""``python -m docs.generate`` rewrites the API reference, and the pictures that need no data."""

import inspect
import re
from pathlib import Path

import numpy as np
lazy import matplotlib.pyplot as plt
lazy from PIL import Image
lazy from scipy.ndimage import gaussian_filter

import fastex
lazy from bench import photos
lazy from fastex.cli.main import run
lazy from fastex.maps.drawing.labels import Palette, with_doubt, with_labels, with_strokes

DOCS = Path(__file__).parent
# Methods that fastex's packages call on each other, and that neither users nor subclasses need.
_BETWEEN_PACKAGES = set(
    "band_numbers band_scales check_learnt check_scale check_state evaluation_measure fit_bands "
    "fit_plane for_parts_of learn_vocabulary misses_colour product_mapper row_measurer "
    "search_settings tabulate".split()
)


def _entry(title, item, level):
    parameters = inspect.signature(item).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    signature = re.sub(r"^\(|\)$", "", str(inspect.Signature(bare)))
    summary, _, rest = (inspect.getdoc(item) or "").partition("\n\n")
    details = f"\n\n```text\n{rest}\n```" if rest else ""
    return f"{'#' * level} {title}\n\n`{title}({signature})`\n\n{summary}{details}\n"


def api_reference():
    """Every public name, with the methods that its own class defines."""
    entries = ["# API reference\n\nThis page is generated from the docstrings.\n"]
    for name in sorted(fastex.__all__, key=str.lower):
        item = getattr(fastex, name)
        if inspect.ismodule(item) or (inspect.isclass(item) and issubclass(item, Exception)):
            entries.append(f"## {name}\n\n{inspect.getdoc(item)}\n")
            continue
        entries.append(_entry(name, item, 2))
        for method in vars(item) if inspect.isclass(item) else ():
            member = getattr(item, method)
            if (
                method[0] != "_"
                and inspect.isroutine(member)
                and callable(member)  # A cached property is not.
                and member.__doc__
                and "_request" not in method
                and method not in _BETWEEN_PACKAGES
            ):
                entries.append(_entry(f"{name}.{method}", member, 3))
    return "\n".join(entries)


def sheet(name, panels, interpolation="nearest"):
    _, axes = plt.subplots(1, len(panels), figsize=(9, 9 / len(panels) + 0.4), layout="tight")
    for axis, (title, pixels, colours) in zip(axes, panels, strict=True):
        axis.imshow(pixels, cmap=colours, interpolation=interpolation)
        axis.set_title(title, fontsize=10)
        axis.axis("off")
    plt.savefig(DOCS / "images" / name, dpi=90)


def _three_phases(side=384):
    """A made-up micrograph of a fine matrix, a lamellar phase and a coarse one, and its strokes."""
    generator = np.random.default_rng(3)

    def noise(sigma):
        smooth = gaussian_filter(generator.normal(size=(side, side)), sigma)
        return smooth / smooth.std()

    rows, cols = np.indices((side, side))
    textures = [noise(0.7), 1.3 * np.sin(0.7 * rows + 0.5 * cols + 4 * noise(20)), noise(2)]
    depths = np.array([noise(32) for _ in textures])
    phases = depths.argmax(axis=0)
    pixels = 128 + 30 * np.choose(phases, textures) + 6 * noise(0)

    # Each phase gets a wavy stroke at its three innermost places.
    strokes = np.zeros((side, side), np.uint8)
    for phase in range(len(textures)):
        inside = np.pad(phases[20:-20, 20:-20] == phase, 20)
        room = gaussian_filter(inside.astype(float), 16)
        for _ in range(3):
            row, col = np.unravel_index(room.argmax(), room.shape)
            is_on_line = abs(rows - row - 6 * np.sin((cols - col) / 9)) < 2
            strokes[is_on_line & (abs(cols - col) < 24) & inside] = phase + 1
            room[np.hypot(rows - row, cols - col) < 90] = 0
    return np.uint8(pixels.clip(0, 255)), strokes


def strokes_picture():
    image, strokes = _three_phases()
    model = fastex.TextureSegmenter().fit([image], [strokes])
    picture = Image.fromarray(image)
    palette = Palette(model.classes_.tolist())
    confidence = model.predict_proba([image])[0].max(axis=2)
    panels = [
        ("image", picture, "gray"),
        ("strokes", with_strokes(picture, strokes, palette), None),
        ("result", with_labels(picture, model.segment(image), palette), None),
        ("where it is unsure", with_doubt(picture, confidence), None),
    ]
    sheet("strokes.png", panels, interpolation="auto")


def pictures():
    pattern, (_, axis) = (
        fastex.DMDPattern.random(),
        plt.subplots(figsize=(3.4, 3.4), layout="tight"),
    )
    centres = pattern.pairs + pattern.block_size / 2
    axis.plot(centres[..., 1].T, centres[..., 0].T, "o-", color="#0072b2", alpha=0.35, markersize=4)
    for row, col in pattern.pairs[np.ptp(pattern.pairs, axis=1).sum(axis=1).argmax()]:
        axis.add_patch(plt.Rectangle((col, row), 5, 5, color="#e69f00", alpha=0.4))
    axis.set(xlim=(0, 15), ylim=(15, 0), aspect=1, title="One pair's blocks are shaded")
    plt.savefig(DOCS / "images/pattern.png", dpi=90)

    image = photos.photo("gravel")[:96, :96]
    maps = [
        (f"MRRD, radii {radii}", codes, "viridis")
        for radii, codes in zip(("1, 2", "2, 1"), fastex.mrrd(image), strict=True)
    ]
    sheet(
        "codes.png",
        [
            ("gravel", image, "gray"),
            ("LBP, riu2", fastex.lbp(image, mapping="riu2"), "viridis"),
            *maps,
        ],
    )

    tiles, query = photos.tiles(60, side=96)[0], photos.tiles(1, side=96, seed=1)[0]
    (distances,), (found,) = fastex.TextureIndex().fit(tiles).search(query, 6)
    matches = [(f"{d:.3f}", tiles[i], "gray") for d, i in zip(distances, found, strict=True)]
    sheet("search.png", [("query", query[0], "gray"), *matches])
    run(["demo", "--force", "--picture", str(DOCS / "images/mosaic.png")])


if __name__ == "__main__":
    (DOCS / "api.md").write_text(api_reference(), encoding="utf-8")
    pictures()
    strokes_picture()
