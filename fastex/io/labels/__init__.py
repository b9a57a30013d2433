"""Label images and masks: reading them, checking them, and pairing them with their images."""

from .images import MaskImage, read_labels, valid_regions
from .pairing import pair_masks

__all__ = ["MaskImage", "pair_masks", "read_labels", "valid_regions"]
