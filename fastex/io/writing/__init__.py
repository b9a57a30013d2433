"""The one writer. It ends with the whole new file, or with the old one and an error."""

from .drafts import locked, replacing, replacing_folder
from .signals import cleaning_up, uninterrupted

__all__ = ["cleaning_up", "locked", "replacing", "replacing_folder", "uninterrupted"]
