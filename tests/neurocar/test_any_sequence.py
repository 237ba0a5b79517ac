"""Whatever users do to their folders, in any order, no finished result is lost, made worse or mislabelled."""

import contextlib
import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from support import contents, sized

import neurocar
import trainers
from neurocar_env import load_track

SMALL = {"population": 8, "env.time_limit": 3, "evaluation.validation_scenarios": 2}
FILES = ["config.toml", "checkpoint.npz", "champion.npz", "metrics.csv", "tracks/mine.csv", "starts/1.npz"]
EDITS = [("Figure8", "Oval"), ("time_limit = 3", "time_limit = 2"), ("seed = ", "seed = 1"), ("0", "1"), ("", "?")]
picks = st.integers(0, 9)


def champions(run):
    """The champions in a folder that can be read."""
    found = {}
    for file in run.glob("*champion*.npz"):
        with contextlib.suppress(neurocar.InputError):
            found[file.name] = trainers.load_champion(file)
    return found


def check_label(champion):
    with champion.env.single("validation") as env:
        returns = [trainers.play(champion, env, seed).total_reward for seed in champion.about["seeds"]]
    assert abs(np.mean(returns) - champion.about["score"]) < 1e-3


class Folders(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home, self.scratch = os.getcwd(), tempfile.mkdtemp()
        os.chdir(self.scratch)
        load_track("oval").save("mine.csv")
        self.runs, self.made, self.compared = [], 0, None

    def teardown(self):
        os.chdir(self.home)
        shutil.rmtree(self.scratch)

    def new_folder(self):
        self.made += 1
        return Path(f"run-{self.made}")

    def attempt(self, folder, action):
        """It succeeds, is interrupted or is refused; it changes only its own folder, and a refusal not even that."""
        before = contents(".")
        try:
            action()
        except KeyboardInterrupt:
            pass
        except neurocar.InputError:
            assert contents(".") == before
            return False
        assert {name: data for name, data in before.items() if not name.startswith(f"{folder}/")}.items() <= contents(
            "."
        ).items()
        return True

    @staticmethod
    def stopping(at):
        def stop(row):
            if row.generation == at:
                raise KeyboardInterrupt  # nothing is saved after it, as after a kill

        return stop

    def train_into_new_folder(self, generations, stop, **options):
        folder = self.new_folder()

        def train():
            neurocar.train(generations=generations, out=folder, on_generation=self.stopping(stop), **options)

        if self.attempt(folder, train):
            self.runs.append(folder)
            check_label(trainers.load_champion(folder))

    @initialize()
    def begin(self):
        self.train("ga", 4, 0, False)

    @rule(algo=st.sampled_from(["ga", "es"]), generations=st.integers(1, 6), stop=picks, varied=st.booleans())
    def train(self, algo, generations, stop, varied):
        more = {"env.random_start": True, "evaluation.validation_interval": 3} if varied else {}
        self.train_into_new_folder(
            generations, stop, algo=algo, seed=self.made, track="mine.csv", settings=SMALL | more
        )

    @rule(pick=picks, stop=picks)
    def start_from(self, pick, stop):
        self.train_into_new_folder(2, stop, start_from=self.runs[pick % len(self.runs)], population=8)

    @rule(pick=picks, generations=st.none() | st.integers(1, 12), stop=picks)
    def resume(self, pick, generations, stop):
        run = self.runs[pick % len(self.runs)]
        before = champions(run)
        if self.attempt(
            run, lambda: neurocar.train(resume=run, generations=generations, on_generation=self.stopping(stop))
        ):
            after = champions(run)
            for champion in after.values():
                check_label(champion)
            if before:
                assert max(one.about["score"] for one in after.values()) >= max(
                    one.about["score"] for one in before.values()
                )

    @rule(pick=picks)
    def move(self, pick):
        place = pick % len(self.runs)
        self.runs[place] = self.runs[place].rename(self.new_folder())

    @rule(pick=picks, name=st.sampled_from(FILES), edit=st.none() | st.sampled_from(EDITS))
    def edit_or_delete(self, pick, name, edit):
        file = self.runs[pick % len(self.runs)] / name
        if file.exists() and edit:
            file.write_bytes(file.read_bytes().replace(edit[0].encode(), edit[1].encode(), 1))
        else:
            file.unlink(missing_ok=True)

    @precondition(lambda self: len(self.runs) > 1)
    @rule(pick=picks, name=st.sampled_from(FILES[:4]))
    def mix_up(self, pick, name):
        source, target = (self.runs[(pick + step) % len(self.runs)] / name for step in (0, 1))
        if source.exists():
            shutil.copy(source, target)

    @rule(name=st.sampled_from(["oval", "figure8"]))
    def redraw_the_track(self, name):
        load_track(name).save("mine.csv")

    @rule(algo=st.sampled_from(["ga", "es"]), steps=st.sampled_from([2000, 3000]))
    def compare(self, algo, steps):
        results = {name: data for name, data in contents(".").items() if name.endswith("result.json")}
        options = {"track": "mine.csv", "settings": SMALL, "max_steps": steps, "seeds": 1, "episodes": 1}
        if self.attempt("table", lambda: neurocar.compare(algo, out="table", **options)):
            self.compared = self.compared or (load_track("mine.csv"), steps)
            assert self.compared == (load_track("mine.csv"), steps) and results.items() <= contents(".").items()
            listed = Path("table/results.csv").read_text()
            assert all(f"\n{json.loads(data)['entry']['algo']},0," in listed for data in results.values())


Folders.TestCase.settings = settings(
    max_examples=sized(2, 10, 150), stateful_step_count=sized(10, 14, 14), suppress_health_check=list(HealthCheck)
)
TestAnySequence = Folders.TestCase
