"""Label images and masks: reading them, checking them, and pairing them with their images."""

from .images import LabelImage, MaskImage, colours_of_codes, read_labels, valid_regions
from .pairing import Pairing, match_masks, pair_masks

__all__ = [
    "LabelImage",
    "MaskImage",
    "Pairing",
    "colours_of_codes",
    "match_masks",
    "pair_masks",
    "read_labels",
    "valid_regions",
]
