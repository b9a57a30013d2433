"""``python -m bench.robustness DATA [TABLE...]`` prints how the default copes with another camera.

With no table named, it prints all but ``network``, which needs PyTorch and a download.
"""

import argparse
import functools
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fastex
from fastex.classify.familiarity import UNFAMILIAR
from fastex.image.checked import CheckedImage, Planes
from fastex.image.shifts import SHIFTS, shifted

from . import peers, sets
from .sets import BRODATZ, EUROSAT, HISTOLOGY, KTH, OUTEX, WANG
from .timing import header, row

# Weak, usual and strong.
STRENGTHS = {
    "blur": (0.5, 1.0, 1.5),
    "exposure": (1.3, 0.5, 0.3),
    "gamma": (0.8, 1.5, 0.5),
    "uneven light": (0.25, 0.5, 0.75),
    "noise": (4.0, 8.0, 14.0),
    "JPEG": (75.0, 40.0, 20.0),
    "zoom": (1.2, 1.5, 0.6),
}
LEVELS = "weak", "usual", "strong"
TITLES = {
    KTH: "KTH-TIPS2-a",
    HISTOLOGY: "histology",
    OUTEX: "Outex",
    WANG: "Wang",
    BRODATZ: "Brodatz",
    EUROSAT: "EuroSAT",
}
SHIFTED_SETS = KTH, HISTOLOGY, OUTEX, WANG
TRAIN_PER_CLASS = 10
TEST_IMAGES = 120
STRANGERS_PER_SET = 30
SURE = 0.9
DRAWS = 3


def shift_all(images, name, strength):
    generator = np.random.default_rng(1)
    planes = (Planes([CheckedImage(image, None)]) for image in images)
    return [shifted(one, name, strength, generator)[0].array for one in planes]


def read(paths):
    return [fastex.read_image(path) for path in paths]


@functools.cache
def draw(data, name, seed):
    """Ten training images a class, or half of a small class, and some of the rest to test on."""
    paths, labels, groups = sets.load(data, name)
    generator = np.random.default_rng(seed)
    is_usable = groups == "deg000" if name in (OUTEX, BRODATZ) else True
    classes = np.unique(labels)
    train, test = [], []
    for label in classes:
        members = generator.permutation(np.flatnonzero((labels == label) & is_usable))
        n_train = min(TRAIN_PER_CLASS, len(members) // 2)
        train += list(members[:n_train])
        test += list(members[n_train:][: TEST_IMAGES // len(classes)])
    return read(paths[train]), labels[train], read(paths[test]), labels[test]


@functools.cache
def fitted(data, name, seed):
    train, labels, _, _ = draw(data, name, seed)
    return fastex.TextureClassifier(random_state=seed).fit(train, labels)


def judged(model, images, labels):
    """Which images are right, and which are wrong at a high confidence."""
    probabilities = model.predict_proba(images)
    is_right = model.classes_[probabilities.argmax(axis=1)] == labels
    return is_right, ~is_right & (probabilities.max(axis=1) > SURE)


def losses(model, images, labels, levels):
    """For each level: clean accuracy, points lost to each kind, and the share sure but wrong."""
    clean = judged(model, images, labels)[0].mean()
    for level in levels:
        found = [
            judged(model, shift_all(images, name, strengths[level]), labels)
            for name, strengths in STRENGTHS.items()
        ]
        lost = [clean - is_right.mean() for is_right, _ in found]
        yield 100 * np.array([clean, *lost, np.mean([is_sure for _, is_sure in found])])


def print_losses(title, figures):
    clean, *lost, sure_but_wrong = figures
    cells = clean, *lost, np.mean(lost), np.max(lost), sure_but_wrong
    print(row(title, *(f"{cell:.1f}" for cell in cells)), flush=True)


def losses_header():
    return header("set", "clean", *SHIFTS, "mean", "worst", f"wrong over {SURE}")


def shifts(data):
    print(losses_header())
    for name in SHIFTED_SETS:
        by_draw = [
            list(losses(fitted(data, name, seed), *draw(data, name, seed)[2:], range(len(LEVELS))))
            for seed in range(DRAWS)
        ]
        for level, figures in zip(LEVELS, np.mean(by_draw, axis=0), strict=True):
            print_losses(f"{TITLES[name]}, {level}", figures)


def network(data):
    """DINOv2-small under the same SVM, at the usual strengths, on the first draw."""
    print(losses_header())
    for name in (KTH, HISTOLOGY):
        train, labels, test, truth = draw(data, name, 0)
        model = make_pipeline(FunctionTransformer(peers.dinov2("float32")), fastex.LinearSVM())
        (figures,) = losses(model.fit(train, labels), test, truth, [LEVELS.index("usual")])
        print_losses(f"{TITLES[name]}, DINOv2-small", figures)


def strangers(data, name, seed):
    """Pictures from each of the other grey and colour sets."""
    generator = np.random.default_rng(seed)
    others = [sets.load(data, other).paths for other in SHIFTED_SETS if other != name]
    return [*read(generator.choice(paths, STRANGERS_PER_SET, replace=False)) for paths in others]


def left_out_auroc(data, name, seed):
    """How well familiarity tells the classes that were trained on from a fifth that were not."""
    train, labels, test, truth = draw(data, name, seed)
    classes = np.random.default_rng(seed).permutation(np.unique(labels))
    left_out = classes[: max(1, len(classes) // 5)]
    known = np.flatnonzero(~np.isin(labels, left_out))
    model = fastex.TextureClassifier(random_state=seed)
    model.fit([train[index] for index in known], labels[known])
    return roc_auc_score(~np.isin(truth, left_out), model.familiarity(test))


def familiarity(data):
    columns = "clean: mean confidence", "clean: unfamiliar", f"strangers over {SURE}"
    print(header("set", *columns, "strangers unfamiliar", "left-out class, AUROC"))
    for name in TITLES:
        by_draw = []
        for seed in range(DRAWS):
            model = fitted(data, name, seed)
            clean = model.assess(draw(data, name, seed)[2])
            of_strangers = [np.nan, np.nan]  # No other set has its bands.
            if name != EUROSAT:
                strange = model.assess(strangers(data, name, seed))
                of_strangers = [np.mean(strange.confidence > SURE), strange.is_unfamiliar.mean()]
            of_clean = [clean.confidence.mean(), clean.is_unfamiliar.mean()]
            by_draw.append([*of_clean, *of_strangers, left_out_auroc(data, name, seed)])
        cells = [f"{cell:.1f}".replace("nan", "") for cell in 100 * np.mean(by_draw, axis=0)]
        print(row(TITLES[name], *cells), flush=True)

    print("\n" + header("trained on half of a set", "clean: unfamiliar", f"strangers over {SURE}"))
    for name in (KTH, HISTOLOGY, WANG):
        paths, labels, _ = sets.load(data, name)
        is_train = np.random.default_rng(0).random(len(paths)) < 0.5
        model = fastex.TextureClassifier().fit(paths[is_train], labels[is_train])
        flagged = np.mean(model.familiarity(paths[~is_train]) < UNFAMILIAR)
        sure = np.mean(model.predict_proba(strangers(data, name, 0)).max(axis=1) > SURE)
        print(row(TITLES[name], f"{100 * flagged:.1f}", f"{100 * sure:.1f}"), flush=True)


def clean(data):
    """Each set's own protocol."""
    turned = fastex.TextureEmbedding(rotation_invariant=True)
    measures = {
        "KTH-TIPS2-a": lambda: sets.accuracy(sets.load(data, KTH), "default"),
        "histology": lambda: sets.accuracy(sets.load(data, HISTOLOGY), "default", repeats=3),
        "Wang, top 20": lambda: sets.precision(sets.load(data, WANG), "default"),
        "Outex, turned": lambda: sets.accuracy(
            sets.load(data, OUTEX), turned, train_group="deg000"
        ),
        "EuroSAT, 13 bands": lambda: sets.accuracy(sets.load(data, EUROSAT), "default", repeats=3),
        "Brodatz, top 20": lambda: sets.precision(sets.load(data, BRODATZ), turned),
    }
    print(header("set", "per cent"))
    for title, measure in measures.items():
        print(row(title, f"{measure():.1f}"), flush=True)


def search(data):
    """The share of shifted copies whose first match is their original."""
    print(header("index", *SHIFTS))
    for name in SHIFTED_SETS:
        paths = sets.load(data, name).paths
        index = fastex.TextureIndex().fit(paths)
        originals = np.random.default_rng(0).choice(len(paths), TEST_IMAGES, replace=False)
        images = read(paths[originals])
        shares = [
            np.mean(index.search(shift_all(images, kind, shift.usual), 1)[1][:, 0] == originals)
            for kind, shift in SHIFTS.items()
        ]
        cells = (f"{100 * share:.0f}" for share in shares)
        print(row(f"{TITLES[name]}, {len(paths):,} images", *cells), flush=True)


TABLES = {one.__name__: one for one in (shifts, familiarity, clean, search, network)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("tables", nargs="*", choices=TABLES)
    arguments = parser.parse_args()
    for table in arguments.tables or list(TABLES)[:-1]:
        TABLES[table](arguments.data)
        print(flush=True)
