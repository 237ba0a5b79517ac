"""`Race` against the environments that it is built on."""

import copy

import drawn_tasks
import gymnasium as gym
import numpy as np
import pytest
from support import FIGURE8, RACE

import neurocar_env
from neurocar import InputError, evaluate, load_driver
from neurocar.drivers import Driver
from neurocar.experiments import EnvChoice
from neurocar.racing import Race, hall_of_fame_race, load_race
from neurocar_env import Track
from trainers import EnvDescription

STRAIGHT = Track([(0, 0), (500, 0)], 12, closed=False)


def flat_out(_):
    return [0, 1]


def crawling(_):
    return [0, 0.1]


def drivers_of(policies, env=FIGURE8, **options):
    return [Driver(f"driver {i}", EnvDescription(env, options), policy) for i, policy in enumerate(policies)]


def finished(race):
    while not race.over:
        race.step()
    return race


def endings(race):
    return {standing.name: standing.ending for standing in race.standings}


@pytest.mark.parametrize("seed", [3, 4])
def test_a_shared_race_is_the_pettingzoo_episode(seed):
    options = {"track": "oval", "opponents": 1, "reward": "race", "time_limit": 4}
    policies = [flat_out, crawling, lambda observation: [observation[4] - observation[0], 0.5]]
    race = Race(drivers_of(policies, **options), in_order=False)
    race.reset(seed=seed)
    env = neurocar_env.parallel_env(3, split="test", **options)
    observations, _ = env.reset(seed=seed)
    returns = dict.fromkeys(env.agents, 0.0)
    while env.agents:
        observations, rewards, _, _, infos = env.step(
            {agent: policies[int(agent[-1])](observations[agent]) for agent in env.agents}
        )
        race.step()
        for agent, reward in rewards.items():
            racer = race.racers[int(agent[-1])]
            returns[agent] += reward
            assert (racer.reward, racer.total_reward, racer.info) == (reward, returns[agent], infos[agent])
        assert (race.poses[:3] == env.pose).all()
    positions = env.snapshot(with_opponents=True).position
    assert race.over and [standing.racer for standing in race.standings] == np.argsort(positions).tolist()


@pytest.mark.parametrize("name", ["racer", "rival"])
def test_one_driver_has_the_episode_that_eval_scores(name):
    race, (result,) = finished(Race([load_driver(name)])), evaluate(name, episodes=1).results
    standing = next(standing for standing in race.standings if standing.name == name)
    assert (standing.finished, standing.ending, standing.position) == (True, "finished", result.position or 1)
    assert standing.time == pytest.approx(result.steps / 30) and len(race.racers) == (4 if name == "rival" else 1)


def test_drivers_share_a_grid_in_their_order_or_pass_through_each_other():
    def race(**options):
        return Race(drivers_of([crawling, None, flat_out], track=STRAIGHT, time_limit=6, **options))

    shared = race(contact="crash")
    for seed in range(4):
        shared.reset(seed=seed)
        assert [standing.racer for standing in shared.standings] == [0, 1, 2]
    assert endings(finished(shared))["driver 2"] == endings(shared)["driver 0"] == "crashed"
    assert "crashed" not in {*endings(finished(race())).values(), *endings(finished(race(contact="solid"))).values()}


@pytest.mark.parametrize("shared", [None, True])
def test_one_driver_crashes_at_a_wall(shared):
    race = finished(Race(drivers_of([flat_out], track="oval", contact="crash"), shared=shared))
    env = gym.make(FIGURE8, track="oval")
    env.reset(seed=0)
    while not env.step([0, 1])[2]:
        pass
    assert race.standings[0].ending == "crashed" and race.poses[0] == pytest.approx(env.unwrapped.pose)


@pytest.mark.parametrize("shared", [False, True])
def test_chosen_poses_and_step_limits_hold(shared):
    race = Race(drivers_of([crawling] * 2, track=STRAIGHT, max_episode_steps=5, action_repeat=2), shared=shared)
    race.reset(options={"pose": (poses := [[30, 0, 0], [130, 1, 0]])})
    assert race.poses.tolist() == poses
    assert [standing.time for standing in finished(race).standings] == pytest.approx([10 / 30] * 2)


def test_opponents_that_reach_the_time_limit_have_not_crashed():
    race = finished(Race(drivers_of([crawling], RACE, time_limit=1)))
    assert list(endings(race).values()) == ["stopped"] * 4


def test_a_ghost_takes_the_rules_of_the_first_driver():
    race = Race([load_driver("racer"), load_driver("rival")])
    assert not race.shared and (race.poses[0] == race.poses[1]).all() and not race.snapshots[1].rivals.size


@pytest.mark.parametrize(("names", "built"), [(["racer", "rival"], 3), (["rival", "racer"], 4)])
def test_three_drivers_build_few_simulations(monkeypatch, names, built):
    drivers, made = [*names, *drivers_of([flat_out], rays=[0])], []
    construct = neurocar_env.Driving.__init__
    monkeypatch.setattr(neurocar_env.Driving, "__init__", lambda *given: made.append(construct(*given)))
    load_race(drivers, EnvChoice())
    assert len(made) == built


def test_ghosts_with_different_cars_drive_one_road(tmp_path):
    turns = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    rows = np.column_stack([15 * np.cos(turns), 15 * np.sin(turns), np.full((200, 2), 1.1)])
    np.savetxt(path := tmp_path / "model.csv", rows, delimiter=",", header="x_m,y_m,w_tr_right_m,w_tr_left_m")
    (large,) = drivers_of([flat_out], track=str(path))
    (small,) = drivers_of([flat_out], track=str(path), car={"length": 0.58, "width": 0.31, "wheelbase": 0.33})
    race = Race([large, small])
    assert race.snapshots[1].track_of(0) == race.track and race.snapshots[1].car.length == 0.58
    assert race.track.length > 2 * Race([small]).track.length


def test_a_policy_with_a_memory_is_reset():
    policy = drawn_tasks.Counting()
    race = Race([load_driver(policy)])
    for steps in (7, 3):
        for _ in range(steps):
            race.step()
        race.reset()
    assert policy.steps[:2] == [7, 3]


def test_racers_keep_one_clock_when_a_wrapper_repeats_actions():
    wrappers = (None, drawn_tasks.ThreeStepsAnAction)
    race = Race([load_driver(drawn_tasks.straight_on, wrapper=wrapper) for wrapper in wrappers])
    for _ in range(30):
        race.step()
    assert (race.poses[0] == race.poses[1]).all()


def test_a_race_that_would_mislead_is_refused():
    remembering = load_driver(drawn_tasks.Counting())
    with pytest.raises(InputError, match="share one memory"):
        Race([remembering, remembering])
    Race([remembering, copy.deepcopy(remembering)])
    fixed = load_driver(lambda observation: 0, env=drawn_tasks.on_the_oval)
    with pytest.raises(InputError, match="name it first"):
        Race([load_driver("racer"), fixed])
    assert {now.track_of(0).name for now in Race([fixed, load_driver("racer")]).snapshots} == {"oval"}


def test_champions_that_cannot_share_a_grid_race_as_ghosts():
    wrapped = [load_driver(flat_out, env=RACE, wrapper="gymnasium.wrappers:RecordEpisodeStatistics")] * 2
    for drivers, cause in [(wrapped, "only as a ghost"), (drivers_of([flat_out] * 2, opponents=15), "holds 16")]:
        with pytest.raises(InputError, match=cause):
            Race(drivers)
        race = hall_of_fame_race(drivers)
        assert not race.shared and len(race.racers) == 2 and race.snapshots[1].rivals.size
