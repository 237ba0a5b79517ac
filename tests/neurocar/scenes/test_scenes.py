"""Scenes and their frames, with no window."""

import drawn_tasks
import numpy as np
import pygame
import pytest
from support import FIGURE8, RACE, python, sampled

from neurocar import evaluate, load_driver
from neurocar.experiments import Experiment
from neurocar.media.encoder import canvas
from neurocar.racing import Race
from neurocar.scenes.drive import Buttons, DriveScene
from neurocar.scenes.population import PopulationScene
from neurocar.scenes.race import RaceScene
from neurocar.scenes.scene import View
from neurocar.viewer.painting.painter import Painter
from trainers import EnvDescription


def painted(frame, view, painter=None):
    (painter or Painter()).paint(surface := canvas((800, 450)), frame, view)
    return pygame.surfarray.array3d(surface)


def poses_in(frame):
    """Each car's pose, in the order of their numbers."""
    stage = frame.stages[0]
    groups = filter(None, (stage.wrecks, *stage.cars))
    poses = {number: pose for cars in groups for number, pose in zip(cars.numbers, cars.poses, strict=True)}
    return np.array([poses[number] for number in sorted(poses)])


@pytest.mark.slow
def test_scenes_need_no_viewer():
    imports = "; ".join(f"import neurocar.scenes.{name}" for name in ("population", "race", "drive"))
    assert python(f"import sys; {imports}; print({{'pygame', 'neurocar.viewer'}} & {{*sys.modules}})") == "set()"


@pytest.mark.parametrize("preset", sampled(["figure8", "mirror", "highway"], quick=1))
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


def test_only_a_champion_has_a_network_to_show():
    scene = RaceScene(Race([load_driver(drawn_tasks.straight_on), load_driver("racer")]))
    scene.chosen = 0
    assert scene.frame(View()).network is None
    scene.chosen = 1
    assert scene.frame(View()).network.title == "NETWORK OF racer"


def test_a_race_is_put_into_words():
    scene = RaceScene(Race([load_driver(name) for name in (drawn_tasks.straight_on, "rule-based", "racer")]))
    assert scene.frame(View()).note == ""
    scene.advance(1000)
    frame = scene.frame(View())
    quick, slow = (evaluate(name, episodes=1).results[0].steps / 30 for name in ("racer", "rule-based"))
    assert frame.note == f"racer wins by {slow - quick:.2f} s"
    crash = f"crashed at {scene.race.racers[0].info['progress'] * scene.race.track.length:.0f} m"
    assert [row.status for row in frame.standings] == [f"{quick:.2f} s", f"{slow:.2f} s", crash]


def test_a_roster_reports_the_cars_as_they_were_in_its_frame(tmp_path):
    with Experiment(population=10, generations=1).open(tmp_path) as training:
        scene = PopulationScene(training)
        scene.advance(10)
        scene.chosen = 4
        early, drawn = scene.frame(View(rosters=True)), scene.frame(View())
        scene.advance(10**4)
        last = scene.frame(View(rosters=True)).stages[0].roster
        returns = training.generation().groups[0].returns
    report = early.stages[0].roster.report(4)
    assert (report.pose == poses_in(drawn)[4]).all() and (report.network.values == early.network.values).all()
    assert (report.rays.ends == drawn.stages[0].rays[0].ends).all() and not report.ending
    assert (np.diff(returns[last.ranking]) <= 0).all() and "rank 1 of 10" in last.biography(last.ranking[0])
    assert {last.report(car).ending.split()[0] for car in last.ranking} == {"crashed", "covered"}


@pytest.mark.parametrize(("env", "cars"), [(FIGURE8, 1), (RACE, 4)])
@pytest.mark.parametrize("options", [{}, {"contact": "crash"}])
def test_a_player_bounces_off_walls_unless_contact_is_a_crash(env, cars, options):
    scene = DriveScene(EnvDescription(env, options))
    scene.buttons = Buttons(gas=True, left=True)
    scene.advance(200)
    assert scene.player.running != scene.player.info["crashed"] == bool(options)
    assert len(scene.frame(View()).standings) == cars


def test_a_player_starts_behind_a_rival_on_one_grid():
    rival = load_driver("rival")
    names = [row.name for row in DriveScene(rival.env, rival).frame(View()).standings]
    assert names == ["opponent 1", "opponent 2", "opponent 3", "rival", "you"]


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
