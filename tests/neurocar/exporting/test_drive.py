"""The exported `drive`, which takes a lidar's scan."""

import gymnasium as gym
import numpy as np
import pytest
import support
from exported import champion_for, exported
from support import FIGURE8, sampled, sized

import neurocar
import trainers
from neurocar_env.sim.car.controls import SCHEMES

F1TENTH = "NeuroCar-F1Tenth-v0"
RAYS = [-120, -60, -20, 0, 20, 60, 120]
QUIET = {"track": "small", "pool_size": 1, "sensor_noise": 0.0, "stall_steps": None, "contact": "solid"}
SENSES = {"rays": RAYS, "ray_range": 4, "observe": ["commands", "distance", "hit", "speed", "proximity"]}
FIRST, STEP = -2.35, 4.7 / 1079  # rad, of the environment's own lidar
ANGLES = FIRST + STEP * np.arange(1080)


def room(angles):
    """Return the ranges to the walls of a box, from a point that is not its middle."""
    x, y = np.cos(angles), np.sin(angles)
    return 1 / np.max([x / 3, -x / 1, y / 0.9, -y / 1.6], axis=0)


@pytest.fixture(scope="module")
def champion():
    return champion_for(F1TENTH, QUIET | {"rays": [*RAYS, 179.9], "ray_range": 4})


@pytest.fixture(scope="module", params=[".py", ".c"])
def command(request, champion, tmp_path_factory):
    driver = exported(champion, tmp_path_factory.mktemp("drive") / f"it{request.param}")

    def first_command(*arguments):
        driver.reset()
        return driver.drive(*arguments)

    first_command.driver = driver
    return first_command


def command_for(champion, ranges, speed):
    steering, pedal = champion([*np.minimum(np.divide(ranges, 4), 1), speed / 8])
    return pytest.approx((0.4 * steering, 4 + 4 * pedal), abs=2e-4)


@pytest.mark.parametrize("suffix", [".py", ".c"])
@pytest.mark.parametrize("scheme", ["speed", *sampled([name for name in SCHEMES if name != "speed"], quick=1)])
def test_drive_commands_what_the_champion_does(tmp_path, scheme, suffix):
    options = QUIET | SENSES | {"actions": scheme, "reverse_gear": False}
    champion = champion_for(F1TENTH, options | {"action_repeat": 3}, hidden=[6], recurrent=True)
    driver, env = exported(champion, tmp_path / f"it{suffix}"), gym.make(F1TENTH, **options)
    for seed in range(2):
        observation = env.reset(seed=seed)[0]
        champion.reset()
        driver.reset()
        for step in range(sized(30, 90, 300)):
            if step % 3 == 0:
                action = champion(observation)
            speed = 8 * float(observation[18])
            ranges = np.interp(np.arange(-120, 121, 20), RAYS, 4 * observation[4:11])
            steering, target = driver.drive(ranges, np.radians(-120), np.radians(20), speed)
            observation = env.step(action)[0]
            gain = 19.02 if observation[1] <= 0 else 4.755 if speed else 4.755 / 5
            expected = 8 * observation[1] if scheme == "speed" else np.clip(speed + 9.51 * observation[1] / gain, 0, 8)
            assert (steering, target) == pytest.approx((0.4 * observation[0], expected), abs=1e-4)


@pytest.mark.parametrize("speed", [0.0, 5.0, 15.0])
def test_a_target_speed_makes_the_speed_controller_give_the_throttle(tmp_path, speed):
    for throttle in (-0.6, 0.0, 0.5):
        layout = champion_for(FIGURE8, {}, outputs="linear").layout
        network = trainers.Dense.from_layers(layout, [(np.zeros((2, 6)), np.array([0, throttle]))])
        driver = exported(trainers.Champion(network, {"env_id": FIGURE8}), tmp_path / "it.py")
        target = driver.drive(room(ANGLES), FIRST, STEP, speed)[1]
        speeds = []
        for scheme, pedal in (("continuous", throttle), ("speed", 2 * target / 39 - 1)):
            env = support.parked(actions=scheme)
            env.reset(seed=0)
            support.put(env, vx=speed, vy=0.0, heading=0.0, cos=1.0, sin=0.0)
            speeds.append(39 * env.step(np.float32([[0, pedal]]))[0][0, -1])
        assert speeds[1] == pytest.approx(speeds[0], abs=0.02)


@pytest.mark.slow
def test_from_the_whole_scan_drive_laps_as_the_champion_does(tmp_path):
    name = "f1tenth"
    driver = exported(name, tmp_path / "it.py")

    def policy(observation):
        steering, speed = driver.drive(30 * observation[:-1], FIRST, STEP, 8 * observation[-1])
        return [steering / 0.4, speed / 4 - 1]

    policy.reset = driver.reset
    quiet = {"settings": {"env.sensor_noise": 0.0}, "episodes": 3}
    own, from_scan = neurocar.evaluate(name, **quiet), neurocar.evaluate(policy, env=F1TENTH, **quiet)
    assert from_scan.success_rate == own.success_rate == 1
    assert from_scan.lap_time == pytest.approx(own.lap_time, rel=0.01)


@pytest.mark.parametrize(
    ("first", "count", "turns"),
    [
        (-np.pi, 720, 1),
        (0, 719, 1),
        (np.pi, 1000, -1),
        (-np.pi, 721, 721 / 720),
        (2 * np.pi, 900, -1),
        (-2.2, 900, 0.9),
    ],
)
def test_any_scan_that_covers_the_rays_will_do(champion, command, first, count, turns):
    step = 2 * np.pi * turns / count
    given = command(room(first + step * np.arange(count)).tolist(), first, step, 2.0)
    assert given == command_for(champion, room(np.radians([*RAYS, 179.9])), 2.0)


def test_invalid_beams_take_their_nearest_valid_neighbour(champion, command):
    ranges = np.resize([np.nan, 0, -1, -np.inf], 360)
    ranges[[5, 150, 185, 290]] = 1.0, 2.0, np.inf, 3.0  # at -175, -30, 5 and 110 degrees
    given = command(ranges, -np.pi, np.radians(1), 1.0)
    assert given == command_for(champion, [1, 2, 2, 4, 4, 3, 3, 1], 1.0)


def test_no_wall_is_made_up_between_a_near_and_a_far_one(champion, command):
    ranges = np.where(np.arange(36) < 18, 1.0, 3.0)  # the edge lies between -7 and 3 degrees
    assert command(ranges, np.radians(-177), np.radians(10), 0) == command_for(champion, [1, 1, 1, 3, 3, 3, 3, 1], 0)


def test_a_blind_car_stops_and_a_lost_speed_is_the_last_one(champion, command):
    circle = -np.pi, np.radians(1)
    for nothing in (np.nan, 0.0, -1.0):
        assert command(np.full(360, nothing), *circle, 3.0) == (0, 0)
        for speed in (np.nan, np.inf):
            assert command.driver.drive(np.full(360, np.inf), *circle, speed) == command_for(champion, [4] * 8, 3.0)


@pytest.mark.parametrize(
    ("scan", "cause"),
    [
        ((room(ANGLES), FIRST, STEP), "does not cover"),
        (([], FIRST, STEP), "does not cover"),
        ((np.ones(360), -180, 1), "radians"),
        ((np.ones(360), np.nan, 0.1), "finite"),
        ((np.ones(360), 0, 0), "finite"),
    ],
)
def test_a_scan_that_cannot_serve_is_an_error(command, scan, cause):
    with pytest.raises(ValueError, match=cause):
        command(*scan, 1.0)


@pytest.mark.parametrize(
    ("options", "about", "cause"),
    [
        ({"observe": ["distance", "lookahead", "rivals", "yaw_rate"]}, {}, "observes lookahead, rivals, yaw_rate"),
        ({"observe": "pixels", "image_size": 4}, {}, "observes pixels"),
        ({}, {"env_wrappers": ["missing:Wrapper"]}, "under a wrapper"),
        ({}, {"env_factory": "missing:make"}, "a function made its environment"),
        ({}, {"env_id": "missing:Other-v0"}, "sensors are unknown"),
    ],
)
def test_a_driver_that_needs_more_has_no_drive_and_the_export_says_why(tmp_path, options, about, cause):
    champion = champion_for(FIGURE8, options)
    champion.about |= about
    champion.save(tmp_path / "it.npz")
    assert cause in support.neurocar("export", tmp_path / "it.npz", "-o", tmp_path / "it.py").out
    assert not hasattr(exported(champion, tmp_path / "it.py"), "drive")
    result = neurocar.export(champion, tmp_path / "it.c")
    assert not result.has_drive and cause in result.why_no_drive
    assert cause in (text := result.path.read_text().replace("\n// ", " ")) and "neurocar_drive(" not in text
