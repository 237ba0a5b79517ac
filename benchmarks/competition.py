"""The figures of the lesson's competition and of docs/tournaments.md. Run: python benchmarks/competition.py"""

import tempfile
import time
from pathlib import Path

import neurocar
from trainers import Champion

SEEDS, UNSEEN_TRACKS = 10, 20


def train_classes(top: Path) -> list[Champion]:
    """Print how many unseen tracks each pupil's driver finishes, and return the drivers trained on generated tracks."""
    for track in ("figure8", "random"):
        began = time.process_time()
        runs = [
            neurocar.train(track=track, generations=60, seed=seed, out=top / track / str(seed)) for seed in range(SEEDS)
        ]
        seconds = (time.process_time() - began) / SEEDS
        table = neurocar.tournament(top / track, track=["random"] * UNSEEN_TRACKS, out=top / "out").table
        finishes = sorted(row.finishes for row in table)
        print(f"trained on {track}, {seconds:.1f} s of CPU each: they finish {finishes} of {UNSEEN_TRACKS} tracks")
    return [run.champion for run in runs]


def time_tournaments(top: Path, champions: list[Champion]) -> None:
    """Print the CPU time of 30 entries on 5 tracks, in the worst case that no two have the same sensors."""
    (folder := top / "class").mkdir()
    for number, champion in enumerate(3 * champions):
        options = champion.about["env_options"] | {"ray_range": 40.0 + number / 10}
        Champion(champion.network, champion.about | {"env_options": options}).save(folder / f"pupil-{number}.npz")
    for mode in ("time-trial", "race"):
        began = time.process_time()
        table = neurocar.tournament(folder, track=["random"] * 5, mode=mode, out=top / mode).table
        finished = sum(row.finishes for row in table) / sum(row.races for row in table)
        print(f"{mode}: {time.process_time() - began:.1f} s of CPU; {finished:.0%} of the drives finish")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        time_tournaments(Path(name), train_classes(Path(name)))
