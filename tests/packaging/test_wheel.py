"""The installed product runs outside the checkout, with no compiler and no network."""

import json
import os
import subprocess
import sys
import venv

import numpy as np
import pytest
from support import ROOT

pytestmark = pytest.mark.skipif(
    not os.environ.get("NEUROCAR_TEST_WHEEL"), reason="downloads packages; set NEUROCAR_TEST_WHEEL=1"
)


def run(folder, *arguments, **variables):
    environment = {**os.environ, "CC": "false", "CXX": "false", "PYTHONPATH": "", **variables}
    done = subprocess.run(list(map(str, arguments)), cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write_circuit(path):
    """Write a circuit of 1.1 km in the columns of TUM's racetrack-database."""
    angles = np.linspace(0, 2 * np.pi, 220, endpoint=False)
    radii = 160 + 35 * np.cos(3 * angles)
    rows = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), np.full((220, 2), 5.5)])
    np.savetxt(path, rows, "%.3f", ",", header="x_m,y_m,w_tr_right_m,w_tr_left_m")


def use_every_command(programs, folder):
    (folder / "offline").mkdir(parents=True)
    (folder / "offline" / "sitecustomize.py").write_text(
        "import socket\nsocket.socket.connect = socket.getaddrinfo = None"
    )
    write_circuit(folder / "circuit.csv")

    def neurocar(*arguments):
        return run(folder, programs / "neurocar", *arguments, PYTHONPATH=str(folder / "offline"))

    assert "1 of 1 succeeded" in neurocar("train", "--track", "circuit.csv", "--out", "run")
    assert json.loads(neurocar("eval", "run", "--json"))["success_rate"] == 1
    assert "1 of 1 succeeded" in neurocar("eval", "racer")
    neurocar("video", "run", "-o", "lap.mp4", "--seconds", 1)
    neurocar("replay", "run", "-o", "lap.html")
    assert (folder / "lap.mp4").read_bytes()[4:8] == b"ftyp"
    assert "<canvas" in (folder / "lap.html").read_text(encoding="utf-8")


def test_the_commands_run_from_a_wheel_and_from_a_git_url(tmp_path):
    run(tmp_path, sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
    venv.create(tmp_path / "venv", with_pip=True)
    programs = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    run(tmp_path, programs / "pip", "install", "--only-binary", ":all:", next(tmp_path.glob("*.whl")))
    use_every_command(programs, tmp_path / "from-wheel")

    # What git would commit now, so that the test needs neither a clean checkout nor its history.
    git = "git", "--git-dir", tmp_path / "neurocar.git", "-c", "user.name=test", "-c", "user.email=test@localhost"
    run(tmp_path, *git, "init", "--bare")
    run(ROOT, *git, "--work-tree", ROOT, "add", "--all")
    run(ROOT, *git, "--work-tree", ROOT, "commit", "--no-gpg-sign", "--message", "test")
    run(tmp_path, programs / "pip", "uninstall", "--yes", "neurocar")
    run(tmp_path, programs / "pip", "install", f"git+{(tmp_path / 'neurocar.git').as_uri()}")
    use_every_command(programs, tmp_path / "from-git")
