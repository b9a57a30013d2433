"""The one writer. It ends with the whole new file, or with the old one and an error."""

from .drafts import locked, replacing, replacing_folder
from .signals import uninterrupted

__all__ = ["locked", "replacing", "replacing_folder", "uninterrupted"]
