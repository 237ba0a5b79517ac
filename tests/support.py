"""Shared helpers, and oracles that owe nothing to the simulator."""

import contextlib
import io
import json
import os
import pickle
import random
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import gymnasium as gym
import numpy as np
import shapely

import neurocar_env
from neurocar.cli import main

ROOT = Path(__file__).parent.parent
FIGURE8, HIGHWAY, RACE, RANDOM = (f"NeuroCar-{name}-v0" for name in ("Figure8", "Highway", "Race", "Random"))
# The suite has three sizes: a quick seeded sample by default, a larger one in CI, and the full counts.
FULL = bool(os.environ.get("NEUROCAR_FULL_TESTS"))
CI = bool(os.environ.get("NEUROCAR_CI_TESTS"))
QUICK = not (CI or FULL)
# Real track files are other people's data, so they are not part of the project.
REAL_TRACKS = Path(os.environ.get("NEUROCAR_TRACKS", ROOT.parent / "shared" / "tracks"))

# Stands in for a Ray cluster, in this process.
THREE_WORKERS = SimpleNamespace(
    workers=3,
    task=lambda function: function,
    pack=pickle.dumps,
    share=lambda value: value,
    wait=lambda calls, count, seconds: calls,
    result=lambda call: call,
)


def sized(*values):
    """Return the value for this run's size, from `(quick, ci, full)`, or from `(sample, full)` if CI needs no more."""
    quick, ci, full = values if len(values) == 3 else (values[0], *values)
    return full if FULL else ci if CI else quick


def sampled(cases, quick):
    """Return all the cases, or in a quick run a seeded sample of that many, in their order."""
    cases = list(cases)
    if not QUICK or quick >= len(cases):
        return cases
    return [cases[index] for index in sorted(random.Random(0).sample(range(len(cases)), quick))]


def parked(env_id=FIGURE8, count=1, **options):
    return gym.make_vec(env_id, count, autoreset_mode="Disabled", **options)


def run_batch(env, policy=None, seed=0):
    """Every car's first episode: the returns and the last info."""
    observations, _ = env.reset(seed=seed)
    policy, returns = policy or neurocar_env.RuleBasedDriver(env), 0
    while True:
        observations, rewards, terminated, truncated, info = env.step(policy(observations))
        returns += rewards
        if (terminated | truncated).all():
            return returns, info


def put(env, **fields):
    """Overwrite fields of the cars' state, on either engine."""
    from neurocar_env.sim.memory import Cars

    state = env.unwrapped.get_state()
    cars = state["cars"].view(Cars.dtype)
    if "heading" in fields:
        fields |= {"cos": np.cos(fields["heading"]), "sin": np.sin(fields["heading"])}
    for name, values in fields.items():
        column = cars[name].flatten()
        column[: getattr(env, "num_envs", 1)] = values
        cars[name] = column.reshape(cars[name].shape)
    env.unwrapped.set_state(state)


def car_outlines(poses, car):
    corners = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
    corners = corners.real * car.length / 2 + 1j * corners.imag * car.width / 2
    placed = (poses[:, :2] @ [1, 1j])[:, None] + np.exp(1j * poses[:, 2:]) * corners
    return shapely.polygons(np.stack([placed.real, placed.imag], axis=-1))


def brute_force_rays(walls, pose, degrees, reach):
    angles = pose[2] + np.radians(degrees)
    cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
    (ax, ay), (ex, ey) = (walls[:, :2] - pose[:2]).T, (walls[:, 2:] - walls[:, :2]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        distance, along = (np.array([ax * ey - ay * ex + 0 * cos, ax * sin - ay * cos])) / (cos * ey - sin * ex)
    return np.where((distance >= 0) & (along >= 0) & (along <= 1), distance, reach).min(axis=1).clip(max=reach)


def neurocar(*arguments, status=0):
    """Run the command line in this process."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["neurocar", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as exit_:
            assert exit_.code == status, err.getvalue()
    text = out.getvalue()
    return SimpleNamespace(
        out=text, err=err.getvalue(), json=json.loads(text) if "--json" in arguments and text else None
    )


def command(*arguments):
    return [sys.executable, "-m", "neurocar", *map(str, arguments)]


def python(code, *arguments, cwd=None, **environment):
    """Run code in a new process, and return what it prints. None removes a variable."""
    variables = {name: value for name, value in {**os.environ, **environment}.items() if value is not None}
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        env=variables,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def fingerprint(folder):
    """Everything about a run that must repeat: its metrics without the timings, and its champion."""
    import trainers

    run = trainers.RunFolder(folder)
    metrics = [repr(row._replace(seconds=0)) for row in run.read_metrics()]
    return metrics, [part.tobytes() for part in run.read_champion().graph()]


def contents(folder):
    """Every file under a folder but for locks, by its relative path."""
    files = (file for file in Path(folder).rglob("*") if file.is_file() and file.suffix != ".lock" != file.name)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
