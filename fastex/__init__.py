"""Fast texture analysis. Names load on first use, so importing this is instant."""

import os

from .saving import old_modules as _old_modules
lazy from . import reference, skimage
lazy from .classify.assessment import Assessment
lazy from .classify.classifier import TextureClassifier
lazy from .classify.forest import RandomForest
lazy from .classify.svm import LinearSVM
lazy from .encoding.descriptor_sets import FisherVector
lazy from .encoding.fisher import fisher_vector
lazy from .encoding.gmm import DiagonalGMM
lazy from .evaluation.evaluate import evaluate
lazy from .features.default.transformer import TextureEmbedding
lazy from .features.dmd.block_sums import block_means, integral_image
lazy from .features.dmd.descriptor import MicroBlockDifferences
lazy from .features.dmd.differences import dmd
lazy from .features.dmd.pattern import DMDPattern
lazy from .features.dmd.transformer import DMDFisher
lazy from .features.fisher_features import DescriptorFisher
lazy from .features.glcm.functions import glcm, haralick
lazy from .features.glcm.transformer import GLCM
lazy from .features.patterns.lbp import lbp, lbp_histogram
lazy from .features.patterns.mrrd import mrrd, mrrd_histogram
lazy from .features.patterns.thresholded import CLBP, LTP
lazy from .features.patterns.transformers import (
    LBP,
    MRRD,
    PyramidLBP,
    RadialDifferenceLBP,
    RadialMeanLBP,
)
lazy from .features.patterns.wavelets import swt_approximations
lazy from .features.protocol import TextureTransformer
lazy from .features.table import TextureTable
lazy from .image.checked import CheckedImage, NothingCounts
lazy from .io.folders import load_folder
lazy from .io.labels import read_labels
lazy from .io.reading import read_image
lazy from .io.source import ImageError
lazy from .local.descriptor import Descriptors, LocalDescriptor
lazy from .local.strips import Grid, Strip
lazy from .maps.regions import region_features
lazy from .maps.texture_map import texture_map
lazy from .saving.storage import load, save
lazy from .search.index import TextureIndex
lazy from .search.nearest import nearest
lazy from .segment.segmenter import TextureSegmenter

if os.path.isfile(os.path.join(__path__[0], "kernels")):
    # A checkout without symbolic links, as on Windows: find kernels/ beside this package.
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120

_old_modules.install()

__all__ = [
    "CLBP",
    "GLCM",
    "LBP",
    "LTP",
    "MRRD",
    "Assessment",
    "CheckedImage",
    "DMDFisher",
    "DMDPattern",
    "DescriptorFisher",
    "Descriptors",
    "DiagonalGMM",
    "FisherVector",
    "Grid",
    "ImageError",
    "LinearSVM",
    "LocalDescriptor",
    "MicroBlockDifferences",
    "NothingCounts",
    "PyramidLBP",
    "RadialDifferenceLBP",
    "RadialMeanLBP",
    "RandomForest",
    "Strip",
    "TextureClassifier",
    "TextureEmbedding",
    "TextureIndex",
    "TextureSegmenter",
    "TextureTable",
    "TextureTransformer",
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
