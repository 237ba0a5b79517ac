"""Record what a release gives and stores. Run it with that release installed: python tests/release/record.py"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import llvmlite.binding
from episodes import CASES, episodes

import neurocar_env
import trainers

HERE = Path(__file__).resolve().parent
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


def neurocar(arguments):
    subprocess.run([sys.executable, "-m", "neurocar_app", *arguments.split()], check=True, capture_output=True)


def fingerprints():
    found = {case: episodes(case) for case in CASES}
    cases = {
        case: {"sha256": hashlib.sha256(rows.tobytes()).hexdigest(), "sums": rows.reshape(3, -1).sum(axis=1).tolist()}
        for case, rows in found.items()
    }
    return {"processor": llvmlite.binding.get_host_cpu_name(), "cases": cases}


def store_files():
    points = [(0, 0), (120, -10), (200, 40), (150, 110), (60, 70), (-30, 90)]
    neurocar_env.Track(points, widths=12, closed=True).save("mine.csv")
    Path("road.csv").write_text("x,y\n" + "".join(f"{30 * i},{(i % 3) * 4}\n" for i in range(10)))
    for name, options in RUNS.items():
        neurocar(f"train {options} --out {name}")
    neurocar("train --population 12 --generations 3 --out changed")
    neurocar("train --resume changed --generations 6 --set ga.elites=1")
    trainers.train("NeuroCar-Oval-v0", generations=6, population=12, out="from-python")
    neurocar("compare --algos ga,es --seeds 1 --max-steps 20000 --episodes 2 --track mine.csv --out comparison")
    # What the release makes of them, to compare with.
    for name in CARRIED_ON:
        shutil.copytree(name, "scratch")
        neurocar("train --resume scratch --generations 9")
        shutil.copy("scratch/metrics.csv", f"{name}-carried-on.csv")
        shutil.rmtree("scratch")
    for picture in [*Path().rglob("*.png"), *Path().rglob("report.html")]:
        picture.write_bytes(b"")


def store_programs(release):
    shutil.copytree(release / "examples", "programs", ignore=shutil.ignore_patterns("__pycache__"))
    for page in [release / "README.md", *(release / "docs").glob("*.md")]:
        if code := "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)):
            Path("programs", f"page_{page.stem.lower()}.py").write_text(code)


if __name__ == "__main__":
    (HERE / "fingerprints.json").write_text(json.dumps(fingerprints(), indent=1) + "\n")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        store_files()
        store_programs(Path(trainers.__file__).parents[2])
        shutil.make_archive(str(HERE / "format-1"), "zip")
