"""Races, videos and pages keep simulated time at any `steps_per_second`, and show small cars, boxes and dense scans."""

import json
import re

import gymnasium as gym
import numpy as np
import pytest

import neurocar
from neurocar.experiments import Experiment
from neurocar.racing import Race
from neurocar.scenes.drive import Buttons, DriveScene
from neurocar.scenes.population import PopulationScene
from neurocar.scenes.race import RaceScene
from neurocar.scenes.scene import View
from neurocar_base.errors import InputError
from trainers import EnvDescription

F1TENTH = "NeuroCar-F1Tenth-v0"


def racer(**options):
    return neurocar.load_driver("racer", settings={f"env.{name}": value for name, value in options.items()})


@pytest.mark.parametrize("rates", [(30, 25), (20, 50)])
def test_ghosts_keep_their_rates_on_one_clock(rates):
    drivers = [racer(steps_per_second=rate) for rate in rates]
    race, alone = Race(drivers), [Race([driver]) for driver in drivers]
    for _ in range(2 * max(rates)):
        race.step()
    for rate, own, pose in zip(rates, alone, race.poses, strict=True):
        for _ in range(2 * rate):
            own.step()
        assert (own.poses[0] == pose).all()
    assert [standing.time for standing in race.standings] == pytest.approx([2, 2])


def test_a_shared_road_refuses_another_rate_and_tells_of_another_car():
    with pytest.raises(InputError, match="needs 25 steps a second, and this shared road has 30"):
        Race([racer(), racer(steps_per_second=25)], shared=True)
    assert "driving the car of" in RaceScene(Race([racer(), racer(car={"grip": 2})], shared=True)).frame(View()).note
    assert not Race([racer(steps_per_second=25), neurocar.load_driver("rule-based")], shared=True).note


def test_a_rule_based_ghost_takes_a_small_hosts_car():
    host = neurocar.load_driver("rule-based", env=F1TENTH, settings={"env.track": "small:1"})
    config = Race([host, neurocar.load_driver("rule-based")]).racers[1].env.unwrapped.config
    assert (config.car.length, config.steps_per_second) == (0.58, 25)


def test_a_video_and_a_page_last_as_long_as_the_episode(tmp_path):
    driver = racer(steps_per_second=10, time_limit=1, obstacles=3)
    assert neurocar.video(driver, tmp_path / "a.mp4", size=(64, 64)).seconds == pytest.approx(1, abs=0.07)
    (chapter,) = json.loads(re.search('json">(.*?)</script>', neurocar.replay(driver).html)[1])["chapters"]
    assert (chapter["frames"] - 1) * chapter["secondsPerFrame"] == pytest.approx(1)
    boxes = Race([driver]).snapshots[0].obstacles[0]
    assert len(boxes) == 3 and np.allclose(chapter["stages"][0]["cars"][0]["boxes"], boxes, atol=1e-3)


def test_the_keys_drive_and_reverse_a_car_that_takes_speeds():
    scene = DriveScene(EnvDescription(F1TENTH, {"track": "small:1"}))
    start = scene.race.poses[0]
    for buttons, way in ((Buttons(gas=True), 1), (Buttons(brake=True), -1)):
        scene.restart()
        scene.buttons = buttons
        scene.advance(12)
        assert way * (scene.race.poses[0, :2] - start[:2]) @ [np.cos(start[2]), np.sin(start[2])] > 0.1


def test_a_dense_scan_tints_the_road_ahead_and_not_behind():
    with gym.make(F1TENTH, track="small:1", render_mode="rgb_array") as env:
        env.reset(seed=0)
        frame, heading = env.render().astype(int), env.unwrapped.snapshot().pose[0, 2]
    ahead, behind = (
        frame[round(200 - way * np.sin(heading + 0.4)), round(320 + way * np.cos(heading + 0.4))] for way in (30, -30)
    )
    assert ahead[2] - ahead[0] > 30 > behind[2] - behind[0]


def test_a_thinned_network_keeps_the_sum_of_its_weights(tmp_path):
    with Experiment(env=F1TENTH, settings={"env.track": "small:1"}, population=4).open(tmp_path) as training:
        scene = PopulationScene(training)
        scene.chosen = 0
        network = scene.frame(View()).network
        weights = training.generation().population.networks.graph(0).weights
    assert len(network.wiring.input_labels) == 92 and len(network.values) == len(network.wiring.places)
    assert network.wiring.weights.sum() == pytest.approx(weights.sum(), abs=1e-3)
