"""The image sets and their protocols. docs/benchmarks.md says where to get them."""

from typing import NamedTuple

import numpy as np

import fastex

KTH, OUTEX, WANG, BRODATZ = "kth-tips2-a-grey", "outex-tc10-part", "wang", "brodatz-13"
HISTOLOGY, EUROSAT = "histology", "eurosat-13-bands"


class Images(NamedTuple):
    paths: np.ndarray
    labels: np.ndarray
    groups: np.ndarray | None


def load(data, name, share=1.0):
    """A set's files or, to save time, a fixed random share of them."""
    folder = fastex.load_folder(data / name)
    kept = np.random.default_rng(0).random(len(folder.paths)) < share
    groups = None if folder.groups is None else folder.groups[kept]
    return Images(np.array(folder.paths)[kept], folder.labels[kept], groups)


def accuracy(images, features, classifier=None, **protocol):
    """In per cent. Groups are left out in turn, unless `protocol` says otherwise."""
    model = fastex.TextureClassifier(features, classifier=classifier)
    return 100 * fastex.evaluate(model, *images[:2], groups=images.groups, **protocol).accuracy


def precision(images, features, repeats=1, **options):
    """Of the top 20, in per cent."""
    index = fastex.TextureIndex(features, **options)
    return 100 * fastex.evaluate(index, *images[:2], repeats=repeats).precision_at_k
