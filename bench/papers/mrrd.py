"""``python -m bench.papers.mrrd DATA`` runs the MRRD-LBP paper's experiments."""

import sys
from pathlib import Path

import numpy as np
import pywt

import fastex
from fastex import MRRD

from .. import sets
from ..timing import best_times, figure, header, one_thread, row
from . import beside

WAVELETS = "haar", "db6", "coif4", "sym4", "bior2.4"
PRINTED_DISTANCES = {  # On Wang. The paper's Bray-Curtis is the Canberra distance.
    "d1": (79.58, 80.39, 83.83, 86.36, 83.9),
    "euclidean": (75.43, 78.47, 81.45, 82.47, 80.13),
    "square_chord": (77.55, 73.47, 72.14, 76.13, 76.36),
    "chebyshev": (78.15, 79.15, 81.4, 85.14, 82.14),
    "canberra": (None,) * 5,
}


class WaveletOfLBP:
    """GLCM statistics of the four Haar bands of the LBP map."""

    def fit_transform(self, paths):
        def describe(path):
            image = np.atleast_3d(fastex.read_image(path)).max(axis=2)
            low, details = pywt.dwt2(fastex.lbp(image), "haar")
            return np.ravel(
                [fastex.haralick(band, levels=32).mean(axis=0) for band in (low, *details)]
            )

        vectors = np.array([describe(path) for path in paths])
        return (vectors - vectors.min(axis=0)) / np.ptp(vectors, axis=0)


VARIANTS = {  # With the printed figures for Wang, Brodatz and KTH-TIPS2-b.
    "MRRD": (MRRD(), 86.36, 97.81, 87.17),
    "levels 2, 3": (MRRD(levels=(2, 3)), 84.71, 94.64, 82.16),
    "levels 3, 4": (MRRD(levels=(3, 4)), 80.01, 85.74, 77.26),
    "levels 1, 3": (MRRD(levels=(1, 3)), 82.16, 86.43, 79.28),
    "levels 1, 4": (MRRD(levels=(1, 4)), 82.14, 88.25, 78.9),
    "radii 0.5, 3": (MRRD(radii=(0.5, 3)), 85.31, 96.31, 86.17),
    "radii 1.5, 4": (MRRD(radii=(1.5, 4)), 82.14, 92.37, 84.16),
    "4 points": (MRRD(n_points=4), 82.46, 92.16, 81.69),
    "12 points": (MRRD(n_points=12), 86.32, 97.56, 88.16),
    "levels at one radius": (MRRD(compare="levels"), 69.13, 86.32, 80.36),
    "radii in one level": (MRRD(compare="radii"), 71.41, 89.21, 83.24),
    "LBP": (fastex.LBP(), 82.6, 90.98, 83.07),
    "LTP": (fastex.LTP(), 76.4, 91.23, 87.45),
    "CLBP": (fastex.CLBP(), 69.76, 89.46, 87.55),
    "radial mean": (fastex.RadialMeanLBP(), 74.35, 94.49, 94.66),
    "radial difference": (fastex.RadialDifferenceLBP(), 71.05, 94.41, 88.54),
    "pyramid": (fastex.PyramidLBP(), 68.43, 84.76, 43.17),
    "LBP, DWT, GLCM": (WaveletOfLBP(), 50.41, 80.61, 72.4),
}


def precision(vectors, labels, metric="d1"):
    return 100 * np.mean(labels == labels[fastex.nearest(vectors, vectors, 20, metric=metric)[1]].T)


def print_approaches(wang):
    print(header("Wang", "precision of the top 20", "forest's accuracy", "search, ms a query"))
    for name, classifier in [("distance", None), ("forest, then distance", "forest")]:
        index = fastex.TextureIndex("mrrd", classifier=classifier)
        splits = {"train_per_class": 80, "repeats": 10} if classifier else {}
        result = fastex.evaluate(index, *wang[:2], **splits)
        index.fit(*wang[:2])
        with one_thread():
            (seconds,) = best_times([lambda i=index: i.search_vectors(i.vectors_, 20)])
        accuracy = beside(100 * result.accuracy, 86.2) if classifier else ""
        print(
            row(
                name,
                beside(100 * result.precision_at_k),
                accuracy,
                figure(1000 * seconds / len(wang.paths)),
            )
        )


def main(data):
    every = [sets.load(data, name) for name in (sets.WANG, sets.BRODATZ, sets.KTH)]
    vectors = [MRRD(wavelet=wavelet).transform(every[0].paths) for wavelet in WAVELETS]
    print(header("Wang", *WAVELETS))
    for metric, printed in PRINTED_DISTANCES.items():
        print(
            row(
                metric,
                *map(
                    beside,
                    (precision(v, every[0].labels, metric) for v in vectors),
                    printed,
                    strict=True,
                ),
            )
        )

    print("\n" + header("by D1", "Wang", "Brodatz", "KTH-TIPS2"))
    for name, (features, *printed) in VARIANTS.items():
        ours = (precision(features.fit_transform(paths), labels) for paths, labels, _ in every)
        print(row(name, *map(beside, ours, printed, strict=True)), flush=True)
    print()
    print_approaches(every[0])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
