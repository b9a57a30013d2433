"""The DMD paper's description of an image: a Fisher vector of micro-block differences."""

from collections.abc import Iterable
from typing import Any

from ...checks import valid_generator, valid_int
from ...encoding.descriptor_sets import term_names
from ...encoding.fisher import normalised, posterior_cutoff
from ...encoding.gmm import DiagonalGMM
from ...encoding.moments import Mixture, Moments
from ...encoding.parameters import MAX_COMPONENTS, valid_gaussians, valid_power
from ...image.checked import CheckedImage
from ...image.window_grid import Windows
from ...intensity import scale, spikes
from ...intensity.spikes import without_spikes
from ...kernels.runtime import sum_ranges
from ...local.sliding import Placed, window_vectors
from ...sampling import SamplePlan
from ...streaming.sequences import ImageSequence
from ...typing import Array, Seed
from ..mappers import Describer, Mapper
from ..protocol import TextureTransformer
from .differences import PatchGrid
from .pattern import DMDPattern, valid_pattern


class DMDFisher(TextureTransformer):
    """Dense micro-block differences, projected and encoded as a Fisher vector.

    The defaults are the paper's. Descriptors are streamed, a strip of one image at a time.

    Parameters
    ----------
    patch_size, block_size, n_pairs, n_components
        As in `DMDPattern.random`.
    pattern : DMDPattern, optional
        A pattern of your own, in place of those four.
    step : int
        Pixels between patches.
    n_gaussians : int
        A vector has 2 · n_gaussians · n_components values.
    power : float in (0, 1]
        As in `fisher_vector`.
    channel, channel_axis
        The bands to measure, as in `TextureClassifier`. Their features are laid side by side.
    max_samples, max_iter, random_state, n_jobs
        As in `DiagonalGMM`. If `fit` is given `y`, each class has an equal share of the sample.

    Attributes
    ----------
    pattern_ : DMDPattern
    gmm_ : DiagonalGMM
        In units where 8- and 16-bit images span 0 to 1.
    peaks_ : dict
        The largest training pixel of each dtype, in those units, less wild ones.
    """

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
        channel: Any = None,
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

    def plane_length(self) -> int:
        return 2 * self.gmm_.means_.size

    def learn(self, images: ImageSequence, y: Any) -> None:
        generator, step = valid_generator(self.random_state), valid_int("step", self.step, 1)
        pattern = (
            valid_pattern(self.pattern)
            if self.pattern is not None
            else DMDPattern.random(
                patch_size=self.patch_size,
                block_size=self.block_size,
                n_pairs=self.n_pairs,
                n_components=self.n_components,
                random_state=generator,
            )
        )
        gmm = DiagonalGMM(
            valid_int("n_gaussians", self.n_gaussians, 1, MAX_COMPONENTS),
            max_iter=self.max_iter,
            max_samples=self.max_samples,
            random_state=int(generator.integers(2**31)),
        )
        gmm.check_parameters()
        valid_power(self.power)
        plan = SamplePlan(len(images), y, self.max_samples, generator)

        def sample(index: int, image: CheckedImage) -> tuple[Array, scale.Peak]:
            peak = scale.peak(image)
            grid = _patches(spikes.without_spikes(image, peak.size), pattern, step)
            return grid.take(plan.choose(index, grid.n_patches)), peak

        samples, peaks = zip(*images.map("Sampling descriptors", sample), strict=True)
        trained = scale.training_scale(images, peaks)
        gmm.fit(plan.gather(list(samples), gmm.n_components))
        # Flat images leave only rounding, beside which any real difference would overflow.
        gmm.covariances_ = gmm.covariances_.clip((1e-12 * trained.brightest) ** 2)
        self.pattern_, self.gmm_ = pattern, gmm
        self.trained_scale = trained

    def describer(self) -> Describer:
        mixture, power, pattern, step = self._prepared()

        def describe(image: CheckedImage) -> Array:
            grid = _patches(without_spikes(image, max(self.peaks_.values())), pattern, step)
            cutoff = posterior_cutoff(grid.n_patches, mixture, power)

            def strip(start: int, stop: int) -> Moments:
                return mixture.moments(grid.describe(start, stop), cutoff)

            return normalised(sum_ranges(strip, grid.n_rows, grid.strip_rows), mixture, power)

        return describe

    def mapper(self, sample: list[CheckedImage], window: int) -> Mapper:
        mixture, power, pattern, step = self._prepared()
        cutoff = posterior_cutoff(
            max(1, (window - pattern.patch_size) // step) ** 2, mixture, power
        )

        def describe(image: CheckedImage, windows: Windows) -> Array:
            corner = -windows.top % step, -windows.left % step  # Of the whole image's grid.
            piece = image.crop(slice(corner[0], None), slice(corner[1], None))
            grid = PatchGrid(
                without_spikes(piece, max(self.peaks_.values())), pattern, step, scale.gain(image)
            )
            extents = (grid.positions() + corner)[:, :, None] + [0, pattern.patch_size]
            placed = Placed(grid.describe(0, grid.n_rows), extents[:, 0], extents[:, 1])
            return window_vectors(mixture, [placed], windows.rows, windows.cols, cutoff, power)

        return Mapper(describe, spikes.REACH, self.plane_length())

    def _prepared(self) -> tuple[Mixture, float, DMDPattern, int]:
        mixture, pattern = Mixture(valid_gaussians(self.gmm_)), valid_pattern(self.pattern_)
        if mixture.gaussians.means.shape[1] != pattern.n_components:
            raise ValueError("gmm_ and pattern_ differ in the length of a descriptor")
        return mixture, valid_power(self.power), pattern, valid_int("step", self.step, 1)

    def column_names(self) -> Iterable[str]:
        return term_names("dmd", self.gmm_)

    def check_learnt(self) -> None:
        self.gmm_.check_state()
        super().check_learnt()


def _patches(image: CheckedImage, pattern: DMDPattern, step: int) -> PatchGrid:
    grid = PatchGrid(image, pattern, step, scale.gain(image))
    if not grid.n_patches:
        raise image.lacks("patch", pattern.patch_size)
    return grid
