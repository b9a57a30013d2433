"""An image that may be too large for memory, read a piece at a time."""

from typing import Any

import numpy as np

from ..checks import Array
from .bands import pick_band
from .checking import CheckedImage, estimator_image
from .planes import valid_pixels, whole_windows

_SAMPLE_SIDE = 512
_SAMPLE_PIECES = 16
_ROOM = 20  # A piece is best learnt from if a square of this side counts in it.


class Raster:
    """Wraps anything with a shape, a dtype and 2-D slicing: an array, Zarr, Dask or a TIFF."""

    def __init__(self, image: Any, mask: Any = None, nodata: float | None = None) -> None:
        self.image, self.mask, self.nodata = _sliceable(image), _sliceable(mask), nodata
        self.shape: tuple[int, int] = tuple(self.image.shape[:2])
        if any(side != side for side in self.image.shape):
            raise ValueError("image has unknown chunk sizes: call its compute_chunk_sizes()")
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
        roomy: list[CheckedImage] = []
        slivers: list[CheckedImage] = []
        for place in np.random.default_rng(0).permutation(counts[0] * counts[1]):
            cell = zip(divmod(int(place), counts[1]), counts, self.shape, strict=True)
            piece = self.read(*(slice(i * side // n, (i + 1) * side // n) for i, n, side in cell))
            valid = valid_pixels(piece, 0, piece.shape[0])
            if valid is None or whole_windows(valid, _ROOM).any():
                roomy.append(piece)
            elif valid.any() and len(slivers) < _SAMPLE_PIECES:
                slivers.append(piece)
            if len(roomy) == _SAMPLE_PIECES:
                break
        return roomy or slivers or [piece]


class View:
    """A lazy (H, W) or (H, W, 3) image, of which `read` gives any rectangle."""

    def __init__(self, read: Any, height: int, width: int) -> None:
        corner = read(slice(0, 1), slice(0, 1))
        self._read, self.shape, self.dtype = read, (height, width, *corner.shape[2:]), corner.dtype

    def __getitem__(self, box: tuple[slice, slice]) -> Array:
        return self._read(*box)


def one_band(array: Any, channel: int | None) -> Any:
    """The picture or one band of a sliceable array, without reading it."""
    if array.ndim not in (2, 3):
        raise ValueError(f"has shape {array.shape}, not (H, W) or (H, W, bands)")
    if array.ndim == 2 or (channel is None and array.shape[2] in (3, 4)):
        pick_band(channel or 0, 1)
        return array
    band = pick_band(channel, array.shape[2])
    if is_lazy(array):
        return array[..., band]
    return View(lambda rows, cols: array[rows, cols, band], *array.shape[:2])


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
