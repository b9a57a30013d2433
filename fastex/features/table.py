"""A short table of features that a person can read."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..checks import valid_int
from ..image.checked import CheckedImage
from ..image.window_grid import Windows
from ..streaming.sequences import ImageSequence
from ..typing import Array
from .glcm.parameters import DIRECTIONS
from .glcm.transformer import GLCM
from .mappers import Describer, Mapper, side_by_side
from .patterns.transformers import LBP
from .protocol import RowMeasurer, TextureTransformer

_PROPERTIES = ("contrast", "correlation", "homogeneity", "energy", "entropy", "variance")


class TextureTable(TextureTransformer):
    """Six `GLCM` properties, averaged over four directions, then a riu2 `LBP` histogram.

    Parameters
    ----------
    distance : int
        Pixels between a pair, and the radius of the circle.
    levels, value_range, properties, channel, channel_axis, n_jobs
        As in `GLCM`.
    n_points : int
        As in `LBP`.
    """

    scaling = "standard"
    metric = "euclidean"
    index_form = "equal spread"

    def __init__(
        self,
        *,
        distance: int = 1,
        levels: int = 32,
        value_range: Any = None,
        properties: Any = _PROPERTIES,
        n_points: int = 8,
        channel: Any = None,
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

    def invariant_settings(self) -> dict[str, Any]:
        return {"distance": self.distance}  # It is as invariant as it gets.

    def learn(self, images: ImageSequence, y: Any) -> None:
        glcm, lbp = self._parts()
        self.lbp_, self.glcm_ = lbp.fit_plane(images, y), glcm.fit_plane(images, y)
        assert glcm.trained_scale is not None
        self.trained_scale = glcm.trained_scale

    def _parts(self) -> tuple[GLCM, LBP]:
        distance = valid_int("distance", self.distance, 1, 1024)
        glcm = GLCM(
            offsets=[(dy * distance, dx * distance) for dy, dx in DIRECTIONS],
            levels=self.levels,
            value_range=self.value_range,
            properties=self.properties,
        )
        return glcm, LBP(n_points=self.n_points, radius=distance, mapping="riu2")

    def row_measurer(self) -> RowMeasurer | None:
        glcm, lbp = self._parts()
        if (measurer := glcm.row_measurer()) is None:
            return None
        describe_pairs, names, _ = measurer
        describe_patterns, n_properties = lbp.describer(), glcm.plane_length()

        def describe(image: CheckedImage) -> Array:
            row = describe_pairs(image)
            return np.concatenate(
                [row[:n_properties], describe_patterns(image), row[n_properties:]]
            )

        return RowMeasurer(
            describe, [*names[:n_properties], *lbp.column_names(), *names[n_properties:]]
        )

    def check_range(self, image: CheckedImage) -> None:
        self.glcm_.check_range(image)

    def describer(self) -> Describer:
        glcm, lbp = self.glcm_.describer(), self.lbp_.describer()
        return lambda image: np.concatenate([glcm(image), lbp(image)])

    def mapper(self, sample: list[CheckedImage], window: int) -> Mapper:
        mappers = self.glcm_.mapper(sample, window), self.lbp_.mapper(sample, window)

        def describe(image: CheckedImage, windows: Windows) -> Array:
            return side_by_side([mapper.describe(image, windows) for mapper in mappers])

        return Mapper(describe, 0, max(mapper.load for mapper in mappers))

    def column_names(self) -> Iterator[str]:
        yield from self.glcm_.column_names()
        yield from self.lbp_.column_names()
