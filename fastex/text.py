"""Names from users and their files, made harmless to show."""

import re

# Control characters, line breaks, changes of direction, and bytes that were not text.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object) -> str:
    """Spell out the characters that would act on a terminal, or that a font cannot be given."""
    return _UNSAFE.sub(_spelt_out, str(value))


def _spelt_out(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]  # Without its quotes.
