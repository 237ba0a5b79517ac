"""Only the steps that cars drive are counted. The oracle is each car's own clock."""

import sys

import gymnasium as gym
import numpy as np
import pytest
from support import FIGURE8, RACE

import trainers
from trainers.evaluation.rollout import Rollout
from trainers.evaluation.tasks import Task

STEPS_A_SECOND = 30
SELF_PLAY = {"cars": 4, "opponents": 0}


def driven(env):
    return np.rint(env.unwrapped.telemetry()["time"] * STEPS_A_SECOND).astype(int)


class Clocked(gym.vector.VectorWrapper):
    """Adds up the clocks of the cars in every environment that it wraps."""

    total = 0

    def step(self, actions):
        before = driven(self).sum()
        results = self.env.step(actions)
        Clocked.total += driven(self).sum() - before
        return results


class Driver:
    """An agent that steers at random."""

    def __init__(self, make_env, config):
        self.env, self.rng = make_env(8), np.random.default_rng(0)
        self.env.reset(seed=0)

    def learn(self):
        for _ in range(100):
            self.env.step(self.rng.uniform([-1, 0], 1, (8, 2)).astype(np.float32) ** [1, 0.2])

    def network(self):
        layout = trainers.Layout.for_spaces(self.env.single_observation_space, self.env.single_action_space)
        return trainers.Dense(layout, np.zeros(layout.weight_count))


@pytest.mark.parametrize("repeat", [1, 3])
@pytest.mark.parametrize("cars", [1, 4])
def test_an_episodes_length_is_what_its_car_drove(cars, repeat):
    env = gym.make_vec(RACE, 8, autoreset_mode="Disabled", cars=cars, opponents=0, action_repeat=repeat, time_limit=8)
    layout = trainers.Layout.for_spaces(env.single_observation_space, env.single_action_space)
    networks = trainers.Dense(layout, np.random.default_rng(0).normal(size=(8, layout.weight_count)))
    rollout = Rollout(env, Task(0, networks, np.zeros(8, int), np.ones(8, bool), players=cars))
    while rollout.going:
        rollout.advance(7)
        assert np.array_equal(rollout.outcome().lengths, driven(env)) and rollout.env_steps == driven(env).sum()
    assert len(set(driven(env)[:4])) > 1


@pytest.mark.parametrize("algo", ["ga", Driver])
@pytest.mark.parametrize(
    "settings",
    [{"env": SELF_PLAY}, {"env": {**SELF_PLAY, "action_repeat": 3}}, {"groups": [SELF_PLAY, {"action_repeat": 3}]}],
    ids=["self-play", "held", "groups"],
)
def test_a_budget_is_charged_for_the_steps_that_were_driven(algo, settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "clocked", sys.modules[__name__])
    shared = {"env.wrappers": ["clocked:Clocked"], "env.time_limit": 5, "evaluation.validations": 1, "generations": 1}
    shared |= {"population": 10} if algo == "ga" else {}
    with trainers.Training(FIGURE8, settings={**settings, **shared, "algo": algo}) as training:
        monkeypatch.setattr(Clocked, "total", 0)
        monkeypatch.setattr(training.selection, "validate", lambda *_: None)
        with training.budget:
            while not training.learner.advance(50):
                pass
        assert training.budget.env_steps == Clocked.total > 0


@pytest.mark.parametrize("repeat", [1, 7])
def test_a_single_episodes_length_is_what_its_car_drove(repeat):
    env = gym.make(FIGURE8, action_repeat=repeat)
    assert trainers.play(lambda _: np.ones(2, np.float32), env, 0).steps == driven(env)
