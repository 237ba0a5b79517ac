"""Cars that share a world, against pymunk, shapely and PettingZoo's checkers."""

import copy
import warnings

import gymnasium as gym
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test, parallel_seed_test
from support import FIGURE8, HIGHWAY, RACE, brute_force_rays, car_outlines, parked, run_batch, sized

import neurocar_env
from neurocar_env import RuleBasedDriver, Track, parallel_env
from neurocar_env.sim.pixels.ground import OTHER_CAR, PALETTE

STRAIGHT = Track([(0, 0), (2000, 0)], 12, closed=False)


def jostling(env, rng):
    """Drivers that follow the road at paces of their own, and weave."""
    driver, paces = RuleBasedDriver(env), rng.uniform(-0.3, 1.5, env.num_envs)
    phases = rng.uniform(0, 7, env.num_envs)
    return lambda step: (driver() + np.column_stack([0.12 * np.sin(step / 12 + phases), paces])).astype(np.float32)


@pytest.mark.parametrize(
    "options",
    [{}, {"cars": 2, "opponents": 1, "observe": "pixels,rivals"}, {"contact": "solid", "actions": "discrete"}],
)
def test_pettingzoos_checkers_have_no_complaint(options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parallel_api_test(parallel_env(**options), num_cycles=300)
        parallel_seed_test(lambda: parallel_env(**options))


@pytest.mark.parametrize(
    "options",
    [
        {"cars": 4, "random_start": True},
        {"cars": 3, "opponents": 2, "track": "circuit", "observe": "distance,rivals", "reward": "race"},
        {
            "cars": 5,
            "track": "highway",
            "traffic": 0.3,
            "action_delay": 2,
            "car_ranges": {"grip": [0.9, 1.3]},
            "sensor_noise": 0.01,
        },
        {"cars": 16, "track": "oval", "car": {"width": 1.2, "top_speed": 50}},
    ],
)
def test_the_engines_agree_on_motion_contact_and_ending(options):
    options = {"time_limit": 12, **options}
    size, races, struck = options["cars"], sized(4, 16, 250), 0
    batch, single = parked(FIGURE8, races * size, **options), parallel_env(**options)
    batch.reset(seed=0)
    drive, steps = jostling(batch, np.random.default_rng(0)), []
    while not steps or not (steps[-1][1][2] | steps[-1][1][3]).all():
        actions = drive(len(steps))
        steps.append((actions, batch.step(actions), batch.unwrapped.pose))
    for first in range(0, races * size, size):
        single.reset(seed=first)
        for actions, (observations, rewards, _, _, info), poses in steps:
            rows = {agent: first + int(agent[4:]) for agent in single.agents}
            seen, earned, _, _, infos = single.step({agent: actions[row] for agent, row in rows.items()})
            assert np.abs(single.pose - poses[first : first + size]).max() <= 1e-6
            for agent, row in rows.items():
                assert np.abs(seen[agent] - observations[row]).max() < 1e-4 and abs(earned[agent] - rewards[row]) < 1e-6
                assert infos[agent] == pytest.approx({key: info[key][row] for key in infos[agent]}, abs=1e-6)
            if any(one["crashed"] for one in infos.values()):
                outlines = car_outlines(single.snapshot(with_opponents=True).pose, single.config.car)
                struck += shapely.intersects(outlines[:, None], outlines).sum() > len(outlines)
        assert not single.agents
    assert struck >= 1


@given(st.integers(0, 999), st.integers(2, 16))
def test_rays_the_sensor_and_contacts_match_the_geometry(seed, size):
    rays = list(range(-170, 180, 20))
    env = parked(FIGURE8, 2 * size, cars=size, rays=rays, observe="distance,rivals", random_start=True)
    env.reset(seed=seed)
    core, drive, was = env.unwrapped, jostling(env, np.random.default_rng(seed)), np.ones(size, bool)
    road = shapely.Polygon(core.tracks[0].outlines[0], core.tracks[0].outlines[1:])
    for step in range(150):
        observations, _, _, _, info = env.step(drive(step))
        now = core.snapshot()
        poses, running, crashed = now.pose[size:], now.running[size:], info["crashed"][size:]
        outlines = car_outlines(poses, now.car)
        touching = shapely.intersects(outlines[:, None], outlines) & was & was[:, None] & ~np.eye(size, dtype=bool)
        off_road = was & ~shapely.contains_properly(road, outlines)
        assert not (touching.any(axis=1) & running).any() and not (off_road & running).any()
        assert not (was & crashed & ~off_road & ~touching.any(axis=1)).any()
        was = running
        for car in np.flatnonzero(running)[: 3 * (step % 30 == 0)]:
            others = np.flatnonzero(running & (np.arange(size) != car))
            corners = shapely.get_coordinates(outlines[others]).reshape(-1, 5, 2)
            walls = np.vstack([core.tracks[0].walls, np.dstack([corners[:, :4], corners[:, 1:]]).reshape(-1, 4)])
            seen = observations[size + car]
            assert 40 * seen[: len(rays)] == pytest.approx(brute_force_rays(walls, poses[car], rays, 40), abs=2e-3)
            places = (poses[others, :2] - poses[car, :2]) @ [1, 1j] * np.exp(-1j * poses[car, 2]) / 40
            nearest = sorted(places[np.abs(places) <= 1], key=abs)[:3]
            sensed = seen[len(rays) :].reshape(3, 5)
            assert (sensed[:, 1] + 1j * sensed[:, 2])[sensed[:, 0] > 0] == pytest.approx(nearest, abs=1e-5)


def test_opponents_are_quick_and_run_into_nobody():
    alone = run_batch(parked(FIGURE8, 1, track="circuit"))[1]["lap_time"][0]
    env = parked(RACE, 60)
    env.reset(seed=0)
    driver, lines = RuleBasedDriver(env, pace=0.5), []
    while (now := env.unwrapped.snapshot(with_opponents=True)).running[::4].any():
        env.step(driver())
        centre = shapely.LinearRing(now.tracks[0].centerline)
        inside = shapely.contains_xy(shapely.Polygon(centre), now.pose[1:4, :2])
        lines.append(np.where(inside, 1, -1) * shapely.distance(centre, shapely.points(now.pose[1:4, :2])))
    opponents = np.arange(240) % 4 > 0
    assert now.finished.all() and now.seconds[opponents].max() < alone and (now.position[::4] == 4).all()
    assert np.diff(np.sort(np.mean(lines, axis=0))).min() > 0.7


@pytest.mark.parametrize("pace", [0.0, 0.1, 0.3])
def test_opponents_mind_a_slow_car_ahead_of_them(pace):
    env = parked(RACE, 24, stall_steps=None, time_limit=25)
    track, nodes = env.unwrapped.tracks[0], np.arange(24) * 9 + 30
    env.reset(seed=0, options={"pose": np.column_stack([track.centerline[nodes], track.headings[nodes]])})
    driver = RuleBasedDriver(env, pace=pace or 0.5)
    for _ in range(740):
        env.step(driver() * bool(pace))
    assert env.unwrapped.snapshot(with_opponents=True).running.mean() > 0.95


def test_grid_places_are_drawn_evenly_and_all_race_to_one_line():
    env = parked(FIGURE8, 1200, cars=3, opponents=1)
    positions = env.reset(seed=0)[1]["position"].reshape(-1, 3)
    assert (np.sort(positions) == [2, 3, 4]).all() and np.abs(positions.mean(axis=0) - 3).max() < 0.15
    env = parked(FIGURE8, 2, cars=2, track=STRAIGHT, reward="race")
    returns, info = run_batch(env, lambda _: np.float32([[0, 1], [0, 0.7]]))
    assert info["position"].tolist() == [1, 2] and returns[0] > returns[1] + 100
    assert env.unwrapped.pose[:, 0] == pytest.approx(2000, abs=1.5)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_world_ends_and_starts_again_as_one(mode):
    env = gym.make_vec(FIGURE8, 6, cars=3, autoreset_mode=mode, time_limit=4)
    env.reset(seed=0)
    actions, was_over, endings = np.float32([[1, 1], [0, 0.2], [0, 0.2]] + [[1, 1]] * 3), np.zeros(6, bool), 0
    for _ in range(300):
        _, rewards, terminated, truncated, _ = env.step(actions)
        over = terminated | truncated
        assert (over == np.repeat(over[::3], 3)).all()
        fresh = env.unwrapped.telemetry()["time"] == 0
        assert (fresh == (was_over if mode == "NextStep" else over)).all()
        assert mode == "SameStep" or not (rewards[was_over].any() or over[was_over].any())
        was_over, endings = over, endings + over[0]
    assert endings == 2


@pytest.mark.parametrize("size", [3, 4, 7])
def test_a_world_does_not_depend_on_its_batch_and_is_restored(size):
    few, many = (gym.make_vec(RACE, count * size, cars=size, opponents=2, time_limit=3) for count in (1, 300))
    few.reset(seed=299 * size), many.reset(seed=0), many.action_space.seed(0)
    for step in range(200):
        few = copy.deepcopy(few) if step == 50 else few
        actions = many.action_space.sample() + np.float32([0, 0.7])
        for ours, theirs in zip(few.step(actions[-size:])[:4], many.step(actions)[:4], strict=True):
            assert np.array_equal(ours, theirs[-size:])


def test_pixels_show_rivals():
    picture, _ = gym.make(RACE, observe="pixels").reset(seed=0)
    rows, _ = (picture == PALETTE[OTHER_CAR]).all(axis=-1).nonzero()
    assert len(rows) >= 24 and rows.max() < 48


@pytest.mark.parametrize("cars", [1, 4])
def test_solid_hits_leave_every_car_on_the_road(cars):
    env, rng = parallel_env(cars, contact="solid", track="circuit", stall_steps=None), np.random.default_rng(cars)
    track, hits = env.tracks[0], 0
    road = shapely.Polygon(track.outlines[0], track.outlines[1:])
    while hits < sized(40, 120, 5000):
        node = rng.integers(len(track.centerline) - 30) + 5 * np.arange(cars)
        poses = np.column_stack([track.centerline[node], rng.uniform(-np.pi, np.pi, cars)])
        env.reset(options={"pose": poses, "speed": 39})
        has_hit = np.zeros(cars, bool)
        for _ in range(25):
            before = env.telemetry()["speed"]
            infos = env.step({agent: [0, 1] for agent in env.agents})[4]
            has_hit |= env.telemetry()["speed"] < before - 1
            assert shapely.contains_xy(road, *env.pose[:, :2].T).all() and len(env.agents) == cars
            assert np.isfinite(env.get_state()["cars"]).all() and not any(info["crashed"] for info in infos.values())
        hits += has_hit.sum()


def test_a_clumsy_driver_gets_round_with_solid_walls():
    env = gym.make(FIGURE8, contact="solid", track="oval")
    env.reset(seed=0)
    driver, ended = RuleBasedDriver(env), False
    while not ended:
        *_, ended, _, info = env.step([driver()[0], 1])
    assert info["is_success"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gym.make_vec(FIGURE8, 10, cars=4), "use 8 or 12"),
        (lambda: gym.make_vec(FIGURE8, 2, contact="solid"), 'vectorization_mode="sync"'),
        (lambda: gym.make(FIGURE8, cars=2), "parallel_env"),
        (lambda: gym.make_vec(RACE, 14, cars=14), "at most 13 cars"),
        (lambda: parallel_env(9, track=Track([(0, 0), (60, 0)], 10, closed=False)), "holds 5 such cars"),
        (lambda: parallel_env(2, track=STRAIGHT).reset(options={"pose": [50, 0, 0]}), "touches another car"),
        (lambda: parallel_env(2).step({"car_7": [0, 0]}), "no agent"),
    ],
)
def test_bad_input_is_refused_with_what_would_work(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.parametrize("track", [*neurocar_env.BUILT_IN_NAMES])
def test_opponents_race_on_any_track(track):
    car = "f1tenth" if track == "small" else "standard"
    env = parked(HIGHWAY, 8, track=track, car=car, opponents=3, pool_size=8, laps=1, stall_steps=None)
    env.reset(seed=0)
    for _ in range(600):
        env.step(np.zeros((8, 2), np.float32))
    now = env.unwrapped.snapshot(with_opponents=True)
    assert ((now.running | now.finished) & (now.distance > 100 * now.car.scale)).reshape(8, 4)[:, 1:].mean() > 0.85
