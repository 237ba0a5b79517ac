"""Scenes and their frames, with no window."""

import copy

import drawn_tasks
import numpy as np
import pygame
import pytest
from support import python

from neurocar import InputError, load_driver
from neurocar.experiments import Experiment
from neurocar.media.encoder import canvas
from neurocar.scenes.drive import Buttons, DriveScene
from neurocar.scenes.population import PopulationScene
from neurocar.scenes.race import RaceScene
from neurocar.scenes.racers import line_up
from neurocar.scenes.view import View
from neurocar.viewer.painting.painter import Painter


def painted(frame, view, painter=None):
    (painter or Painter()).paint(surface := canvas((800, 450)), frame, view)
    return pygame.surfarray.array3d(surface)


def poses_in(frame):
    """Each car's pose, in the order of their numbers."""
    stage = frame.stages[0]
    groups = filter(None, (stage.wrecks, *stage.cars))
    poses = {number: pose for cars in groups for number, pose in zip(cars.numbers, cars.poses, strict=True)}
    return np.array([poses[number] for number in sorted(poses)])


def test_scenes_need_no_pygame():
    imports = "; ".join(f"import neurocar.scenes.{name}" for name in ("population", "race", "drive"))
    assert python(f"import sys; {imports}; print('pygame' in sys.modules)") == "False"


@pytest.mark.parametrize("preset", ["figure8", "mirror", "highway"])
def test_a_frame_only_looks_and_outlasts_its_moment(tmp_path, preset):
    view = View(rays="all", follow=True)
    with Experiment(preset=preset, population=12, generations=9).open(tmp_path) as training:
        scene = PopulationScene(training)
        scene.advance(15)
        frame = scene.frame(view)
        picture = painted(frame, view)
        assert (painted(scene.frame(view), view) == picture).all()
        while not training.advance():
            pass
        scene.frame(view)
        assert not training.generation().begun
        scene.catch_up()
        scene.advance(5)
        painter = Painter()
        assert (painted(scene.frame(view), view, painter) != picture).any()
        assert (painted(frame, view, painter) == picture).all()


def test_frames_share_their_charts_and_wiring_within_a_generation(tmp_path):
    with Experiment(population=12).open(tmp_path) as training:
        scene = PopulationScene(training)
        scene.chosen = 3
        first = scene.frame(View())
        scene.advance(2)
        second = scene.frame(View())
        assert first.charts is second.charts and first.network.wiring is second.network.wiring
        scene.play_only(2)
        scene.advance(10**6)
        last = scene.frame(View())
        assert scene.over and last.figures["generation"] == "2"
        assert len(last.charts.history) == len(last.charts.lineage) == 2


def test_pymunk_cars_are_shown_where_the_batch_shows_them(tmp_path):
    frames = []
    for name, wrapper in (("batch", None), ("pymunk", "gymnasium.wrappers:RecordEpisodeStatistics")):
        with Experiment(population=10, wrapper=wrapper).open(tmp_path / name) as training:
            scene = PopulationScene(training)
            scene.advance(70)
            frames.append(scene.frame(View(rays="all")))
    batch, pymunk = frames
    assert batch.figures == pymunk.figures
    np.testing.assert_allclose(poses_in(batch), poses_in(pymunk), atol=1e-3)
    np.testing.assert_allclose(batch.stages[0].rays[0].ends, pymunk.stages[0].rays[0].ends, atol=1e-2)


def test_a_car_stops_where_a_vector_wrapper_ends_its_episode(tmp_path):
    with Experiment(population=10, wrapper=drawn_tasks.EndsOddCarsEarly).open(tmp_path) as training:
        scene = PopulationScene(training)
        scene.advance(drawn_tasks.EARLY_END)
        ended = scene.frame(View())
        scene.advance(5)
        later = scene.frame(View())
    assert ended.figures["alive"] == later.figures["alive"] == "5/10"
    assert later.stages[0].wrecks.numbers.tolist() == [1, 3, 5, 7, 9]
    moved = (poses_in(ended) != poses_in(later)).any(axis=1)
    assert moved[::2].any() and not moved[1::2].any()


def test_a_wreck_stays_when_its_environment_resets_itself(tmp_path):
    last_frames = []
    for name, env in (("parking", None), ("resetting", drawn_tasks.resetting_itself)):
        with Experiment(env=env, population=10, generations=1).open(tmp_path / name) as training:
            scene = PopulationScene(training)
            while not scene.over:
                scene.advance(1)
            last_frames.append(scene.frame(View()))
    assert last_frames[0].figures == last_frames[1].figures
    assert (poses_in(last_frames[0]) == poses_in(last_frames[1])).all()


def test_the_network_shows_what_the_wrappers_give_and_take(tmp_path):
    with Experiment(population=4, **drawn_tasks.TASKS["both kinds"]).open(tmp_path) as training:
        network = PopulationScene(training).frame(View()).network
    assert network.wiring.input_labels == ("input 1", "input 2", "input 3")
    assert network.are_buttons and network.controls.tolist().count(True) == 1 and len(network.controls) == 3


def test_a_policy_with_a_memory_is_reset_and_has_no_network():
    policy = drawn_tasks.Counting()
    scene = RaceScene(line_up([load_driver(policy), load_driver("racer")]))
    scene.advance(7)
    scene.restart()
    scene.advance(3)
    assert policy.steps == [7, 3]
    scene.chosen = 0
    assert scene.frame(View()).network is None
    scene.chosen = 1
    assert scene.frame(View()).network.title == "NETWORK OF racer"


def test_racers_keep_one_clock_when_a_wrapper_repeats_actions():
    wrappers = (None, drawn_tasks.ThreeStepsAnAction)
    scene = RaceScene(line_up([load_driver(drawn_tasks.straight_on, wrapper=wrapper) for wrapper in wrappers]))
    scene.advance(30)
    first, second = poses_in(scene.frame(View()))
    assert (first == second).all()


def test_a_race_that_would_mislead_is_refused():
    remembering = load_driver(drawn_tasks.Counting())
    with pytest.raises(InputError, match="share one memory"):
        line_up([remembering, remembering])
    line_up([remembering, copy.deepcopy(remembering)])
    fixed = load_driver(lambda observation: 0, env=drawn_tasks.on_the_oval)
    with pytest.raises(InputError, match="name it first"):
        line_up([load_driver("racer"), fixed])
    assert {racer.track.name for racer in line_up([fixed, load_driver("racer")])} == {"oval"}


def test_the_player_has_the_track_and_car_but_not_the_wrappers():
    settings = {"env.car.top_speed": 20, "env.random_start": True}
    ghost = load_driver(lambda observation: 0, wrapper=drawn_tasks.SteeringOnly, track="oval", settings=settings)
    scene = DriveScene(ghost.env, ghost)
    player, rival = poses_in(scene.frame(View()))
    assert (player == rival).all()
    scene.buttons = Buttons(gas=True)
    scene.advance(30)
    followed = scene.frame(View()).stages[0].followed
    assert followed.track_of(0).name == "oval" and followed.car.top_speed == 20 and followed.speed[0] > 3
