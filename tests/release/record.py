"""Record what a release gives and stores, or pin the episodes that fixes have changed since.

PYTHONPATH=CHECKOUT:tests python tests/release/record.py episodes    # of the release in CHECKOUT
PYTHONPATH=CHECKOUT:tests python tests/release/record.py files
PYTHONPATH=.:tests python tests/release/record.py fixes              # the parts that fixes.py lists
"""

import contextlib
import importlib.util
import io
import re
import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image, ImageDraw
from release import fingerprints
from release.episodes_0_2 import POINTS, SMALL_CAR
from release.fingerprints import CASES, HERE, fingerprint

import neurocar_env
import trainers

IS_FIRST = importlib.util.find_spec("neurocar_app") is not None  # 0.1.0's name for the package `neurocar`
RELEASE, FORMAT, PROGRAM = ("0.1.0", 1, "neurocar_app") if IS_FIRST else ("0.2.0", 2, "neurocar")
CHECKOUT = Path(trainers.__file__).parents[2 if IS_FIRST else 1]

SMALL = "--population 12 --generations 6 --seed 1"
RUNS = {
    **{algo: f"--algo {algo} {SMALL}" for algo in ("ga", "es", "cma", "neat")},
    **{
        algo: f"--algo {algo} --generations 1 --set {algo}.hidden=8 --set {algo}.round_steps=2200"
        for algo in ("ppo", "sac", "dqn")
    },
    "own-track": f"--track mine.csv {SMALL}",
    "sized-track": f"--track road.csv --set env.track_scale=2 --set env.track_width=12 {SMALL}",
    "started": f"--start-from own-track {SMALL}",
    "started-sized": f"--start-from sized-track {SMALL}",
    "groups": f"--preset mirror --set network.hidden=2 {SMALL}",
    "pool": f"--env NeuroCar-Random-v0 --set env.pool_size=3 {SMALL}",
    "cartpole": f"--env CartPole-v1 {SMALL}",
}
CARRIED_ON = ["ga", "es", "cma", "neat", "own-track", "sized-track", "groups", "pool", "cartpole", "changed"]
PIXELS = "--track oval --set env.observe=pixels --set env.image_grey=true"
TINY_CAR = " ".join(f"--set env.car.{name}={value}" for name, value in (SMALL_CAR | {"top_speed": 8}).items())
# What a command must name again to open one of the runs of the user's own code.
OWN_CODE = {
    "wrapper": "--wrapper my_task:Scaled",
    "own-id": "--env my_task:Mine-v0",
    "own-optimiser": "--algo my_optimiser:CrossEntropy",
}
SINCE_0_2 = {
    "cma-diagonal": f"--algo cma --set cma.diagonal=true {SMALL}",
    "recurrent": f"--algo es --set network.recurrent=true {SMALL}",
    "pixels": f"{PIXELS} --set env.image_size=8 --set network.hidden=2 {SMALL}",
    "self-play": f"--env NeuroCar-Race-v0 --set env.cars=4 --set env.opponents=0 --set env.reward=distance {SMALL}",
    "opponents": f"--env NeuroCar-Race-v0 --set env.reward=distance {SMALL}",
    "varied": f"--set env.car_ranges.grip=[0.8,1.2] --set env.sensor_noise=0.02 --set ga.action_repeat=3 {SMALL}",
    "validations": f"--set env.random_start=true --set evaluation.validations=3 {SMALL}",
    "small-car": f"--track map.yaml --set env.track_scale=1 {TINY_CAR} {SMALL}",
    "small-car-fitted": f"--track map.yaml {TINY_CAR} {SMALL}",
    **{name: f"{options} {SMALL}" for name, options in OWN_CODE.items()},
}
if not IS_FIRST:
    CARRIED_ON += SINCE_0_2
    RUNS |= SINCE_0_2

MY_TASK = '''"""A user's own reward and id."""

import gymnasium as gym
from my_constants import FACTOR


class Scaled(gym.vector.VectorRewardWrapper):
    """Multiplies each reward."""

    def rewards(self, rewards):
        return FACTOR * rewards


def one_car(**options):
    return gym.wrappers.TransformReward(gym.make("NeuroCar-Oval-v0", **options), lambda reward: FACTOR * reward)


def many_cars(num_envs, **options):
    return Scaled(gym.make_vec("NeuroCar-Oval-v0", num_envs, **options))


gym.register("Mine-v0", one_car, vector_entry_point=many_cars)
'''


def neurocar(arguments):
    with mock.patch.object(sys, "argv", [PROGRAM, *arguments.split()]), contextlib.redirect_stdout(io.StringIO()):
        try:
            runpy.run_module(PROGRAM, run_name="__main__")
        except SystemExit as stop:
            assert not stop.code, arguments


def store_inputs():
    neurocar_env.Track(POINTS, widths=12, closed=True).save("mine.csv")
    Path("road.csv").write_text("x,y\n" + "".join(f"{30 * i},{(i % 3) * 4}\n" for i in range(10)))
    if not IS_FIRST:
        ring = Image.new("L", (400, 280))
        ImageDraw.Draw(ring).rounded_rectangle((20, 20, 380, 260), 90, outline=255, width=36)
        ring.save("map.pgm")
        Path("map.yaml").write_text("image: map.pgm\nresolution: 0.05\norigin: [0, 0, 0]\n")
        Path("my_task.py").write_text(MY_TASK)
        Path("my_constants.py").write_text("FACTOR = 2.0\n")
        shutil.copy(CHECKOUT / "examples" / "my_optimiser.py", ".")


def store_runs():
    for name, options in RUNS.items():
        neurocar(f"train {options} --out {name}")
    neurocar("train --population 12 --generations 3 --out changed")
    neurocar("train --resume changed --generations 6 --set ga.elites=1")
    trainers.train("NeuroCar-Oval-v0", generations=6, population=12, out="from-python")
    neurocar("compare --algos ga,es --seeds 1 --max-steps 20000 --episodes 2 --track mine.csv --out comparison")
    # What the release makes of them, to compare with.
    for name in CARRIED_ON:
        shutil.copytree(name, "scratch")
        neurocar(f"train --resume scratch --generations 9 {OWN_CODE.get(name, '')}")
        shutil.copy("scratch/metrics.csv", f"{name}-carried-on.csv")
        shutil.rmtree("scratch")
    if not IS_FIRST:
        store_convolutional_run()
    for picture in [*Path().rglob("*.png"), *Path().rglob("report.html")]:
        picture.write_bytes(b"")


def store_convolutional_run():
    """Only four filters of each layer start alive. The others stay zero, so the files compress well."""

    def four_filters(weights, gain):
        weights.data[4:] = 0
        weights.data[:4] = gain * (weights.data[:4] + weights.data.max() / 8)

    with mock.patch("torch.nn.init.orthogonal_", four_filters):
        neurocar(
            f"train --algo ppo {PIXELS} --set env.image_size=36 --generations 1 --set ppo.hidden=8 --set ppo.envs=4"
            " --set ppo.round_steps=256 --set ppo.epochs=1 --set evaluation.validation_scenarios=2 --out convolutional"
        )
    observations = np.random.default_rng(0).integers(256, size=(3, 36, 36, 1), dtype=np.uint8)
    actions = trainers.load_champion("convolutional")(observations)
    np.savez_compressed("convolutional-actions.npz", observations=observations, actions=actions)


def store_programs():
    shutil.copytree(CHECKOUT / "examples", "programs", ignore=shutil.ignore_patterns("__pycache__"))
    for page in [CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md")]:
        if code := "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)):
            Path("programs", f"page_{page.stem.lower()}.py").write_text(code)


def record_episodes():
    fingerprints.write(RELEASE, {case: fingerprint(RELEASE, case) for case in CASES[RELEASE]})


def record_files():
    sys.dont_write_bytecode = True
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        store_inputs()
        store_runs()
        store_programs()
        shutil.make_archive(str(HERE / f"format-{FORMAT}"), "zip")


def record_fixes():
    from release.fixes import changed_parts

    pinned = {}
    for release, cases in CASES.items():
        for case in filter(changed_parts, cases):
            pinned[case] = {
                part: found for part, found in fingerprint(release, case).items() if part in changed_parts(case)
            }
    fingerprints.write("fixed", pinned)


if __name__ == "__main__":
    {"episodes": record_episodes, "files": record_files, "fixes": record_fixes}[sys.argv[1]]()
