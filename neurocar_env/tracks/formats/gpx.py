"""GPX: recorded tracks, or else planned routes."""

from xml.etree.ElementTree import Element

import numpy as np

from neurocar_base.errors import InputError
from neurocar_env.tracks.degrees import to_metres
from neurocar_env.tracks.formats.markup import positions, read_xml
from neurocar_env.tracks.geometry import arc_lengths
from neurocar_env.tracks.pieces import Piece, road_of
from neurocar_env.tracks.shapes import Shape, TrackFile

_LONGEST_PAUSE = 0.1  # of a track's length: a segment that starts farther from the last one's end is another line


def read_gpx(file: TrackFile) -> Shape:
    """The road that the file's tracks make. Waypoints are markers, and are passed over."""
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
    """A logger starts a new segment after a pause or a lap, so those that follow on are one line."""
    segments = [
        positions([(fix.get("lon"), fix.get("lat")) for fix in fixes], label)
        for segment in node.findall("trkseg") or [node]
        if (fixes := segment.findall(point))
    ]
    if not segments:
        return []
    points, starts = np.vstack(segments), np.cumsum([len(segment) for segment in segments])[:-1]
    steps = np.diff(arc_lengths(to_metres(points), closed=False))
    gaps = steps[starts - 1]
    breaks = starts[gaps > max(_LONGEST_PAUSE * (steps.sum() - gaps.sum()), 3 * np.median(steps) if len(gaps) else 0)]
    # One break shows that the segments are not in order, and then none can be trusted to follow on.
    lines = segments if len(breaks) else [points]
    return [Piece(line, label, (node.findtext("name") or "").strip()) for line in lines]
