"""One HTML file that holds recordings and their player, and asks the network for nothing."""

import base64
import functools
import hashlib
import io
import itertools
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import numpy as np
from PIL import Image

from neurocar.scenes.frames import Charts, Wiring
from neurocar.web.recording import RecordedCar, RecordedStage, Recording
from neurocar_env import Track
from trainers import lineage_image

_HERE = Path(__file__).parent
_WORD = 2**16 - 1  # poses and speeds are stored as 16-bit shares of their range
_MARGIN = 300.0  # m round a highway's walls, in which traffic may be
_NARROW = 5.0  # m: the walls of a narrower road are given in millimetres
_FULL_SPEED = 160.0  # m/s
_MOST_EDGES = 200  # the strongest of a network
_CURVE_POINTS = 400


@dataclass
class _Shared:
    """The tracks and network layouts of a page. Each is stored once, and referred to by its number."""

    tracks: dict[Track, int] = field(default_factory=dict)
    layouts: dict[str, int] = field(default_factory=dict)


def _packed(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(np.rint(np.nan_to_num(values)).astype(dtype).tobytes()).decode()


@functools.lru_cache(maxsize=8)
def _box_of(track: Track) -> tuple[np.ndarray, float]:
    """Return the corner and the side of the square in which positions are given."""
    walls, margin = np.vstack(track.outlines), _MARGIN if track.lanes else track.width
    return walls.min(axis=0) - margin, float(np.ptp(walls, axis=0).max()) + 2 * margin


def _track_data(track: Track) -> dict[str, object]:
    corner, side = _box_of(track)
    across = np.array([-np.sin(track.headings[0]), np.cos(track.headings[0])])
    start_line = track.centerline[0] + np.outer(track.sides[0] * [-1, 1], across)
    digits = 2 if track.width > _NARROW else 3
    return {
        "name": track.name,
        "corner": corner.tolist(),
        "side": side,
        "walls": [ring.round(digits).ravel().tolist() for ring in track.outlines],
        "startLine": start_line.round(digits).ravel().tolist(),
    }


def _timeline(values: Iterable[object]) -> list[tuple[int, object]]:
    """Return a value for each frame as pairs of a frame and a value, only for the frames in which it changes."""
    return [next(run) for _, run in itertools.groupby(enumerate(values), key=lambda pair: pair[1])]


def _figures_data(figures: Sequence[dict[str, str]]) -> list[object]:
    labels = dict.fromkeys(label for frame in reversed(figures) for label in frame)
    return [(label, _timeline(frame.get(label) for frame in figures)) for label in labels]


def _motion_data(poses: np.ndarray, speeds: np.ndarray, track: Track) -> str:
    corner, side = _box_of(track)
    shares = np.column_stack(
        [(poses[:, :2] - corner) / side, poses[:, 2] / math.tau % 1, np.divide(speeds, _FULL_SPEED)]
    )
    return _packed(_WORD * shares.clip(0, 1), "<u2")


def _others_data(poses: np.ndarray, track: Track) -> list[str]:
    """Pack poses of shape (frames, cars, 3). A car's motion ends where it leaves the road, and its poses are NaN."""
    paths = (path[np.isfinite(path[:, 0])] for path in poses.swapaxes(0, 1))
    return [_motion_data(path, np.zeros(len(path)), track) for path in paths if len(path)]


def _rays_data(car: RecordedCar, angles: tuple[float, ...]) -> dict[str, object]:
    lengths = np.linalg.norm(car.ray_ends - car.poses[:, None, :2], axis=-1)
    reach = max(float(lengths.max()), 1e-6)
    # Roots keep the near walls exact, where a long ray's byte would be too coarse for a model car.
    return {"angles": angles, "reach": reach, "roots": _packed(255 * np.sqrt(lengths / reach), "u1")}


def _network_data(wiring: Wiring, values: np.ndarray, shared: _Shared) -> dict[str, object]:
    layout = {
        "places": wiring.places.round(3).tolist(),
        "columnSizes": wiring.column_sizes.tolist(),
        "inputs": wiring.input_labels,
        "outputs": wiring.output_labels,
    }
    edges = np.argsort(np.abs(wiring.weights))[-_MOST_EDGES:]
    return {
        "layout": shared.layouts.setdefault(json.dumps(layout), len(shared.layouts)),
        "ends": _packed(np.column_stack([wiring.sources[edges], wiring.targets[edges]]), "<u2"),
        "weights": _packed(127 * wiring.weights[edges] / max(np.abs(wiring.weights).max(initial=0), 1e-9), "i1"),
        "values": _packed(127 * values.clip(-1, 1), "i1"),
    }


def _car_data(car: RecordedCar, biography: str, track: Track, shared: _Shared) -> dict[str, object]:
    last = car.last
    return {
        "name": last.name,
        "colour": "#{:02x}{:02x}{:02x}".format(*last.colour),
        "biography": biography,
        "ending": last.ending,
        "figures": _figures_data(car.figures),
        "motion": _motion_data(car.poses, car.speeds, track),
        "opponents": _others_data(car.opponents, track),
        "boxes": last.obstacles.round(3).tolist(),
        "rays": _rays_data(car, last.rays.angles) if last.rays else None,
        "network": _network_data(last.network.wiring, car.values, shared) if last.network else None,
    }


def _stage_data(stage: RecordedStage, shared: _Shared) -> dict[str, object]:
    track, car = stage.frames[0].track, stage.frames[0].followed.car
    traffic = np.array([frame.followed.traffic[0] for frame in stage.frames])
    return {
        "caption": _timeline(frame.caption for frame in stage.frames),
        "sample": f"showing {len(stage.cars)} of {stage.roster.sample_of} cars" if stage.roster.sample_of else "",
        "track": shared.tracks.setdefault(track, len(shared.tracks)),
        "carSize": [car.length, car.width],
        "carScale": car.scale,
        "boxSide": car.box_side,
        "traffic": _others_data(np.pad(traffic, ((0, 0), (0, 0), (0, 1))), track),  # it all faces along x
        "cars": [_car_data(it, stage.roster.biography(number), track, shared) for number, it in stage.cars.items()],
    }


def _chapter_data(recording: Recording, shared: _Shared) -> dict[str, object]:
    frames = recording.frames
    by_racer = zip(*(sorted(frame.standings, key=lambda row: row.racer) for frame in frames), strict=True)
    return {
        "label": recording.label,
        "generation": recording.generation,
        "frames": len(frames),
        "secondsPerFrame": recording.seconds_per_frame,
        "follows": recording.follows,
        "figures": _figures_data([frame.figures for frame in frames]),
        "note": _timeline(frame.note for frame in frames),
        "differences": frames[0].differences,
        "standings": [
            {"name": rows[0].name, "colour": rows[0].colour, "rows": _timeline((it.position, it.status) for it in rows)}
            for rows in by_racer
        ],
        "stages": [_stage_data(stage, shared) for stage in recording.stages],
    }


def _charts_data(charts: Charts) -> dict[str, object]:
    rows = np.unique(np.linspace(0, len(charts.history) - 1, _CURVE_POINTS).round().astype(int))
    shown = [charts.history[row] for row in rows]
    curve = [[row.generation, row.best_return, row.mean_return, row.success_share] for row in shown]
    data: dict[str, object] = {
        "curve": np.nan_to_num(curve, posinf=0, neginf=0).round(3).tolist(),
        **vars(charts.labels),
    }
    if charts.lineage and len(charts.lineage[0]):
        Image.fromarray(lineage_image(list(charts.lineage), _CURVE_POINTS, 120)[::-1]).save(png := io.BytesIO(), "png")
        data["lineage"] = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return data


def page_html(title: str, recordings: list[Recording], charts: Charts | None, preface: str = "") -> str:
    """Return the whole page, with a chapter for each recording. Names in those stay text.

    Args:
        preface: HTML that stands between the title and the player.
    """
    shared = _Shared()
    data = {
        "fullSpeed": _FULL_SPEED,
        "chapters": [_chapter_data(recording, shared) for recording in recordings],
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
        f"<title>{escape(title)}</title>\n<style>{style}</style>\n<h1>{escape(title)}</h1>\n{preface}{body}"
        f'<script id="data" type="application/json">{stored}</script>\n<script>{script}</script>\n</html>\n'
    )
