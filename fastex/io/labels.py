"""Label images: a whole number for each pixel, with 0 for the background."""

import os
from typing import Any

import numpy as np

from ..checks import Array
from .bands import Role, Selection, fourth_role
from .reading import open_source
from .source import EVERYTHING, Box, ImageError, Source, naming, tiles

_LEAST_SOFT_VALUES = 3  # Fewer thin labels than this may well be outlines.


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
        self._are_strokes_black = has_alpha and self._shows_only_black()

    def __getitem__(self, box: Box) -> Array:
        with naming(self._source.path):
            values, missing = self._selection.read(self._source, box)
        if self._are_strokes_black:
            return np.ones(values.shape[:2], np.uint8) if missing is None else 1 - missing[..., 0]
        if missing is not None:
            values = np.where(missing, values.dtype.type(0), values)
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), 0, values)
        if values.shape[2] == 1 or (values == values[..., :1]).all():
            return values[..., 0]
        if values.dtype.kind != "u" or values.itemsize > 2:
            raise ImageError(f"is in colour, of {values.dtype}: save labels as whole numbers")
        red, green, blue = np.moveaxis(values.astype(np.int64), 2, 0)
        bits = 8 * values.itemsize
        colours = red << 2 * bits | green << bits | blue
        if np.mean(colours[:, 1:] != colours[:, :-1]) > 0.5 and len(np.unique(colours)) > 256:
            raise ImageError("is a colour picture, and not flat regions of colour")
        return colours

    def _shows_only_black(self) -> bool:
        """Whether it is black strokes on a transparent ground."""
        has_ground = False
        for box in tiles(self.shape):
            values, missing = self._selection.read(self._source, box)
            if (values if missing is None else values[~missing]).any():
                return False
            has_ground |= missing is not None
        return has_ground


class MaskImage(LabelImage):
    """An open label file that slices to booleans: True where it is not 0."""

    dtype = np.dtype(bool)

    def __getitem__(self, box: Box) -> Array:
        return super().__getitem__(box) != 0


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
    if n_soft := _count_soft_values(labels):
        raise ImageError(
            f"labels have soft edges: {n_soft} values lie only along the borders between others, "
            "as after smoothing or lossy compression. Threshold them, or resize without smoothing"
        )
    return labels


def _count_soft_values(labels: Array) -> int:
    """How many labels are only steps on a slope or specks of ringing, if most are. Or else 0."""
    centre = labels[1:-1, 1:-1]
    around = labels[:-2, 1:-1], labels[2:, 1:-1], labels[1:-1, :-2], labels[1:-1, 2:]
    is_edge = (around[0] != centre) | (around[1] != centre)
    is_edge |= (around[2] != centre) | (around[3] != centre)
    # Thin stripes and noise have slopes too, but no flat ground for them to lie between.
    if not 0 < np.count_nonzero(is_edge) < 0.75 * centre.size:
        return 0
    edge, neighbours = centre[is_edge], np.array([side[is_edge] for side in around])
    is_on_slope = (neighbours.min(axis=0) < edge) & (edge < neighbours.max(axis=0))
    is_speck = (neighbours == edge).sum(axis=0) <= 1
    values, numbers, sizes = np.unique(edge, return_inverse=True, return_counts=True)
    is_soft = np.bincount(numbers, is_on_slope | is_speck) > 0.75 * sizes
    if np.count_nonzero(is_soft) < max(_LEAST_SOFT_VALUES, len(values) / 2):
        return 0
    # Tiny cells and thin lines look the same, but have no plateau above them.
    is_plateau = ~is_edge & (centre > np.median(values[is_soft]))
    plateau = np.unique(centre[is_plateau], return_counts=True)[1].max(initial=0)
    is_real = plateau > max(sizes[is_soft].max(), 4 * np.median(sizes[is_soft]))
    return int(np.count_nonzero(is_soft)) if is_real else 0
