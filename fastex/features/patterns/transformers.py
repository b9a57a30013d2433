"""Transformers whose bits are signs: MRRD, LBP, and the methods that the papers compare with."""

import math
from collections.abc import Sequence

from ...checks import valid_int
from ...image.pixels import grey_pixels
from ...typing import ChannelChoice
from .coder import Coder
from .comparison import planned
from .histograms import CircleHistograms, PatternHistograms
from .mrrd import mrrd_coder
from .parameters import MAX_RADIUS, Compare, Grid, LabelMapping, Wavelet
from .rays import Term
from .wavelets import Cascade

_GAUSSIAN = tuple(weight / 16 for weight in (1, 4, 6, 4, 1))  # A pyramid's usual binomial filter.
_MAX_OCTAVES = 10  # In the last, neighbours are 512 pixels apart.


class MRRD(PatternHistograms):
    """Histograms of `mrrd`, one for each map, each summing to 1.

    The defaults are the paper's.

    Parameters
    ----------
    wavelet : str or pywt.Wavelet
        Any discrete one. Only its low-pass filter is used.
    levels : two ints
        The levels of the stationary wavelet transform to compare. 0 is the image itself.
    radii : two or more floats
        There is a map for each ordered pair, in the order of `itertools.permutations`.
    n_points : int
        P, the samples on a circle, from 1 to 32.
    mapping : None, "uniform", "ri" or "riu2"
        None keeps the 2^P codes. "uniform" merges the patterns with several runs of ones, "ri"
        merges rotations (up to 16 points), and "riu2" does both. At 8 points they give 59, 36
        and 10 labels.
    compare : "both", "radii" or "levels"
        The last two are the paper's ablations: each pair of radii within each level, and the two
        levels at each radius.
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
    >>> import numpy as np
    >>> MRRD().transform([np.eye(30)]).shape
    (1, 512)

    References
    ----------
    L. K. Pavithra, T. Sree Sharmila and P. Subbulakshmi (2021). Texture image classification and
    retrieval using multi-resolution radial gradient binary pattern. Applied Artificial
    Intelligence 35(15), 2298–2326. doi:10.1080/08839514.2021.2001176
    """

    def __init__(
        self,
        *,
        wavelet: Wavelet = "sym4",
        levels: Sequence[int] = (1, 2),
        radii: Sequence[float] = (1, 2),
        n_points: int = 8,
        mapping: LabelMapping = None,
        compare: Compare = "both",
        grid: Grid = None,
        channel: ChannelChoice = None,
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
        return mrrd_coder(
            self.wavelet, self.levels, self.radii, self.n_points, self.mapping, self.compare
        )

    def _map_names(self) -> list[str]:
        return [f"mrrd_map{index}" for index in range(len(self._coder().maps))]


class LBP(CircleHistograms):
    """Histograms of `lbp`, one for each circle, each summing to 1.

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
    >>> import numpy as np
    >>> LBP(radius=(1, 2), mapping="riu2", grid=(2, 3)).transform([np.eye(30)]).shape
    (1, 120)

    References
    ----------
    T. Ojala, M. Pietikäinen and T. Mäenpää (2002). Multiresolution gray-scale and rotation
    invariant texture classification with local binary patterns. IEEE Transactions on Pattern
    Analysis and Machine Intelligence 24(7), 971–987. doi:10.1109/TPAMI.2002.1017623
    """

    prefix = "lbp"

    def __init__(
        self,
        *,
        n_points: int | Sequence[int] = 8,
        radius: float | Sequence[float] = 1,
        mapping: LabelMapping = None,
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

    def _coder(self) -> Coder:
        maps = [
            planned(self._terms(radius), n_points, self.mapping)
            for n_points, radius in self._circles()
        ]
        return Coder(maps)

    def _terms(self, radius: float) -> tuple[Term, ...]:
        """Return what a bit is the sign of."""
        return (Term(level=0, radii=(radius,)),)


class _RayLBP(LBP):
    """Patterns along rays, which need room for an inner sample."""

    def __init__(
        self,
        *,
        n_points: int | Sequence[int] = 8,
        radius: float | Sequence[float] = 2,
        mapping: LabelMapping = None,
        grid: Grid = None,
        channel: ChannelChoice = None,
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
    """Histograms of patterns that compare each sample with the one a pixel further in on its ray.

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
    >>> import numpy as np
    >>> RadialDifferenceLBP(mapping="uniform").transform([np.eye(30)]).shape
    (1, 59)

    References
    ----------
    L. Liu, L. Zhao, Y. Long, G. Kuang and P. Fieguth (2012). Extended local binary patterns for
    texture classification. Image and Vision Computing 30(2), 86–99.
    doi:10.1016/j.imavis.2012.01.001
    """

    prefix = "radial_difference"

    def _terms(self, radius: float) -> tuple[Term, ...]:
        inner = max(radius - 1, 0)
        return Term(level=0, radii=(radius,)), Term(level=0, radii=(inner,), sign=-1)


class RadialMeanLBP(_RayLBP):
    """Histograms of patterns that compare the mean of each ray's samples with the centre.

    The samples lie a pixel apart, from `radius` inwards.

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
    >>> import numpy as np
    >>> RadialMeanLBP(radius=3, mapping="riu2").transform([np.eye(30)]).shape
    (1, 10)

    References
    ----------
    M. H. Shakoor and R. Boostani (2018). Radial mean local binary pattern for noisy texture
    classification. Multimedia Tools and Applications 77(16), 21481. doi:10.1007/s11042-017-5440-0
    """

    prefix = "radial_mean"

    def _terms(self, radius: float) -> tuple[Term, ...]:
        radii = tuple(radius - step for step in range(math.ceil(radius)))
        return (Term(level=0, radii=radii),)


class PyramidLBP(CircleHistograms):
    """Histograms of `lbp` on each octave of a Gaussian pyramid.

    An octave is counted at every phase of its decimation, so a shift of one pixel changes little.

    Parameters
    ----------
    n_points : int or sequence of int
        The samples on each circle, from 1 to 32.
    radius : float or sequence of float
        Of each circle, in each octave's own pixels. A single value of this or of `n_points`
        serves every circle.
    mapping : None, "uniform", "ri" or "riu2"
        None keeps the 2^P codes. "uniform" merges the patterns with several runs of ones, "ri"
        merges rotations (up to 16 points), and "riu2" does both. At 8 points they give 59, 36
        and 10 labels.
    n_octaves : int
        From 1 to 10. The first is the image itself.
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
    >>> import numpy as np
    >>> PyramidLBP(mapping="riu2", n_octaves=3).transform([np.eye(30)]).shape
    (1, 30)

    References
    ----------
    X. Qian, X.-S. Hua, P. Chen and L. Ke (2011). PLBP: an effective local binary patterns texture
    descriptor with pyramid representation. Pattern Recognition 44(10–11), 2502–2515.
    doi:10.1016/j.patcog.2011.03.029
    """

    prefix = "pyramid"

    def __init__(
        self,
        *,
        n_points: int | Sequence[int] = 8,
        radius: float | Sequence[float] = 1,
        mapping: LabelMapping = None,
        n_octaves: int = 3,
        grid: Grid = None,
        channel: ChannelChoice = None,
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
        n_octaves = valid_int("n_octaves", self.n_octaves, 1, _MAX_OCTAVES)
        maps = []
        for octave in range(n_octaves):
            for n_points, radius in self._circles():
                terms = (Term(level=octave, radii=(radius,)),)
                maps.append(planned(terms, n_points, self.mapping, spacing=2**octave))
        coder = Coder(maps, Cascade(_GAUSSIAN, depth=n_octaves - 1), grey_pixels)
        valid_int("the last octave's radius, in the image's pixels,", coder.reach, 1, MAX_RADIUS)
        return coder

    def _map_names(self) -> list[str]:
        names = super()._map_names()
        return [f"{name}_octave{octave}" for octave in range(self.n_octaves) for name in names]
