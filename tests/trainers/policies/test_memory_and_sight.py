"""Recurrent networks, and learning from pictures."""

import gymnasium as gym
import numpy as np
import pytest
from support import FIGURE8, HIGHWAY, fingerprint, python, sampled, sized

import neurocar
import trainers
from neurocar.racing import Race
from neurocar.scenes.population import PopulationScene
from neurocar.scenes.race import RaceScene
from neurocar.scenes.scene import View

RECURRENT = {"network.recurrent": True, "population": 24}
SMALL_PICTURES = {"env.observe": "pixels", "env.image_size": 12, "env.image_grey": True, "population": 24}
SMALL_PICTURES |= sized({"env.time_limit": 2, "evaluation.validation_scenarios": 2}, {}, {})


def test_a_recurrent_champion_feeds_back_running_averages(tmp_path):
    env, rng = gym.make(FIGURE8), np.random.default_rng(0)
    layout = trainers.Layout.for_spaces(env.observation_space, env.action_space, hidden=[5, 3], recurrent=True)
    layers = [(rng.normal(size=shape) / 2, rng.normal(size=shape[0])) for shape in [(5, 11), (3, 5), (2, 3)]]
    trainers.Champion(trainers.Dense.from_layers(layout, layers)).save(tmp_path / "it.npz")
    champion, memory = trainers.load_champion(tmp_path / "it.npz"), np.zeros((20, 5))
    for step in range(12):
        if step == 6:
            champion.reset(np.arange(20) < 9)
            memory[:9] = 0
        observations = rng.random((20, 6))
        values = np.tanh(np.hstack([observations, memory]) @ layers[0][0].T + layers[0][1])
        memory += (values - memory) / 32
        for weights, biases in layers[1:]:
            values = np.tanh(values @ weights.T + biases)
        np.testing.assert_allclose(champion(observations), values, atol=1e-4)


@pytest.mark.parametrize(
    ("algo", "settings"),
    [*sampled([("ga", RECURRENT), ("es", RECURRENT), ("cma", RECURRENT)], quick=1), ("ga", SMALL_PICTURES)],
)
def test_such_runs_resume_exactly_and_agree_with_pymunk(tmp_path, algo, settings):
    whole = trainers.train(HIGHWAY, settings, algo=algo, generations=4, out=tmp_path / "whole")
    trainers.train(HIGHWAY, settings, algo=algo, generations=2, out=tmp_path / "parts")
    trainers.train(resume=tmp_path / "parts", generations=4)
    assert fingerprint(tmp_path / "whole") == fingerprint(tmp_path / "parts")
    assert whole.champion.about["confirmed"]["score"] == pytest.approx(whole.best_return, rel=0.1)


def test_looking_into_a_recurrent_network_changes_nothing():
    settings = {**RECURRENT, "generations": 3, "env.time_limit": 5}
    with trainers.Training(FIGURE8, settings=settings) as training:
        scene = PopulationScene(training)
        while not scene.over:
            scene.advance(40)
            network = scene.frame(View(panels=True)).network
        result = training.finish()
    assert network.wiring.input_labels[-1] == "memory 8" and np.abs(network.values[6:14]).sum() > 0
    assert result.champion.network.equals(trainers.train(FIGURE8, settings).champion.network)
    race = RaceScene(Race([neurocar.load_driver(result)]))
    while not race.over:
        race.advance(1)
        race.frame(View(panels=True))
    assert race.race.racers[0].info["progress"] == neurocar.evaluate(result).progress


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"algo": "neat", "network.recurrent": True}, "no effect"),
        ({"network.hidden": [], "network.recurrent": True}, "needs a hidden layer"),
        ({"env.observe": "pixels"}, "image_grey"),
        ({"env.observe": "pixels,speed"}, "FlattenObservation"),
    ],
)
def test_what_cannot_be_evolved_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        trainers.train(FIGURE8, settings)


@pytest.mark.parametrize("observe", [pytest.param("pixels", marks=pytest.mark.slow), "pixels,speed"])
def test_a_cnn_becomes_a_champion_that_needs_no_torch(tmp_path, observe):
    pytest.importorskip("stable_baselines3")
    small = {"ppo.envs": 4, "ppo.rollout_steps": 8, "ppo.round_steps": 32, "ppo.batch_size": 32, "generations": 1}
    settings = {"algo": "ppo", "env.observe": observe, "env.image_size": [40, 48], "env.time_limit": 1, **small}
    with trainers.Training(FIGURE8, None, tmp_path, settings=settings) as training:
        training.run()
        model = training.learner.agent.model
        model.policy.action_net.weight.data *= 30
        champion = trainers.Champion(training.learner.agent.network())
    champion_env = trainers.load_champion(tmp_path).env.changed({"random_start": True})
    observations, _ = champion_env.vector(5).reset(seed=0)
    np.testing.assert_allclose(champion(observations), model.predict(observations, deterministic=True)[0], atol=1e-4)
    assert trainers.train(resume=tmp_path, generations=2).generations == 2
    code = """import sys; sys.modules['torch'] = None
import neurocar; print(neurocar.evaluate('.').episodes, neurocar.video('.', 'it.gif', panels=True).seconds > 0.9)"""
    assert python(code, cwd=tmp_path) == "1 True"
    scene = RaceScene(Race([neurocar.load_driver(tmp_path)]))
    assert scene.frame(View(panels=True)).sight.pixels.shape == (40, 48, 3)
