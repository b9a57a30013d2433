from . import reference as reference
from .descriptors.blocks import block_means as block_means
from .descriptors.blocks import integral_image as integral_image
from .descriptors.dmd import dmd as dmd
from .descriptors.dmd_pattern import DMDPattern as DMDPattern
from .encoding.fisher import fisher_vector as fisher_vector
from .encoding.gmm import DiagonalGMM as DiagonalGMM
from .features.dmd import DMDFisher as DMDFisher
from .features.fisher import FisherVector as FisherVector
from .image.checking import ImageError as ImageError
from .image.folders import load_folder as load_folder
from .image.reading import read_image as read_image
from .models.classifier import TextureClassifier as TextureClassifier
from .models.evaluation import evaluate as evaluate
from .models.forest import RandomForest as RandomForest
from .models.storage import load as load
from .models.storage import save as save
from .models.svm import LinearSVM as LinearSVM

__version__: str
