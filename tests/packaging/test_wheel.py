import os
import subprocess
import sys
import venv

import pytest
from support import ROOT


@pytest.mark.skipif(not os.environ.get("NEUROCAR_TEST_WHEEL"), reason="downloads packages; set NEUROCAR_TEST_WHEEL=1")
def test_a_wheel_installs_with_no_compiler_and_runs_offline(tmp_path):
    def run(*arguments, **variables):
        environment = {**os.environ, "CC": "false", "CXX": "false", **variables}
        done = subprocess.run(arguments, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
    venv.create(tmp_path / "venv", with_pip=True)
    programs = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    run(programs / "pip", "install", "--only-binary", ":all:", next(tmp_path.glob("*.whl")))

    (tmp_path / "offline").mkdir()
    (tmp_path / "offline" / "sitecustomize.py").write_text(
        "import socket\nsocket.socket.connect = socket.getaddrinfo = None"
    )
    offline = {"PYTHONPATH": str(tmp_path / "offline")}
    assert "1 of 1 succeeded" in run(programs / "neurocar", "train", "--out", "run", **offline)
    assert "1 of 1 succeeded" in run(programs / "neurocar", "eval", "racer", **offline)
    assert "Wrote" in run(programs / "neurocar", "video", "run", "-o", "lap.mp4", "--seconds", "1", **offline)
