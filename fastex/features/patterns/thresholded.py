"""Transformers whose bits compare a difference with the contrast of an image: LTP and CLBP."""

import copy
import functools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...checks import valid_number
from ...image.checked import CheckedImage
from ...image.pixels import grey_pixels, without_wild_pixels
from ...image.region_set import RegionSet
from ...intensity import scale
from ...streaming.sequences import ImageSequence
from ...typing import Array, ChannelChoice
from ..mappers import describe_each_region
from ..protocol import RowMeasurer
from .coder import Coder
from .comparison import Comparison
from .completed import CircleMeans, CompletedMap, circle_means, region_means, signed_difference
from .histograms import CircleHistograms, describe_by
from .parameters import Grid, LabelMapping, valid_grid
from .regions import region_histograms, tame_regions

_JUST_UNDER = 1 - 1e-15  # A difference that equals a threshold reaches it, despite rounding.
_FLAT = 1e-12  # A contrast under this share of the brightest pixel is rounding alone.


class LTP(CircleHistograms):
    """Local ternary patterns: an upper and a lower histogram for each circle.

    An upper bit is set if the sample is at least a threshold above the centre, and a lower bit
    if it is that far below.

    Parameters
    ----------
    n_points : int or sequence of int
        The samples on each circle, from 1 to 32.
    radius : float or sequence of float
        Of each circle, in pixels. A single value of this or of `n_points` serves every circle.
    mapping : None, "uniform", "ri" or "riu2"
        None keeps the 2^P codes. "uniform" merges the patterns with several runs of ones, "ri"
        merges rotations (up to 16 points), and "riu2" does both. At 8 points they give 59, 36
        and 10 labels.
    threshold : float, optional
        In the training images' own grey levels. By default, half the median training image's
        mean absolute difference on the first circle.
    grid : int or (rows, cols), optional
        Divide the image evenly into cells, and give each cell's histograms, row by row. A cell
        in which nothing counts has zeros.
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. By default RGB is one picture, and any other bands are all
        used. Their features are laid side by side.
    channel_axis : int
        The axis of an array's bands. A file knows its own.
    n_jobs : int, optional
        Threads; all cores by default.

    Attributes
    ----------
    threshold_ : float
        In units where 8- and 16-bit images span 0 to 1.

    Examples
    --------
    >>> LTP(mapping="riu2").fit_transform([np.eye(30)]).shape
    (1, 20)

    References
    ----------
    X. Tan and B. Triggs (2010). Enhanced local texture feature sets for face recognition under
    difficult lighting conditions. IEEE Transactions on Image Processing 19(6), 1635–1650.
    doi:10.1109/TIP.2010.2042645
    """

    prefix = "ltp"
    learns = True

    def __init__(
        self,
        *,
        n_points: int | Sequence[int] = 8,
        radius: float | Sequence[float] = 1,
        mapping: LabelMapping = None,
        threshold: float | None = None,
        grid: Grid = None,
        channel: ChannelChoice = None,
        channel_axis: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_points = n_points
        self.radius = radius
        self.mapping = mapping
        self.threshold = threshold
        self.grid = grid
        self.channel = channel
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs

    def learn(self, images: ImageSequence, y: ArrayLike | None) -> None:
        n_points, radius = self._circles()[0]

        def measure(index: int, image: CheckedImage, peak: scale.Peak) -> float:
            return _contrast(image, n_points, radius) * scale.gain(image)

        trained, contrasts = scale.learn_scale(images, "Measuring contrast", measure)
        if self.threshold is None:
            rounding = _FLAT * max(trained.peaks.values())
            real = [contrast for contrast in contrasts if contrast > rounding]
            self.threshold_ = float(np.median(real or [0]) / 2)
        else:
            gain = scale.training_gain(trained.peaks, "threshold")
            self.threshold_ = valid_number("threshold", self.threshold, 0) * gain
        self.trained_scale = trained

    def row_measurer(self) -> RowMeasurer | None:
        if self.threshold is not None:
            return None
        n_points, radius = self._circles()[0]
        grid = valid_grid(self.grid)
        sides = self._sides()
        settled = copy.copy(self)  # Any threshold gives the same columns.
        settled.threshold_ = 0.0
        n_features = settled.plane_length()

        def describe(image: CheckedImage) -> Array:
            threshold = _contrast(image, n_points, radius) / 2
            return np.append(describe_by(Coder(_at(sides, threshold)), image, grid), threshold)

        def describe_regions(image: CheckedImage, regions: RegionSet) -> Array:
            if not settled._describes_all_at_once(image, regions):
                return describe_each_region(describe, n_features + 1, image, regions)
            tame = tame_regions(image, regions)
            thresholds = region_means(tame, regions, n_points, radius).magnitude / 2
            out = np.empty((len(regions.boxes), n_features + 1), np.float32)
            out[:, :-1] = region_histograms(
                Coder(sides), image, regions, adapt=lambda numbers: _at(sides, thresholds[numbers])
            )
            out[:, -1] = np.where(np.isnan(out[:, 0]), np.nan, thresholds[1:])
            return out

        names = [*settled.column_names(), "ltp_own_threshold"]
        return RowMeasurer(describe, names, describe_regions)

    def _coder(self, gain: float = 1.0) -> Coder:
        threshold = valid_number("threshold_", self.threshold_, 0) / gain
        return Coder(_at(self._sides(), threshold))

    def _coders(self) -> Callable[[CheckedImage], Coder]:
        coder_for_gain = functools.cache(self._coder)
        return lambda image: coder_for_gain(scale.gain(image))

    def _sides(self) -> list[Comparison]:
        """Return the upper and the lower pattern of each circle, with no threshold yet."""
        sides = []
        for n_points, radius in self._circles():
            sides.append(signed_difference(n_points, radius, sign=1, mapping=self.mapping))
            sides.append(signed_difference(n_points, radius, sign=-1, mapping=self.mapping))
        return sides

    def _map_names(self) -> list[str]:
        return [f"{name}_{side}" for name in super()._map_names() for side in ("upper", "lower")]


class CLBP(CircleHistograms):
    """Completed LBP: a joint histogram of signs, magnitudes and the centre, for each circle.

    A magnitude or a centre sets its bit if it is at least its mean over the image. The bin is
    ``(sign label · n_labels + magnitude label) · 2 + centre bit``.

    Parameters
    ----------
    n_points : int or sequence of int
        The samples on each circle, from 1 to 32.
    radius : float or sequence of float
        Of each circle, in pixels. A single value of this or of `n_points` serves every circle.
    mapping : None, "uniform", "ri" or "riu2"
        None keeps the 2^P codes. "uniform" merges the patterns with several runs of ones, "ri"
        merges rotations (up to 16 points), and "riu2" does both. At 8 points they give 59, 36
        and 10 labels.
    grid : int or (rows, cols), optional
        Divide the image evenly into cells, and give each cell's histograms, row by row. A cell
        in which nothing counts has zeros.
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. By default RGB is one picture, and any other bands are all
        used. Their features are laid side by side.
    channel_axis : int
        The axis of an array's bands. A file knows its own.
    n_jobs : int, optional
        Threads; all cores by default.

    Examples
    --------
    >>> CLBP().transform([np.eye(30)]).shape
    (1, 200)

    References
    ----------
    Z. Guo, L. Zhang and D. Zhang (2010). A completed modeling of local binary pattern operator for
    texture classification. IEEE Transactions on Image Processing 19, 1657–1663.
    """

    prefix = "clbp"

    def __init__(
        self,
        *,
        n_points: int | Sequence[int] = 8,
        radius: float | Sequence[float] = 1,
        mapping: LabelMapping = "riu2",
        grid: Grid = None,
        channel: ChannelChoice = None,
        channel_axis: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_points = n_points
        self.radius = radius
        self.mapping = mapping
        self.grid = grid
        self.channel = channel
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs

    def needs_sample(self, dtype: np.dtype) -> bool:
        return True

    def _coder(self) -> Coder:
        return self._coder_for_sample([])

    def _coders(self) -> Callable[[CheckedImage], Coder]:
        circles = self._circles()
        return lambda image: self._coder_for_circles(circles, [image])

    def _coder_for_sample(self, sample: list[CheckedImage]) -> Coder:
        return self._coder_for_circles(self._circles(), sample)

    def _coder_for_circles(
        self, circles: list[tuple[int, float]], sample: list[CheckedImage]
    ) -> Coder:
        tame = [without_wild_pixels(piece) for piece in sample]
        maps = [
            CompletedMap(n_points, radius, self.mapping, circle_means(tame, n_points, radius))
            for n_points, radius in circles
        ]
        return Coder(maps, convert=grey_pixels)

    def _region_histograms(self, image: CheckedImage, regions: RegionSet) -> Array:
        circles = self._circles()
        tame = tame_regions(image, regions)
        means = [region_means(tame, regions, n_points, radius) for n_points, radius in circles]

        def adapt(numbers: Array) -> list[CompletedMap]:
            maps = []
            for (n_points, radius), (magnitudes, centres) in zip(circles, means, strict=True):
                own = CircleMeans(magnitudes[numbers], centres[numbers])
                maps.append(CompletedMap(n_points, radius, self.mapping, own))
            return maps

        return region_histograms(self._coder(), image, regions, adapt)


def _contrast(image: CheckedImage, n_points: int, radius: float) -> float:
    """The mean absolute difference of a sample from its centre, wild pixels aside."""
    return circle_means([without_wild_pixels(image)], n_points, radius).magnitude


def _at(sides: list[Comparison], threshold: float | Array) -> list[Comparison]:
    lowered = threshold * _JUST_UNDER
    return [side.at(lowered) for side in sides]
