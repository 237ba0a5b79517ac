"""The compiled rollout, against the stepping one."""

import functools
import itertools
import threading
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FIGURE8, HIGHWAY, RANDOM, sampled

import neurocar_env
import trainers
from neurocar_base.simd.thread_pool import ThreadPool
from trainers.evaluation.compiled import CompiledRollout
from trainers.evaluation.local import LocalEvaluator
from trainers.evaluation.rollout import Rollout
from trainers.evaluation.tasks import Task
from trainers.policies.kinds.dense import Dense

WORLDS = [
    (FIGURE8, {}),
    (FIGURE8, {"actions": "discrete", "random_start": True}),
    (FIGURE8, {"actions": "buttons", "max_episode_steps": 40}),
    (FIGURE8, {"actions": "gas", "observe": "proximity,hit,velocity,lookahead", "rays": list(range(-90, 91, 15))}),
    (FIGURE8, {"actions": "opposed", "car": {"width": 1, "top_speed": 80}}),
    (HIGHWAY, {}),
    (RANDOM, {"pool_size": 3}),
    (HIGHWAY, {"action_repeat": 4, "crash_penalty": 3, "max_episode_steps": 50}),
    (HIGHWAY, {"action_delay": 3, "sensor_noise": 0.1, "car_ranges": {"grip": [0.5, 1]}, "traffic": 2}),
]


RACE = "NeuroCar-Race-v0"
RACES = [
    (RACE, {"cars": 4, "opponents": 0, "reward": "race"}),
    (RACE, {"reward": "lead", "observe": "distance,velocity,lookahead,rivals", "rays": list(range(-90, 91, 20))}),
    (RACE, {"cars": 3, "opponents": 2, "reward": "lead", "action_repeat": 4, "slipstream": 0.6, "grid_variation": 1}),
    (RACE, {"cars": 5, "opponents": 0, "actions": "discrete", "max_episode_steps": 60, "action_repeat": 2}),
    (RACE, {"opponents": 15, "actions": "buttons", "random_start": True}),
    (RANDOM, {"pool_size": 2, "cars": 2, "opponents": 1, "opponent_pace": 0.9, "obstacles": 2, "actions": "speed"}),
    (HIGHWAY, {"cars": 2, "opponents": 4, "action_delay": 2, "sensor_noise": 0.1, "car_ranges": {"grip": [0.5, 1]}}),
    (RACE, {"cars": 2, "opponents": 2, "rays": list(range(-120, 121, 2)), "observe": "distance,commands"}),
    *((RACE, {"cars": size - size // 3, "opponents": size // 3, "reward": "lead"}) for size in range(2, 17)),
    (RACE, {"cars": 16, "opponents": 0, "goal": "survive", "time_limit": 2, "reward": "race"}),
]


@functools.cache
def evaluators(world):
    env_id, options = [*WORLDS, *RACES][world]
    make = functools.partial(gym.make_vec, env_id, autoreset_mode="Disabled", **options)
    return make(options.get("cars", 1)), LocalEvaluator([make], compiled=True), LocalEvaluator([make])


def trained(*, stepping=False, env=FIGURE8, **settings):
    with trainers.Training(env, settings=settings) as training:
        while not training.done:
            training.advance(128 if stepping else None)
        result = training.finish()
    rows = [row._replace(seconds=0) for row in result.history]
    first = result.first_success and result.first_success._replace(seconds=0)
    return rows, first, result.env_steps, [array.tolist() for array in result.champion.network.arrays().values()]


@pytest.mark.parametrize("world", sampled(range(len(WORLDS)), quick=5))
@given(count=st.integers(1, 70), seed=st.integers(0, 99), threads=st.integers(1, 5), hidden=st.sampled_from([0, 5, 6]))
def test_episodes_agree_bit_for_bit(world, count, seed, threads, hidden):
    check_agreement(world, count, seed, threads, hidden)


@pytest.mark.parametrize("race", [*range(3), *sampled(range(3, len(RACES)), quick=2)])
@given(count=st.integers(1, 24), seed=st.integers(0, 99), threads=st.integers(1, 5), hidden=st.sampled_from([0, 5, 6]))
def test_races_agree_bit_for_bit(race, count, seed, threads, hidden):
    check_agreement(len(WORLDS) + race, count, seed, threads, hidden)


def check_agreement(world, games, seed, threads, hidden):
    sample, compiled, stepping = evaluators(world)
    players = sample.num_envs
    count = games * players
    rng = np.random.default_rng(seed)
    spaces = sample.single_observation_space, sample.single_action_space
    layout = trainers.Layout.for_spaces(*spaces, hidden=(hidden,) if hidden else (), recurrent=hidden == 6)
    networks = Dense(layout, rng.normal(size=(count, layout.weight_count)))
    task = Task(
        0, networks, rng.integers(2**31, size=count), np.repeat(rng.random(games) < 0.9, players), players=players
    )
    # More threads than this machine may have.
    limit = mock.patch("trainers.evaluation.compiled.thread_count", lambda: threads)
    with limit, mock.patch("neurocar_base.simd.threads._pool", five_threads):
        for evaluator in (compiled, stepping):
            evaluator.begin([task])
            evaluator.finish()
    assert compiled.runs_ahead and not stepping.runs_ahead and compiled.env_steps == stepping.env_steps
    for ours, theirs in zip(compiled.outcomes()[0][:3], stepping.outcomes()[0][:3], strict=True):
        assert ours.tobytes() == theirs.tobytes()


@functools.cache
def five_threads():
    return ThreadPool(5)


def test_a_small_fast_car_takes_substeps():
    assert evaluators(4)[0]._sim.substeps > 1


@pytest.mark.parametrize(
    ("algo", "env", "threads"),
    [
        pytest.param(algo, env, threads, marks=() if (env, threads) == (FIGURE8, 2) else pytest.mark.slow)
        for algo, env, threads in itertools.product(["ga", "es", "cma", "neat"], [FIGURE8, HIGHWAY], [1, 2])
    ],
)
def test_runs_agree(algo, env, threads):
    settings = {"env": env, "algo": algo, "population": 50, "generations": 6}
    with mock.patch.object(Rollout, "advance", side_effect=AssertionError):
        compiled = trained(threads=threads, **settings)
    with mock.patch.object(Task, "can_be_compiled", False):
        assert compiled == trained(**settings)


@pytest.mark.parametrize(
    ("algo", "cars", "opponents"),
    [("neat", 3, 1), *(pytest.param(*case, marks=pytest.mark.slow) for case in [("ga", 4, 0), ("ga", 1, 3)])],
)
def test_runs_of_races_agree(algo, cars, opponents):
    race = {"env.cars": cars, "env.opponents": opponents, "env.track": "oval", "evaluation.validation_scenarios": 2}
    settings = {"env": RACE, "algo": algo, "population": 50, "generations": 8, **race}
    with mock.patch.object(Rollout, "advance", side_effect=AssertionError):
        compiled = trained(threads=2, **settings)
    assert compiled[1], "no car finished"
    with mock.patch.object(Task, "can_be_compiled", False):
        assert compiled == trained(**settings)


@pytest.mark.parametrize("max_steps", [1, 3000, 70_000, 300_001])
def test_a_budget_of_steps_ends_at_the_same_step(max_steps):
    assert trained(max_steps=max_steps) == trained(max_steps=max_steps, stepping=True)


def test_a_budget_that_a_generation_just_meets_keeps_it():
    rows = trained(generations=3)[0]
    assert trained(max_steps=rows[-1].env_steps)[0] == rows
    assert trained(max_steps=rows[-1].env_steps - 1)[0] == rows[:-1]


def test_a_generation_that_ran_ahead_can_be_looked_at():
    with trainers.Training(FIGURE8) as training:
        while not (row := training.advance()):
            pass
        view = training.generation()
        assert view.groups[0].returns.max() == row.best_return and not view.groups[0].running.any()


def test_endless_episodes_do_not_hold_up_a_budget_of_time():
    endless = {"env.stall_steps": None, "env.time_limit": 1e6, "network.init_scale": 1e-9, "env.actions": "discrete"}
    with trainers.Training(FIGURE8, settings={**endless, "max_seconds": 0.05}) as training:
        assert training.run().generations == 1


class Halved(neurocar_env.DrivingVectorEnv):
    def step(self, actions):
        observations, rewards, *rest = super().step(actions)
        return observations, rewards / 2, *rest


def test_a_subclass_or_a_wrapper_is_stepped(monkeypatch):
    spec = gym.envs.registration.EnvSpec("Halved-v0", neurocar_env.DrivingEnv, vector_entry_point=Halved)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    small = {"generations": 1, "population": 16, "env.time_limit": 3}
    plain = trained(**small)[0][0].best_return
    with mock.patch.object(CompiledRollout, "begin", side_effect=AssertionError):
        assert trained(env=spec.id, **small)[0][0].best_return == plain / 2
        assert trained(**small, **{"env.wrappers": ["own_code:Speed"]})[0][0].best_return != plain


def test_threads_end_when_there_is_no_work(monkeypatch):
    monkeypatch.setattr("neurocar_base.simd.thread_pool._SLEEP_SECONDS", 0.05)
    monkeypatch.setattr("neurocar_base.simd.threads._pool", functools.cache(lambda: ThreadPool(2)))
    monkeypatch.setattr("trainers.evaluation.compiled.thread_count", lambda: 2)
    with mock.patch.object(threading.Thread, "start", autospec=True, side_effect=threading.Thread.start) as start:
        trained(generations=2)
    started = [call.args[0] for call in start.call_args_list]
    for thread in started:
        thread.join(20)
    assert started and not any(thread.is_alive() for thread in started)
