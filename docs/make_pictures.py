"""Regenerate the pictures of the README and the docs. Run: python docs/make_pictures.py"""

import contextlib
import io
import os
import shutil
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pygame
from PIL import Image, ImageDraw, ImageOps
from playwright.sync_api import sync_playwright

import neurocar
import neurocar_env
from neurocar.experiments import Experiment
from neurocar.scenes.breeding_steps import STEPS
from neurocar.viewer.pages.breeding_page import BreedingPage
from neurocar.viewer.pages.watch import WatchPage
from neurocar.viewer.pages.window import Window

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


def evolution(folder):
    run = neurocar.train(seed=SEED, generations=LATE_GENERATION, out=folder / "run")
    neurocar.video(run, PICTURES / "evolution.gif", show="side-by-side", size="964x380", speed=3.4)
    return run


def page(run, folder):
    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(neurocar.replay(run, folder / "run.html", title="Learning the figure-eight").output.as_uri())
        tab.click("#play")
        tab.fill("#chapter", "6")
        tab.fill("#time", "9")
        save_small(np.array(Image.open(io.BytesIO(tab.screenshot())).convert("RGB")), "replay.png")


def overtaking():
    neurocar.video("rival", PICTURES / "pass.gif", size="480x270", speed=1.5, seconds=8.5)


def viewer():
    with training_at(40) as training:
        window = Window("picture")
        window.open(WatchPage(window, training))
        for _ in range(130):
            window.frame(0.1)
        save_small(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), "viewer.png")
        window.open(breeding := BreedingPage(window, training.generation().breeding))
        breeding.step = STEPS.index("Mutation")
        window.frame(0)
        save_small(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), "breeding.png")


def environments():
    seen = {}
    for env_id in neurocar_env.IDS:
        name = env_id.split("-")[1].lower()
        with gym.make(env_id, render_mode="rgb_array", observe="pixels") as env:
            env.reset(seed=2)
            driver = neurocar_env.RuleBasedDriver(env)
            for _ in range({"circuit": 480, "random": 560, "race": 100, "f1tenth": 100}.get(name, 200)):
                seen[name] = env.step(driver())[0]
            save_small(env.render(), f"{name}.png")
    views = [np.pad(seen[name], [(1, 1), (1, 1), (0, 0)]) for name in ("random", "highway", "race")]
    save_small(np.hstack(views).repeat(2, axis=0).repeat(2, axis=1), "pixels.png")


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
    with tempfile.TemporaryDirectory() as scratch:
        page(evolution(Path(scratch)), Path(scratch))
    overtaking()
    viewer()
    painted()
    environments()
