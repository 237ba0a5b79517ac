"""A run resumes if its task behaves as it did, whatever has happened to the task's code."""

import importlib
import sys
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from support import FIGURE8, ROOT, contents, sampled, sized

import trainers
from trainers.run.probes import _gaps

TASK = '''
import gymnasium as gym
import numpy as np
import task_constants as c

class Shaped(gym.vector.VectorWrapper):
    """Pays for progress."""

    def step(self, actions):
        observations, rewards, terminated, truncated, info = self.env.step(c.GAIN * actions)
        rewards = c.WEIGHT * rewards + c.BONUS * info["is_success"] - c.PENALTY * info["crashed"]
        if self.unwrapped.tracks[0].name == "circuit":
            rewards = c.CIRCUIT * rewards
        rewards = rewards + c.NOISE * np.random.default_rng().normal(size=len(rewards))
        rewards = rewards + c.GLOBAL_NOISE * np.random.normal(size=len(rewards))
        return (c.SCALE * observations).astype(np.float32), rewards, terminated, truncated, info
'''
CONSTANTS = {
    "GAIN": 1,
    "WEIGHT": 1,
    "BONUS": 10,
    "PENALTY": 50,
    "CIRCUIT": 1,
    "NOISE": 0,
    "GLOBAL_NOISE": 0,
    "SCALE": 1,
}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def write_task(source=TASK, **constants):
    Path("task.py").write_text(source)
    Path("task_constants.py").write_text(
        "".join(f"{key} = {value}\n" for key, value in (CONSTANTS | constants).items())
    )
    for module in ("task", "task_constants"):
        sys.modules.pop(module, None)
    importlib.invalidate_caches()


def train(**constants):
    """The shipped racer finishes its lap, which random actions never do."""
    write_task(**constants)
    groups = [{"track": "figure8"}, {"track": "circuit"}]
    settings = {"env.wrappers": ["task:Shaped"], "groups": groups, "evaluation.validation_scenarios": 1}
    trainers.train(FIGURE8, settings, start_from="racer", population=4, generations=1, out="run")


def resume():
    return trainers.train(config={"env.wrappers": ["task:Shaped"]}, resume="run")


def test_each_changed_constant_is_refused_and_other_edits_are_not():
    train()
    before = contents("run")
    changes = [{"PENALTY": 51}, {"BONUS": 10.1}, {"CIRCUIT": 2}]
    others = [{"WEIGHT": 1.001}, {"SCALE": 1.01}, {"GAIN": 0.99}, {"NOISE": 0.01}, {"GLOBAL_NOISE": 0.01}]
    for change in [*changes, *sampled(others, quick=1)]:
        write_task(**change)
        with pytest.raises(ValueError, match=r"the task has changed.*task:Shaped"):
            resume()
        assert contents("run") == before
    refactored = TASK.replace("Pays for progress", "Another docstring").replace("c.WEIGHT * rewards", "rewards / 3 * 3")
    write_task(refactored + "class Another: pass", BONUS=10 + 1e-9)
    assert resume().generations == 1


@pytest.mark.parametrize("noise", sized(["NOISE"], ["NOISE", "GLOBAL_NOISE"], ["NOISE", "GLOBAL_NOISE"]))
def test_a_random_wrapper_resumes_until_it_changes_by_more_than_its_noise(noise):
    train(**{noise: 0.01})
    resume()
    write_task(**{noise: 0.01}, WEIGHT=2)
    with pytest.raises(ValueError, match="the task has changed"):
        resume()


def test_a_wrapper_with_a_memory_resumes_and_probes_leave_the_global_generator_alone():
    def make():
        return gym.wrappers.NormalizeReward(gym.make("CartPole-v1"), gamma=discount)

    discount = 0.9
    np.random.seed(1)
    trainers.train(make, population=4, generations=1, out="run")
    assert trainers.train(make, resume="run", generations=2).generations == 2
    assert np.random.random() == np.random.RandomState(1).random()
    discount = 0.5
    with pytest.raises(ValueError, match="the task has changed"):
        trainers.train(make, resume="run", generations=3)


def test_an_agent_may_train_in_a_vector_that_must_be_reset_by_hand():
    class Idle:
        def __init__(self, make_env, config):
            self.env = make_env(2)
            self.env.reset(seed=0)

        def learn(self):
            self.env.step(np.zeros(2, int))

        def network(self):
            return lambda observation: 0

    def make(count):
        return gym.make_vec("CartPole-v1", count, "sync", vector_kwargs={"autoreset_mode": "Disabled"})

    assert trainers.train(make, algo=Idle, generations=1, out="run").generations == 1


def test_rounding_that_grows_is_no_change_and_a_late_jump_is():
    steps = np.arange(300)
    trace = np.stack([1 + np.sin(steps) / 2, np.ones(300), steps == 299], axis=-1)[:, None]
    drifted, jumped = trace.copy(), trace.copy()
    drifted[:, 0, :2] += np.minimum(1e-16 * 1.2**steps, 1)[:, None]
    jumped[200:, 0, :2] += 0.01
    assert _gaps(trace, drifted).max() < 1e-7 and _gaps(trace, jumped)[:2].min() > 1e-3


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_a_run_of_format_2_is_judged_by_its_champions_score():
    with zipfile.ZipFile(ROOT / "tests/release/format-2.zip") as stored:
        stored.extractall(members=[name for name in stored.namelist() if name.startswith(("wrapper/", "my_task"))])

    def resume_with(factor):
        Path("my_constants.py").write_text(f"FACTOR = {factor}")
        for module in ("my_task", "my_constants"):
            sys.modules.pop(module, None)
        return trainers.train(config={"env.wrappers": ["my_task:Scaled"]}, resume="wrapper", generations=7)

    with pytest.raises(ValueError, match="the task has changed: the champion scored"):
        resume_with(3)
    assert resume_with(2).generations == 7
    with pytest.raises(ValueError, match="other rewards"):
        resume_with(3)
    for module in ("my_task", "my_constants"):
        sys.modules.pop(module)
    gym.registry.pop("Mine-v0")
