"""Text for people to read: users' names, made harmless to show, and counts."""

import re

# Control characters, line breaks, changes of direction, and bytes that were not text.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object) -> str:
    """Spell out the characters that would act on a terminal, or that a font cannot be given."""
    return _UNSAFE.sub(_spelt_out, str(value))


def counted(number: int, noun: str) -> str:
    """Such as "1 image" or "2,000 images"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _spelt_out(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]  # Without its quotes.
