"""Grey-level co-occurrence matrices, and their statistics."""

lazy from .transformer import GLCM

__all__ = ["GLCM"]
