"""DMD, its encoding, and the classifier built on them."""

import functools
import warnings

import numpy as np
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.svm import LinearSVC

import fastex

from .. import peers, photos
from . import Contest, by_cpu, cosine, image_cases


def descriptors():
    for side, dtype, target in image_cases(by_cpu(100, 180)):
        image = photos.mosaic(side, dtype=dtype)
        eight_bit = photos.mosaic(side)
        against_opencv = Contest(
            job="`dmd`",
            case=f"{side}² {dtype}",
            ours=functools.partial(fastex.dmd, image),
            peer="OpenCV SIFT",
            prepare_peer=lambda x=eight_bit: functools.partial(peers.opencv_sift(x.shape), x),
            agree=lambda ours, theirs: len(ours) == len(theirs),
            target=target,
        )
        yield against_opencv
        yield against_opencv._replace(
            peer="VLFeat dense SIFT",
            prepare_peer=lambda x=image: functools.partial(peers.vlfeat_dense_sift(), x),
            agree=lambda ours, count: abs(count / len(ours) - 1) < 0.04,
            target=None,
        )


@functools.cache
def _sample():
    pool = np.concatenate([fastex.dmd(tile) for tile in photos.tiles(64)[0]])
    return np.random.default_rng(0).permutation(pool)[:100_000].copy()


def fisher():
    gmm, points = fastex.DiagonalGMM().fit(_sample()), fastex.dmd(photos.mosaic(200))
    for name, peer in [("VLFeat", peers.vlfeat_fisher), ("scikit-image", peers.skimage_fisher)]:
        yield Contest(
            job="`fisher_vector`",
            case="3,844×40, K=128",
            ours=lambda: fastex.fisher_vector(points, gmm),
            peer=name,
            prepare_peer=lambda peer=peer: functools.partial(peer(gmm), points),
            agree=lambda a, b: cosine(a, b) > 0.999,
            target=5,
        )


def mixture():
    points, settings = _sample(), {"max_iter": 20, "tol": 0, "random_state": 0}
    warnings.filterwarnings("ignore", "Best performing initialization did not converge")
    yield Contest(
        "`DiagonalGMM.fit`",
        "100,000×40, K=128, 20 steps",
        lambda: fastex.DiagonalGMM(128, **settings).fit(points),
        "scikit-learn",
        lambda: lambda: GaussianMixture(128, covariance_type="diag", **settings).fit(points),
        lambda a, b: a.score(points) >= b.score(points),
        10,
    )


def pipeline():
    (train, labels), (test, truth) = photos.tile_files(40), photos.tile_files(64, seed=1)
    model = fastex.TextureClassifier("dmd").fit(train, labels)

    def prepare_sift():
        sift = peers.opencv_sift((200, 200))
        sets = [sift(np.asarray(Image.open(path))) for path in train]
        pca = PCA(40, random_state=0).fit(np.concatenate(sets)[::4])
        encode = peers.skimage_fisher(fastex.DiagonalGMM().fit(pca.transform(np.concatenate(sets))))
        svm = LinearSVC(C=10).fit([encode(pca.transform(one)) for one in sets], labels)
        return lambda: svm.predict(
            [encode(pca.transform(sift(np.asarray(Image.open(path))))) for path in test]
        )

    yield Contest(
        job='files to predictions, `"dmd"`',
        case="64 PNG files of 200²",
        ours=lambda: model.predict(test),
        peer="OpenCV SIFT, PCA, Fisher, SVM",
        prepare_peer=prepare_sift,
        agree=lambda a, b: min(np.mean(a == truth), np.mean(b == truth)) > 0.9,
        target=15,
    )
