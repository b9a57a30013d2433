"""Label images: a whole number for each pixel, with 0 for the background."""

import os
from typing import Any

import numpy as np

from ..checks import Array
from .checking import ImageError
from .reading import read_file


def read_labels(path: str | os.PathLike[str]) -> Array:
    """Read a label image, as (H, W) integers. In a palette file, the indices are the labels."""
    labels = read_file(path, None, stored=True)
    if labels.ndim == 3 and (labels == labels[..., :1]).all():
        labels = labels[..., 0]
    if labels.ndim == 3:
        raise ImageError(f"{path}: is in colour: save labels as a grey or a palette image")
    try:
        return valid_regions(labels, labels.shape)
    except ValueError as error:
        raise ImageError(f"{path}: {error}") from None


def valid_regions(labels: Any, shape: tuple[int, ...]) -> Array:
    labels = np.asarray(np.ma.filled(labels, 0))
    if labels.shape != shape:
        raise ValueError(f"labels have shape {labels.shape}, but the image has {shape}")
    is_whole = labels.dtype.kind == "f" and bool(
        ((abs(labels) < 2.0**63) & (labels == np.floor(labels))).all()
    )
    if labels.dtype.kind not in "biu" and not is_whole:
        raise ValueError(f"labels must be whole numbers, not {labels.dtype}")
    return labels if labels.dtype.kind in "iu" else labels.astype(np.int64)
