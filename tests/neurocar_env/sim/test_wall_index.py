"""Leaving out hidden walls changes no ray and no contact, and keeps the lists short."""

import math

import numpy as np
import pytest
import shapely
from support import parked, put

from neurocar_env import Track, load_track
from neurocar_env.cache import WeakCache
from neurocar_env.sim import roads
from neurocar_env.sim.sensing import wall_index


def spiral(length):
    radii = np.sqrt(30**2 + np.arange(0, length, 3.0) * 12 / np.pi)
    angles = radii * 2 * np.pi / 12
    return Track(radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), 10, closed=False)


SHARP = Track([(0, 0), (90, 0), (20, 25), (90, 60), (0, 60)], 12, closed=True)


TRACKS = [SHARP, "figure8", "random:4", "highway", spiral(6000), spiral(6000).mirrored()]


@pytest.mark.slow
@pytest.mark.parametrize("track", TRACKS)
@pytest.mark.parametrize(("rays", "reach"), [((-90, -45, 0, 45, 90), 500), (range(-180, 180, 15), 130), ((30,), 3)])
def test_rays_and_contacts_are_the_same_without_hidden_walls(monkeypatch, track, rays, reach):
    track, count, rng = load_track(track), 4000, np.random.default_rng(0)
    points = rng.choice(track.centerline, 4 * count) + rng.normal(0, 5, (4 * count, 2))
    x, y = points[shapely.contains_xy(shapely.Polygon(track.outlines[0], track.outlines[1:]), points)][:count].T
    heading, results = rng.uniform(-np.pi, np.pi, count), []
    for crowd in (0, math.inf):
        monkeypatch.setattr(wall_index, "_CROWD", crowd)
        monkeypatch.setattr(roads, "_shared_tables", WeakCache(0))
        monkeypatch.setattr(roads, "_shared_roads", WeakCache(0))
        env = parked(count=count, track=track, rays=rays, ray_range=reach, observe=["distance"])
        env.reset(seed=0)
        put(env, x=x, y=y, heading=heading)
        observations, *_, info = env.step(np.zeros((count, 2)))
        results.append(np.column_stack([observations, info["crashed"]]))
    assert np.array_equal(*results)


@pytest.mark.slow
def test_a_longer_spiral_has_no_longer_lists():
    def mean_length(length):
        index = wall_index.index_walls(spiral(length), np.pi / 2, 500.0, 2.3)
        return np.mean(index["runs"][index["list_starts"]] - index["list_starts"] - 1)

    assert mean_length(36_000) < 1.3 * mean_length(9000)


def test_equal_lists_are_stored_once():
    index = wall_index.index_walls(load_track("random:4"), np.pi / 2, 40.0, 2.3)
    listed = np.sum(index["runs"][index["list_starts"]] - index["list_starts"] - 1)
    assert len(index["runs"]) < 0.6 * listed
