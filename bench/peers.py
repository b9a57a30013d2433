"""The other libraries, each at its best settings. One that is not installed raises ImportError."""

import ctypes
import ctypes.util
import functools
import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
lazy import cv2
lazy import torch
lazy from PIL import Image
lazy from skimage.feature import fisher_vector
lazy from sklearn.mixture import GaussianMixture
lazy from transformers import AutoModel

from fastex.kernels.runtime import thread_count


def opencv_sift(shape, patch_size=15, step=3):
    """A function that gives upright SIFT at the centres of DMD's patches, over the same window."""
    cv2.setNumThreads(1)
    sift, middle = cv2.SIFT_create(), patch_size // 2
    points = [
        cv2.KeyPoint(x + middle, y + middle, patch_size / 6, 0)
        for y in range(0, shape[0] - patch_size + 1, step)
        for x in range(0, shape[1] - patch_size + 1, step)
    ]
    return lambda image: sift.compute(image, points)[1]


@functools.cache
def _vlfeat():
    path = os.environ.get("VLFEAT_LIBRARY") or ctypes.util.find_library("vl")
    if not path:
        raise ImportError("libvl")
    library = ctypes.CDLL(path)
    library.vl_dsift_new_basic.restype = ctypes.c_void_p
    library.vl_set_num_threads(ctypes.c_size_t(1))
    return library


def _pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


def vlfeat_dense_sift(step=3):
    """A function that runs dense SIFT with a flat window, and counts its descriptors."""
    library = _vlfeat()

    def describe(image):
        pixels = np.ascontiguousarray(image, np.float32)
        state = ctypes.c_void_p(library.vl_dsift_new_basic(*pixels.shape[::-1], step, 4))
        fields = ctypes.cast(state, ctypes.POINTER(ctypes.c_int))
        fields[13] = 1  # The flat-window switch is an inline function, so set its field.
        library.vl_dsift_process(state, _pointer(pixels))
        count = fields[16]
        library.vl_dsift_delete(state)
        return count

    return describe


def vlfeat_fisher(gmm):
    """A function that gives the improved Fisher vector of float32 descriptors."""
    library = _vlfeat()
    parameters = [a.astype(np.float32) for a in (gmm.means_, gmm.covariances_, gmm.weights_)]
    means, variances, weights = parameters
    k, d = map(ctypes.c_size_t, means.shape)

    def encode(points):
        out, float_type, improved = np.empty(2 * means.size, np.float32), 1, 3
        library.vl_fisher_encode(
            *(_pointer(out), float_type, _pointer(means), d, k, _pointer(variances)),
            *(_pointer(weights), _pointer(points), ctypes.c_size_t(len(points)), improved),
        )
        return out

    return encode


def skimage_fisher(gmm):
    """As `vlfeat_fisher`, by scikit-image in float32, with its terms put in our order."""
    k = len(gmm.weights_)
    mixture = GaussianMixture(k, covariance_type="diag")
    for name in ("weights_", "means_", "covariances_"):
        setattr(mixture, name, getattr(gmm, name).astype(np.float32))
    mixture.precisions_cholesky_ = mixture.covariances_**-0.5
    signs = np.repeat(np.float32([1, -1]), gmm.means_.size)
    return lambda points: fisher_vector(points, mixture, improved=True)[k:] * signs


@functools.cache
def dinov2(precision="float32"):
    """A function from 8-bit images, or their files, to frozen DINOv2-small's class tokens."""
    # In a checkout, our kernels/ folder would pass for a package that transformers looks for.
    root = Path(__file__).resolve().parents[1]
    with mock.patch("sys.path", [entry for entry in sys.path if Path(entry).resolve() != root]):
        model = AutoModel.from_pretrained("facebook/dinov2-small")
    model = model.eval().to(getattr(torch, precision))
    mean, deviation = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])

    def prepare(image):
        picture = Image.fromarray(image) if isinstance(image, np.ndarray) else Image.open(image)
        pixels = np.asarray(picture.convert("RGB").resize((224, 224), Image.BICUBIC))
        return ((pixels / np.float32(255) - mean) / deviation).transpose(2, 0, 1)

    @torch.inference_mode()
    def embed(paths):
        torch.set_num_threads(thread_count())
        batches = (
            np.array([prepare(p) for p in paths[i : i + 4]]) for i in range(0, len(paths), 4)
        )
        outputs = (model(torch.from_numpy(one).to(model.dtype)).pooler_output for one in batches)
        tokens = np.vstack([output.float().numpy() for output in outputs])
        return tokens / np.linalg.norm(tokens, axis=1, keepdims=True)

    return embed
