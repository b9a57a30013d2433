"""Plain NumPy twins of the fast functions, written to be read beside the papers.

They share validation with the fast path, and no arithmetic.
"""

from .cooccurrence import glcm, haralick
from .dmd import block_means, dmd, integral_image
from .embedding import texture_embedding
from .mixture import DiagonalGMM, fisher_vector
from .nearest import nearest
from .patterns import lbp, lbp_histogram, mrrd, mrrd_histogram, swt_approximations

__all__ = [
    "DiagonalGMM",
    "block_means",
    "dmd",
    "fisher_vector",
    "glcm",
    "haralick",
    "integral_image",
    "lbp",
    "lbp_histogram",
    "mrrd",
    "mrrd_histogram",
    "nearest",
    "swt_approximations",
    "texture_embedding",
]
