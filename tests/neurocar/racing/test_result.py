"""A race with no window, and what it says of unequal cars."""

import json

import pygame
import pytest
from support import neurocar as command
from support import python

import neurocar
from neurocar.racing import Race
from neurocar.scenes.race import RaceScene
from neurocar.scenes.scene import View
from neurocar.viewer import theme
from neurocar.viewer.painting.painter import Painter
from neurocar_env import load_track
from trainers import load_champion

BRIEF = {"env.time_limit": 1}


@pytest.fixture
def cheat(tmp_path):
    champion = load_champion("racer")
    champion.about["env_options"]["car"] = {"grip": 3}
    champion.save(tmp_path / "cheat.npz")
    return tmp_path / "cheat.npz"


def test_the_command_gives_the_result_that_evaluate_does():
    (standing,) = command("race", "racer", "--json").json["standings"]
    (episode,) = neurocar.evaluate("racer", episodes=1).results
    assert (standing["name"], standing["position"], standing["finished"]) == ("racer", 1, True)
    assert standing["time"] == pytest.approx(episode.lap_time, abs=1 / 30)
    assert standing["distance"] == pytest.approx(load_track("figure8").length)


def test_the_seed_chooses_the_scenario_and_a_restart_keeps_it():
    tracks = ["oval", "circuit"]
    for seed in (0, 1):
        assert neurocar.race("racer", window=False, seed=seed, track=tracks, settings=BRIEF).track == tracks[seed]
    race = Race([neurocar.load_driver("racer", track=tracks)])
    race.reset(1)
    RaceScene(race).restart()
    assert race.track.name == "circuit"
    with pytest.raises(neurocar.InputError, match="seed cannot be -1"):
        neurocar.race("racer", window=False, seed=-1)


@pytest.mark.slow
def test_it_imports_no_pygame():
    code = "import sys, neurocar; neurocar.race('racer', window=False); print('pygame' in sys.modules)"
    assert python(code) == "False"


def test_a_ghosts_own_grip_is_said_everywhere(cheat):
    phrase = "grip: 3 for cheat, 1.1 for the others"
    drivers = [cheat, "racer", "rule-based"]
    assert neurocar.race(drivers, window=False, settings=BRIEF).differences == (phrase,)
    printed = command("race", *drivers, "--set", "env.time_limit=1", "--json")
    assert printed.json["differences"] == [phrase] and phrase in printed.err
    assert json.dumps(f"The cars differ. {phrase}.") in neurocar.replay(drivers, settings=BRIEF).html
    assert neurocar.race(drivers[1:], window=False, settings=BRIEF).differences == ()

    def orange_pixels(entrants):
        frame = RaceScene(Race([neurocar.load_driver(it) for it in entrants])).frame(View(panels=False))
        Painter().paint(surface := pygame.Surface((640, 360)), frame, View(panels=False))
        return (pygame.surfarray.array3d(surface)[:400, :110] == theme.BEST).all(axis=2).sum()

    assert orange_pixels(drivers) > orange_pixels(drivers[1:]) + 20


def test_frozen_opponents_are_named_and_drive_on_a_shared_road(cheat):
    def opponent(against):
        host = neurocar.load_driver("racer", settings={**BRIEF, "env.opponents": 1, "env.against": against})
        result = neurocar.race([host, "rule-based"], window=False)
        return next(row for row in result.standings if row.racer == 2), result.note

    (frozen, note), (plain, _) = opponent([str(cheat)]), opponent([])
    assert (frozen.name, plain.name) == ("opponent 1 (cheat)", "opponent 1")
    assert frozen.distance != plain.distance and note.startswith("cheat: driving the car of racer")


def test_drawn_cars_on_a_shared_road_are_said():
    settings = {**BRIEF, "env.contact": "crash", "env.car_ranges.grip": [0.9, 1.2]}
    result = neurocar.race(["racer", "rule-based"], window=False, settings=settings)
    assert result.differences == ("grip: each car draws its own, from 0.9 to 1.2",)
