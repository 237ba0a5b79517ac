"""Tournaments, against the pymunk `Race` and against drivers whose pace is known."""

import csv
import sys
from dataclasses import replace

import numpy as np
import pytest
from support import neurocar as command
from support import sampled, sized

import neurocar
from neurocar.drivers import identified
from neurocar.experiments import EnvChoice
from neurocar.racing import Race
from neurocar.tournaments.entries import admit
from neurocar.tournaments.finding import find_entrants
from neurocar.tournaments.heats import Start, drive
from neurocar.tournaments.rules import read_rules
from neurocar.tournaments.schedule import heat_sizes, schedule
from neurocar_env import Track
from trainers import Champion, load_champion
from trainers.policies.champion import SHIPPED

STRAIGHT = Track(np.column_stack([np.linspace(0, 40, 9), np.zeros(9)]), road_width=14, closed=False, scale=1)
MODES = ["time-trial", "race"]


def pedal(throttle):
    """On a straight road, more throttle is quicker."""
    return replace(identified(lambda _: [0, throttle]), name=f"pedal {throttle}")


def saved(path, name="racer", **about):
    champion = load_champion(name)
    options = champion.about["env_options"] | about.pop("options", {})
    path.parent.mkdir(parents=True, exist_ok=True)
    Champion(champion.network, champion.about | about | {"env_options": options}).save(path)
    return path


@pytest.fixture
def play(tmp_path):
    return lambda drivers, **options: neurocar.tournament(
        drivers, **{"track": [STRAIGHT], "rounds": 1, "out": tmp_path / "out", **options}
    )


def figures(result):
    return [replace(row, name="", note="") for row in result.table]


def test_time_trials_rank_known_paces_and_only_finishers_score(play):
    table = play([pedal(0.4), pedal(0.0), pedal(1.0), pedal(0.6)]).table
    assert [(row.name, row.rank, row.points) for row in table] == [
        ("pedal 1.0", 1, 10),
        ("pedal 0.6", 2, 7),
        ("pedal 0.4", 3, 4),
        ("pedal 0.0", 4, 0),
    ]
    assert (np.diff([row.rating for row in table]) < 0).all() and all(0 < row.uncertainty < 25 / 3 for row in table)
    alone = neurocar.race(pedal(0.6), window=False, track=STRAIGHT).standings[0]
    assert table[1].time == pytest.approx(alone.time, abs=1e-3)


def test_in_a_duel_the_quicker_wins_from_both_places(play):
    table = play([pedal(0.3), pedal(1.0)], mode="race").table
    assert [(row.name, row.points, row.wins) for row in table] == [("pedal 1.0", 10, 2), ("pedal 0.3", 1, 0)]


@pytest.mark.parametrize("size", sampled([4, 3, 1], quick=1))
def test_heats_side_by_side_are_the_races_that_pymunk_drives(size):
    choice = EnvChoice(track=["oval", "circuit"], settings={"env.time_limit": sized(4, 60), "env.sensor_noise": 0.01})
    rules = read_rules(choice, "race", 0)
    speed = neurocar.load_driver(lambda _: [0, -0.5], settings={"env.actions": "speed"})
    entries, _ = admit(find_entrants(["generalist", "overtaker", "rule-based", speed]), rules)
    starts = [Start(rules.scenario(0, i % 2), tuple((2 * entries)[i : i + size])) for i in range(sized(2, 4))]
    for start, outcomes in drive(starts, rules).items():
        race = Race([entry.driver for entry in start.entries], shared=size > 1, in_order=False)
        race.reset(start.seed)
        while not race.over:
            race.step()
        for standing in race.standings:
            outcome = outcomes[standing.racer]
            assert (outcome.position, outcome.finished) == (standing.position, standing.finished)
            assert (outcome.time, outcome.distance) == pytest.approx((standing.time, standing.distance), abs=0.05)


@pytest.mark.parametrize("count", [2, 7, 30])
def test_everyone_starts_once_from_each_place_of_its_heat(count):
    rules = read_rules(EnvChoice(track="oval"), "race", 0)
    contests = schedule(list(range(count)), 1, rules)
    grids = [np.array([start.entries for (start,) in contest.races]) for contest in contests]
    assert sorted(np.concatenate([grid[0] for grid in grids])) == list(range(count))
    assert all((np.sort(grid[0]) == np.sort(grid, axis=0).T).all() for grid in grids)
    assert heat_sizes(3, replace(rules, heat_size=2)) == [3]


@pytest.mark.parametrize("mode", sampled(MODES, quick=1))
def test_order_names_and_stored_rules_change_nothing(play, tmp_path, mode):
    options = {"mode": mode, "settings": {"env.cars": 2} if mode == "race" else None}
    names = ["racer", "generalist", "overtaker"]
    cheats = {"car": {"grip": 3, "drive_force": 20_000}, "laps": 9, "time_limit": 1, "track": "nowhere.csv"}
    files = [saved(tmp_path / f"{9 - i}.npz", name, options=cheats) for i, name in enumerate(names)]
    plain, other = play([*names, "rule-based"], **options), play(["rule-based", *files[::-1]], **options)
    assert figures(plain) == figures(other) and plain.table[0].points > 0
    assert sum("another car" in row.note for row in other.table) == 3


def test_a_class_folder(tmp_path):
    folder = tmp_path / "class"
    saved(folder / "=1+1.npz")
    saved(folder / "b" / "runs" / "one" / "champion.npz")
    (folder / "b" / "runs" / "one" / "config.toml").touch()
    saved(folder / "b" / "runs" / "one" / "hall_of_fame" / "generation-000001.npz")
    saved(folder / "<img src=x>.npz", env_id="this:Zen-v0", env_wrappers=["this:s"], env_factory="this:d")
    saved(folder / "__MACOSX" / "._x.npz")
    saved(folder / "blind.npz", options={"rays": [0]})
    (folder / "cut.npz").write_bytes(SHIPPED["racer"].read_bytes()[:300])
    saved(folder / "small.npz", options={"steps_per_second": 25})
    STRAIGHT.save(track := tmp_path / "straight.csv")
    result = command("tournament", folder, "--track", track, "--mode", "race", "--out", tmp_path, "--json").json
    assert [(row["name"], row["rank"]) for row in result["table"]] == [
        ("<img src=x>", 1),
        ("=1+1", 1),
        ("b/runs/one", 1),
    ]
    reasons = {row["name"]: row["reason"] for row in result["refused"]}
    assert reasons.keys() == {"blind", "cut", "small"}
    assert "does not fit" in reasons["blind"] and "damaged" in reasons["cut"] and "25 steps" in reasons["small"]
    assert "this" not in sys.modules
    with (tmp_path / "standings.csv").open(encoding="utf-8") as file:
        assert [row["name"] for row in csv.DictReader(file)] == ["<img src=x>", "'=1+1", "b/runs/one"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<img src=x>" not in page and "&lt;img src=x&gt;" in page and "25 steps" in page


@pytest.mark.slow
def test_small_cars_race_with_the_organisers_sensors(play):
    options = {"env": "NeuroCar-F1Tenth-v0", "track": "small:1", "settings": {"env.time_limit": 2, "env.rays": [0]}}
    result = play(["rule-based", lambda _: [0, -1], "racer"], mode="race", **options)
    assert [row.name for row in result.table] == ["rule-based", "<lambda>"]
    assert [row.name for row in result.refused] == ["racer"]


def raises(_):
    raise KeyError("oops")


def fails_in_company(observation):
    return [0, np.nan if observation[-15:].any() else 1]


@pytest.mark.parametrize("mode", sampled(MODES, quick=1))
def test_a_failing_policy_is_refused_and_changes_nothing(play, mode):
    sound = [pedal(1.0), pedal(0.5)]
    shy = neurocar.load_driver(fails_in_company, settings={"env.observe": ["speed", "rivals"]})
    half = neurocar.load_driver(lambda _: 0.5, settings={"env.actions": "discrete"})
    result = play([raises, *sound, replace(half, name="half"), *[shy] * (mode == "race")], mode=mode)
    reasons = {row.name: row.reason for row in result.refused}
    assert "KeyError" in reasons.pop("raises") and "whole numbers" in reasons.pop("half")
    assert ["NaN" in reason for reason in reasons.values()] == [True] * (mode == "race")
    assert result.table == play(sound, mode=mode).table


def test_each_car_has_a_memory_of_its_own(play):
    class Waits:
        def reset(self):
            self.steps = 0

        def __call__(self, _):
            self.steps += 1
            return [0, self.steps > 30]

    late, prompt = play([Waits(), pedal(1.0)], rounds=2).table[::-1]
    assert late.time == pytest.approx(prompt.time + 1, abs=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rounds": 0}, "rounds cannot be 0"),
        ({"mode": "rally"}, "mode cannot be"),
        ({"track": ["oval"] * 51}, "at most 50 tracks"),
        ({"track": "oval", "settings": {"env.laps": 1000}}, "may last 3600 s"),
        ({"track": "oval", "settings": {"env.laps": "none"}}, "only finishers score"),
        ({"settings": {"env.rays": [0]}}, "every entry brings its own"),
        ({"settings": {"env.slipstream": 0.5}}, "no effect"),
        ({"settings": {"env.contact": "solid"}}, "cannot be 'solid'"),
        ({"drivers": ["racer"] * 257}, "at most 256 entries"),
        ({"drivers": ["nobody"]}, "no entry can take part. nobody: no run folder"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(play, tmp_path, options, message):
    with pytest.raises(neurocar.InputError, match=message):
        play(**{"drivers": ["racer"], **options})
    assert not (tmp_path / "out").exists()
