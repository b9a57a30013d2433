"""Label images: a whole number for each pixel, with 0 for the background."""

import os
from typing import Any

import numpy as np

from ...typing import Array
from ..bands import Role, Selection, fourth_role
from ..reading import open_source
from ..source import EVERYTHING, Box, ImageError, Source, naming, tiles
from .soft_edges import count_soft_values


def read_labels(path: str | os.PathLike[str]) -> Array:
    """Read a label image, as (H, W) integers.

    The labels are the stored values, or a palette's indices. An RGB colour is the label 0xRRGGBB,
    so that it is the same in every file. Black in RGB, transparency and no-data are 0.

    Raises
    ------
    ImageError
        If its compression is lossy or its edges are smoothed, since either invents labels.
    """
    with open_source(path, as_labels=True) as source:
        labels = LabelImage(source)[EVERYTHING]
        return np.require(valid_regions(labels, labels.shape), requirements=["C", "W"])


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
        self._selection = Selection(bands, True, role, uses_alpha=source.has_alpha)
        self.shape = source.size(bands)
        has_alpha = role is not None or (source.has_alpha and not source.is_alpha_a_key)
        self._has_black_strokes = has_alpha and self._is_black_a_stroke()
        if source.palette is not None and source.palette[0].any():
            self._check_ground(source.palette)

    def __getitem__(self, box: Box) -> Array:
        with naming(self._source.path):
            values, missing = self._selection.read(self._source, box)
        if missing is not None:
            values = np.where(missing, values.dtype.type(0), values)
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), 0, values)
        labels = values[..., 0] if _is_grey(values) else _colour_codes(values)
        if not self._has_black_strokes:
            return labels
        return labels + ((labels == 0) & (True if missing is None else ~missing[..., 0]))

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
        return n_on_clear > n_on_black and n_clear > n_black if n_drawn else n_clear > 0

    def _check_ground(self, palette: Array) -> None:
        """Refuse labels whose palette an optimiser has ordered, so that 0 is not their black."""
        sides = np.s_[:1, :], np.s_[-1:, :], np.s_[:, :1], np.s_[:, -1:]
        border = np.concatenate([LabelImage.__getitem__(self, side).ravel() for side in sides])
        ground = int(np.median(border))
        is_black = ground < len(palette) and not palette[ground].any()
        if not is_black or np.mean(border == ground) <= 0.5:
            return
        used = {*np.unique(LabelImage.__getitem__(self, box)) for box in tiles(self.shape)}
        if len(used) - 1 == max(used):  # An optimiser leaves no gaps.
            raise ImageError(
                f"has a black background that is index {ground} of its palette, where the indices "
                "are the labels and 0 is the background: save it as grey or RGB"
            )


class MaskImage(LabelImage):
    """An open label file that slices to booleans: True where it is not 0."""

    dtype = np.dtype(bool)

    def __getitem__(self, box: Box) -> Array:
        return super().__getitem__(box) != 0


def _count_contacts(first: Array, second: Array) -> int:
    """How often a pixel of one mask is next to one of the other."""
    pairs = [(first, second), (second, first), (first.T, second.T), (second.T, first.T)]
    return sum(int(np.count_nonzero(one[1:] & other[:-1])) for one, other in pairs)


def _is_grey(values: Array) -> bool:
    return values.shape[-1] == 1 or bool((values == values[..., :1]).all())


def _colour_codes(values: Array) -> Array:
    if values.dtype.kind != "u" or values.itemsize > 2:
        raise ImageError(f"is in colour, of {values.dtype}: save labels as whole numbers")
    red, green, blue = np.moveaxis(values.astype(np.int64), 2, 0)
    bits = 8 * values.itemsize
    codes = red << 2 * bits | green << bits | blue
    if np.mean(codes[:, 1:] != codes[:, :-1]) > 0.5 and len(np.unique(codes)) > 256:
        raise ImageError("is a colour picture, and not flat regions of colour")
    return codes


def valid_regions(labels: Any, shape: tuple[int, ...]) -> Array:
    labels = np.asarray(np.ma.filled(labels, 0))
    if labels.shape != shape:
        raise ImageError(f"labels have shape {labels.shape}, but the image has {shape}")
    is_whole = labels.dtype.kind == "f" and bool(
        ((abs(labels) < 2.0**63) & (labels == np.floor(labels))).all()
    )
    if labels.dtype.kind not in "biu" and not is_whole:
        raise ImageError(
            f"labels must be whole numbers, not {labels.dtype}: if smoothing gave them soft "
            "edges, resize them by nearest neighbour"
        )
    labels = labels if labels.dtype.kind in "iu" else labels.astype(np.int64)
    if n_soft := count_soft_values(labels):
        raise ImageError(
            f"labels have soft edges: {n_soft} values lie only along the borders between others, "
            "as after smoothing or lossy compression. Threshold them, or resize without smoothing"
        )
    return labels
