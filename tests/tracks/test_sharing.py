"""Environments on the same track hold the same `Track`."""

import copy

import gymnasium as gym
import pytest
from support import FIGURE8

from neurocar_env import Track, load_track
from neurocar_env.tracks import catalogue

POINTS = [(0, 0), (120, 0), (120, 70), (0, 70)]


@pytest.mark.parametrize("options", [{}, {"track_width": 14, "mirror": True, "reverse": True}])
def test_equal_content_is_built_once(tmp_path, options):
    track = Track(POINTS, 12)
    track.save(tmp_path / "mine.csv")
    for entry in (tmp_path / "mine.csv", track, track.to_dict(), "oval"):
        first, second = (gym.make(FIGURE8, track=copy.deepcopy(entry), **options).unwrapped for _ in range(2))
        assert first.track is second.track


def test_an_edited_file_or_dict_is_read_anew(tmp_path):
    stored = {"points": POINTS}
    for width in (12, 13):
        Track(POINTS, width).save(tmp_path / "mine.csv")
        stored["widths"] = width
        assert load_track(tmp_path / "mine.csv").width == load_track(stored).width == width


def test_equal_roads_keep_their_own_names(tmp_path):
    for name in ("one", "two"):
        Track(POINTS, 12).save(tmp_path / f"{name}.csv")
        assert load_track(tmp_path / f"{name}.csv").name == name
        assert gym.make(FIGURE8, track=Track(POINTS, name=name), mirror=True).unwrapped.track.name.startswith(name)


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(catalogue, "_TRACKS_KEPT", 2)
    monkeypatch.setattr(catalogue, "_built", type(catalogue._built)())
    tracks = [load_track({"points": POINTS, "widths": width}) for width in (10, 11, 12)]
    assert load_track({"points": POINTS, "widths": 12}) is tracks[2]
    assert load_track({"points": POINTS, "widths": 10}) is not tracks[0]
