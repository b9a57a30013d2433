"""Dense micro-block differences (Mehta and Egiazarian)."""

lazy from .transformer import DMDFisher

__all__ = ["DMDFisher"]
