"""Laps, rewards, endings, sensors and controls."""

import gymnasium as gym
import numpy as np
import pytest
from support import FIGURE8, HIGHWAY, RANDOM, parked, put, run_batch, sized

import neurocar_env
from neurocar_env import RuleBasedDriver, Track
from neurocar_env.tracks.geometry import left_normals

STRAIGHT = Track([(0, 0), (3000, 0)], 150, closed=False)


def carry(env, points, headings):
    """Carry a car through poses, with no physics. Returns the total reward and the last step's results."""
    total = 0
    for (x, y), heading in zip(points, headings, strict=True):
        put(env, x=x, y=y, heading=heading)
        _, reward, terminated, truncated, info = env.step([0, 0])
        total += reward
        if terminated or truncated:
            break
    return total, terminated, truncated, info


@pytest.mark.parametrize("track", ["figure8", "circuit", Track([(0, 0), (120, 0), (120, 70), (0, 70)], 12)])
@pytest.mark.parametrize("offset", [-0.7, 0, 0.7])
def test_a_lap_along_the_centre_or_an_edge_counts_once(track, offset):
    env = gym.make(
        FIGURE8, track=track, random_start=True, time_limit=100, car={"length": 1, "width": 0.8, "wheelbase": 0.6}
    )
    env.reset(seed=4)
    track = env.unwrapped.track
    count, start = len(track.centerline), round(env.unwrapped.snapshot().arc[0] / track.spacing)
    nodes = (start + np.arange(1, count + 9)) % count
    line = track.centerline + left_normals(track.headings) * offset * track.sides[:, 1:]
    total, terminated, truncated, info = carry(env, line[nodes], track.headings[nodes])
    assert (terminated, truncated, info["is_success"], info["progress"]) == (True, False, True, 1)
    assert info["lap_time"] * 30 == pytest.approx(count, abs=6)
    assert total == pytest.approx(200 - info["lap_time"])


def test_reversing_rocking_and_a_wrong_branch_earn_nothing():
    env = gym.make(FIGURE8, stall_steps=None, time_limit=1000)
    track = env.unwrapped.track
    count = len(track.centerline)
    second, first = (
        half * count // 2 + np.hypot(*track.centerline[half * count // 2 :][: count // 2].T).argmin() for half in (1, 0)
    )
    routes = {
        0: -np.arange(2 * count),
        5: np.tile(np.r_[0:5, 5:-5:-1, -5:0], 20),
        first + 6: np.r_[0:first, second : count + first, second : count + 20],  # the first loop, twice
    }
    for farthest, nodes in routes.items():
        env.reset(seed=0)
        total, terminated, _, info = carry(env, track.centerline[nodes % count], track.headings[nodes % count])
        assert not terminated and info["lap_time"] == 0
        assert total == pytest.approx(100 * info["progress"]) and total <= 100 * (farthest + 0.01) / count


@pytest.mark.parametrize("env_id", neurocar_env.IDS)
@pytest.mark.parametrize("reward", ["lap", "checkpoints", "distance"])
def test_tricks_score_below_a_slow_clean_run(env_id, reward):
    env = parked(env_id, 6, actions="buttons", reward=reward, pool_size=1)
    driver, steps = RuleBasedDriver(env, pace=0.4), iter(range(10**6))

    def policy(_):
        zig = next(steps) // 20 % 2
        return np.array([driver()[0], [0, 0, 0, 0], [1, 1, 0, 0], [0, 0, 0, 1], [1, zig, 1 - zig, 0], [1, 0, 0, 0]])

    returns, info = run_batch(env, policy, seed=[1] * 6)
    assert info["is_success"].tolist() == [True] + [False] * 5
    assert returns[0] > 2 * returns[1:].max() and returns[1] == returns[3] == 0


def test_lap_times_add_up_to_the_race():
    env = gym.make(FIGURE8, laps=3)
    env.reset(seed=0)
    driver, steps, total, laps, terminated = RuleBasedDriver(env), 0, 0, {}, False
    while not terminated:
        _, reward, terminated, truncated, info = env.step(driver())
        steps, total, laps[int(info["progress"] * 3)] = steps + 1, total + reward, info["lap_time"]
        assert not truncated
    assert laps[0] == 0 and laps[2] < laps[1] and sum(laps.values()) == pytest.approx(steps / 30)
    assert total == pytest.approx(200 - 100 * steps / 30 / env.unwrapped.config.time_limit)


def test_against_the_clock_progress_counts_laps_and_surviving_is_success():
    env = parked(laps=None, time_limit=70, reward="checkpoints")
    (total,), info = run_batch(env)
    assert info["is_success"][0] and 2 < info["progress"][0] < 3 and env.snapshot().seconds[0] == pytest.approx(70)
    checkpoints = info["progress"][0] * round(env.track.length / 50)
    assert total == pytest.approx(100 * int(checkpoints) + 50 * (checkpoints % 1))


@pytest.mark.parametrize(
    ("options", "steps", "flags"),
    [({}, 70, (True, False)), ({"stall_steps": None, "time_limit": 3}, 90, (False, True))],
)
def test_standing_still_ends_on_time(options, steps, flags):
    env = gym.make(FIGURE8, **options)
    env.reset()
    assert [env.step([0, 0])[2:4] for _ in range(steps)] == [(False, False)] * (steps - 1) + [flags]


def test_contact_on_the_finishing_step_is_a_crash():
    env = gym.make(FIGURE8, track=Track([(0, 0), (30, 0)], 10, closed=False))
    env.reset()
    total, *_, info = carry(env, [*((x, 0) for x in range(30)), (30.2, 4.5)], [0] * 31)
    assert info["crashed"] and not info["is_success"] and total == pytest.approx(100) and info["lap_time"] == 0


def test_the_car_has_its_stated_limits():
    env = gym.make(FIGURE8, track=STRAIGHT, stall_steps=None, observe=["speed", "velocity", "yaw_rate"])
    env.reset()
    speeds = [39 * env.step([0, 1])[0][0] for _ in range(1200)]
    assert speeds[0] == pytest.approx(7000 / 1200 / 30) and speeds[-1] == pytest.approx(39, abs=0.05)
    path = [env.unwrapped.pose[:2] for _ in range(45) if env.step([1, 0])]
    acceleration = np.hypot(*np.diff(path, 2, axis=0).T) * 900
    assert 9.81 < acceleration.max() < 1.1 * 9.81 + 7000 / 1200, "grip, and drag"
    assert [env.step([0, -1])[0][0] for _ in range(200)][-1] < 1e-6


@pytest.mark.parametrize("actions", ["continuous", "buttons"])
@pytest.mark.parametrize(
    "car", [{}, {"mass": 3, "length": 0.5, "width": 0.3, "wheelbase": 0.5, "top_speed": 8, "grip": 5}]
)
def test_extreme_actions_stay_finite_and_in_bounds(actions, car):
    env = gym.make_vec(
        FIGURE8,
        500,
        track=STRAIGHT,
        actions=actions,
        car=car,
        stall_steps=None,
        observe=["velocity", "yaw_rate", "lookahead"],
    )
    env.reset(seed=0)
    rng = np.random.default_rng(0)
    for step in range(sized(500, 2000)):
        if step % 25 == 0:
            chosen = rng.integers(2, size=(500, 4)) if actions == "buttons" else rng.choice([-1e300, 1e300], (500, 2))
        assert env.step(chosen)[0] in env.observation_space
    assert env.snapshot().speed.max() <= 1.01 * env.config.car.top_speed


@pytest.mark.parametrize(
    ("scheme", "action", "same_as"),
    [
        ("continuous", [7, 3], [1, 1]),
        ("gas", [-0.25, 0.5], [-0.25, 0.5]),
        ("gas", [0.5, -1], [0.5, 0]),
        ("opposed", [0.5, 0.25, 1, 0.5], [0.25, 0.5]),
        ("buttons", [1, 0, 1, 0], [-1, 1]),
        ("discrete", 4, [1, 1]),
        ("discrete", 8, [-1, -1]),
    ],
)
def test_action_schemes_mean_what_they_say(scheme, action, same_as):
    poses = []
    for options, chosen in (({"actions": scheme}, action), ({}, same_as)):
        env = gym.make(FIGURE8, track=STRAIGHT, **options)
        env.reset()
        put(env, vx=10)
        poses.append([env.step(chosen) and env.unwrapped.pose for _ in range(15)][-1])
    assert (poses[0] == poses[1]).all() and np.sign(poses[0][1]) == np.sign(same_as[0])


def test_only_buttons_have_a_reverse_gear():
    env = gym.make(FIGURE8, actions="buttons", observe=["velocity"])
    env.reset()
    assert [env.step([0, 0, 0, 1])[0][0] for _ in range(30)][-1] < -0.03


def test_sensors_report_their_quantities():
    circle = 40 * np.exp(2j * np.pi * np.arange(200) / 200)
    sensors = ["distance", "proximity", "hit", "speed", "velocity", "steering", "yaw_rate", "lookahead"]
    env = gym.make(
        FIGURE8,
        track=Track(np.column_stack([circle.real, circle.imag]), 10),
        rays=[90, 0],
        ray_range=10,
        observe=sensors,
    )
    env.reset()
    put(env, x=38, y=0, heading=np.pi / 2 + 0.1)
    seen = dict(zip(env.unwrapped.observation_labels, env.step([1, 1])[0], strict=True))
    expected = {
        "ray 90°": 0.3,
        "ray 0°": 1,
        "near 90°": 0.7,
        "near 0°": 0,
        "hit 90°": 1,
        "hit 0°": -1,
        "offset": 0.4,
        "heading": 0.1,
    }
    expected |= {"steering angle": 2.5 / 30 / 0.55, "bend to 40 m": 0.5, "twist to 95 m": 0.5}
    assert {label: seen[label] for label in expected} == pytest.approx(expected, abs=0.025)
    assert seen["speed"] == pytest.approx(np.hypot(seen["forward speed"], seen["side speed"])) and seen["yaw rate"] > 0


def test_mirror_and_reverse_change_the_road_as_named():
    plain, mirrored, backward = (
        gym.make(FIGURE8, track="circuit", **options).unwrapped.track
        for options in ({}, {"mirror": True}, {"reverse": True})
    )
    np.testing.assert_allclose(mirrored.centerline, plain.centerline * [1, -1], atol=1e-9)
    np.testing.assert_allclose(backward.centerline[1:], plain.centerline[:0:-1], atol=1e-6)


@pytest.mark.parametrize("scheme", ["continuous", "gas", "opposed", "buttons", "discrete"])
def test_the_rule_based_driver_finishes_a_mixed_batch(scheme):
    env = parked(
        count=8, track=["oval", "figure8", "highway", "circuit"], actions=scheme, random_start=True, time_limit=400
    )
    assert run_batch(env)[1]["is_success"].all()
    assert [track.name for track in map(env.snapshot().track_of, range(4))] == ["oval", "figure8", "highway", "circuit"]


def test_every_generated_track_can_be_driven():
    count = sized(60, 1000)
    env = parked(RANDOM, count, pool_size=count)
    assert run_batch(env)[1]["is_success"].all() and len(set(env.snapshot().track_index)) == count


def test_the_pools_share_no_track():
    pools = [set(parked(RANDOM, split=split, pool_size=8).tracks) for split in ("train", "validation", "test")]
    assert len(set.union(*pools)) == 8 + 100 + 100


def test_traffic_blocks_every_lane_but_leaves_a_way_through():
    count = sized(100, 1000)
    env = parked(HIGHWAY, count)
    _, info = run_batch(env)
    assert info["is_success"].all() and info["cars_passed"].min() >= 5
    for lane in (-3.5, 0, 3.5):
        env.reset(seed=0)
        put(env, y=lane)
        assert [env.step(np.tile([0, 1], (count, 1)))[4] for _ in range(700)][-1]["crashed"].all()
