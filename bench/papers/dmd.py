"""``python -m bench.papers.dmd DATA [SHARE]`` runs the DMD paper's experiments.

SHARE is the part of each set's images to use, by default all.
"""

import functools
import sys
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA

import fastex

from .. import peers, sets
from ..timing import header, row
from . import beside

PATCHES = 9, 11, 13, 15
PRINTED_KTH = [
    (73.45, 74.75, 73.99, 74.10),
    (76.62, 76.69, 77.71, 76.63),
    (76.24, 77.55, 78.04, 78.02),
    (76.91, 77.89, 77.90, 78.43),
    (75.03, 76.70, 77.58, 78.54),
]
PRINTED_BRODATZ = [
    (98.96, 99.24, 99.22, 99.24),
    (98.71, 99.18, 99.32, 99.26),
    (98.81, 99.12, 99.18, 98.98),
    (98.30, 98.89, 98.81, 98.59),
    (96.82, 98.05, 98.20, 98.32),
]
QUICK = {"max_samples": 100_000, "max_iter": 15}  # A vocabulary in a tenth of the time.
dmd = functools.partial(fastex.DMDFisher, **QUICK)


def lhs():
    """The differences of a pixel's eight neighbours from it, under the same Fisher vector."""
    pairs = [[(y, x), (1, 1)] for y, x in np.ndindex(3, 3) if (y, x) != (1, 1)]
    return dmd(pattern=fastex.DMDPattern(pairs, None, patch_size=3, block_size=1), step=2)


class SiftFisher(TransformerMixin, BaseEstimator):
    """Dense SIFT on DMD's grid, reduced to 40 by PCA, under the same Fisher vector."""

    def fit(self, X, y):
        sample = [self._describe(X[i]) for i in range(0, len(X), len(X) // 100 + 1)]
        self.pca_ = PCA(40, random_state=0).fit(np.concatenate(sample)[::5])
        self.encoder_ = fastex.FisherVector(**QUICK).fit([*map(self.pca_.transform, sample)])
        return self

    def transform(self, X):
        return np.vstack(
            [self.encoder_.transform([self.pca_.transform(self._describe(x))]) for x in X]
        )

    def _describe(self, image):
        return _sift(image.shape)(image)


_sift = functools.cache(peers.opencv_sift)


def main(data, share):
    kth, brodatz = sets.load(data, sets.KTH, share), sets.load(data, sets.BRODATZ, share)
    on_kth = functools.partial(sets.accuracy, kth)
    on_brodatz = functools.partial(sets.accuracy, brodatz._replace(groups=None), n_folds=2)

    for parameter, printed in [
        ("n_components", {10: 76.83, 20: 77.23, 30: 77.87, 40: 78.54, 50: 77.67, None: 77.31}),
        ("n_gaussians", {32: 76.26, 64: 77.19, 96: 77.89, 128: 78.54}),
    ]:
        print(header(f"`{parameter}`", *printed))
        cells = (beside(on_kth(dmd(**{parameter: value})), one) for value, one in printed.items())
        print(row("KTH-TIPS2-a", *cells), end="\n\n", flush=True)

    for name, measure, table in [
        ("KTH-TIPS2-a", on_kth, PRINTED_KTH),
        ("Brodatz", on_brodatz, PRINTED_BRODATZ),
    ]:
        print(header(name, *(f"patch {patch}" for patch in PATCHES)))
        for block, printed in enumerate(table, 1):
            ours = (measure(dmd(patch_size=patch, block_size=block)) for patch in PATCHES)
            print(row(f"block {block}", *map(beside, ours, printed, strict=True)), flush=True)
        print()

    print(header("method", "KTH-TIPS2-a", "Brodatz"))
    for name, features, svm, printed in [
        ("LBP", "lbp", None, (69.8, 87.2)),
        ("LTP", "ltp", None, (71.3, 95.0)),
        ("LHS", lhs(), None, (73.0, 99.3)),
        ("dense SIFT", SiftFisher(), fastex.LinearSVM(), (None, None)),
        ("DMD", dmd(), None, (78.5, 99.3)),
    ]:
        print(
            row(
                name,
                *map(
                    beside, (on_kth(features, svm), on_brodatz(features, svm)), printed, strict=True
                ),
            ),
            flush=True,
        )

    print("\n" + header("training images a class", 3, 23, 46))
    for name, images in [("KTH-TIPS2-a", kth), ("Brodatz", sets.load(data, sets.BRODATZ))]:
        for method, features in [("LBP", "lbp"), ("DMD", dmd())]:
            ours = (
                sets.accuracy(images, features, train_per_class=n, repeats=3) for n in (3, 23, 46)
            )
            print(row(f"{name}, {method}", *map(beside, ours)), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 1.0)
