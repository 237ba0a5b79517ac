"""The F1TENTH car, its controls and its lidar, against CommonRoad's model and brute force."""

import runpy

import gymnasium as gym
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from support import FIGURE8, ROOT, brute_force_rays, parked, put, run_batch, sized

from neurocar_env import Car, Track, reference_lap

F1TENTH = "NeuroCar-F1Tenth-v0"
FIELD = Track([(-100, 0), (100, 0)], 150, closed=False, scale=1)
BLIND = {"track": FIELD, "rays": [0], "stall_steps": None}
both_engines = pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
@pytest.mark.parametrize("seed", range(sized(4, 20, 200)))
def test_the_car_follows_commonroads_model(mode, seed):
    pytest.importorskip("vehiclemodels")
    rng = np.random.default_rng(seed)
    speed = rng.uniform(1, 8) * (seed % 4 > 0)
    theirs = runpy.run_path(ROOT / "benchmarks" / "referee.py")["Car"](0, 0, 0, speed, chatters=False)
    env = gym.make_vec(F1TENTH, 1, mode, **BLIND)
    env.reset(seed=0, options={"pose": [0, 0, 0], "speed": speed})
    core, hardest = env.envs[0].unwrapped if mode == "sync" else env, 0
    for step in range(50):
        if step % 10 == 0:
            target, turning = rng.uniform(2, 8), rng.choice([-1, 1]) * rng.uniform(6, 12)
        steering = np.clip(0.33 * turning / max(theirs.state[3], 1) ** 2, -0.4, 0.4)
        env.step([[steering / 0.4, target / 4 - 1]])
        for _ in range(4):
            theirs.tick(steering, target)
            hardest = max(hardest, abs(theirs.side_acceleration))
        assert np.hypot(*(core.pose.ravel()[:2] - theirs.state[:2])) < (0.03 if seed % 4 == 0 else 0.005)
    assert hardest > 5


def settled_bend(car, steering):
    """The curvature and the speed at which a car settles on a constant steering angle."""
    env = gym.make(FIGURE8, car=car, actions="speed", **{**BLIND, "track": FIELD.replace(scale=1.3)})
    env.reset(options={"pose": [0, -60, 0], "speed": 13})
    for _ in range(120):
        env.step([steering / 0.55, 2 * 13 / 39 - 1])
    now = env.unwrapped.telemetry()
    return now["yaw_rate"] / now["speed"], now["speed"]


@pytest.mark.parametrize(
    "car", [{"front_stiffness": 8}, {"rear_stiffness": 20, "cg_to_front": 1.0}, {"cg_to_front": 1.6}]
)
def test_a_saturating_car_understeers_as_the_textbook_says(car):
    curvature, speed = settled_bend(car, 0.04)
    gradient = (1 / Car(**car).front_stiffness - 1 / Car(**car).rear_stiffness) / 9.81
    assert speed == pytest.approx(13, abs=0.05)
    assert curvature == pytest.approx(0.04 / (2.6 + gradient * speed**2), rel=0.02)


def test_a_high_centre_of_gravity_turns_in_under_braking_and_inertia_slows_it():
    def heading(**car):
        env = gym.make(FIGURE8, car=car, **BLIND)
        env.reset(options={"pose": [0, 0, 0], "speed": 25})
        for _ in range(12):
            env.step([0.03, -0.3])
        return env.unwrapped.pose[2]

    assert heading(cg_height=0.6) > 1.05 * heading() > 1.2 * heading(inertia=6000)


def test_a_small_car_is_light_and_keeps_what_it_is_given():
    small = Car(length=0.58, width=0.31)
    assert 2 < small.mass < 6 and small.wheelbase == pytest.approx(0.36, abs=0.01)
    assert small.acceleration == Car().acceleration and Car(length=0.58, mass=9).mass == 9
    named = gym.make(F1TENTH, car={"name": "f1tenth", "grip": 0.8}, **BLIND).unwrapped.config.car
    assert (named.grip, named.mass, named.inertia) == (0.8, 3.74, 0.04712)


@pytest.mark.parametrize("rays", [{"count": 1080, "span": 270}, {"count": 2048, "span": 360}, "shuffled"])
@pytest.mark.parametrize("track", ["small:3", "figure8"])
def test_very_many_rays_match_brute_force(rays, track):
    rng = np.random.default_rng(0)
    env = parked(
        F1TENTH, 20, track=track, rays=rng.uniform(-360, 360, 401) if rays == "shuffled" else rays, sensor_noise=0
    )
    env.reset(seed=0)
    track, degrees = env.tracks[0], env.config.rays
    road = shapely.Polygon(track.outlines[0], track.outlines[1:])
    for _ in range(sized(1, 5, 50)):
        points = rng.choice(track.centerline, 200) + rng.normal(0, track.width / 2, (200, 2))
        x, y = points[shapely.contains_xy(road, points)][:20].T
        put(env, x=x, y=y, heading=rng.uniform(-4, 4, 20), outcome=0, contact=0)
        observations = env.step(np.tile([0, -1], (20, 1)))[0]
        for seen, pose in zip(observations, env.pose, strict=True):
            assert np.abs(30 * seen[:-1] - brute_force_rays(track.walls, pose, degrees, 30)).max() < 2e-3


def test_an_even_fan_runs_from_right_to_left():
    assert gym.make(FIGURE8, rays={"count": 5, "span": 180}).unwrapped.config.rays == (-90, -45, 0, 45, 90)
    assert gym.make(FIGURE8, rays={"count": 4, "span": 360}).unwrapped.config.rays == (-135, -45, 45, 135)


def test_each_sensor_has_its_own_noise():
    options = {"observe": "distance,velocity,yaw_rate", "ray_range": 100}
    noisy = gym.make_vec(FIGURE8, 2000, sensor_noise={"distance": 0.001, "yaw_rate": 0.1}, **options)
    errors = noisy.reset(seed=0)[0] - gym.make_vec(FIGURE8, 2000, **options).reset(seed=0)[0]
    assert errors.std(axis=0) == pytest.approx([0.001] * 5 + [0, 0, 0.1], rel=0.06)


@both_engines
def test_a_delay_is_drawn_from_its_range_for_each_episode(mode):
    env = gym.make_vec(FIGURE8, 30, mode, action_delay=[1, 3], observe="steering")
    env.reset(seed=0)
    waited = sum(env.step(np.ones((30, 2)))[0][:, 0] == 0 for _ in range(6))
    assert set(waited.tolist()) == {1, 2, 3}


@given(st.sampled_from([10, 25, 60, 100]), st.sampled_from(["standard", "f1tenth"]))
def test_the_step_rate_sets_the_clock_and_not_the_motion(rate, car):
    env = gym.make(FIGURE8, steps_per_second=rate, car=car, time_limit=2, **BLIND)
    env.reset(options={"pose": [0, 0, 0]})
    endings = [env.step([0, 0.3])[3] for _ in range(2 * rate)]
    now = env.unwrapped.telemetry()
    assert (
        endings.index(True) == 2 * rate - 1 and now["time"] == pytest.approx(2) and env.metadata["render_fps"] == rate
    )
    assert now["x"] == pytest.approx(0.5 * 0.3 * env.unwrapped.config.car.acceleration * 2**2, rel=0.04)


@both_engines
def test_turning_past_the_limit_is_charged(mode):
    charged = gym.make_vec(F1TENTH, 1, mode, sideways_limit=6, sideways_penalty=2, **BLIND)
    free = gym.make_vec(F1TENTH, 1, **BLIND)
    start = {"pose": [0, 0, 0], "speed": 5}
    charged.reset(seed=0, options=start), free.reset(seed=0, options=start)
    charges = []
    for step in range(30):
        charges.append(free.step([[step / 60, 0.25]])[1][0] - charged.step([[step / 60, 0.25]])[1][0])
        now = free.telemetry()
        assert charges[-1] == pytest.approx(2 / 25 * max(abs(now["speed"] * now["yaw_rate"])[0] - 6, 0), abs=1e-6)
    assert abs(charges[0]) < 1e-6 < charges[-1]


def test_the_commands_sensor_predicts_the_wheels():
    env = gym.make(F1TENTH, car={"name": "f1tenth", "steering_delay": 0}, observe="commands,steering", **BLIND)
    env.reset(options={"pose": [0, 0, 0]})
    for steering, speed in np.random.default_rng(0).uniform(-1, 1, (30, 2)):
        last_steering, last_pedal, expected, _, wheels = env.step([steering, speed])[0]
        assert (last_steering, last_pedal, expected) == pytest.approx((steering, (speed + 1) / 2, wheels), abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"actions": "continuous"}, {"opponents": 3}])
def test_the_rule_based_drivers_and_the_reference_suit_a_small_car(options):
    count = sized(8, 40, 300)
    env = parked(F1TENTH, count, pool_size=count, rays=[0], observe="lookahead", **options)
    _, info = run_batch(env)
    assert info["is_success"].mean() >= 0.95 and env.snapshot(with_opponents=True).crashed.mean() < 0.1
    lap = reference_lap(env.tracks[0], env.config.car)
    assert lap.speeds.max() == pytest.approx(8) and 1.05 < info["lap_time"][0] / lap.seconds < 2
    assert env.observation_labels[7] == "bend to 13.1 m"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rays": {"count": 2049, "span": 90}}, "rays.count"),
        ({"rays": {"count": 9, "fov": 90}}, "span"),
        ({"car": "f1"}, "f1tenth"),
        ({"car": {"cg_to_front": 2.6}}, "wheelbase"),
        ({"sensor_noise": {"lidar": 0.1}}, "no sensor"),
        ({"sensor_noise": {"distance": -1}}, "sensor_noise"),
        ({"sensor_noise": {"yaw_rate": 0.1}}, "no effect"),
        ({"action_delay": [3, 1]}, "lower end"),
        ({"sideways_limit": 9}, "no effect"),
        ({"lookahead_range": 9}, "no effect"),
        ({"steps_per_second": 0}, "steps_per_second"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(FIGURE8, **options)
