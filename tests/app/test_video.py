import av
import numpy as np
import pygame
import pytest
from support import neurocar, python, sized

from neurocar.drivers import load_driver
from neurocar.media.encoder import canvas, video_writer
from neurocar.request import Request
from neurocar.viewer.painting.painter import Painter
from neurocar.viewer.scenes.race import RaceScene
from neurocar.viewer.scenes.racers import line_up
from neurocar.viewer.view import View


def decoded(path):
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
    return [frame.to_ndarray(format="rgb24") for frame in frames], frames[-1].time


@pytest.mark.parametrize(("ending", "speed"), [("mp4", 1), ("webm", 4), ("gif", 4)])
def test_a_video_starts_at_the_reset_and_lasts_the_lap(trained_run, tmp_path, ending, speed):
    neurocar("video", trained_run, "-o", path := tmp_path / f"lap.{ending}", "--size", "320x180", "--speed", speed)
    frames, last_frame_at = decoded(path)
    lap_time = neurocar("eval", trained_run, "--json").json["lap_time"]
    assert last_frame_at == pytest.approx(lap_time / speed, abs=1.01 / 20 if ending == "gif" else 1.01 / 30)
    scene = RaceScene(line_up([load_driver(str(trained_run), Request())]))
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


def test_a_failed_video_leaves_the_old_file(tmp_path):
    (tmp_path / "a.mp4").write_text("old")
    with pytest.raises(KeyboardInterrupt), video_writer(tmp_path / "a.mp4", (64, 64)) as add:
        add(canvas((64, 64)))
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.mp4", "old")]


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
