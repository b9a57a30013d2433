"""A short table of features that a person can read."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..checks import valid_int
from ..image.checked import CheckedImage
from ..image.region_set import RegionSet
from ..image.window_grid import Windows
from ..streaming.sequences import ImageSequence
from ..typing import Array, ChannelChoice
from .glcm import GLCM
from .glcm.parameters import DIRECTIONS, RangeLike
from .mappers import Describer, Mapper, side_by_side
from .patterns import LBP
from .patterns.parameters import MAX_RADIUS
from .protocol import RowMeasurer, TextureTransformer

_PROPERTIES = ("contrast", "correlation", "homogeneity", "energy", "entropy", "variance")


class TextureTable(TextureTransformer):
    """Six `GLCM` properties, averaged over four directions, then a riu2 `LBP` histogram.

    Parameters
    ----------
    distance : int
        Pixels between a pair, and the radius of the circle.
    levels : int
        The number of grey levels that pairs are counted in.
    value_range : (low, high), optional
        What the levels span, in the training images' own units. By default, all but the darkest
        and the brightest 0.2% of their pixels.
    properties : sequence of str
        Any of those that `GLCM` names.
    n_points : int
        Samples on the circle. The histogram has two more bins than this.
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. By default RGB is one picture, and any other bands are all
        used. Their features are laid side by side.
    channel_axis : int
        The axis of an array's bands. A file knows its own.
    n_jobs : int, optional
        Threads; all cores by default.

    Attributes
    ----------
    glcm_ : GLCM
    lbp_ : LBP
        The two fitted halves.

    References
    ----------
    Haralick, Shanmugam and Dinstein (1973), "Textural features for image classification".

    Ojala, Pietikäinen and Mäenpää (2002), "Multiresolution gray-scale and rotation invariant
    texture classification with local binary patterns".

    Examples
    --------
    >>> features = TextureTable().fit([np.eye(9)])
    >>> features.transform([np.eye(9)]).shape, features.get_feature_names_out()[0]
    ((1, 16), 'glcm_contrast')
    """

    scaling = "standard"
    metric = "euclidean"
    index_form = "equal spread"

    def __init__(
        self,
        *,
        distance: int = 1,
        levels: int = 32,
        value_range: RangeLike | None = None,
        properties: Sequence[str] | None = _PROPERTIES,
        n_points: int = 8,
        channel: ChannelChoice = None,
        channel_axis: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.distance = distance
        self.levels = levels
        self.value_range = value_range
        self.properties = properties
        self.n_points = n_points
        self.channel = channel
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs

    def invariant_settings(self) -> dict[str, object]:
        return {"distance": self.distance}  # It is as invariant as it gets.

    def learn(self, images: ImageSequence, y: ArrayLike | None) -> None:
        glcm, lbp = self._parts()
        self.lbp_ = lbp.fit_plane(images, y)
        self.glcm_ = glcm.fit_plane(images, y)
        assert glcm.trained_scale is not None
        self.trained_scale = glcm.trained_scale

    def describer(self) -> Describer:
        describe_pairs = self.glcm_.describer()
        describe_patterns = self.lbp_.describer()
        return lambda image: np.concatenate([describe_pairs(image), describe_patterns(image)])

    def column_names(self) -> Iterator[str]:
        yield from self.glcm_.column_names()
        yield from self.lbp_.column_names()

    def mapper(self, sample: list[CheckedImage], window: int) -> Mapper:
        mappers = [part.mapper(sample, window) for part in (self.glcm_, self.lbp_)]

        def describe(image: CheckedImage, windows: Windows) -> Array:
            return side_by_side([mapper.describe(image, windows) for mapper in mappers])

        return Mapper(describe, halo=0, load=max(mapper.load for mapper in mappers))

    def describe_regions(self, image: CheckedImage, regions: RegionSet) -> Array:
        parts = self.glcm_, self.lbp_
        return side_by_side([part.describe_regions(image, regions) for part in parts])

    def row_measurer(self) -> RowMeasurer | None:
        glcm, lbp = self._parts()
        pairs = glcm.row_measurer()
        if pairs is None:
            return None
        describe_patterns = lbp.describer()
        # The columns on a row's own range follow the properties, but come last in the table.
        names = [*pairs.column_names, *lbp.column_names()]
        n_properties = glcm.plane_length()
        n_of_pairs = len(pairs.column_names)
        order = np.r_[:n_properties, n_of_pairs : len(names), n_properties:n_of_pairs]

        def describe(image: CheckedImage) -> Array:
            return np.concatenate([pairs.describe(image), describe_patterns(image)])[order]

        def describe_regions(image: CheckedImage, regions: RegionSet) -> Array:
            assert pairs.describe_regions is not None
            parts = [pairs.describe_regions(image, regions), lbp.describe_regions(image, regions)]
            return side_by_side(parts)[:, order]

        return RowMeasurer(describe, [names[column] for column in order], describe_regions)

    def check_range(self, image: CheckedImage) -> None:
        self.glcm_.check_range(image)

    def _parts(self) -> tuple[GLCM, LBP]:
        distance = valid_int("distance", self.distance, 1, MAX_RADIUS)
        glcm = GLCM(
            offsets=[(dy * distance, dx * distance) for dy, dx in DIRECTIONS],
            levels=self.levels,
            value_range=self.value_range,
            properties=self.properties,
        )
        return glcm, LBP(n_points=self.n_points, radius=distance, mapping="riu2")
