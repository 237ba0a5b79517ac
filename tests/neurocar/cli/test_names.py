"""Files and folders whose names a terminal, a report or a plot cannot take as they are."""

import json
import os
import subprocess
import sys

import pytest
from support import command, neurocar, sampled

import neurocar_env

only_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
EVERY_COMMAND = """
import json, sys
from neurocar.cli import main
for arguments in json.loads(sys.argv[1]):
    sys.argv = ["neurocar", *arguments]
    try:
        main()
    except SystemExit as stop:
        assert not stop.code, arguments
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "encoding"), [("Poznań", "cp1252"), pytest.param("caf\udce9\x1b[31m", "utf-8", marks=only_linux)]
)
def test_every_command_takes_any_name(tmp_path, name, encoding):
    neurocar_env.load_track("oval").save(tmp_path / (track := f"{name}.csv"))
    small = ["--track", track, "--set", "population=8"]
    once = ["--seeds", "1", "--max-steps", "2000", "--episodes", "1"]
    commands = [
        ["track", track, "-o", f"{name}.png"],
        ["track", track, "-o", f"{name}.svg"],
        ["train", *small, "--generations", "1"],
        ["train", *small, "--generations", "1", "--out", name],
        ["train", "--resume", name, "--generations", "2", "--json"],
        ["train", "--start-from", name, "--generations", "1", "--out", f"{name}-2"],
        ["eval", name, "--track", track, "--trace", f"{name}-trace.csv"],
        ["video", name, "-o", f"{name}.mp4", "--seconds", "0.2", "--size", "320x180", "--panels"],
        *2 * [["compare", *small, "--algos", f"ga,cma,./{name}", *once, "--out", f"{name}-3"]],
    ]
    done = subprocess.run(
        [sys.executable, "-c", EVERY_COMMAND, json.dumps(commands)],
        cwd=tmp_path,
        env={**os.environ, "PYTHONIOENCODING": encoding},
        capture_output=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    assert b"\x1b" not in done.stdout + done.stderr and b"failed" not in done.stdout
    assert all((tmp_path / file).exists() for file in (f"{name}.png", f"{name}.mp4", f"{name}-3/report.html"))


@pytest.mark.parametrize(
    "arguments", sampled([["track"], ["eval"], ["train", "--resume"], ["track", "oval"], ["train", "--seed"]], quick=2)
)
def test_an_error_cannot_steer_the_terminal(tmp_path, arguments):
    done = subprocess.run(command(*arguments, "a\x1b]0;title\x07\r.csv"), cwd=tmp_path, capture_output=True)
    assert done.returncode == 2
    assert not any(mark in done.stderr for mark in (b"\x1b", b"\x07", b"\r.csv", b"Traceback"))


@only_linux
def test_a_name_cannot_steer_the_terminal(tmp_path):
    neurocar_env.load_track("oval").save(track := tmp_path / "caf\udce9\x1b[31m.csv")
    for arguments in (["track", track], ["eval", "racer", "--track", track]):
        printed = neurocar(*arguments).out
        assert "caf" in printed and printed.replace("\n", "").isprintable()
