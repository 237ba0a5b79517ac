"""Showing text that came from users, such as a file's name."""

import re

# Control characters, marks that reorder or break a line, and what Python makes of bytes that are not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Return the text with "?" for each character that could control a terminal, or that UTF-8 cannot hold."""
    return _UNPRINTABLE.sub("?", str(text))
