"""Varied cars, noise, delay, traffic and chosen starts, each against a plain environment or the geometry."""

import gymnasium as gym
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import FIGURE8, HIGHWAY, RANDOM, car_outlines, parked, run_batch

from neurocar_env import RuleBasedDriver

RANGES = {
    "grip": [0.6, 1.4],
    "mass": [700, 2000],
    "drive_force": [4000, 12_000],
    "brake_force": [5000, 15_000],
    "max_steering": [0.3, 0.7],
    "steering_rate": [1, 4],
}
both_engines = pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])


def wandering(steps, count=1, seed=0):
    return np.random.default_rng(seed).uniform([-0.4, -0.4], [0.4, 1], (steps, count, 2)).astype(np.float32)


@given(st.integers(0, 999))
def test_a_drawn_car_drives_as_that_car_does(seed):
    options = {"observe": "distance,velocity,steering", "actions": "opposed"}
    varied = gym.make(FIGURE8, car_ranges=RANGES, **options)
    varied.reset(seed=seed)
    drawn = {name: varied.unwrapped.telemetry()[name] for name in RANGES}
    fixed = gym.make(FIGURE8, car=drawn, **options)
    fixed.reset(seed=seed)
    for action in wandering(80, 2, seed).reshape(80, 4):
        assert varied.step(action)[0].tobytes() == fixed.step(action)[0].tobytes()


def test_draws_are_uniform_independent_and_new_for_each_episode():
    env = gym.make_vec(FIGURE8, 2000, car_ranges=RANGES)
    env.reset(seed=0)
    first = env.unwrapped.telemetry()
    env.reset()
    shares = [
        (now[name] - low) / (high - low)
        for now in (first, env.unwrapped.telemetry())
        for name, (low, high) in RANGES.items()
    ]
    assert min(stats.kstest(share, "uniform").pvalue for share in shares) > 1e-4
    assert np.abs(np.corrcoef(shares) - np.eye(12)).max() < 0.1


def test_noise_is_normal_and_leaves_the_drive_alone():
    options = {"observe": "velocity,steering,yaw_rate,lookahead", "random_start": True}
    noisy, clean = gym.make_vec(FIGURE8, 300, sensor_noise=0.02, **options), gym.make_vec(FIGURE8, 300, **options)
    errors = [noisy.reset(seed=0)[0] - clean.reset(seed=0)[0]]
    for actions in wandering(5, 300):
        errors.append(noisy.step(actions)[0] - clean.step(actions)[0])
    assert np.array_equal(noisy.unwrapped.pose, clean.unwrapped.pose)
    assert np.array_equal(noisy.unwrapped.ray_ends(), clean.unwrapped.ray_ends())
    series = np.transpose(errors, (0, 2, 1)).reshape(-1, 300) / 0.02
    assert stats.kstest(series.ravel(), "norm").pvalue > 1e-3
    assert np.abs(np.corrcoef(series) - np.eye(len(series))).max() < 0.3


@both_engines
@pytest.mark.parametrize("repeat", [1, 3])
def test_a_delayed_action_is_an_earlier_one(mode, repeat):
    options = {"time_limit": 1.5, "car": {"width": 1, "top_speed": 80}}
    late = gym.make_vec(FIGURE8, 2, mode, action_delay=4, action_repeat=repeat, **options)
    prompt = gym.make_vec(FIGURE8, 2, mode, **options)
    for seed in range(2):  # the second episode gets nothing from the first
        late.reset(seed=seed), prompt.reset(seed=seed)
        given = wandering(30 // repeat, 2, seed)
        due = iter([*np.zeros((4, 2, 2), np.float32), *np.repeat(given, repeat, axis=0)])
        for actions in given:
            expected = [prompt.step(next(due))[0] for _ in range(repeat)][-1]
            assert np.array_equal(late.step(actions)[0], expected)


@pytest.mark.parametrize("density", [0, 0.3, 1.7, 2.5])
def test_traffic_of_any_density_has_a_way_through(density):
    env = parked(HIGHWAY, 40, traffic=density)
    env.reset(seed=0)
    cars = np.isfinite(env.unwrapped.snapshot().traffic[..., 0]).sum(axis=1).mean()
    assert cars == pytest.approx(17.5 * density, rel=0.12)
    info = run_batch(env)[1]
    assert info["is_success"].all() and info["cars_passed"].all() == bool(density)


@given(st.integers(0, 999), st.sampled_from([FIGURE8, HIGHWAY, RANDOM]))
def test_a_pose_is_taken_exactly_if_the_car_fits(seed, env_id):
    env, rng = gym.make(env_id, pool_size=2), np.random.default_rng(seed)
    env.reset(seed=seed)
    core = env.unwrapped
    track, node = core.track, rng.integers(5, len(core.track.centerline) - 20)
    for _ in range(6):
        pose = np.append(track.centerline[node] + rng.uniform(-6, 6, 2), rng.uniform(-4, 4))
        before = core.get_state()
        if shapely.Polygon(track.outlines[0], track.outlines[1:]).contains(
            car_outlines(pose[None], core.config.car)[0]
        ):
            env.reset(seed=seed, options={"pose": pose, "speed": 3})
            assert core.pose.tolist() == pose.tolist() and core.telemetry()["forward_speed"] == pytest.approx(3)
            env.step([0, 0])
            assert core.telemetry()["distance"] < 0.4
        else:
            with pytest.raises(ValueError, match=r"off .* road, or in a wall"):
                env.reset(seed=seed + 2, options={"pose": pose})
            assert all(np.array_equal(before[name], now) for name, now in core.get_state().items())


def test_the_race_counts_from_a_chosen_start_also_at_a_crossing():
    env = parked(FIGURE8, 60)
    track = env.unwrapped.tracks[0]
    nodes = np.argsort(np.hypot(*track.centerline.T))[:60]
    poses = np.column_stack([track.centerline[nodes], track.headings[nodes]])
    env.reset(seed=0, options={"pose": poses, "speed": np.linspace(0, 12, 60)})
    driver = RuleBasedDriver(env)
    while not (result := env.step(driver()))[2].all():
        pass
    assert result[4]["is_success"].all() and np.abs(env.unwrapped.pose[:, :2] - poses[:, :2]).max() < 1.5


def test_an_open_road_finishes_at_its_end_with_the_traffic_still_ahead():
    env = gym.make(HIGHWAY)
    _, info = env.reset(seed=0, options={"pose": [900, 0, 0]})
    driver, ended = RuleBasedDriver(env), False
    assert info["progress"] == 0 and env.step([0, 0])[4]["cars_passed"] == 0
    while not ended:
        *_, ended, _, info = env.step(driver())
    assert info["is_success"] and info["progress"] == 1 and env.unwrapped.pose[0] == pytest.approx(1000, abs=1)


def test_a_mask_moves_only_its_cars():
    env = parked(HIGHWAY, 3)
    env.reset(seed=0)
    poses = [[np.nan] * 3, [50, 1, 0.1], [0, 999, 0]]
    observations, _ = env.reset(options={"reset_mask": np.array([False, True, False]), "pose": poses, "speed": 39 / 2})
    assert env.unwrapped.pose.round(9).tolist() == [[0, 0, 0], poses[1], [0, 0, 0]] and observations[
        :, -1
    ].tolist() == [
        0,
        0.5,
        0,
    ]


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ({"pose": [1, 2]}, "shape"),
        ({"pose": "here"}, "x, y and heading"),
        ({"pose": [np.inf, 0, 0]}, "finite"),
        ({"pose": [1003, 0, 0]}, "finish"),
        ({"speed": 40}, "top speed"),
        ({"place": 1}, "'place'"),
    ],
)
def test_a_bad_start_is_refused(start, cause):
    for env in gym.make(HIGHWAY), gym.make_vec(HIGHWAY, 4):
        with pytest.raises(ValueError, match=cause):
            env.reset(options=start)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"car_ranges": {"grip": [0, 1]}}, "car_ranges.grip"),
        ({"car_ranges": {"mass": [900, 800]}}, "lower end first"),
        ({"car_ranges": {"brakes": [1, 2]}}, "brake_force"),
        ({"car_ranges": {"grip": 1}}, "car_ranges"),
        ({"traffic": 2}, "only the highway"),
        ({"image_grey": True}, "no effect"),
        ({"observe": "pixels", "sensor_noise": 0.1}, "no effect"),
    ],
)
def test_impossible_or_idle_options_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(FIGURE8, **options)
