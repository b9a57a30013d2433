"""``python -m bench.accuracy DATA TABLE...`` prints tables of accuracy on the four sets."""

import argparse
import contextlib
from pathlib import Path

import numpy as np
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

import fastex
from fastex.features.registry import FEATURES, make_features

from . import peers, sets
from .sets import BRODATZ, KTH, OUTEX, WANG
from .timing import best_times, figure, header, one_thread, row

COLUMNS = "KTH-TIPS2-a", "Outex, turned", "Wang, top 20", "Brodatz, top 20"


def invariant(features):
    """The rotation-invariant form, if there is one."""
    if "turned_edges" not in (getattr(features, "parts", None) or ["turned_edges"]):
        return features
    with contextlib.suppress(ValueError):
        return make_features(features, rotation_invariant=True)
    return features


def scores(data, features, repeats=1, kth_share=1.0, **index):
    yield sets.accuracy(sets.load(data, KTH, kth_share), features, repeats=repeats)
    yield sets.accuracy(
        sets.load(data, OUTEX), invariant(features), train_group="deg000", repeats=repeats
    )
    yield sets.precision(sets.load(data, WANG), features, repeats, **index)
    yield sets.precision(sets.load(data, BRODATZ), invariant(features), repeats, **index)


def percents(values):
    return [f"{value:.1f}" for value in values]


def default(data):
    """The mean of three seeds."""
    print(header("features", *COLUMNS))
    print(row('"default"', *(f"{value:.2f}" for value in scores(data, "default", repeats=3))))


def features(data):
    print(header("features", *COLUMNS))
    for name in list(FEATURES)[1:]:
        print(row(f'"{name}"', *percents(scores(data, name))), flush=True)


def network(data):
    print(header("features", *COLUMNS))
    results = []
    for name in (KTH, OUTEX, WANG, BRODATZ):
        paths, labels, groups = sets.load(data, name)
        vectors = peers.dinov2("bfloat16")(paths)
        if name in (KTH, OUTEX):
            splits = (
                LeaveOneGroupOut()
                if name == KTH
                else [(np.flatnonzero(groups == "deg000"), np.flatnonzero(groups != "deg000"))]
            )
            results.append(
                cross_val_score(
                    fastex.LinearSVM(), vectors, labels, groups=groups, cv=splits
                ).mean()
            )
        else:
            found = fastex.nearest(vectors, vectors, 20, metric="cosine")[1]
            results.append(np.mean(labels[found] == labels[:, None]))
    print(row("DINOv2-small", *percents(100 * np.array(results))))


def times(data):
    """From a KTH file to its prediction, on one thread."""
    paths, labels, _ = sets.load(data, KTH, 0.03)
    print(header("features", "ms an image"))
    with one_thread():
        for name in FEATURES:
            model = fastex.TextureClassifier(name).fit(paths, labels)
            (seconds,) = best_times([lambda model=model: model.predict(paths)], 0.5)
            print(row(f'"{name}"', figure(1000 * seconds / len(paths))))
        with contextlib.suppress(ImportError):
            for precision in ("float32", "bfloat16"):
                embed = peers.dinov2(precision)
                (seconds,) = best_times([lambda embed=embed: embed(paths[:8])])
                print(row(f"DINOv2-small, {precision}", figure(1000 * seconds / 8)))


def ablation(data):
    """One seed, and a third of KTH."""
    parts = "edges", "turned_edges", "colour"
    variants = {"all": {}} | {
        f"no {one}": {"parts": [p for p in parts if p != one]} for one in parts
    }
    print(header("default features", *COLUMNS))
    for name, options in (variants | {"one scale": {"n_scales": 1}}).items():
        print(
            row(name, *percents(scores(data, fastex.TextureEmbedding(**options), kth_share=1 / 3))),
            flush=True,
        )


def search(data):
    """Precision on Wang for every fifth image, as a stored query and as one from outside."""
    paths, labels, _ = sets.load(data, WANG)
    is_query, every = np.arange(len(paths)) % 5 == 0, np.ones(len(paths), bool)
    print(header("index", "query", "by cosine", "re-ranked"))
    for name, learnt, stored in [
        ("all images", every, every),
        ("the other four fifths", ~is_query, ~is_query),
        ("the same, begun with 40", np.arange(len(paths)) % 25 == 1, ~is_query),
    ]:
        index, later = fastex.TextureIndex().fit(paths[learnt]), stored & ~learnt
        known = np.append(labels[learnt], labels[later])
        index.add(paths[later])
        results, skip = [], int(stored.all())  # A stored query's own match is not counted.
        for is_reranked in (False, True):
            index.is_reranked_ = is_reranked
            found = index.search(paths[is_query], 19 + skip)[1][:, skip:]
            results.append(100 * np.mean(labels[is_query] == known[found].T))
        print(row(name, "stored" if skip else "outside", *percents(results)), flush=True)


def few(data):
    """Three training images a class, over five draws."""
    print(header("three images a class", "KTH-TIPS2-a", "Outex, turned", "Wang"))
    for name in ("default", "dmd", "lbp"):
        results = [
            sets.accuracy(sets.load(data, one, share), form(name), train_per_class=3, repeats=5)
            for one, share, form in [(KTH, 0.1, str), (OUTEX, 0.3, invariant), (WANG, 0.3, str)]
        ]
        print(row(f'"{name}"', *percents(results)), flush=True)


def mosaic(data):
    """Segment a mosaic of Brodatz tiles that were not trained on."""
    paths, labels, _ = sets.load(data, BRODATZ)
    order = np.random.default_rng(0).permutation(len(paths))
    layout, train = order[:144].reshape(12, 12), order[144:400]
    image = np.block([[fastex.read_image(paths[i]) for i in line] for line in layout])
    model = fastex.TextureClassifier().fit(paths[train], labels[train])
    print(header("window", "windows inside one tile", "right"))
    for window in (64, 32):
        found = model.segment(image, window=window, step=32)
        inside = np.flatnonzero(np.arange(len(found)) * 32 % 128 <= 128 - window)
        is_right = found[np.ix_(inside, inside)] == labels[layout[np.ix_(inside // 4, inside // 4)]]
        print(row(window, is_right.size, f"{is_right.mean():.1%}"))


TABLES = {
    one.__name__: one for one in (default, features, network, times, ablation, search, few, mosaic)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("tables", nargs="+", choices=TABLES)
    arguments = parser.parse_args()
    for table in arguments.tables:
        TABLES[table](arguments.data)
        print(flush=True)
