"""The models that are frozen for each format version, and the questions that they are asked.

``python tests/frozen_answers.py FILE.zip`` freezes them with whichever fastex is installed. Do so
once, when a format version is released.
"""

import contextlib
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import tifffile
from helpers import photo
from PIL import Image

import fastex
from fastex.cli.main import run

FEATURES = {
    "default": fastex.TextureEmbedding(n_gaussians=2),
    "invariant": fastex.TextureEmbedding(n_gaussians=2, rotation_invariant=True),
    "dmd": fastex.DMDFisher(n_gaussians=2, n_components=8),
    "mrrd": fastex.MRRD(mapping="uniform"),
    "lbp": fastex.LBP(),
    "lbp-grid": fastex.LBP(mapping="riu2", grid=2),
    "ltp": fastex.LTP(mapping="riu2"),
    "clbp": fastex.CLBP(),
    "radial-difference-lbp": fastex.RadialDifferenceLBP(mapping="ri"),
    "radial-mean-lbp": fastex.RadialMeanLBP(mapping="riu2"),
    "pyramid-lbp": fastex.PyramidLBP(mapping="riu2"),
    "glcm": fastex.GLCM(),
    "table": fastex.TextureTable(),
}
SKETCH_LENGTH = 12

GREY = photo("grass")[300:380, 200:290]
COLOUR = photo("astronaut")[100:180, 170:260]
INSIDE = np.hypot(*(np.indices(GREY.shape) - 42)) < 39
CUT_OUT = np.dstack([COLOUR, INSIDE * np.uint8(255)])
QUERIES = [
    GREY,
    COLOUR,
    np.ma.array(GREY, mask=~INSIDE),
    GREY[:24, :24],
    GREY * np.uint16(257),
    np.where(INSIDE, GREY / np.float32(255), np.nan),
    CUT_OUT,
    np.dstack([COLOUR, GREY]),
    "cut-out.png",
]
MAPS = [
    (GREY, {"window": 24, "step": 21}),
    (COLOUR, {"window": 48, "step": 30, "mask": INSIDE}),
    (CUT_OUT, {"window": 72}),
]


def training_set(is_colour):
    names = ("astronaut", "immunohistochemistry") if is_colour else ("brick", "grass", "gravel")
    labels = [name for name in names for _ in range(3)]
    tiles = [photo(name)[40 * i :, 30 * i :][:64, :64] for i, name in enumerate(labels)]
    return tiles, labels


def write_queries():
    """Put the files that are asked about in the current folder."""
    Image.fromarray(CUT_OUT).save("cut-out.png")
    bands = np.array([GREY, COLOUR[..., 0]], np.uint16) * 16
    tifffile.imwrite("bands.tif", bands, photometric="minisblack")


def sketch(vectors):
    """A few numbers for each vector, to which every one of its values adds."""
    places = np.arange(1, vectors.shape[-1] + 1)[:, None]
    mixes = np.cos(places**2 * np.sqrt(np.arange(2, SKETCH_LENGTH + 2) + 0.1))
    return np.arcsinh(vectors) @ mixes


def answers(path):
    """All that a saved file is asked, by name."""
    if "extract" in path.stem:
        source = "bands.tif" if "bands" in path.stem else "cut-out.png"
        assert run(["extract", source, "--model", str(path), "-o", "table.npz"]) == 0
        with np.load("table.npz") as table:
            return {"rows": sketch(table["features"]), "columns": table["columns"]}
    return model_answers(fastex.load(path))


def model_answers(model):
    if isinstance(model, fastex.TextureIndex):
        queries = QUERIES if model.channel is None else QUERIES[:-1]
        distances, indices = model.search(queries, 3)
        vectors = np.vstack([model.vectors_, model.embed(queries)])
        return {"vectors": sketch(vectors), "distances": distances, "nearest": indices[:, 0]}
    if isinstance(model, fastex.TextureClassifier):
        return {
            "scores": model.decision_function(QUERIES),
            "probabilities": model.predict_proba(QUERIES),
        } | {f"segment{i}": model.segment(x, **options) for i, (x, options) in enumerate(MAPS)}
    regions = fastex.region_features(COLOUR, INSIDE * (1 + np.tri(80, 90, dtype=int)), model)
    maps = [fastex.texture_map(x, model, **options) for x, options in MAPS]
    return {
        "vectors": sketch(model.transform(QUERIES)),
        "regions": sketch(np.column_stack([*regions.values()])),
        "columns": model.get_feature_names_out()[[0, -1]].astype(str),
    } | {f"map{i}": sketch(cells) for i, cells in enumerate(maps)}


def save_models():
    for name, features in FEATURES.items():
        fastex.save(features.fit(*training_set(is_colour=True)), f"{name}-features.fastex")
        classifier = fastex.TextureClassifier(features).fit(*training_set(is_colour=False))
        fastex.save(classifier, f"{name}-classifier.fastex")
        # A compact index holds a matrix that is too large to keep for long vectors.
        index = fastex.TextureIndex(features, compact=False).fit(training_set(is_colour=True)[0])
        fastex.save(index, f"{name}-index.fastex")

    images, labels = training_set(is_colour=True)
    others = {
        "colour-classifier": fastex.TextureClassifier(FEATURES["default"]),
        "channel-classifier": fastex.TextureClassifier("table", channel=1),
        "channel-index": fastex.TextureIndex("table", channel=2),
        "compact-index": fastex.TextureIndex(
            fastex.TextureEmbedding(n_gaussians=2, parts="colour")
        ),
    }
    for name, model in others.items():
        fastex.save(model.fit(images, labels), f"{name}.fastex")
    for name, *arguments in [
        ("extract-picture", "cut-out.png"),
        ("extract-one-of-bands", "bands.tif", "--channel", "1"),
        ("extract-all-bands", "bands.tif", "--channel", "all"),
    ]:
        assert run(["extract", *arguments, "--model", f"{name}.fastex", "-o", "table.npz"]) == 0


def freeze(target):
    with (
        zipfile.ZipFile(target, "x", zipfile.ZIP_DEFLATED, compresslevel=9) as archive,
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
    ):
        write_queries()
        save_models()
        for path in sorted(Path().glob("*.fastex")):
            add_with_answers(archive, path, answers(path))


def add_with_answers(archive, path, found):
    short = {k: v.astype("f4") if v.dtype.kind == "f" else v for k, v in found.items()}
    np.savez(path.with_suffix(".npz"), **short)
    archive.write(path)
    archive.write(path.with_suffix(".npz"))


def assert_answers(actual, frozen_path):
    with np.load(frozen_path) as frozen:
        assert actual.keys() == frozen.keys()
        for question, expected in frozen.items():
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(
                    actual[question], expected, rtol=1e-3, atol=3e-3, err_msg=question
                )
            else:
                np.testing.assert_array_equal(actual[question], expected, err_msg=question)


if __name__ == "__main__":
    freeze(sys.argv[1])
