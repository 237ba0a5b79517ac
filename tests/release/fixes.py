"""The recorded episodes that a fix has changed since their release. Every other part of every case keeps its bits.

Each entry names the wrong result, then the cases and the parts of them that the fix changes.
`record.py fixes` pins those parts anew, in fingerprints-fixed.json.
"""

from fnmatch import fnmatch

FIXES = {}


def changed_parts(case):
    """Return the names of the parts of a case that some fix has changed."""
    entries = (entry for changes in FIXES.values() for entry in changes.items())
    return {part for pattern, parts in entries if fnmatch(case, pattern) for part in parts.split()}
