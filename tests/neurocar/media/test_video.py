import av
import drawn_tasks
import numpy as np
import pygame
import pytest
from support import neurocar, python, sampled, sized

from neurocar import InputError, evaluate, load_driver, train, video
from neurocar.media.encoder import canvas, video_writer
from neurocar.racing import Race
from neurocar.scenes.race import RaceScene
from neurocar.scenes.scene import View
from neurocar.viewer.painting.painter import Painter
from trainers import RunFolder, load_champion
from trainers.policies.champion import SHIPPED


def decoded(path):
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
    return [frame.to_ndarray(format="rgb24") for frame in frames], frames[-1].time


@pytest.mark.parametrize(("ending", "speed"), [("mp4", sized(4, 1, 1)), ("webm", 4), ("gif", 4)])
def test_a_video_starts_at_the_reset_and_lasts_the_lap(trained_run, tmp_path, ending, speed):
    neurocar("video", trained_run, "-o", path := tmp_path / f"lap.{ending}", "--size", "320x180", "--speed", speed)
    frames, last_frame_at = decoded(path)
    lap_time = neurocar("eval", trained_run, "--json").json["lap_time"]
    assert last_frame_at == pytest.approx(lap_time / speed, abs=1.01 / 20 if ending == "gif" else 1.01 / 30)
    scene = RaceScene(Race([load_driver(trained_run)]))
    view = View(follow=True, panels=False)
    Painter().paint(start := canvas((320, 180)), scene.frame(view), view)
    errors = [
        np.abs(frame - pygame.surfarray.array3d(start).swapaxes(0, 1).astype(int)).mean()
        for frame in (frames[0], frames[len(frames) // 3])
    ]
    assert errors[0] < 3.5 < errors[1]


@pytest.mark.parametrize(
    "options",
    [
        ["--show", "race", "--panels"],
        ["--generation", 3, "--camera", "follow"],
        ["--show", "timelapse", "--panels"],
        ["racer"],
    ],
)
def test_every_kind_of_video_moves(trained_run, tmp_path, options):
    neurocar(
        "video", trained_run, *options, "-o", tmp_path / "a.mp4", "--speed", 40, "--size", "640x360", "--seconds", 2
    )
    frames, _ = decoded(tmp_path / "a.mp4")
    assert (
        10 < len(frames) <= 60
        and frames[0].shape == (360, 640, 3)
        and (np.abs(frames[0] - frames[9].astype(int)) > 60).any()
    )


@pytest.mark.parametrize("size", sampled([(320, 180), (180, 320)], quick=1))
def test_a_time_lapse_fits_its_seconds_and_reaches_the_last_generation(trained_run, tmp_path, monkeypatch, size):
    captions, paint = [], Painter.paint
    monkeypatch.setattr(Painter, "paint", lambda *given: (captions.append(given[2].caption), paint(*given)))
    video(trained_run, tmp_path / "a.mp4", show="timelapse", seconds=1.5, size=size, panels=True, title="Mine")
    frames, _ = decoded(tmp_path / "a.mp4")
    assert len(frames) == 45 and frames[0].shape[1::-1] == size
    last = len(RunFolder(trained_run).read_metrics())
    assert (captions[0], captions[-1]) == ("Generation 1", f"Generation {last}")


def test_one_driver_is_filmed_until_it_crashes_at_a_wall(tmp_path):
    (crash,) = evaluate(drawn_tasks.straight_on, track="oval", episodes=1).results
    options = {"track": "oval", "settings": {"env.contact": "crash"}, "size": (64, 64)}
    assert video(drawn_tasks.straight_on, tmp_path / "a.mp4", **options).seconds == pytest.approx(
        (crash.steps + 1) / 30
    )


def test_side_by_side_has_two_different_halves(trained_run, tmp_path):
    neurocar(
        "video", trained_run, "--show", "side-by-side", "-o", tmp_path / "a.mp4", "--size", "644x180", "--speed", 30
    )
    frames, _ = decoded(tmp_path / "a.mp4")
    difference = np.abs(frames[10][:, :320].astype(int) - frames[10][:, -320:])
    assert np.median(difference) < 5 and (difference > 60).any()


def test_a_failed_video_leaves_the_old_file(tmp_path):
    (tmp_path / "a.mp4").write_text("old")
    with pytest.raises(KeyboardInterrupt), video_writer(tmp_path / "a.mp4", (64, 64)) as add:
        add(canvas((64, 64)))
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.mp4", "old")]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["mp4", "gif"])
def test_memory_stays_flat_while_recording(tmp_path, ending):
    code = f"""
import pathlib, psutil
from neurocar.media.encoder import canvas, video_writer
surface, used = canvas((320, 180)), []
with video_writer(pathlib.Path("a.{ending}"), (320, 180)) as add:
    for frame in range({sized(2000, 18_000)}):
        surface.fill((frame % 256, 90, 9))
        add(surface)
        used.append(psutil.Process().memory_info().rss)
print(used[-1] - used[300])
"""
    assert int(python(code, cwd=tmp_path).split()[-1]) < 20e6


def assert_moves(film):
    frames, _ = decoded(film.output)
    assert len(frames) == round(30 * film.seconds) > 1
    assert (np.abs(frames[0] - frames[-1].astype(int)) > 60).any()


SMALL = {"size": (640, 360), "panels": True, "speed": 20, "seconds": 0.3}


@pytest.mark.parametrize("name", sampled(drawn_tasks.TASKS, quick=1))
def test_a_users_task_is_filmed_in_every_way(tmp_path, name, caplog):
    task = drawn_tasks.TASKS[name]
    result = train(**task, population=6, generations=sized(1, 3, 3), out=tmp_path / "run")
    code = {key: value for key, value in task.items() if key != "track"}
    for show in sampled(("episode", "race", "generation", "timelapse"), quick=2):
        assert_moves(video(result.out, tmp_path / "stored.mp4", show=show, **code, **SMALL))
        assert_moves(video(result, tmp_path / "live.mp4", show=show, **SMALL))
    assert_moves(video([result, "racer", "rule-based"], tmp_path / "mixed.mp4", **SMALL))
    assert "not the recorded run" not in caplog.text


@pytest.mark.parametrize(
    "driver",
    ["rule-based", "drawn_tasks:Counting", drawn_tasks.straight_on, load_champion("racer"), SHIPPED["racer"]],
    ids=["rule-based", "name", "function", "champion", "file"],
)
def test_any_driver_is_filmed(tmp_path, driver):
    assert_moves(video(driver, str(tmp_path / "a.mp4"), **SMALL))


@pytest.mark.slow
def test_filming_from_python_prints_nothing(tmp_path):
    code = "import neurocar; print(neurocar.video('racer', 'a.gif', seconds=0.1).seconds)"
    assert python(code, cwd=tmp_path, PYGAME_HIDE_SUPPORT_PROMPT=None) == "0.1"


def test_generations_need_the_runs_own_code_and_no_other(tmp_path):
    code = ["--wrapper", "drawn_tasks:FewerInputs", "--algo", "drawn_tasks:OwnGA"]
    neurocar("train", *code, "--population", 6, "--generations", 2, "--out", tmp_path / "run")
    film = ["video", tmp_path / "run", "--generation", 2, "-o", tmp_path / "a.mp4", "--seconds", 0.1]
    for options, message in [
        (code[:2], "--algo drawn_tasks:OwnGA"),
        (code[2:], "--wrapper drawn_tasks:FewerInputs"),
        ([*code[:2], "--algo", "es"], "as they were"),
        ([*code, "--wrapper", "drawn_tasks:Unrepeatable"], "as they were"),
        ([*code, "--env", "NeuroCar-Oval-v0"], "as they were"),
        ([*code, "--track", "oval"], "as they were"),
    ]:
        assert message in neurocar(*film, *options, status=2).err
    assert not (tmp_path / "a.mp4").exists()
    assert "Wrote" in neurocar(*film, *code).out


def test_a_run_that_does_not_repeat_says_so(tmp_path, caplog):
    result = train(wrapper=drawn_tasks.Unrepeatable, population=6, generations=2, out=tmp_path / "run")
    video(result, tmp_path / "a.mp4", generation=2, **SMALL)
    assert "From generation 1 on, this is not the recorded run" in caplog.text


@pytest.mark.parametrize(
    ("drivers", "options", "message"),
    [
        ([], {}, "name a driver"),
        ("racer", {"show": "lap"}, "choose from"),
        ("racer", {"camera": "above"}, "choose from"),
        ("racer", {"size": (641, 360)}, "even"),
        ("racer", {"speed": 0}, "--speed"),
        ("racer", {"seconds": 0}, "--seconds"),
        ("racer", {"show": "timelapse"}, "run folder"),
        ("racer", {"show": "race", "generation": 2}, "no effect"),
        (["racer", "generalist"], {"show": "episode"}, "one run"),
        (lambda observation: 0, {"env": "CartPole-v1"}, "CartPole-v1 cannot be drawn"),
    ],
)
def test_a_wrong_option_is_named_and_writes_nothing(tmp_path, drivers, options, message):
    with pytest.raises(InputError, match=message):
        video(drivers, tmp_path / "a.mp4", **options)
    assert not list(tmp_path.iterdir())


def test_an_environment_that_cannot_be_drawn_gets_one_error(tmp_path):
    result = train("CartPole-v1", population=6, generations=1, out=tmp_path / "run")
    for drivers, show in [(result, "episode"), (["racer", result], "race"), (result.out, "timelapse")]:
        with pytest.raises(InputError, match="CartPole-v1 cannot be drawn"):
            video(drivers, tmp_path / "a.mp4", show=show)
