"""Binary-pattern transformers: MRRD, LBP, and the methods that the papers compare with."""

import copy
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...checks import valid_int, valid_number
from ...image.checked import CheckedImage
from ...image.pixels import grey_pixels, without_wild_pixels
from ...intensity import scale
from ...streaming.sequences import ImageSequence
from ...typing import Array
from ..protocol import RowMeasurer
from .coder import Coder
from .comparison import Comparison, Term
from .completed import CompletedMap, circle_means
from .histograms import CircleHistograms, PatternHistograms, describe_by
from .mrrd import mrrd_coder
from .parameters import MAX_RADIUS
from .wavelets import Cascade

_GAUSSIAN = tuple(weight / 16 for weight in (1, 4, 6, 4, 1))
_JUST_UNDER = 1 - 1e-15  # A difference that equals a threshold reaches it, despite rounding.
_comparison = functools.lru_cache(maxsize=256)(Comparison)


class MRRD(PatternHistograms):
    """Histograms of `mrrd`, one for each map, each summing to 1.

    Parameters
    ----------
    wavelet, levels, radii, n_points, mapping, compare
        As in `mrrd`. The defaults are the paper's, and give 512 values.
    grid, channel, channel_axis, n_jobs
        As in `LBP`.
    """

    def __init__(
        self,
        *,
        wavelet: Any = "sym4",
        levels: Any = (1, 2),
        radii: Any = (1, 2),
        n_points: int = 8,
        mapping: str | None = None,
        compare: str = "both",
        grid: Any = None,
        channel: Any = None,
        channel_axis: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.wavelet = wavelet
        self.levels = levels
        self.radii = radii
        self.n_points = n_points
        self.mapping = mapping
        self.compare = compare
        self.grid = grid
        self.channel = channel
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs

    def _coder(self) -> Coder:
        rings = self.wavelet, self.levels, self.radii
        return mrrd_coder(*rings, self.n_points, self.mapping, self.compare)

    def _map_names(self) -> list[str]:
        return [f"mrrd_map{index}" for index in range(len(self._coder().maps))]


class LBP(CircleHistograms):
    """Histograms of `lbp`, one for each circle, each summing to 1.

    Parameters
    ----------
    n_points, radius : number or sequence
        Several circles, as in ``n_points=(8, 16, 24), radius=(1, 2, 3)``. One value serves all.
    mapping : None, "uniform", "ri" or "riu2"
    grid : int or (rows, cols), optional
        Divide the image evenly into cells, and give each cell's histograms, row by row. A cell
        in which nothing counts has zeros.
    channel, channel_axis
        The bands to measure, as in `TextureClassifier`. Their features are laid side by side.
    n_jobs : int, optional
        Threads; all cores by default.

    Examples
    --------
    >>> LBP(radius=(1, 2), mapping="riu2", grid=(2, 3)).transform([np.eye(30)]).shape
    (1, 120)
    """

    prefix = "lbp"

    def __init__(
        self,
        *,
        n_points: Any = 8,
        radius: Any = 1,
        mapping: str | None = None,
        grid: Any = None,
        channel: Any = None,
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

    def _coder(self) -> Coder:
        return Coder([_comparison(self._terms(r), n, self.mapping) for n, r in self._circles()])

    def _terms(self, radius: float) -> tuple[Term, ...]:
        return (Term(0, (radius,)),)


class _RayLBP(LBP):
    """Patterns along rays, which need room for an inner sample."""

    def __init__(
        self,
        *,
        n_points: Any = 8,
        radius: Any = 2,
        mapping: str | None = None,
        grid: Any = None,
        channel: Any = None,
        channel_axis: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_points=n_points,
            radius=radius,
            mapping=mapping,
            grid=grid,
            channel=channel,
            channel_axis=channel_axis,
            n_jobs=n_jobs,
        )


class RadialDifferenceLBP(_RayLBP):
    """As `LBP`, but each sample is compared with the one a pixel nearer the centre on its ray."""

    prefix = "radial_difference"

    def _terms(self, radius: float) -> tuple[Term, ...]:
        return Term(0, (radius,)), Term(0, (max(radius - 1, 0),), -1)


class RadialMeanLBP(_RayLBP):
    """As `LBP`, but of the mean of each ray's samples, a pixel apart from `radius` inwards."""

    prefix = "radial_mean"

    def _terms(self, radius: float) -> tuple[Term, ...]:
        return (Term(0, tuple(radius - step for step in range(math.ceil(radius)))),)


class PyramidLBP(CircleHistograms):
    """`LBP` on each octave of a Gaussian pyramid (Qian, Hua, Chen and Ke, 2011).

    An octave is counted at every phase of its decimation, so a shift of one pixel changes little.

    Parameters
    ----------
    n_points, radius, mapping, grid, channel, channel_axis, n_jobs
        As in `LBP`. The radius is in each octave's own pixels.
    n_octaves : int
    """

    prefix = "pyramid"

    def __init__(
        self,
        *,
        n_points: Any = 8,
        radius: Any = 1,
        mapping: str | None = None,
        n_octaves: int = 3,
        grid: Any = None,
        channel: Any = None,
        channel_axis: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_points = n_points
        self.radius = radius
        self.mapping = mapping
        self.n_octaves = n_octaves
        self.grid = grid
        self.channel = channel
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs

    def _coder(self) -> Coder:
        n_octaves = valid_int("n_octaves", self.n_octaves, 1, 10)
        maps = [
            _comparison((Term(octave, (radius,)),), n_points, self.mapping, 2**octave)
            for octave in range(n_octaves)
            for n_points, radius in self._circles()
        ]
        coder = Coder(maps, Cascade(_GAUSSIAN, n_octaves - 1), grey_pixels)
        valid_int("the last octave's radius, in the image's pixels,", coder.reach, 1, MAX_RADIUS)
        return coder

    def _map_names(self) -> list[str]:
        names = super()._map_names()
        return [f"{name}_octave{octave}" for octave in range(self.n_octaves) for name in names]


class LTP(CircleHistograms):
    """Local ternary patterns (Tan and Triggs, 2010): an upper and a lower histogram a circle.

    An upper bit is set if the sample is at least a threshold above the centre, and a lower bit
    if it is that far below.

    Parameters
    ----------
    n_points, radius, mapping, grid, channel, channel_axis, n_jobs
        As in `LBP`.
    threshold : float, optional
        In the training images' own grey levels. By default, half the median training image's
        mean absolute difference on the first circle.

    Attributes
    ----------
    threshold_ : float
        In units where 8- and 16-bit images span 0 to 1.
    """

    prefix, learns = "ltp", True

    def __init__(
        self,
        *,
        n_points: Any = 8,
        radius: Any = 1,
        mapping: str | None = None,
        threshold: float | None = None,
        grid: Any = None,
        channel: Any = None,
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

    def learn(self, images: ImageSequence, y: Any) -> None:
        circle = self._circles()[0]

        def measure(index: int, image: CheckedImage, peak: scale.Peak) -> float:
            return circle_means([without_wild_pixels(image)], *circle)[0] * scale.gain(image)

        trained, contrasts = scale.learn_scale(images, "Measuring contrast", measure)
        rounding = 1e-12 * max(trained.peaks.values())  # A flat image has no contrast to learn.
        if self.threshold is None:
            real = [one for one in contrasts if one > rounding]
            self.threshold_ = float(np.median(real or [0]) / 2)
        else:
            gain = scale.training_gain(trained.peaks, "threshold")
            self.threshold_ = valid_number("threshold", self.threshold, 0) * gain
        self.trained_scale = trained

    def row_measurer(self) -> RowMeasurer | None:
        if self.threshold is not None:
            return None
        circle, grid, sides = self._circles()[0], self._grid(), self._sides(None)

        def describe(image: CheckedImage) -> Array:
            threshold = circle_means([without_wild_pixels(image)], *circle)[0] / 2
            coder = Coder([side.at(threshold * _JUST_UNDER) for side in sides])
            return np.append(describe_by(coder, image, grid), threshold)

        named = copy.copy(self)
        named.threshold_ = 0.0
        named.plane_length()  # This checks the parameters.
        return RowMeasurer(describe, [*named.column_names(), "ltp_own_threshold"])

    def _coder(self, gain: float = 1.0) -> Coder:
        threshold = valid_number("threshold_", self.threshold_, 0) / gain
        return Coder(self._sides(threshold * _JUST_UNDER))

    def _sides(self, threshold: float | None) -> list[Comparison]:
        """The upper and the lower pattern of each circle."""
        return [
            _comparison((Term(0, (radius,), sign),), n_points, self.mapping, 1, threshold)
            for n_points, radius in self._circles()
            for sign in (1, -1)
        ]

    def _coders(self) -> Callable[[CheckedImage], Coder]:
        coder_for_gain = functools.cache(self._coder)
        return lambda image: coder_for_gain(scale.gain(image))

    def _map_names(self) -> list[str]:
        return [f"{name}_{side}" for name in super()._map_names() for side in ("upper", "lower")]


class CLBP(CircleHistograms):
    """Completed LBP (Guo, Zhang and Zhang, 2010): signs, magnitudes and the centre, jointly.

    A magnitude or a centre sets its bit if it is at least its mean over the image. The bin is
    ``(sign label · n_labels + magnitude label) · 2 + centre bit``: 200 bins by default.

    Parameters
    ----------
    n_points, radius, mapping, grid, channel, channel_axis, n_jobs
        As in `LBP`.
    """

    prefix = "clbp"

    def __init__(
        self,
        *,
        n_points: Any = 8,
        radius: Any = 1,
        mapping: str | None = "riu2",
        grid: Any = None,
        channel: Any = None,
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
        return self._map_coder([])

    def _coders(self) -> Callable[[CheckedImage], Coder]:
        return lambda image: self._map_coder([image])

    def _map_coder(self, sample: list[CheckedImage]) -> Coder:
        tame = [without_wild_pixels(piece) for piece in sample]
        maps = [
            CompletedMap(*one, self.mapping, circle_means(tame, *one)) for one in self._circles()
        ]
        return Coder(maps, tone=grey_pixels)
