"""Reads GPX: recorded tracks, or else planned routes."""

import itertools
from xml.etree.ElementTree import Element

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.tracks.geometry import arc_lengths
from neurocar_env.tracks.importing.files.safe_xml import positions, read_xml
from neurocar_env.tracks.importing.line.degrees import to_metres
from neurocar_env.tracks.importing.line.pieces import Piece, road_of
from neurocar_env.tracks.importing.shapes import Shape, TrackFile

_LONGEST_PAUSE = 0.1  # of a track's length: a segment that starts farther from the last one's end is another line


def read_gpx(file: TrackFile) -> Shape:
    """Return the road that a GPX file's tracks make, in degrees. Waypoints are ignored."""
    root = read_xml(file.content)
    for tag, point, word in (("trk", "trkpt", "track"), ("rte", "rtept", "route")):
        pieces = [
            piece
            for number, node in enumerate(root.findall(tag), 1)
            for piece in _pieces(node, point, f"{word} {number}")
        ]
        if pieces:
            return road_of(pieces, f"a GPX {word}", file.loop)
    raise InputError("it holds no track (trkpt) or route (rtept); waypoints (wpt) are only markers")


def _pieces(node: Element, point: str, label: str) -> list[Piece]:
    """Return a track's lines. Loggers start a segment at each pause or lap, so segments that follow on are joined."""
    segments = [
        positions([(fix.get("lon"), fix.get("lat")) for fix in fixes], label)
        for segment in node.findall("trkseg") or [node]
        if (fixes := segment.findall(point))
    ]
    if not segments:
        return []
    points = np.vstack(segments)
    parts = np.split(to_metres(points), np.cumsum([len(segment) for segment in segments])[:-1])
    steps = np.concatenate([np.diff(arc_lengths(part, closed=False)) for part in parts])
    longest = max(_LONGEST_PAUSE * steps.sum(), 3 * np.median(steps)) if len(steps) else np.inf
    # The first fix after a pause is often an outlier, so its neighbours count too.
    gaps = (np.linalg.norm(a[-3:, None] - b[:3], axis=2).min() for a, b in itertools.pairwise(parts))
    # One break shows that the segments are not in order, and then none can be trusted to follow on.
    lines = segments if any(gap > longest for gap in gaps) else [points]
    return [Piece(line, label, (node.findtext("name") or "").strip()) for line in lines]
