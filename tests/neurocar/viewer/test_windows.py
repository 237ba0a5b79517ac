"""The windows, through real pygame events."""

import contextlib
import os
import random
import subprocess
import sys

import drawn_tasks
import numpy as np
import pygame
import pytest
import shapely
from support import command, fingerprint, neurocar, sampled, sized

import trainers
from neurocar import draw_track, drive, race, train, watch
from neurocar.drivers import load_driver, load_field
from neurocar.experiments import EnvChoice, Experiment
from neurocar.racing import load_race
from neurocar.scenes.drive import Buttons, DriveScene
from neurocar.scenes.race import RaceScene
from neurocar.viewer.pages.drive import DrivePage
from neurocar.viewer.pages.editor import EditorPage
from neurocar.viewer.pages.race import RacePage
from neurocar.viewer.pages.watch import WatchPage
from neurocar.viewer.pages.window import Window
from neurocar_env import load_track


@pytest.fixture
def window():
    yield Window("test")
    pygame.display.quit()


def post(kind, **attributes):
    pygame.event.post(pygame.Event(kind, **attributes))


def post_key(name, kind=pygame.KEYDOWN):
    post(
        kind,
        key=pygame.key.key_code(name.removeprefix("shift+")),
        mod=pygame.KMOD_LSHIFT * name.startswith("shift+"),
        unicode="",
    )


def post_later(*names):
    """For a window that is yet to open."""
    pygame.display.init()
    for name in names:
        post_key(name)


def press(window, name):
    post_key(name)
    window.frame(0)


def click(window, position, button=1):
    pygame.mouse.set_pos(position)
    for kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
        post(kind, pos=tuple(position), button=button)
        window.frame(0)
    window.frame(0)


def push_button(window, name):
    click(window, next(button for button, control in window.bar.buttons.items() if name in control.keys).rect.center)


either_way = pytest.mark.parametrize("use", sized([press], [press, push_button], [press, push_button]))


@contextlib.contextmanager
def watching(window, folder, **options):
    with Experiment(**{"generations": 10**5, "population": 20, **options}).open(folder) as training:
        window.open(page := WatchPage(window, training))
        window.frame(0.1)
        yield page


@pytest.mark.parametrize(
    ("options", "speed_ups"),
    [
        (sized(["--population", 20, "--set", "env.time_limit=5"], [], []), 6),
        pytest.param(["--population", 3, "--set", "env.time_limit=2"], 0, marks=pytest.mark.slow),
        pytest.param(["--preset", "highway", "--algo", "neat", "--population", 20], 5, marks=pytest.mark.slow),
    ],
)
def test_an_untouched_watch_is_train(tmp_path, options, speed_ups):
    post_later(*["up"] * speed_ups)
    for name in ("watch", "train"):
        neurocar(name, *options, "--generations", 3 if speed_ups else 1, "--seed", 4, "--out", tmp_path / name)
    assert fingerprint(tmp_path / "watch") == fingerprint(tmp_path / "train")


def test_closing_the_window_keeps_the_run(tmp_path):
    post_later(*"nnq")
    neurocar("watch", "--out", tmp_path)
    assert trainers.RunFolder(tmp_path).read_config().generations == 2 and trainers.load_champion(tmp_path)


@pytest.mark.parametrize("use", [press, push_button])
def test_time_and_view_controls(window, tmp_path, use):
    with watching(window, tmp_path) as page:
        view = page.view
        use(window, "space")
        window.frame(0.1)
        assert page.training.generation().steps == 3
        for name in ("space", "+", "+", "+", "-"):
            use(window, name)
        window.frame(0.1)
        assert page.training.generation().steps == 3 + 12
        for name, read, expected in [
            ("r", lambda: page.training.generation().steps, 0),
            ("c", lambda: view.follow, True),
            ("x", lambda: view.zoom, 1.25),
            ("z", lambda: view.zoom, 1),
            ("s", lambda: view.rays, "all"),
            ("s", lambda: view.rays, "off"),
            ("d", lambda: view.wrecks, False),
            ("p", lambda: view.panels, False),
            ("h", lambda: window.showing_help, True),
            ("escape", lambda: window.showing_help, False),
            ("q", lambda: window.pages, []),
        ]:
            use(window, name)
            assert read() == expected, name


@either_way
def test_breeding_controls_take_effect_and_are_recorded(window, tmp_path, use):
    with watching(window, tmp_path) as page:
        for name in ("]", "]", "[", "'", "'", ";", ".", ".", ",", "0", "0", "9", "n"):
            use(window, name)
        settings = page.training.settings
        population = page.training.generation().population
        assert (settings["ga.mutation_rate"], settings["ga.mutation_strength"]) == (0.15, 0.5)
        assert (len(population), population.elite.sum()) == (30, 4)
        assert len(trainers.RunFolder(tmp_path).read_config().changes) == 13
        marks = page.scene.frame(page.view).charts.changes
        assert len(marks) == 13 and "mutation rate" in marks[0].what


def test_starting_afresh_asks_and_keeps_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = []

    def script(training):
        runs.append(training)
        post_later(*(["n", "shift+r", "n", "n", "shift+r", "y"] if len(runs) == 1 else ["n", "q"]))

    result = watch(population=8, seed=3, on_start=script)
    assert [(run.config.seed, len(run.history)) for run in runs] == [(3, 2), (4, 1)]
    assert result.out == runs[1].folder.path != runs[0].folder.path and trainers.load_champion(runs[0].folder.path)


def test_another_preset_track_and_seed_are_chosen_in_the_window(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    configs = []

    def script(training):
        configs.append(training.config)
        post_later(*(["o", "right", "down", "=", "=", "return"] if len(configs) == 1 else ["n", "q"]))

    watch(on_start=script)
    first, second = configs
    assert second.seed == first.seed + 2 and second.env.options["track"] and second.network != first.network


def test_the_saved_best_is_there_for_the_next_run_of_its_preset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def changes_after(keys, **options):
        post_later(*keys)
        return trainers.RunFolder(watch(population=8, **options).out).read_config().changes

    changes_after("nbq")
    assert any(change.start_from for change in changes_after("lnq"))
    assert not any(change.start_from for change in changes_after("lnq", preset="highway"))


def test_controls_that_an_algorithm_lacks_are_disabled(window, tmp_path):
    with watching(window, tmp_path, algo="cma"):
        for use in (press, push_button):
            use(window, "]")
        assert (
            sum(not button.is_enabled for button in window.bar.buttons) == 10
            and not trainers.RunFolder(tmp_path).read_config().changes
        )


@either_way
def test_the_saved_champion_changes_only_when_confirmed(window, tmp_path, use):
    with watching(window, tmp_path) as page:
        for name in "bltgf":
            use(window, name)
        assert window.pages == [page] and not page.saved.exists() and "Nothing is saved" in window.notice
        for name in "nb":
            use(window, name)
        first = page.saved.read_bytes()
        page.scene.advance(5000)
        for name in "bnfnl":
            use(window, name)
        assert page.saved.read_bytes() == first
        assert (
            page.training.generation().population.networks.weights[0]
            == trainers.load_champion(page.saved).network.weights
        ).all()
        for name in "by":
            use(window, name)
        assert page.saved.read_bytes() != first
        for name in "fy":
            use(window, name)
        assert not page.saved.exists()
        for name, kind in (("t", RacePage), ("g", DrivePage)):
            use(window, name)
            assert type(window.pages[-1]) is kind
            use(window, "escape")


def test_a_click_follows_a_car_and_the_wheel_zooms(window, tmp_path):
    with watching(window, tmp_path) as page:
        page.scene.advance(60)
        window.frame(0)
        stage = page.scene.frame(page.view).stages[0]
        pane = page.painter.panes[0]
        places = np.vstack([cars.poses[:, :2] for cars in (stage.wrecks, *stage.cars)])
        pixels = pane.camera.to_pixels(places) + pane.area.topleft
        cars = np.concatenate([cars.numbers for cars in (stage.wrecks, *stage.cars)])
        click(window, pixels[pixels[:, 0].argmax()].round())
        post(pygame.MOUSEWHEEL, x=0, y=1)
        window.frame(0)
        assert (page.scene.chosen, page.view.follow, page.view.zoom) == (
            cars[pixels[:, 0].argmax()],
            True,
            1.25,
        )


def test_a_race_runs_to_its_standings(window, trained_run):
    window.open(page := RacePage(window, RaceScene(load_race([trained_run], EnvChoice()))))
    page.scene.advance(2000)
    window.frame(0)
    assert (
        page.scene.over
        and len(page.scene.race.racers) > 1
        and page.scene.frame(page.view).standings[0].name == "champion"
    )
    press(window, "r")
    assert not page.scene.over and [driver.name for driver in load_field([], EnvChoice())] == ["racer", "generalist"]


def test_the_arrow_keys_drive_and_nothing_stalls(window, trained_run):
    ghost = load_driver(trained_run)
    window.open(page := DrivePage(window, DriveScene(ghost.env, ghost)))
    player = page.scene.race.racers[0]
    press(window, "left")
    page.scene.advance(200)
    assert player.running and page.scene.race.racers[1].info["progress"] > 0.02
    heading = player.env.unwrapped.pose[2]
    press(window, "up")
    for _ in range(8):
        window.frame(0.1)
    post_key("up", pygame.KEYUP)
    window.frame(0)
    assert player.env.unwrapped.pose[2] > heading + 0.1 and page.scene.buttons == Buttons(left=True)


@either_way
def test_a_drawn_track_is_saved_only_when_wanted(window, tmp_path, use):
    (path := tmp_path / "mine.csv").write_text("old")
    window.open(page := EditorPage(window, path))
    for position in [(300, 500), (900, 520), (1000, 200), (600, 300), (250, 150), (50, 50), (80, 600)]:
        click(window, position)
    click(window, (50, 50), button=3)
    click(window, (80, 600), button=3)
    for name in ("u", "+", "o", "o", "s", "n", "q", "n"):
        use(window, name)
    assert len(page.sketch.points) == 6 and path.read_text() == "old" and window.pages
    for name in "ty":
        use(window, name)
    assert load_track(path) == page.saved and page.saved.closed and page.saved.width == 12 and page.wants_training


@pytest.mark.parametrize(
    ("preset", "algo"),
    [
        *sampled([("figure8", "ga"), ("mirror", "neat"), ("highway", "es"), ("checkpoints", "cma")], quick=1),
        (None, None),
    ],
)
def test_random_events_break_nothing(window, tmp_path, preset, algo):
    rng, keys = (
        random.Random(0),
        [*"abcdefghklnprstuoxyz09[];',.-=", "space", "up", "down", "left", "shift+r", "escape", "f1", "right"],
    )
    with (
        watching(window, tmp_path, preset=preset, algo=algo, population=8)
        if preset
        else contextlib.nullcontext() as page
    ):
        page = page or EditorPage(window, tmp_path / "t.csv")
        post_key("n")  # so that even a short series of events ends a generation
        for count in range(sized(300, 2000, 2000)):
            if not window.pages:
                window.open(page)
            place, chance = (rng.randrange(-20, 1300), rng.randrange(-20, 740)), rng.random()
            if chance < 0.5:
                post_key(rng.choice(keys), rng.choice([pygame.KEYDOWN] * 3 + [pygame.KEYUP]))
            elif chance < 0.8:
                post(rng.choice([pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP]), pos=place, button=rng.randint(1, 3))
            elif chance < 0.9:
                post(pygame.MOUSEMOTION, pos=place, rel=(1, 1), buttons=(1, 0, 0))
            elif chance < 0.995:
                post(pygame.MOUSEWHEEL, x=0, y=rng.choice([-1, 1]))
            else:
                post(pygame.VIDEORESIZE, w=place[0], h=place[1], size=place)
            if count % sized(20, 2) == 0:
                window.frame(0.05)
        if preset:
            assert page.training.finish().champion is not None and trainers.RunFolder(tmp_path).read_config()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
@pytest.mark.parametrize("arguments", sampled([["watch"], ["drive"], ["race"], ["track", "--draw", "a.csv"]], quick=1))
def test_with_no_display_a_window_points_to_video(tmp_path, arguments):
    headless = {
        name: value
        for name, value in os.environ.items()
        if name not in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "XDG_RUNTIME_DIR")
    }
    done = subprocess.run(command(*arguments), env=headless, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "neurocar video" in done.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("task", sampled(drawn_tasks.TASKS, quick=1))
def test_a_users_task_is_watched_raced_and_driven(window, tmp_path, task):
    with watching(window, tmp_path, population=6, **drawn_tasks.TASKS[task]) as page:
        for name in "snnnnn":
            press(window, name)
            window.frame(0.1)
        for name, kind in (("t", RacePage), ("g", DrivePage)):
            for key in (name, "up", "p", "s"):
                press(window, key)
                window.pages[-1].countdown = 0
                window.frame(0.1)
            assert type(window.pages[-1]) is kind, window.notice
            assert all(standing.time > 0 for standing in window.pages[-1].scene.race.standings)
            press(window, "q")
        assert window.pages == [page] and len(page.training.history) == 5


@pytest.mark.parametrize("task", sampled(["vector wrapper", "single wrappers"], quick=1))
def test_watch_under_wrappers_is_train(tmp_path, task):
    post_later(*["up"] * 6)
    options = {"population": 6, "generations": 2, "seed": 4, **drawn_tasks.TASKS[task]}
    watched = watch(**options, out=tmp_path / "watch")
    trained = train(**options, out=tmp_path / "train")
    assert fingerprint(watched.out) == fingerprint(trained.out) and watched.test == trained.test


def test_each_window_returns_its_result(tmp_path):
    post_later("q")
    standings = race(["racer", "rule-based", drawn_tasks.Counting()], track="oval").standings
    assert [standing.name for standing in standings] == ["racer", "rule-based", "Counting"]
    for options in ({}, {"driver": "rule-based"}, {"preset": "highway"}, {"wrapper": drawn_tasks.SteeringOnly}):
        post_later("up", "q")
        assert drive(**options).best_lap is None
    post_later("q")
    assert not draw_track(str(tmp_path / "a.csv")).saved


def test_what_cannot_be_shown_is_refused_before_anything_is_written(tmp_path):
    for command_name in ("watch", "drive"):
        out = ["--out", tmp_path / "run"] if command_name == "watch" else []
        assert "CartPole-v1 cannot be drawn" in neurocar(command_name, "--env", "CartPole-v1", *out, status=2).err
    assert not list(tmp_path.iterdir())
    stored = train("CartPole-v1", population=6, generations=1, out=tmp_path / "run").out / "config.toml"
    before = stored.read_text()
    assert "cannot be drawn" in neurocar("watch", "--resume", stored.parent, status=2).err
    assert "cannot be drawn" in neurocar("race", stored.parent, status=2).err
    assert stored.read_text() == before


def test_an_algorithm_with_no_population_is_not_watched(tmp_path):
    pytest.importorskip("stable_baselines3")
    assert "no population" in neurocar("watch", "--algo", "ppo", "--out", tmp_path, status=2).err
    assert not list(tmp_path.iterdir())


def tried(window, page):
    while not (page.trial and page.trial.over):
        window.frame(0)
    return page


def test_the_editor_opens_a_track_and_inserts_a_point_where_the_road_is_clicked(window, tmp_path):
    circuit = load_track("circuit")
    window.open(page := EditorPage(window, tmp_path / "mine.csv", circuit))
    assert page.sketch.track == circuit and not page.unsaved_work() and not tried(window, page).problem
    before = page.sketch.points
    click(window, page._camera.to_pixels((before[0] + before[1]) / 2).round())
    assert len(page.sketch.points) == len(before) + 1 and (page.sketch.points[2:] == before[1:]).all()
    assert shapely.hausdorff_distance(page.sketch.track.surface, circuit.surface) < 1.5
    press(window, "u")
    assert page.sketch.track == circuit


def test_the_editor_shows_where_a_road_cannot_be_driven(window, tmp_path):
    window.open(page := EditorPage(window, tmp_path / "mine.csv"))
    for position in [(200, 300), (700, 300), (715, 306), (700, 313), (200, 360)]:
        post(pygame.MOUSEBUTTONDOWN, pos=position, button=1)
        post(pygame.MOUSEBUTTONUP, pos=position, button=1)
        for name in "------" * (position == (200, 300)) + "o" * (position == (200, 300)):
            press(window, name)
    assert "red ring" in tried(window, page).problem
    assert abs(page._camera.to_pixels(page.trial.poses[0, :2])[0] - 715) < 60
