"""Contact that pays nobody, the slipstream, varied grids and quick opponents."""

import gymnasium as gym
import numpy as np
import pytest
import shapely
from support import FIGURE8, HIGHWAY, car_outlines, parked, run_batch, sized

from neurocar_env import RuleBasedDriver, Track, parallel_env, reference_lap_time

RACE_V1 = "NeuroCar-Race-v1"
STRAIGHT = Track([(0, 0), (600, 0)], 14, closed=False)


@pytest.mark.parametrize("reward", ["lap", "race", "lead", "distance", "checkpoints"])
@pytest.mark.parametrize("gap", [-9.0, -3.0, 3.0, 9.0])
def test_no_brake_or_swerve_gains_by_a_touch(reward, gap):
    """Car 0 brakes or swerves, from every moment and for every length of time. Car 1 drives straight on."""
    moves = np.array([[0, -1], [0, 1], [0.1, 0.5], [-0.1, 0.5], [0.3, -1]])
    move, begin, length = np.mgrid[: len(moves), : 60 : sized(12, 4, 1), 1 : 40 : sized(13, 5, 1)].reshape(3, -1)
    env = parked(FIGURE8, 2 * len(move), cars=2, track=STRAIGHT, reward=reward, stall_steps=None)
    poses = [[100 + gap, -2.5 * (abs(gap) < 5), 0], [100, 0, 0]] * len(move)
    info = env.reset(seed=0, options={"pose": poses, "speed": 25})[1]
    returns, order = np.zeros(2 * len(move)), info["position"][::2] < info["position"][1::2]
    actions, touched = np.tile(np.float32([0, 0.41]), (2 * len(move), 1)), np.zeros(len(move), bool)
    while env.snapshot().running.any():
        step = round(env.telemetry()["time"].max() * 30)
        actions[::2] = np.where(((begin <= step) & (step < begin + length))[:, None], moves[move], [0, 0.41])
        _, rewards, _, _, info = env.step(actions)
        returns += rewards
        touched = info["contact"][::2] == 2
        order = np.where(touched, order, info["position"][::2] < info["position"][1::2])
        assert (touched == (info["contact"][1::2] == 2)).all() and info["crashed"][np.repeat(touched, 2)].all()
        assert ((info["position"][::2] < info["position"][1::2]) == order).all()
    clean = info["is_success"][::2]
    assert touched.any() and clean.any() and not info["is_success"][np.repeat(touched, 2)].any()
    assert returns[::2][touched].max() < returns[::2][clean].min()


@pytest.mark.parametrize("contact", ["crash", "solid"])
@pytest.mark.parametrize(
    ("options", "poses", "kind"),
    [
        ({"traffic": 0}, [[50, 0, 1.2], [300, 0, 0]], 1),
        ({"traffic": 0}, [[50, 0, 0], [60, 0, np.pi]], 2),
        ({}, [[50, 0, 0], [30, 0, 0]], 3),
        ({"traffic": 0, "obstacles": 30}, [[20, 0, 0], [8, 0, 0]], 3),
    ],
)
def test_info_says_what_was_touched(contact, options, poses, kind):
    race = parallel_env(2, track="highway", contact=contact, **options)
    assert race.reset(seed=0, options={"pose": poses})[1]["car_0"]["contact"] == 0
    while not (info := race.step({"car_0": [0, 1], "car_1": [0, 0.1]})[4]["car_0"])["contact"]:
        pass
    assert (info["contact"], info["crashed"]) == (kind, contact == "crash")
    if contact == "crash":
        batch = parked(HIGHWAY, 2, cars=2, **options)
        batch.reset(seed=0, options={"pose": poses})
        while not (found := batch.step([[0, 1], [0, 0.1]])[4]["contact"][0]):
            pass
        assert found == kind


@pytest.mark.parametrize(
    ("behind", "aside", "share"), [(12.6, 0, 0.75), (25.2, 1.8, 0.25), (60, 0, 0), (12.6, 4, 0), (-12.6, 0, 0)]
)
def test_a_slipstream_takes_away_a_share_of_the_drag(behind, aside, share):
    env = gym.make_vec(FIGURE8, 2, cars=2, track=STRAIGHT, slipstream=0.6)
    env.reset(seed=0, options={"pose": [[100 - behind, aside, 0], [100, 0, 0]], "speed": 30})
    env.step(np.zeros((2, 2)))
    drag = 7000 / 1200 * (30 / 39) ** 2
    assert 30 * (30 - env.telemetry()["speed"][0]) == pytest.approx(drag * (1 - 0.6 * share))


def test_varied_grids_all_differ_and_are_on_the_road():
    env = parked(RACE_V1, 64, track="figure8", opponents=7, random_start=False)
    assert (env.reset(seed=0)[1]["position"] == 8).all()
    now = env.snapshot(with_opponents=True)
    outlines = car_outlines(now.pose, now.car).reshape(64, 8)
    road = shapely.Polygon(now.tracks[0].outlines[0], now.tracks[0].outlines[1:])
    assert len(np.unique(now.pose[::8].round(3), axis=0)) == 64 and shapely.contains(road, outlines).all()
    assert (shapely.intersects(outlines[:, :, None], outlines[:, None]).sum(axis=2) == 1).all()
    assert 16 < (env.telemetry()["offset"] > 0).sum() < 48


@pytest.mark.parametrize(("options", "least", "most"), [({"opponent_pace": 1}, 1.15, 1.25), ({}, 1.15, 1.3)])
def test_the_best_opponent_laps_near_the_reference(options, least, most):
    count = sized(4, 16, 100)
    env = parked(RACE_V1, count, pool_size=count, opponents=1, laps=1, **options)
    run_batch(env, RuleBasedDriver(env, pace=0.5))
    now = env.snapshot(with_opponents=True)
    ratios = now.seconds[1::2] / [reference_lap_time(now.track_of(car)) for car in range(1, 2 * count, 2)]
    assert now.finished[1::2].mean() >= 0.93 and least < np.median(ratios) < most


def test_quick_opponents_touch_no_car():
    count = sized(4, 16, 100)
    env = parked(RACE_V1, count, pool_size=count, opponents=5, opponent_pace=1, laps=1)
    run_batch(env, RuleBasedDriver(env, pace=0.5))
    assert (env.unwrapped._sim.field("contact", slice(6 * count)) == 2).mean() <= 0.03
