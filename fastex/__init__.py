"""Fast texture analysis. Names load on first use, so importing this is instant."""

import os

lazy from . import reference, skimage
lazy from .descriptors.blocks import block_means, integral_image
lazy from .descriptors.cooccurrence.glcm import glcm, haralick
lazy from .descriptors.dmd import dmd
lazy from .descriptors.dmd_pattern import DMDPattern
lazy from .descriptors.patterns.lbp import lbp, lbp_histogram
lazy from .descriptors.patterns.mrrd import mrrd, mrrd_histogram
lazy from .descriptors.wavelets import swt_approximations
lazy from .encoding.fisher import fisher_vector
lazy from .encoding.gmm import DiagonalGMM
lazy from .features.dmd import DMDFisher
lazy from .features.embedding import TextureEmbedding
lazy from .features.fisher import FisherVector
lazy from .features.glcm import GLCM
lazy from .features.patterns import (
    CLBP,
    LBP,
    LTP,
    MRRD,
    PyramidLBP,
    RadialDifferenceLBP,
    RadialMeanLBP,
)
lazy from .features.table import TextureTable
lazy from .io.folders import load_folder
lazy from .io.labels import read_labels
lazy from .io.reading import read_image
lazy from .io.source import ImageError
lazy from .maps.regions import region_features
lazy from .maps.windows import texture_map
lazy from .models.classifier import TextureClassifier
lazy from .models.evaluation import evaluate
lazy from .models.forest import RandomForest
lazy from .models.index import TextureIndex
lazy from .models.storage import load, save
lazy from .models.svm import LinearSVM
lazy from .search.nearest import nearest

if os.path.isfile(os.path.join(__path__[0], "kernels")):
    # A checkout without symbolic links, as on Windows: find kernels/ beside this package.
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120

__all__ = [
    "CLBP",
    "GLCM",
    "LBP",
    "LTP",
    "MRRD",
    "DMDFisher",
    "DMDPattern",
    "DiagonalGMM",
    "FisherVector",
    "ImageError",
    "LinearSVM",
    "PyramidLBP",
    "RadialDifferenceLBP",
    "RadialMeanLBP",
    "RandomForest",
    "TextureClassifier",
    "TextureEmbedding",
    "TextureIndex",
    "TextureTable",
    "block_means",
    "dmd",
    "evaluate",
    "fisher_vector",
    "glcm",
    "haralick",
    "integral_image",
    "lbp",
    "lbp_histogram",
    "load",
    "load_folder",
    "mrrd",
    "mrrd_histogram",
    "nearest",
    "read_image",
    "read_labels",
    "reference",
    "region_features",
    "save",
    "skimage",
    "swt_approximations",
    "texture_map",
]
__version__ = "0.1.0"
