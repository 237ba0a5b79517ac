"""Training by self-play."""

import importlib.util
import subprocess

import numpy as np
import pytest
from support import FIGURE8, command, fingerprint

import neurocar
import trainers
from neurocar.scenes.population import PopulationScene
from neurocar.scenes.scene import View

SELF_PLAY = {"env.cars": 3, "env.time_limit": 8, "population": 20, "evaluation.scenarios": 2}


def test_members_meet_new_rivals_and_are_scored_on_their_own_episodes():
    with trainers.Training(FIGURE8, settings={**SELF_PLAY, "generations": 2}) as training:
        worlds = []
        while not training.done:
            row = training.advance(10_000)
            (group,) = training.generation().groups
            worlds.append({frozenset(world) for world in group.members.reshape(-1, 3).tolist()})
            by_scenario = zip(group.members.reshape(2, -1)[:, :20], group.returns.reshape(2, -1)[:, :20], strict=True)
            fitness = np.mean([returns[np.argsort(members)] for members, returns in by_scenario], axis=0)
            assert (row.best_return, row.mean_return) == pytest.approx((fitness.max(), fitness.mean()))
        champion = training.finish().champion
    assert len(worlds[0] & worlds[1]) < 3
    assert champion.env.options["opponents"] == 2 and neurocar.evaluate(champion, episodes=1).win_rate == 0


def test_self_play_resumes_exactly_and_can_be_watched(tmp_path):
    trainers.train(FIGURE8, SELF_PLAY, generations=4, out=tmp_path / "whole")
    with trainers.Training(FIGURE8, None, tmp_path / "parts", settings={**SELF_PLAY, "generations": 2}) as training:
        scene = PopulationScene(training)
        while not scene.over:
            scene.advance(50)
            (stage,) = scene.frame(View(panels=True, rays="all")).stages
            assert len({int(number) for cars in stage.cars for number in cars.numbers}) <= 3
        training.finish()
    trainers.train(resume=tmp_path / "parts", generations=4)
    assert fingerprint(tmp_path / "whole") == fingerprint(tmp_path / "parts")


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")
def test_self_play_on_ray_gives_the_same_run(tmp_path):
    trainers.train(FIGURE8, SELF_PLAY, generations=2, out=tmp_path / "here")
    arguments = "train", "--preset", tmp_path / "here" / "config.toml", "--workers", 2, "--out", tmp_path / "there"
    subprocess.run(command(*arguments), check=True, capture_output=True)
    assert fingerprint(tmp_path / "here") == fingerprint(tmp_path / "there")


@pytest.mark.slow
def test_ppo_plays_itself():
    pytest.importorskip("stable_baselines3")
    settings = {"env.cars": 4, "env.time_limit": 2, "ppo.envs": 8, "ppo.round_steps": 512, "generations": 1}
    result = trainers.train(FIGURE8, settings, algo="ppo")
    assert result.champion.env.options["opponents"] == 3 and np.isfinite(result.history[0].mean_return)
    with pytest.raises(ValueError, match="multiple of 4"):
        trainers.train(FIGURE8, {**settings, "ppo.envs": 6}, algo="ppo")


def test_the_shipped_rival_wins():
    score = neurocar.evaluate("rival", episodes=10)
    assert score.success_rate >= 0.8 and score.win_rate >= 0.7
