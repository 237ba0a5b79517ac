"""One HTML file that holds recordings and their player, and asks the network for nothing."""

import base64
import hashlib
import io
import json
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import numpy as np
from PIL import Image

from neurocar.scenes.frames import Charts, Wiring
from neurocar.web.recording import Recording, Take
from neurocar_env import Track
from trainers import lineage_image

_HERE = Path(__file__).parent
_WORD = 2**16 - 1
_MARGIN = 300.0  # m round a track's walls, in which traffic may be
_FULL_SPEED = 160.0  # m/s
_MOST_EDGES = 200  # the strongest of a network
_CURVE_POINTS = 400


@dataclass(frozen=True)
class Chapter:
    """A generation or a race, with a recording for each of its tracks."""

    label: str
    recordings: list[Recording]
    generation: int | None = None


@dataclass
class _Shared:
    """What many recordings have in common, each stored once."""

    tracks: dict[Track, int] = field(default_factory=dict)
    layouts: dict[str, int] = field(default_factory=dict)

    def track(self, track: Track) -> int:
        return self.tracks.setdefault(track, len(self.tracks))

    def layout(self, wiring: Wiring) -> int:
        data = {
            "places": wiring.places.round(3).tolist(),
            "columnSizes": wiring.column_sizes.tolist(),
            "inputs": wiring.input_labels,
            "outputs": wiring.output_labels,
        }
        return self.layouts.setdefault(json.dumps(data), len(self.layouts))


def _packed(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(np.rint(np.nan_to_num(values)).astype(dtype).tobytes()).decode()


def _box_of(track: Track) -> tuple[np.ndarray, float]:
    """The corner and the side of the square in which places are given."""
    walls = track.outlines[0]
    return walls.min(axis=0) - _MARGIN, float(np.ptp(walls, axis=0).max()) + 2 * _MARGIN


def _track_data(track: Track) -> dict[str, object]:
    corner, side = _box_of(track)
    across = np.array([-np.sin(track.headings[0]), np.cos(track.headings[0])])
    return {
        "name": track.name,
        "corner": corner.tolist(),
        "side": side,
        "walls": [ring.round(2).ravel().tolist() for ring in track.outlines],
        "startLine": (track.centerline[0] + np.outer(track.sides[0] * [-1, 1], across)).round(2).ravel().tolist(),
    }


def _take_data(take: Take, track: Track, shared: _Shared) -> dict[str, object]:
    corner, side = _box_of(track)
    shares = np.column_stack(
        [(take.motion[:, :2] - corner) / side, take.motion[:, 2] / (2 * np.pi) % 1, take.motion[:, 3] / _FULL_SPEED]
    )
    data: dict[str, object] = {
        "name": take.name,
        "colour": "#{:02x}{:02x}{:02x}".format(*take.colour),
        "about": take.about,
        "isScenery": take.is_scenery,
        "motion": _packed(_WORD * shares.clip(0, 1), "<u2"),
        "places": _packed(take.places, "u1"),
    }
    if take.ray_lengths.size:
        reach = max(float(take.ray_lengths.max()), 1e-6)
        data["rays"] = {
            "angles": take.ray_angles,
            "reach": reach,
            "lengths": _packed(255 * take.ray_lengths / reach, "u1"),
        }
    if wiring := take.wiring:
        edges = np.argsort(np.abs(wiring.weights))[-_MOST_EDGES:]
        data["network"] = {
            "layout": shared.layout(wiring),
            "ends": _packed(np.column_stack([wiring.sources[edges], wiring.targets[edges]]), "<u2"),
            "weights": _packed(127 * wiring.weights[edges] / max(np.abs(wiring.weights).max(initial=0), 1e-9), "i1"),
            "values": _packed(127 * take.values.clip(-1, 1), "i1"),
        }
    return data


def _recording_data(recording: Recording, shared: _Shared) -> dict[str, object]:
    return {
        "caption": recording.caption,
        "track": shared.track(recording.track),
        "carSize": [recording.car.length, recording.car.width],
        "secondsAFrame": recording.seconds_a_frame,
        "follows": recording.follows,
        "takes": [_take_data(take, recording.track, shared) for take in recording.takes],
    }


def _charts_data(charts: Charts) -> dict[str, object]:
    rows = np.unique(np.linspace(0, len(charts.history) - 1, _CURVE_POINTS).round().astype(int))
    shown = [charts.history[row] for row in rows]
    curve = [[row.generation, row.best_return, row.mean_return, row.success_share] for row in shown]
    data: dict[str, object] = {
        "curve": np.nan_to_num(curve, posinf=0, neginf=0).round(3).tolist(),
        **vars(charts.words),
    }
    if charts.lineage and len(charts.lineage[0]):
        Image.fromarray(lineage_image(list(charts.lineage), _CURVE_POINTS, 120)[::-1]).save(png := io.BytesIO(), "png")
        data["lineage"] = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return data


def page_html(title: str, chapters: list[Chapter], charts: Charts | None) -> str:
    """The whole page. Names reach it only as JSON, which the player shows as text."""
    shared = _Shared()
    told = [
        {
            "label": chapter.label,
            "generation": chapter.generation,
            "recordings": [_recording_data(recording, shared) for recording in chapter.recordings],
        }
        for chapter in chapters
    ]
    data = {
        "fullSpeed": _FULL_SPEED,
        "chapters": told,
        "tracks": [_track_data(track) for track in shared.tracks],
        "layouts": [json.loads(layout) for layout in shared.layouts],
        "charts": _charts_data(charts) if charts and charts.history else None,
    }
    script, style, body = (
        (_HERE / name).read_text(encoding="utf-8") for name in ("player.js", "player.css", "player.html")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:"
    stored = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n<link rel="icon" href="data:,">\n'
        f"<title>{escape(title)}</title>\n<style>{style}</style>\n<h1>{escape(title)}</h1>\n{body}"
        f'<script id="data" type="application/json">{stored}</script>\n<script>{script}</script>\n</html>\n'
    )
