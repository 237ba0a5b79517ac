"""Every example runs, and learns or drives as it says."""

import re
import subprocess
import sys

import pytest
from support import ROOT, neurocar, python

EXAMPLES = ROOT / "examples"


def printed_by(name, folder):
    return subprocess.run(
        [sys.executable, EXAMPLES / name], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


@pytest.mark.parametrize("name", ["gym_make.py", "train_ga.py"])
def test_the_example_finishes_a_lap(tmp_path, name):
    assert 25 < float(re.search(r"lap in ([\d.]+) s", printed_by(name, tmp_path))[1]) < 60


def test_the_stable_baselines_example_learns(tmp_path):
    pytest.importorskip("stable_baselines3")
    assert float(re.search(r"progress (\d+)%", printed_by("plain_sb3.py", tmp_path))[1]) > 25


@pytest.mark.parametrize("algo", ["my_learner:HillClimber", "my_optimiser:CrossEntropy"])
def test_a_users_own_algorithm_learns(tmp_path, monkeypatch, algo):
    monkeypatch.chdir(EXAMPLES)
    assert (
        neurocar("train", "--algo", algo, "--generations", 40, "--out", tmp_path, "--json").json["test"]["success_rate"]
        == 1
    )


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_the_docs_python_runs_and_their_links_lead_somewhere(tmp_path, page):
    text = page.read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    if "stable_baselines3" in code:
        pytest.importorskip("stable_baselines3")
    python(code, cwd=tmp_path)
    assert all((page.parent / link).exists() for link in re.findall(r"\]\((?!http|#)([^)#]+)", text))
