"""Features for a table, in which each row depends on its own pixels alone."""

from typing import Self

from numpy.typing import ArrayLike

from ..image.checked import CheckedImage
from ..image.region_set import RegionSet
from ..streaming.sequences import ImageSequence
from ..typing import Array, ChannelChoice
from .mappers import Describer
from .protocol import RowMeasurer, TextureTransformer


class OwnRows(TextureTransformer):
    """Stands in for features that would otherwise learn a range or a threshold from every row."""

    learns = False

    def __init__(
        self,
        features: TextureTransformer,
        channel: ChannelChoice = None,
        channel_axis: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.channel = channel
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs

    def fit_bands(self, images: ImageSequence, y: ArrayLike | None) -> Self:
        """Other files set the columns, but each one decides what its own fourth plane is."""
        super().fit_bands(images, y)
        self.layout_ = self.layout_._replace(fourth=None)
        return self

    def describer(self) -> Describer:
        return self._measurer().describe

    def column_names(self) -> list[str]:
        return self._measurer().column_names

    def describe_regions(self, image: CheckedImage, regions: RegionSet) -> Array:
        describe = self._measurer().describe_regions or super().describe_regions
        return describe(image, regions)

    def _measurer(self) -> RowMeasurer:
        measurer = self.features.row_measurer()
        if measurer is None:
            raise ValueError("these features cannot measure a row from its own pixels alone")
        return measurer


def for_rows(features: TextureTransformer) -> TextureTransformer:
    """What to make a table with, in place of unfitted `features`."""
    if features.row_measurer() is not None:
        return OwnRows(features, features.channel, features.channel_axis, features.n_jobs)
    return features
