"""Label images: a whole number for each pixel, with 0 for the background."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...typing import Array, FilePath
from ..bands import Role, Selection, fourth_role
from ..reading import open_source
from ..source import EVERYTHING, Box, ImageError, Source, naming, tiles
from .soft_edges import count_soft_values

_MOST_LABEL_COLOURS = 256  # With more, an image whose pixels mostly differ is a photo.
_BORDER = (np.s_[:1, :], np.s_[-1:, :], np.s_[:, :1], np.s_[:, -1:])


def read_labels(path: FilePath) -> Array:
    """Read a label image, as (H, W) integers.

    The labels are the stored values, or a palette's indices. An RGB colour is the label 0xRRGGBB,
    so that it is the same in every file. Black in RGB, transparency and no-data are 0.

    Parameters
    ----------
    path : str or Path
        A grey, palette or RGB image, a ``.npy`` file or a Zarr array. Its orientation is applied,
        so that it lies over its image.

    Returns
    -------
    (H, W) int ndarray
        Each pixel's label, with 0 for the background. Stored integers keep their dtype.

    Raises
    ------
    ImageError
        If it cannot be read, or holds no labels. Or if its compression is lossy or its edges are
        smoothed, since either invents labels.
    OSError
        If the file is missing, or may not be opened.

    See Also
    --------
    region_features : Measure each labelled region.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> black_and_blue = np.uint8([[[0, 0, 0], [0, 0, 255]]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.fromarray(black_and_blue).save(f"{folder}/labels.png")
    ...     read_labels(f"{folder}/labels.png").tolist()
    [[0, 255]]
    """
    with open_source(path, as_labels=True) as source:
        labels = LabelImage(source)[EVERYTHING]
        labels = valid_regions(labels, labels.shape)
        return np.require(labels, requirements=["C_CONTIGUOUS", "WRITEABLE"])


class LabelImage:
    """An open label file, of which slicing gives any rectangle."""

    def __init__(self, source: Source) -> None:
        if source.lossy_format:
            raise ImageError(
                f"is a {source.lossy_format}, whose compression may be lossy, and change labels: "
                "save it as PNG or an uncompressed TIFF"
            )
        kind, n_bands, is_in_doubt = source.form
        if kind == "stack" or n_bands - is_in_doubt not in (1, 3):
            raise ImageError(f"has {n_bands} bands or pages, but a label image has one, or is RGB")
        role: Role | None = "mask" if is_in_doubt and fourth_role(source) != "constant" else None
        bands = tuple(range(n_bands - is_in_doubt))
        self._source = source
        self._selection = Selection(bands, is_picture=True, role=role, uses_alpha=source.has_alpha)
        self.shape = source.size(bands)
        has_alpha = role is not None or (source.has_alpha and not source.is_alpha_a_key)
        self._has_black_strokes = has_alpha and self._is_black_a_stroke()
        if source.palette is not None and source.palette[0].any():
            self._check_ground(source.palette)

    def __getitem__(self, box: Box) -> Array:
        return self._labels(box)

    @cached_property
    def _is_all_grey(self) -> bool:
        """Whether the whole file is. A white stroke has one label, whatever lies near it."""
        if len(self._selection.bands) == 1:
            return True
        return all(_is_grey(self._read(box)[0]) for box in tiles(self.shape))

    def _read(self, box: Box) -> tuple[Array, Array | None]:
        """The stored values, with 0 where they are missing, and where that is."""
        with naming(self._source.path):
            values, missing = self._selection.read(self._source, box)
        if missing is not None:
            values = np.where(missing, values.dtype.type(0), values)
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), 0, values)
        return values, missing

    def _labels(self, box: Box) -> Array:
        values, missing = self._read(box)
        labels = values[..., 0] if self._is_all_grey else _colour_codes(values)
        if not self._has_black_strokes:
            return labels
        is_stroke = labels == 0
        if missing is not None:
            is_stroke &= ~missing[..., 0]
        return labels + is_stroke

    def _is_black_a_stroke(self) -> bool:
        """Whether the ground is transparent: other strokes lie on that, and not on the black."""
        n_clear = n_black = n_drawn = n_on_clear = n_on_black = 0
        for box in tiles(self.shape):
            values, missing = self._selection.read(self._source, box)
            is_clear = np.zeros(values.shape[:2], bool) if missing is None else missing[..., 0]
            is_black = ~is_clear & ~values.any(axis=2)
            is_drawn = ~is_clear & ~is_black
            if (values[is_drawn] == 1).all(axis=1).any():  # That label is taken.
                return False
            n_clear += int(is_clear.sum())
            n_black += int(is_black.sum())
            n_drawn += int(is_drawn.sum())
            n_on_clear += _count_contacts(is_drawn, is_clear)
            n_on_black += _count_contacts(is_drawn, is_black)
        if not n_drawn:
            return n_clear > 0
        return n_on_clear > n_on_black and n_clear > n_black

    def _check_ground(self, palette: Array) -> None:
        """Refuse labels whose palette an optimiser has ordered, so that 0 is not their black."""
        border = np.concatenate([self._labels(side).ravel() for side in _BORDER])
        ground = int(np.median(border))
        is_black = ground < len(palette) and not palette[ground].any()
        fills_most_of_border = np.mean(border == ground) > 1 / 2
        if not (is_black and fills_most_of_border):
            return
        used = {*np.unique(self._labels(box)) for box in tiles(self.shape)}
        if len(used) - 1 == max(used):  # An optimiser leaves no gaps.
            raise ImageError(
                f"has a black background that is index {ground} of its palette, where the indices "
                "are the labels and 0 is the background: save it as grey or RGB"
            )


class MaskImage(LabelImage):
    """An open label file that slices to booleans: True where it is not 0."""

    dtype = np.dtype(bool)

    def __getitem__(self, box: Box) -> Array:
        return self._labels(box) != 0


def _count_contacts(first: Array, second: Array) -> int:
    """How often a pixel of one mask is next to one of the other."""
    pairs = [(first, second), (second, first), (first.T, second.T), (second.T, first.T)]
    return sum(int(np.count_nonzero(one[1:] & other[:-1])) for one, other in pairs)


def _is_grey(values: Array) -> bool:
    return bool((values == values[..., :1]).all())


def _colour_codes(values: Array) -> Array:
    if values.dtype.kind != "u" or values.itemsize > 2:
        raise ImageError(f"is in colour, of {values.dtype}: save labels as whole numbers")
    red, green, blue = np.moveaxis(values.astype(np.int64), source=2, destination=0)
    bits = 8 * values.itemsize
    codes = (red << 2 * bits) | (green << bits) | blue
    mostly_differ = np.mean(codes[:, 1:] != codes[:, :-1]) > 1 / 2
    if mostly_differ and len(np.unique(codes)) > _MOST_LABEL_COLOURS:
        raise ImageError("is a colour picture, and not flat regions of colour")
    return codes


def colours_of_codes(classes: Sequence[int]) -> Array | None:
    """The (n, 3) colours that these labels were read from, if they look like 8-bit RGB's."""
    if min(classes) < 0 or not 2**16 <= max(classes) < 2**24:
        return None
    return np.array([list(code.to_bytes(3)) for code in classes], np.uint8)


def _are_whole_floats(labels: Array) -> bool:
    if labels.dtype.kind != "f":
        return False
    fit_int64 = abs(labels) < 2.0**63
    return bool((fit_int64 & (labels == np.floor(labels))).all())


def valid_regions(labels: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Check an image's labels, and return them as integers. Masked ones are the background."""
    labels = np.asarray(np.ma.filled(labels, 0))
    if labels.shape != shape:
        raise ImageError(f"labels have shape {labels.shape}, but the image has {shape}")
    if labels.dtype.kind not in "biu" and not _are_whole_floats(labels):
        raise ImageError(
            f"labels must be whole numbers, not {labels.dtype}: if smoothing gave them soft "
            "edges, resize them by nearest neighbour"
        )
    labels = labels if labels.dtype.kind in "iu" else labels.astype(np.int64)
    n_soft = count_soft_values(labels)
    if n_soft:
        raise ImageError(
            f"labels have soft edges: {n_soft} values lie only along the borders between others, "
            "as after smoothing or lossy compression. Threshold them, or resize without smoothing"
        )
    return labels
