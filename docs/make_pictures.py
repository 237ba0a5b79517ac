"""Regenerate the pictures of the README and the docs. Run: python docs/make_pictures.py"""

import contextlib
import os
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pygame
from PIL import Image, ImageDraw, ImageOps

import neurocar
import neurocar_env
from neurocar.experiments import Experiment
from neurocar.media.encoder import canvas, frame_rate, video_writer
from neurocar.viewer import theme
from neurocar.viewer.pages.watch import WatchPage
from neurocar.viewer.pages.window import Window
from neurocar.viewer.painting.painter import Painter
from neurocar.viewer.scenes.population import PopulationScene
from neurocar.viewer.view import View

PICTURES = Path(__file__).parent / "pictures"
SEED = 3
LATE_GENERATION = 80


@contextlib.contextmanager
def training_at(generation):
    with tempfile.TemporaryDirectory() as run, Experiment(seed=SEED).open(run) as training:
        while len(training.history) < generation - 1:
            training.advance()
        yield training


def save_small(pixels, name):
    Image.fromarray(pixels).quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(
        PICTURES / name, optimize=True
    )


def evolution(side=480, height=350, steps_a_frame=5, seconds=9.5):
    path = PICTURES / "evolution.gif"
    view = View(panels=False)
    painter = Painter()
    surface = canvas((2 * side + 4, height))
    surface.fill(theme.PANEL)
    with training_at(1) as first, training_at(LATE_GENERATION) as late, video_writer(path, surface.size) as add:
        scenes = [PopulationScene(first), PopulationScene(late)]
        scenes[0].play_only(1)
        scenes[1].play_only(LATE_GENERATION)
        for _ in range(int(seconds * frame_rate(path))):
            for place, scene in enumerate(scenes):
                painter.paint(surface.subsurface(place * (side + 4), 0, side, height), scene.frame(view), view)
                scene.advance(steps_a_frame)
            add(surface)


def viewer():
    with training_at(40) as training:
        window = Window("picture")
        window.open(WatchPage(window, training))
        for _ in range(130):
            window.frame(0.1)
        save_small(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), "viewer.png")


def environments():
    for env_id, name in neurocar_env.IDS.items():
        with gym.make(env_id, render_mode="rgb_array") as env:
            env.reset(seed=2)
            driver = neurocar_env.RuleBasedDriver(env)
            for _ in range({"circuit": 480, "random": 560}.get(name, 200)):
                env.step(driver())
            save_small(env.render(), f"{name}.png")


def painted():
    painting = Image.new("RGB", (1920, 1080), "white")
    brush = ImageDraw.Draw(painting)
    for turn in np.linspace(0, 2 * np.pi, 1500):
        reach = 1 + 0.28 * np.sin(3 * turn + 0.6) + 0.12 * np.cos(5 * turn)
        brush.circle(
            (960 + 640 * reach * np.cos(turn), 560 + 330 * reach * np.sin(turn)), 46 + 16 * np.sin(2 * turn), 0
        )
    lower_road = 700 + np.flatnonzero(np.array(painting)[700:, 1300, 0] == 0)
    brush.line([(1300, lower_road[0]), (1300, lower_road[-1])], "lime", 14)
    with tempfile.TemporaryDirectory() as folder:
        source, drawn = Path(folder, "painted.png"), Path(folder, "road.png")
        painting.save(source)
        neurocar.describe_track(source, output=drawn)
        halves = [
            ImageOps.pad(half, (640, 400), color="white") for half in (painting, Image.open(drawn).convert("RGB"))
        ]
    save_small(np.hstack(halves), "painted.png")


if __name__ == "__main__":
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    PICTURES.mkdir(exist_ok=True)
    evolution()
    viewer()
    painted()
    environments()
