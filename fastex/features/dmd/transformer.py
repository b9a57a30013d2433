"""The DMD paper's description of an image: a Fisher vector of micro-block differences."""

from numpy.typing import ArrayLike

from ...checks import valid_generator
from ...local.descriptor import LocalDescriptor
from ...streaming.sequences import ImageSequence
from ...typing import ChannelChoice, Seed
from ..fisher_features import DescriptorFisher
from .descriptor import MicroBlockDifferences
from .pattern import DMDPattern


class DMDFisher(DescriptorFisher):
    """Dense micro-block differences, projected and encoded as a Fisher vector.

    The defaults are the paper's. Descriptors are streamed, a strip of one image at a time.

    Parameters
    ----------
    patch_size, block_size : int
        The sides of a patch and of a block in it, in pixels.
    n_pairs : int
        How many pairs of blocks a patch compares.
    n_components : int or None
        The length of a descriptor, after its random projection. None keeps the differences.
    pattern : DMDPattern, optional
        A pattern of your own, in place of those four.
    step : int
        Pixels between patches.
    n_gaussians : int
        The size of the vocabulary. A vector has 2 · n_gaussians · n_components values.
    power : float in (0, 1]
        Each term t becomes sign(t)·|t|^power, before the vector is scaled to length 1.
    max_samples : int
        The most descriptors to learn from. If `fit` is given `y`, each class has an equal share.
    max_iter : int
        The most EM steps.
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. Their features are laid side by side.
    channel_axis : int
        The axis of an array's bands.
    random_state : int, Generator, RandomState or None
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    pattern_ : DMDPattern
    gmm_ : DiagonalGMM
        In units where 8- and 16-bit images span 0 to 1.
    peaks_ : dict
        The largest training pixel of each dtype, in those units, less wild ones.

    References
    ----------
    Mehta and Egiazarian, "Texture classification using dense micro-block difference (DMD)".

    Examples
    --------
    >>> import numpy as np
    >>> images = np.random.default_rng(0).random((2, 40, 40))
    >>> DMDFisher(n_gaussians=3).fit_transform(images).shape
    (2, 240)
    """

    part_name = "dmd"

    def __init__(
        self,
        *,
        patch_size: int = 15,
        block_size: int = 5,
        n_pairs: int = 64,
        n_components: int | None = 40,
        pattern: DMDPattern | None = None,
        step: int = 3,
        n_gaussians: int = 128,
        power: float = 0.5,
        max_samples: int = 500_000,
        max_iter: int = 100,
        channel: ChannelChoice = None,
        channel_axis: int = -1,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.patch_size = patch_size
        self.block_size = block_size
        self.n_pairs = n_pairs
        self.n_components = n_components
        self.pattern = pattern
        self.step = step
        self.n_gaussians = n_gaussians
        self.power = power
        self.max_samples = max_samples
        self.max_iter = max_iter
        self.channel = channel
        self.channel_axis = channel_axis
        self.random_state = random_state
        self.n_jobs = n_jobs

    def learn(self, images: ImageSequence, y: ArrayLike | None) -> None:
        generator = valid_generator(self.random_state)
        pattern = self.pattern
        if pattern is None:
            pattern = DMDPattern.random(
                patch_size=self.patch_size,
                block_size=self.block_size,
                n_pairs=self.n_pairs,
                n_components=self.n_components,
                random_state=generator,
            )
        self.learn_vocabulary(MicroBlockDifferences(pattern, step=self.step), images, y, generator)
        self.pattern_ = pattern

    def plane_descriptors(self) -> dict[str, LocalDescriptor]:
        return {self.part_name: MicroBlockDifferences(self.pattern_, step=self.step)}

    def check_learnt(self) -> None:
        super().check_learnt()
        if self.gmm_.means_.shape[1] != getattr(self.pattern_, "n_components", None):
            raise ValueError("gmm_ and pattern_ differ in the length of a descriptor")
