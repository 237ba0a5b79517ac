"""The text of NeuroCar's own CSV files, whose first line is a stamp. docs/tracks.md lists the formats."""

import json
import re
from collections.abc import Mapping

import numpy as np

from neurocar_base.files import decode

FULL_SIZE = 1  # the road in metres, which other programs read as a plain table
EXACT = 2  # the points and widths as they were given, with the track's other arguments as JSON in the stamp
_FITTED = 3  # as EXACT, for a track whose arguments include `default_width`
NEWEST = 4  # for a track with its own walls: the stamp holds `outlines`, alone beside a full-size road, or as in EXACT
_STAMP = re.compile(r"neurocar-track format=(\d+) closed=(true|false)", re.IGNORECASE)
_STAMP_WITHIN = 1000  # characters from the start


def find_stamp(text: str) -> re.Match[str] | None:
    """Return the stamp near the start of a file's text. Its groups are the format and whether the road is a loop."""
    return _STAMP.search(text, 0, _STAMP_WITHIN)


def is_stamped(content: bytes) -> bool:
    """Return whether NeuroCar saved the file that begins with these bytes."""
    return find_stamp(decode(content)) is not None


def stamped_text(
    points: np.ndarray, sides: np.ndarray | None, closed: bool, arguments: Mapping[str, object] | None = None
) -> str:
    """Return a track file's text: exact if the track's other `arguments` include its scale, or else full size."""
    version, details, header = FULL_SIZE, "", "x_m,y_m,w_tr_right_m,w_tr_left_m"
    if arguments is not None:
        version = NEWEST if "outlines" in arguments else _FITTED if "default_width" in arguments else EXACT
        details = f" {json.dumps(arguments)}"
    if arguments is not None and "scale" in arguments:
        header = "x,y" if sides is None else "x,y,right_width,left_width"
    rows = (",".join(map(repr, row)) for row in (points if sides is None else np.hstack([points, sides])).tolist())
    stamp = f"# neurocar-track format={version} closed={str(closed).lower()}{details}"
    return "\n".join([stamp, f"# {header}", *rows, ""])
