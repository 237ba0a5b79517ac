"""Rays and contacts, against brute force, shapely and pymunk's own queries."""

import gymnasium as gym
import numpy as np
import pymunk
import pytest
import shapely
from support import FIGURE8, HIGHWAY, brute_force_rays, car_outlines, parked, put, sized

from neurocar_env import RuleBasedDriver, Track, load_track

FAR_AWAY = Track(load_track("circuit").centerline + np.array([5e5, 5.4e6]), 11)
SHARP = Track([(0, 0), (90, 0), (20, 25), (90, 60), (0, 60)], 12, closed=True)
TRACKS = ["figure8", "circuit", "random:4", FAR_AWAY, SHARP, Track([(0, 0), (60, 0), (60, 40)], 9, closed=False)]


def poses_on_road(track, count, rng):
    road = shapely.Polygon(track.outlines[0], track.outlines[1:])
    corners = np.vstack(track.outlines)
    near = np.vstack([corners, track.centerline])
    points = near[rng.integers(len(near), size=6 * count)] + rng.normal(size=(6 * count, 2)) * rng.choice(
        [0.05, 3], (6 * count, 1)
    )
    return np.column_stack([points[shapely.contains_xy(road, points)][:count], rng.uniform(-np.pi, np.pi, count)])


def observe_at(env, poses):
    """One step at rest, which moves nothing."""
    env.reset(seed=0)
    put(env, x=poses[:, 0], y=poses[:, 1], heading=poses[:, 2])
    return env.step(np.zeros((len(poses), 2)))


@pytest.mark.parametrize("track", TRACKS)
@pytest.mark.parametrize(
    ("rays", "reach"),
    [((-90, -45, 0, 45, 90), 40), ((170, 5, -20, -171, 60, 61, 100), 130), ((30,), 3), (range(-180, 180, 15), 40)],
)
def test_rays_match_brute_force(track, rays, reach):
    count = sized(600, 6000)
    env = parked(count=count, track=track, rays=rays, ray_range=reach, observe=["distance"])
    poses = poses_on_road(env.track, count, np.random.default_rng(1))
    expected = [brute_force_rays(env.track.walls, pose, rays, reach) for pose in poses]
    np.testing.assert_allclose(observe_at(env, poses)[0] * reach, expected, rtol=0, atol=1e-3)


def test_rays_match_pymunk_queries():
    env = gym.make(FIGURE8).unwrapped
    space = pymunk.Space()
    space.add(*(pymunk.Segment(space.static_body, wall[:2], wall[2:], 0) for wall in env.track.walls.tolist()))
    driver = RuleBasedDriver(env)
    env.reset(seed=0)
    for _ in range(400):
        observation, *_ = env.step(driver())
        x, y, heading = env.pose
        for share, angle, end in zip(
            observation, heading + np.radians(env.config.rays), env.ray_ends()[0], strict=False
        ):
            direction = np.array([np.cos(angle), np.sin(angle)])
            hit = space.segment_query_first((x, y), tuple((x, y) + 40 * direction), 0, pymunk.ShapeFilter())
            assert share == pytest.approx(hit.alpha if hit else 1, abs=2.5e-5)
            assert end == pytest.approx((x, y) + 40 * share * direction, abs=1e-3)


@pytest.mark.parametrize("track", TRACKS)
def test_contact_matches_shapely_on_both_engines(track):
    count = sized(1500, 10_000)
    env, single = parked(count=count, track=track), gym.make(FIGURE8, track=track)
    walls, poses = (
        shapely.multilinestrings(env.track.walls.reshape(-1, 2, 2)),
        poses_on_road(env.track, count, np.random.default_rng(2)),
    )
    # Slide the clear cars to 1 cm from the nearest wall, or 1 cm into it.
    gaps = np.diff(shapely.get_coordinates(shapely.shortest_line(car_outlines(poses, env.config.car), walls)), axis=0)[
        ::2
    ]
    poses[:, :2] += (
        gaps + np.resize([0.01, -0.01], count)[:, None] * gaps / np.maximum(np.hypot(*gaps.T), 1e-9)[:, None]
    )
    touching = shapely.intersects(car_outlines(poses, env.config.car), walls)
    assert 0.02 < touching.mean() < 0.98
    assert (observe_at(env, poses)[4]["crashed"] == touching).all()
    for pose, expected in zip(poses[:200], touching, strict=False):
        single.reset()
        put(single, x=pose[0], y=pose[1], heading=pose[2])
        assert single.step([0, 0])[4]["crashed"] == expected


@pytest.mark.parametrize("car", [{}, {"top_speed": 150}, {"length": 0.6, "width": 0.3, "wheelbase": 0.4}])
def test_no_car_gets_through_a_wall(car):
    rng, count = np.random.default_rng(3), 1000
    env = parked(count=count, track="circuit", car=car, random_start=True)
    single, road = gym.make(FIGURE8, track="circuit", car=car), env.track.surface
    env.reset(seed=0)
    start, velocity = env.pose, env.config.car.top_speed * np.exp(2j * np.pi * rng.random(count))
    put(env, vx=velocity.real, vy=velocity.imag)
    for _ in range(40):
        crashed = env.step(np.zeros((count, 2)))[4]["crashed"]
        assert shapely.contains_xy(road, env.pose[~crashed, :2]).all()
    assert crashed.mean() > 0.7
    assert shapely.dwithin(car_outlines(env.pose, env.config.car), road, 0.1).all()
    for index in range(20):
        single.reset()
        put(
            single,
            x=start[index, 0],
            y=start[index, 1],
            heading=start[index, 2],
            vx=velocity[index].real,
            vy=velocity[index].imag,
        )
        assert [single.step([0, 0])[4]["crashed"] for _ in range(40)][-1] == crashed[index]


def test_rays_see_traffic_and_touching_it_is_a_crash():
    rays, count, rng = np.arange(-180, 180, 30.0), 24, np.random.default_rng(4)
    env = parked(HIGHWAY, count, rays=rays, observe=["distance"], random_start=True)
    env.reset(seed=0)
    driver, hit_traffic = RuleBasedDriver(env), 0
    for step in range(500):
        actions = driver()
        actions[::2] = np.column_stack([-env.pose[::2, 2], np.ones(count // 2)])
        was_running = env.snapshot().running
        observations, *_, info = env.step(actions)
        now = env.snapshot()
        for car in np.flatnonzero(was_running & (info["crashed"] | (rng.random(count) < 0.05))):
            centres = now.traffic[car][~np.isnan(now.traffic[car, :, 0])]
            others = car_outlines(np.pad(centres, ((0, 0), (0, 1))), now.car)
            corners = shapely.get_coordinates(others).reshape(-1, 5, 2)
            walls = np.vstack(
                [env.track.walls, np.concatenate([corners[:, :-1], corners[:, 1:]], axis=2).reshape(-1, 4)]
            )
            assert observations[car] * 40 == pytest.approx(
                brute_force_rays(walls, now.pose[car], rays, 40), abs=1e-3
            ), step
            touching = shapely.intersects(car_outlines(now.pose[car : car + 1], now.car), others).any()
            assert touching == info["crashed"][car]
            assert info["cars_passed"][car] == (centres[:, 0] < now.pose[car, 0] - now.car.length).sum()
            hit_traffic += touching
    assert hit_traffic == count // 2
