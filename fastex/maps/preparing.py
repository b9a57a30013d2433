"""Opening one image, and making features ready to describe its parts."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..features.protocol import TextureTransformer
from ..image.checked import CheckedImage, Planes
from ..io.bands import Layout, channel_for, select, valid_channel
from ..io.reading import open_source
from ..streaming.raster import Raster
from ..streaming.sequences import ImageFailures, ImageSequence, valid_images
from ..typing import ChannelChoice, ImageLike

_STAND_IN_SIDE = 128  # Room for any usual patch.


class BandChooser(Protocol):
    """Features or a model, which say what is read of an image."""

    channel: ChannelChoice
    channel_axis: int

    @property
    def layout(self) -> Layout | None: ...

    @property
    def takes_bands_together(self) -> bool: ...


@dataclass
class _Choice:
    channel: ChannelChoice
    channel_axis: int
    layout: Layout | None
    takes_bands_together: bool = False


@contextmanager
def open_raster(
    image: ImageLike,
    features: BandChooser,
    *,
    channel: ChannelChoice = None,
    channel_axis: int = -1,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
) -> Iterator[Raster]:
    """Open a path or an array, with the bands that `features` chooses or was trained on."""
    if channel_axis == -1:
        channel_axis = features.channel_axis
    chosen = valid_channel(features.channel if channel is None else channel)
    with open_source(image, channel_axis, in_pieces=True, nodata=nodata) as source:
        if features.layout is not None:
            chosen = channel_for(source, chosen)
        selection = select(source, chosen, features.layout)
        yield Raster(source, selection, mask, is_joined=features.takes_bands_together)


def open_item(images: ImageSequence, index: int) -> AbstractContextManager[Raster]:
    """Open one image of a sequence, with the bands that the sequence chooses."""
    chooser = _Choice(images.channel, images.channel_axis, images.layout)
    return open_raster(images.item(index), chooser)


def ready_features(
    features: TextureTransformer, layout: Layout, sample: Callable[[], list[Planes]]
) -> TextureTransformer:
    """Fitted features are used as they are. Others first learn from the image itself."""

    def as_sequence(pieces: list[Planes]) -> ImageSequence:
        return replace(valid_images(pieces), layout=layout)

    if features.is_fitted():
        pass
    elif not features.learns:
        features.fit_bands(as_sequence([]), y=None)
    elif not fit_where_possible(features, as_sequence(sample())):
        # No patch fits anywhere, so every result will be NaN. A stand-in gives it a length.
        dtypes = [plane.array.dtype for plane in sample()[0]]
        planes = [CheckedImage(np.eye(_STAND_IN_SIDE, dtype=dtype), mask=None) for dtype in dtypes]
        features.fit(as_sequence([Planes(planes)]))
    return features.for_parts_of(sample)


def fit_where_possible(features: TextureTransformer, images: ImageSequence) -> bool:
    """Fit on the images in which something counts. Return whether there are any."""

    def pass_over_empty(error: ImageFailures) -> None:
        others = {i: cause for i, cause in error.failures.items() if i not in error.empty}
        if others:
            raise ImageFailures(others) from None

    return images.without_failures(features.fit, pass_over_empty) is not None
