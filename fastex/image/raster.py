"""An image that may be too large for memory, read a piece at a time."""

from typing import Any

import numpy as np

from .checking import CheckedImage, estimator_image
from .planes import counted_area

_SAMPLE_SIDE = 512
_SAMPLE_PIECES = 16


class Raster:
    """Wraps anything with a shape, a dtype and 2-D slicing: an array, Zarr, Dask or a TIFF."""

    def __init__(self, image: Any, mask: Any = None, nodata: float | None = None) -> None:
        self.image, self.mask, self.nodata = _sliceable(image), _sliceable(mask), nodata
        self.shape: tuple[int, int] = tuple(self.image.shape[:2])
        # Checked on stand-ins that take no memory.
        estimator_image(
            *(
                one if one is None else np.broadcast_to(np.zeros((), one.dtype), one.shape)
                for one in (self.image, self.mask)
            )
        )

    def cut(self, rows: slice, cols: slice) -> tuple[Any, Any]:
        """A piece of the image and of the mask, still lazy if they are."""
        return self.image[rows, cols], None if self.mask is None else self.mask[rows, cols]

    def read(self, rows: slice, cols: slice) -> CheckedImage:
        return checked_piece(*self.cut(rows, cols), self.nodata)

    def blank(self) -> CheckedImage:
        """A piece of no pixels, which has the image's dtype."""
        return estimator_image(np.zeros((0, 0), self.image.dtype))

    def sample(self) -> list[CheckedImage]:
        """The whole image or, if it is large, some scattered pieces in which pixels count."""
        if self.shape[0] * self.shape[1] <= _SAMPLE_PIECES * _SAMPLE_SIDE**2:
            return [self.read(slice(None), slice(None))]
        counts = [max(1, side // _SAMPLE_SIDE) for side in self.shape]
        pieces: list[CheckedImage] = []
        for place in np.random.default_rng(0).permutation(counts[0] * counts[1]):
            cell = zip(divmod(int(place), counts[1]), counts, self.shape, strict=True)
            piece = self.read(*(slice(i * side // n, (i + 1) * side // n) for i, n, side in cell))
            if counted_area(piece):
                pieces.append(piece)
            if len(pieces) == _SAMPLE_PIECES:
                break
        return pieces or [piece]


def checked_piece(image: Any, mask: Any, nodata: float | None) -> CheckedImage:
    """Load and check a piece. A pixel is no-data if all of its bands are."""
    piece = estimator_image(*(one.compute() if is_lazy(one) else one for one in (image, mask)))
    if nodata is None:
        return piece
    with np.errstate(over="ignore"):
        return piece.within((np.atleast_3d(piece.array) != nodata).any(axis=2))


def is_lazy(image: Any) -> bool:
    """Whether this is a Dask array."""
    return hasattr(image, "__dask_graph__") and hasattr(image, "rechunk")


def _sliceable(image: Any) -> Any:
    if image is None or isinstance(getattr(image, "dtype", None), np.dtype):
        return image
    return estimator_image(image).array
