"""Races together with other options: traffic, chosen poses, repeated actions, rewards and pixels."""

import gymnasium as gym
import numpy as np
import pytest
from support import FIGURE8, HIGHWAY, RACE, parked, run_batch

from neurocar_env import Track, parallel_env

STRAIGHT = Track([(0, 0), (600, 0)], 12, closed=False)


@pytest.mark.parametrize("track", ["oval", "highway"])
def test_a_lone_agent_crashes_as_a_single_car_does(track):
    race, single = parallel_env(1, track=track), gym.make(FIGURE8, track=track)
    race.reset(seed=0), single.reset(seed=0)
    while race.agents:
        info = race.step({"car_0": [0, 1]})[4]["car_0"]
        assert info == single.step([0, 1])[4]
    assert info["crashed"] and race.pose[0].tolist() == single.unwrapped.pose.tolist()


@pytest.mark.parametrize("options", [{"cars": 8}, {"cars": 4, "traffic": 2.5}, {"cars": 2, "opponents": 14}])
def test_all_traffic_starts_ahead_of_the_grid(options):
    env = parked(HIGHWAY, 40 * options["cars"], **options)
    env.reset(seed=0)
    now = env.unwrapped.snapshot(with_opponents=True)
    nearest = np.nanmin(now.traffic[..., 0], axis=1)
    assert (nearest > now.pose[:, 0].max() + now.car.length).all()


@pytest.mark.parametrize("opponents", [0, 3])
def test_chosen_poses_share_one_traffic_and_rank_by_the_road(opponents):
    env = parked(HIGHWAY, 4, cars=2, opponents=opponents)
    _, info = env.reset(seed=0, options={"pose": [[61, 0, 0], [129, 0, 0], [300, 0, 0], [200, 0, 0]]})
    assert info["position"].tolist() == [2, 1, 1, 2] and not info["progress"].any()
    now = env.unwrapped.snapshot(with_opponents=True)
    for world, front in zip(np.split(now.traffic, 2), (129, 300), strict=True):
        assert np.array_equal(world, world[[0] * len(world)], equal_nan=True)
        assert front + 30 < np.nanmin(world[..., 0]) < front + 50


@pytest.mark.parametrize(("arcs", "positions"), [([30, 130, 80], [3, 1, 2]), ([-20, 20, -50], [2, 1, 3])])
def test_chosen_poses_on_a_loop_rank_by_the_road_across_the_start_line(arcs, positions):
    race = parallel_env(3, track="circuit")
    track = race.tracks[0]
    nodes = np.rint(np.array(arcs) / track.spacing).astype(int)
    race.reset(seed=0, options={"pose": np.column_stack([track.centerline[nodes], track.headings[nodes]])})
    infos = race.step({agent: [0, 1] for agent in race.agents})[4]
    assert [info["position"] for info in infos.values()] == positions
    assert sorted(info["position"] for info in race.reset()[1].values()) == [1, 2, 3]


@pytest.mark.parametrize("track", ["oval", STRAIGHT])
@pytest.mark.parametrize("time_limit", [12, 90])
def test_returns_from_a_grid_are_those_of_the_docs(track, time_limit):
    options = {"cars": 8, "track": track, "time_limit": time_limit, "stall_steps": None}
    env = parked(FIGURE8, 8, **options)
    returns, info = run_batch(env)
    now = env.unwrapped.snapshot()
    assert now.finished.all() == (time_limit == 90)
    assert returns == pytest.approx(
        np.where(now.finished, 200 - 100 * now.seconds / time_limit, 100 * info["progress"])
    )
    returns, info = run_batch(parked(FIGURE8, 8, reward="checkpoints", **options))
    passed = info["progress"] * round(now.tracks[0].length / 50) + 1e-9
    assert returns == pytest.approx(100 * np.floor(passed) + 50 * (passed % 1))


@pytest.mark.parametrize("car", [{}, {"width": 1.0}], ids=["one substep", "several"])
def test_a_repeated_action_earns_the_lead_reward_of_its_steps_on_both_engines(car):
    options = {"cars": 4, "track": STRAIGHT, "reward": "lead", "car": car, "time_limit": 8}
    held, plain = parked(FIGURE8, 4, action_repeat=6, **options), parked(FIGURE8, 4, **options)
    race = parallel_env(action_repeat=6, **options)
    side_by_side = {"pose": [[20 + 3 * car, 2.6 * car - 3.9, 0] for car in range(4)]}
    start = held.reset(seed=1, options=side_by_side)[1]["position"]
    plain.reset(seed=1, options=side_by_side), race.reset(seed=1, options=side_by_side)
    actions = np.column_stack([np.zeros(4), start / 4])
    while race.agents:
        _, rewards, _, _, info = held.step(actions)
        steps = [plain.step(actions) for _ in range(6)]
        assert rewards == pytest.approx(sum(step[1] for step in steps), abs=1e-9)
        assert info["steps"].tolist() == sum(step[4]["steps"] for step in steps).tolist()
        _, earned, _, _, infos = race.step({f"car_{car}": action for car, action in enumerate(actions)})
        for agent, reward in earned.items():
            car = int(agent[4:])
            assert (reward, infos[agent]["steps"]) == (pytest.approx(rewards[car], abs=1e-6), info["steps"][car])
    assert (info["position"] != start).any()


def test_the_lead_reward_does_not_depend_on_other_worlds():
    options = {"cars": 2, "track": STRAIGHT, "reward": "lead", "stall_steps": 1}
    alone, beside = gym.make_vec(FIGURE8, 2, **options), gym.make_vec(FIGURE8, 16, **options)
    start = {"pose": [[20, 3, 0], [10, -3, 0]] * 8, "speed": [2, 20] * 8}
    alone.reset(seed=0, options={key: rows[:2] for key, rows in start.items()})
    beside.reset(seed=0, options=start)
    actions = np.float32([[0, 1]] * 2 + [[0, -1]] * 14)
    for step in range(40):
        if step < 7:  # so that a world ends on every step
            beside.reset(options={"reset_mask": np.arange(16) // 2 == step + 1})
        assert alone.step(actions[:2])[1].tolist() == beside.step(actions)[1][:2].tolist()
    assert alone.unwrapped.snapshot().position.tolist() == [2, 1]


@pytest.mark.parametrize("mode", ["Disabled", "SameStep"])
def test_a_car_that_is_out_gets_zeros_and_takes_no_steps(mode):
    options = {"cars": 2, "observe": "pixels,speed", "image_size": 16, "autoreset_mode": mode, "track": STRAIGHT}
    env = gym.make_vec(FIGURE8, 4, **options)
    env.reset(seed=0, options={"pose": [[20, 3, 0], [60, -3, 0], [20, 3, 0], [20, -3, 0]]})
    actions, was_out = np.float32([[1, 1], [0, 0.3], [1, 1], [-1, 1]]), False
    for _ in range(60):
        observations, _, _, _, info = env.step(actions)
        assert observations["pixels"][0].any() == (not was_out) == bool(info["steps"][0])
        assert observations["pixels"][1].any() and info["steps"][1] == 1
        if info["crashed"][0]:
            assert observations["vector"][0].any() == (not was_out)
        was_out = info["crashed"][0]
    assert was_out and env.reset()[0]["pixels"].reshape(4, -1).any(axis=1).all()


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [(10**6, {"opponents": 15}, "1 to 262,144, since"), (2**22, {"action_delay": 300}, "shorter action_delay")],
)
def test_a_batch_past_the_limits_is_refused_before_it_is_built(count, options, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make_vec(RACE, count, **{"opponents": 0, **options})
