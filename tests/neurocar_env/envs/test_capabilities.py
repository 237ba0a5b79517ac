"""The protocols of neurocar_base, and subclassing, on both engines."""

import copy
import json
import pickle
import re

import gymnasium as gym
import numpy as np
import pytest
from support import FIGURE8, HIGHWAY, RANDOM

from neurocar_base.protocols import (
    CountsScenarios,
    Drawable,
    HasSplits,
    HasTelemetry,
    HasTraits,
    Labelled,
    Portable,
    scenario_count,
)
from neurocar_env import Car, Driving, DrivingEnv, DrivingVectorEnv, RuleBasedDriver, Track, load_track

POINTS = np.array([(0, 0), (120, -10), (200, 40), (150, 110), (60, 70), (-30, 90)]) * np.pi / 3


def batch_of_one(env_id, **options):
    return gym.make_vec(env_id, 1, **options)


either_engine = pytest.mark.parametrize("make", [gym.make, batch_of_one])


def episode(env, seed=3):
    """Observations and rewards under one action."""
    rows = [env.reset(seed=seed)[0].ravel()]
    action = np.float32([0.02, 1]).reshape(env.action_space.shape)
    rows += [np.append(*env.step(action)[:2]) for _ in range(25)]
    return np.concatenate(rows).tolist()


def keeper(folder):
    def keep(name, text):
        assert re.fullmatch(r"\w[\w-]*\.csv", name, re.ASCII) and not (folder / name).exists()
        (folder / name).write_text(text)
        return str(folder / name)

    folder.mkdir()
    return keep


@either_engine
def test_the_protocols_are_declared(make):
    env = make(FIGURE8)
    for protocol in (HasTraits, HasSplits, Portable, Labelled, HasTelemetry, Drawable, CountsScenarios):
        assert isinstance(env.unwrapped, protocol)
    assert isinstance(env.unwrapped, Driving)
    assert gym.make(FIGURE8, **env.unwrapped.traits().discrete_actions).action_space == gym.spaces.Discrete(9)
    assert type(env.unwrapped).traits().parks_finished
    assert env.metadata.keys() <= {"render_modes", "render_fps", "autoreset_mode"}


@either_engine
@pytest.mark.parametrize(
    ("env_id", "options", "count"),
    [
        (FIGURE8, {}, 1),
        (RANDOM, {"pool_size": 3, "mirror": "both"}, 6),
        (FIGURE8, {"random_start": True}, None),
        (HIGHWAY, {}, None),
    ],
)
def test_scenarios_are_counted(make, env_id, options, count):
    assert scenario_count(make(env_id, **options)) == count


@either_engine
def test_a_split_can_be_changed_in_place(make):
    options = {"pool_size": 2, "random_start": True}
    env = make(RANDOM, **options)
    core, driver, training = env.unwrapped, RuleBasedDriver(env), episode(env)
    core.use_split("train")
    env.step(driver())
    core.use_split("test")
    with pytest.raises(gym.error.ResetNeeded):
        env.step(np.zeros(env.action_space.shape, np.float32))
    assert episode(env) == episode(make(RANDOM, split="test", **options)) == episode(copy.deepcopy(env)) != training
    assert (driver() == RuleBasedDriver(env)()).all()
    assert core.config.split == core.spec.kwargs["split"] == "test"
    with pytest.raises(ValueError, match="split"):
        core.use_split("exam")


@either_engine
def test_portable_options_build_the_same_episodes_without_the_file(make, tmp_path):
    np.savetxt(tmp_path / "mine.csv", POINTS, delimiter=",")
    options = {"rays": range(-30, 31, 30), "car": Car(grip=2), "observe": "hit,lookahead", "track_scale": 2}
    env = make(FIGURE8, track=["oval", tmp_path / "mine.csv"], render_mode="rgb_array", split="train", **options)
    (tmp_path / "mine.csv").unlink()
    portable = env.unwrapped.portable_options()
    assert portable == json.loads(json.dumps(portable)) and portable.keys() == {"track", *options}
    assert episode(make(FIGURE8, **portable)) == episode(env)
    for other in (gym.make, batch_of_one):
        assert other(FIGURE8, **portable).unwrapped.portable_options() == portable


def test_a_batch_remembers_its_step_limit():
    for env in (gym.make_vec(FIGURE8, 2, max_episode_steps=9, autoreset_mode="Disabled"), DrivingVectorEnv(2, 9)):
        assert env.portable_options() == {"track": "figure8", "max_episode_steps": 9}


def test_a_stored_track_may_say_none_in_words():
    stored = Track([(0, 0), (90, 0), (200, 9)], name="none").to_dict()
    worded = {key: "none" if value is None else value for key, value in stored.items()}
    assert gym.make(FIGURE8, track=worded).unwrapped.portable_options() == {"track": stored}


@either_engine
@pytest.mark.parametrize(
    "options", [{}, {"track_scale": 12.7, "mirror": "both"}, {"track_width": 13, "reverse": True}, {"closed": False}]
)
def test_filed_tracks_are_exact(make, options, tmp_path):
    np.save(tmp_path / "model.npy", np.column_stack([POINTS / 30, np.full(6, 0.1), np.linspace(0.3, 0.4, 6)]))
    tracks = [
        "oval",
        tmp_path / "model.npy",
        Track(np.vstack([POINTS, POINTS[:1]]), name='../x,y\n"ü"'),
        Track(POINTS, 7, closed=True, scale=2, name="NUL").to_dict(),
        Track(POINTS, road_width=9, name="Model"),
        load_track("highway"),
    ]
    env = make(FIGURE8, track=tracks, **options).unwrapped
    filed = env.filed_options(keeper(tmp_path / "first"))
    again = make(FIGURE8, **options, **filed).unwrapped
    assert filed["track"][0] == "oval" and len({path.lower() for path in filed["track"]}) == len(tracks)
    assert again.tracks == env.tracks and [one.name for one in again.tracks] == [one.name for one in env.tracks]
    assert again.portable_options() == env.portable_options()
    again.filed_options(keeper(tmp_path / "second"))
    first, second = ({f.name: f.read_text() for f in (tmp_path / name).iterdir()} for name in ("first", "second"))
    assert first == second


def test_built_in_tracks_need_no_file(tmp_path):
    assert gym.make(FIGURE8, track=["oval", "random:3"]).unwrapped.filed_options(keeper(tmp_path / "none")) == {}
    filed = gym.make(FIGURE8, track=Track(POINTS, name="mine")).unwrapped.filed_options(keeper(tmp_path / "one"))
    assert filed == {"track": str(tmp_path / "one" / "mine.csv")}


class Fined:
    """Has a required keyword and a state of its own, and fixes one of our options."""

    def __init__(self, *, fine, **options):
        super().__init__(rays=[-20, 20], **options)
        self.fine = fine
        self.steps = 0

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.steps += 1
        return observation, reward - self.fine * self.steps, *rest


class FinedEnv(Fined, DrivingEnv):
    pass


class FinedVectorEnv(Fined, DrivingVectorEnv):
    pass


@pytest.fixture
def fined_id():
    gym.register("Fined-v0", FinedEnv, vector_entry_point=FinedVectorEnv, kwargs={"track": "oval"})
    yield "Fined-v0"
    del gym.registry["Fined-v0"]


@either_engine
def test_a_subclass_is_copied_and_rebuilt_with_its_own_keywords(make, fined_id):
    env = make(fined_id, fine=0.5, random_start=True)
    first = episode(env)
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    assert episode(copies[0], None) == episode(copies[1], None) == episode(env, None)
    portable = env.unwrapped.portable_options()
    assert portable == {"track": "oval", "fine": 0.5, "random_start": True}
    assert episode(make(fined_id, **portable)) == first
    assert scenario_count(make(fined_id, fine=0)) is None, "a subclass inherits no promise"
