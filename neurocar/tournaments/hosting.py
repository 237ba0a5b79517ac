"""`neurocar.tournament`: admits the entries, drives their races, and writes the standings and the report."""

import contextlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from neurocar.drivers import Driver, DriverLike
from neurocar.experiments import EnvChoice, TrackLike, new_folder
from neurocar.racing.race import Race, as_entrants, whole_number
from neurocar.scenes.race import RaceScene
from neurocar.tournaments.entries import CheckedPolicy, Entry, Refusal, admit
from neurocar.tournaments.finding import find_entrants
from neurocar.tournaments.heats import Start, drive, harmless_action
from neurocar.tournaments.report import REPORT_FILE, STANDINGS_FILE, Tournament, standings_csv, standings_html
from neurocar.tournaments.rules import MOST_ROUNDS, Mode, Rules, read_rules
from neurocar.tournaments.schedule import check_size, heat_sizes, schedule
from neurocar.tournaments.table import Placing, rank_entries
from neurocar.web.page import page_html
from neurocar.web.recording import Recording, record
from neurocar_base.digests import digest
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, write_text, writing
from neurocar_base.protocols import Options
from neurocar_base.text import printable

_USUAL_ROUNDS = {"time-trial": 1, "race": 2}  # heats depend on the draw, so they need more
_MOST_GHOSTS = 8  # in the final of time trials
_MOST_SEED = 2**32
_MOST_REASONS = 3  # in the error when no entry is left

_log = logging.getLogger("neurocar")


def tournament(
    drivers: "DriverLike | Sequence[DriverLike]",
    *,
    track: TrackLike | None = None,
    rounds: int | None = None,
    mode: Mode = "time-trial",
    out: PathLike | None = None,
    seed: int = 0,
    env: str | None = None,
    preset: PathLike | None = None,
    settings: Options | None = None,
    title: str | None = None,
) -> Tournament:
    """Rank drivers in equal cars, and write standings.csv and report.html. It needs no display.

    An entry brings its network, its sensors and its actions. Nothing in its file runs code or changes a rule. An entry
    that is damaged, does not fit, or fails while it drives is listed under `refused`, and the others race without it.

    Args:
        drivers: any that `load_driver` takes, and folders, which are searched for champion files and runs.
        track: one or a list. A series such as "random" gives another unseen track each time that it is listed.
        rounds: on each track. The default is 1 for time trials, and 2 for races.
        mode: "time-trial", where each drives alone; or "race", in heats whose grids rotate.
        out: the folder to write. The default is a new one under runs/.
        seed: chooses generated tracks, scenarios and the draw of the heats.
        env: one of NeuroCar's ids, whose options are the rules. `preset` and `settings` are as for `load_driver`.
        title: of the report.

    Raises:
        InputError: an option is wrong, a limit is passed, no entry can take part, or `out` cannot be written.
    """
    seed = whole_number("seed", seed, 0, _MOST_SEED)
    rules = read_rules(EnvChoice(env=env, preset=preset, track=track, settings=settings), mode, seed)
    rounds = whole_number("rounds", _USUAL_ROUNDS[mode] if rounds is None else rounds, 1, MOST_ROUNDS)
    entrants = find_entrants(as_entrants(drivers))
    if not entrants:
        raise InputError("name the drivers of the tournament, or a folder that holds their champions")
    entries, refused = admit(entrants, rules)
    _require_entries(entries, refused)
    check_size(len(entries), rounds, rules)
    if mode == "time-trial" and rounds > 1 and rules.batch(entries[0].senses).scenario_count():
        _log.warning("Under these rules every round of a time trial is alike; env.random_start=true varies them.")
    with new_folder("tournament") if out is None else contextlib.nullcontext(_prepared(out)) as folder:
        _digest_code(entries, rules)
        fit = sorted(entries, key=lambda entry: (entry.digest, entry.name))
        # A failure voids the races that its entry was in, so the others start again, as if it had never entered.
        while True:
            refused += [Refusal(name, entry.fault) for entry in fit if entry.fault for name in entry.notes]
            fit = [entry for entry in fit if not entry.fault]
            _require_entries(fit, refused)
            if played := _play(fit, rounds, rules):
                break
        table, final = played
        by_name = tuple(sorted(refused, key=lambda refusal: refusal.name))
        result = Tournament(table, by_name, mode, tuple(track.name for track in rules.tracks), rounds, folder)
        standings = standings_html(result, _conditions(len(fit), result, rules), _about_the_final(rules))
        write_text(folder / STANDINGS_FILE, standings_csv(result))
        write_text(folder / REPORT_FILE, page_html(printable(title or "Tournament"), [final], None, standings))
    return result


def _require_entries(entries: Sequence[Entry], refused: Sequence[Refusal]) -> None:
    if not entries:
        reasons = "; ".join(f"{it.name}: {it.reason}" for it in refused[:_MOST_REASONS])
        more = f"; and {len(refused) - _MOST_REASONS} more" if len(refused) > _MOST_REASONS else ""
        raise InputError(f"no entry can take part. {reasons}{more}")


def _prepared(out: PathLike) -> Path:
    folder = Path(out).expanduser()
    with writing(folder):
        if (folder / REPORT_FILE).exists() and not (folder / STANDINGS_FILE).exists():
            raise InputError(f"{folder} holds a {REPORT_FILE} that is no tournament's; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def _digest_code(entries: Sequence[Entry], rules: Rules) -> None:
    """Give each policy that is Python code a digest of how it drives alone, since it has no content to digest."""
    seeds = [rules.scenario(0, track) for track in range(len(rules.tracks))]
    starts = {entry: [Start(seed, (entry,)) for seed in seeds] for entry in entries if not entry.digest}
    outcomes = drive([start for own in starts.values() for start in own], rules)
    for entry, own in starts.items():
        entry.digest = digest([vars(outcomes[start][0]) for start in own])


def _play(entries: Sequence[Entry], rounds: int, rules: Rules) -> tuple[tuple[Placing, ...], Recording] | None:
    """Return the table and the recording of the final, or None if a policy has failed."""
    contests = schedule(entries, rounds, rules)
    outcomes = drive([start for contest in contests for race in contest.races for start in race], rules)
    if any(entry.fault for entry in entries):
        return None
    rows = rank_entries(entries, contests, outcomes, rules)
    is_race = rules.mode == "race"
    count = heat_sizes(len(entries), rules)[0] if is_race else _MOST_GHOSTS
    finalists = [_finalist(entry, rules) for entry in list(dict.fromkeys(entry for entry, _ in rows))[:count]]
    with contextlib.closing(Race(finalists, shared=is_race and len(finalists) > 1, rules={})) as race:
        race.reset(rules.scenario(0, len(rules.tracks) - 1))
        final = record(RaceScene(race), "Final")
    return None if any(entry.fault for entry in entries) else (tuple(row for _, row in rows), final)


def _finalist(entry: Entry, rules: Rules) -> Driver:
    driver = replace(entry.driver, name=entry.name)
    if driver.champion or driver.policy is None:
        return driver
    harmless = harmless_action(rules.batch(entry.senses))
    return replace(driver, policy=CheckedPolicy(entry, driver.policy, harmless).for_another_car())


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _conditions(count: int, result: Tournament, rules: Rules) -> str:
    config, car = rules.config, rules.config.car
    kind = (
        f"Heats of up to {heat_sizes(count, rules)[0]}, with rotating grids" if rules.mode == "race" else "Time trials"
    )
    limit = f" within {config.time_limit:g} s" if "time_limit" in rules.options and config.time_limit else ""
    changes = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in car.stated().items() if name != "name")
    return (
        f"{kind}: {_counted(result.rounds, 'round')} of {_counted(config.laps or 1, 'lap')}{limit} on "
        f"{', '.join(result.tracks)}. All drive the {car.name} car{f', with {changes}' * bool(changes)}."
    )


def _about_the_final(rules: Rules) -> str:
    how = "from the grid in the table's order" if rules.mode == "race" else "as ghosts"
    return f"The best entries meet on {rules.tracks[-1].name}, {how}. The final gives no points."
