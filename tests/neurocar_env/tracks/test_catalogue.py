"""Environments on the same track hold the same `Track`."""

import copy
import gc
import weakref
from collections import Counter

import gymnasium as gym
import pytest
from support import FIGURE8, RANDOM

from neurocar_env import Track, load_track
from neurocar_env.cache import WeakCache
from neurocar_env.sim import roads
from neurocar_env.tracks import catalogue
from neurocar_env.tracks.generated.series import SERIES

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


def test_only_what_is_held_or_recent_is_kept():
    shared = WeakCache(2)
    held = shared.get("held", lambda: Track(POINTS))
    others = [weakref.ref(shared.get(key, lambda: Track(POINTS))) for key in range(4)]
    assert [other() is not None for other in others] == [False, False, True, True]
    assert shared.get("held", lambda: Track(POINTS)) is held


@pytest.mark.parametrize(
    "options", [{}, {"mirror": True}, {"mirror": "both", "reverse": True}, {"track_width": 12, "reverse": True}]
)
def test_a_pool_larger_than_the_caches_is_built_once_and_then_freed(monkeypatch, options):
    for shared in (catalogue.track_cache, roads._shared_tables, roads._shared_roads):
        for name, value in vars(WeakCache(0)).items():
            monkeypatch.setattr(shared, name, value)
    calls = Counter()

    def count(module, name):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *arguments: calls.update([name]) or original(*arguments))

    generate = SERIES["random"]
    monkeypatch.setitem(SERIES, "random", lambda number: calls.update(["generated"]) or generate(number))
    count(roads, "index_walls")
    count(roads, "_line_tables")
    envs = [gym.make(RANDOM, pool_size=4, laps=laps, **options).unwrapped for laps in (1, 1, 2)]
    envs.append(gym.make_vec(RANDOM, 3, pool_size=3, **options))
    size = len(envs[0].tracks)
    assert calls == {"generated": 4, "index_walls": size, "_line_tables": size}
    assert envs[0]._sim._roads is envs[1]._sim._roads
    track, tables = weakref.ref(envs[0].tracks[0]), weakref.ref(envs[0]._sim._roads._tables[0])
    del envs
    gc.collect()
    assert track() is None and tables() is None
