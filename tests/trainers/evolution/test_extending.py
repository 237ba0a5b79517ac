"""An algorithm or a kind of network is one class."""

from dataclasses import dataclass

import numpy as np
import own_code
import pytest
from support import FIGURE8, fingerprint

import trainers
from trainers import RunFolder, TrainConfig, Training, train


def test_an_algorithm_brings_its_own_settings(tmp_path):
    settings = {"algo": "own_code:Jitter", "population": 5, "generations": 2}
    still = train(FIGURE8, {**settings, "jitter.spread": 0}, out=tmp_path)
    assert (
        still.history[1].diversity == pytest.approx(0, abs=1e-6)
        and "[jitter]" in (tmp_path / "config.toml").read_text()
    )
    with pytest.raises(ValueError, match=r"did you mean 'jitter\.spread'"):
        train(FIGURE8, {**settings, "jitter.sprad": 1})


@pytest.mark.parametrize(
    "settings",
    [{}, {"groups": [{"mirror": True}, {"track": "oval"}], "evaluation.scenarios": 2, "env.random_start": True}],
)
def test_an_optimiser_can_ask_for_each_episodes_last_info(settings):
    train(FIGURE8, settings, algo=own_code.Jitter, population=21, generations=1)
    fitness, infos = own_code.Jitter.told[-1]
    assert not infos["is_success"].any() and infos["crashed"].any()
    assert 100 * infos["progress"].mean(axis=1) == pytest.approx(fitness)


def test_a_subclass_keeps_its_parents_settings_on_resume(tmp_path):
    settings = {"ga.mutation_rate": 0.9, "population": 10}
    train(FIGURE8, settings, algo="own_code:ChildOfGA", generations=2, out=tmp_path / "child")
    with pytest.raises(ValueError, match="imports code"):
        train(resume=tmp_path / "child", generations=4)
    train(resume=tmp_path / "child", algo=own_code.ChildOfGA, generations=4)
    train(FIGURE8, settings, generations=4, out=tmp_path / "parent")
    assert fingerprint(tmp_path / "child") == fingerprint(tmp_path / "parent")


def test_a_subclass_of_a_baseline_trains():
    pytest.importorskip("stable_baselines3")

    class Child(trainers.PPO):
        pass

    child, parent = (train(FIGURE8, {"ppo.hidden": 5}, algo=algo, max_steps=3000).champion for algo in (Child, "ppo"))
    assert child.layout.hidden == (5,) and child.network.equals(parent.network)


@pytest.mark.parametrize(
    "edits",
    [
        [{"cut_at": 30, "set": {"population": 7}}],
        [{"cut_at": 30}, {"set": {"population": 7}}],
        [{"cut_at": 60, "set": {"population": 7}}, {"cut_at": 30}],
    ],
)
def test_a_cut_and_a_setting_both_take_effect(tmp_path, edits):
    with Training(FIGURE8, TrainConfig(generations=3, population=20), tmp_path) as training:
        training.advance(10)
        for edit in edits:
            training.change(**edit)
        result = training.run()
        assert result.history[0].env_steps <= 30 * 21 + 3 * 1800 and len(training.generation().population) == 7
    again = train(config=RunFolder(tmp_path).read_config())
    assert [row[3:] for row in again.history] == [row[3:] for row in result.history]
    assert [change.cut_at for change in RunFolder(tmp_path).read_config().changes if change.cut_at] == [30]


def test_a_generation_cannot_be_changed_through_its_view():
    with Training(FIGURE8, TrainConfig(population=4)) as training, pytest.raises(ValueError, match="read-only"):
        training.generation().groups[0].returns[0] = 1


@dataclass(frozen=True)
class Halved(trainers.Dense):
    tag = "halved"

    def forward(self, count=None, *, traced=False):
        return trainers.Dense(self.layout, self.weights / 2).forward(count, traced=traced)


def test_a_kind_of_network_is_found_by_its_tag(tmp_path):
    racer = trainers.load_champion("racer")
    trainers.Champion(Halved(racer.layout, 2 * racer.network.weights)).save(tmp_path / "c.npz")
    loaded, seen = trainers.load_champion(tmp_path / "c.npz"), np.linspace(0, 1, racer.layout.inputs)
    assert type(loaded.network) is Halved and (loaded(seen) == racer(seen)).all()
