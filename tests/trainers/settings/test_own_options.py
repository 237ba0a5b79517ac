"""A learner's own action repeat and crash penalty, validation outside the budget, and TensorBoard."""

import gymnasium as gym
import numpy as np
import pytest
from support import FIGURE8, HIGHWAY, fingerprint

import neurocar
import trainers
from neurocar.racing import Race
from trainers.reports.statistics import chance_of_beating
from trainers.run.selection import ChampionSelection

OWN = {"ga.action_repeat": 4, "ga.crash_penalty": 500, "population": 20}


def test_a_champion_carries_its_repeat_and_is_scored_on_the_plain_task(tmp_path):
    result = neurocar.train(settings=OWN, generations=1, out=tmp_path)
    champion = trainers.load_champion(tmp_path)
    assert champion.about["env_options"] == {"action_repeat": 4} and result.history[0].mean_return < -100
    assert trainers.RunFolder(tmp_path).read_config().env.options == {}
    env = gym.make(FIGURE8)
    observation, _ = env.reset(seed=0)
    rewards, ended = [], False
    while not ended:
        if len(rewards) % 4 == 0:
            action = champion(observation)
        observation, reward, *flags, _ = env.step(action)
        rewards.append(reward)
        ended = any(flags)
    for score in (result.test, neurocar.evaluate(tmp_path, preset="figure8")):
        assert (score.mean_return, score.results[0].steps) == (pytest.approx(sum(rewards)), len(rewards))
    assert result.best_return == pytest.approx(sum(rewards), abs=0.01)

    race, places = Race([neurocar.load_driver(tmp_path)]), []
    while not race.over:
        race.step()
        places.append(race.standings[0].time)
    assert places == pytest.approx(np.arange(1, len(rewards) + 1) / 30)


def test_such_a_run_resumes_exactly(tmp_path):
    trainers.train(HIGHWAY, {**OWN, "env.time_limit": 4}, generations=4, out=tmp_path / "whole")
    trainers.train(HIGHWAY, {**OWN, "env.time_limit": 4}, generations=2, out=tmp_path / "parts")
    trainers.train(resume=tmp_path / "parts", generations=4)
    assert fingerprint(tmp_path / "whole") == fingerprint(tmp_path / "parts")


@pytest.mark.parametrize(
    ("env", "more", "cause"),
    [
        ("CartPole-v1", {}, "no such option"),
        (FIGURE8, {"env.action_repeat": 2}, "sets action_repeat already"),
        (FIGURE8, {"env.max_episode_steps": 50}, "counts actions"),
        (FIGURE8, {"env.wrappers": ["own_code:Speed"]}, "your own code"),
    ],
)
def test_an_option_that_would_change_the_task_is_refused(env, more, cause):
    with pytest.raises(ValueError, match=f"ga.action_repeat cannot be set: .*{cause}"):
        trainers.train(env, {**OWN, **more})


@pytest.mark.parametrize("nothing", [None, "none"])
def test_an_option_that_is_turned_off_leaves_the_task_its_own(nothing):
    settings = {"env.action_repeat": 2, "population": 8, "generations": 2}
    turned_off = trainers.train(FIGURE8, {**settings, "ga.action_repeat": nothing})
    assert turned_off.best_return == trainers.train(FIGURE8, settings).best_return


def test_validation_at_marks_costs_nothing(monkeypatch):
    validated = []
    validate = ChampionSelection.validate
    monkeypatch.setattr(ChampionSelection, "validate", lambda *given: (validated.append(given[2]), validate(*given)))
    settings = {"population": 8, "generations": 64, "evaluation.validations": 4, "env.time_limit": 1}
    few, many = (trainers.train(HIGHWAY, {**settings, "evaluation.validation_scenarios": count}) for count in (1, 50))
    assert few.env_steps == many.env_steps
    assert validated[:4] == validated[4:] == [1, 2, 9, 28]  # after 64 * (i / 4) ** 3 generations; the last is apart


def test_evolution_writes_tensorboard_events(tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    result = trainers.train(FIGURE8, generations=3, tensorboard=True, out=tmp_path)
    points = events.EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("rollout/ep_rew_mean")
    assert [point.step for point in points] == [row.env_steps for row in result.history]
    assert [point.value for point in points] == pytest.approx([row.mean_return for row in result.history])
    with pytest.raises(ValueError, match="without a run folder"):
        trainers.train(FIGURE8, tensorboard=True)


def test_the_chance_of_beating_is_mann_whitneys_statistic():
    from scipy.stats import mannwhitneyu

    ours, theirs = np.random.default_rng(0).integers(9, size=12) + 1, np.random.default_rng(1).integers(9, size=7)
    chance = chance_of_beating(ours, theirs)
    assert chance.value == pytest.approx(mannwhitneyu(ours, theirs).statistic / 84)
    assert chance.low < chance.value < chance.high
