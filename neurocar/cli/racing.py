"""What `neurocar race` and `neurocar tournament` print."""

from neurocar.cli.output import print_table, say
from neurocar.races import RaceResult
from neurocar.scenes import words
from neurocar.tournaments.report import HEADINGS, REPORT_FILE, STANDINGS_FILE, Tournament

_SHOWN_ONLY = ("colour", "status")  # the fields of a standing that JSON leaves out


def print_race(result: RaceResult) -> None:
    """Print a race's standings, and what differed between its cars."""
    print_table(("position", "name", result.track), [(str(it.position), it.name, it.status) for it in result.standings])
    if result.differences:
        say(words.differences(result.differences))
    if result.note:
        say(f"{result.note}.")


def race_as_data(result: RaceResult) -> dict[str, object]:
    """Return a race's result in JSON's types."""
    standings = [{key: value for key, value in vars(it).items() if key not in _SHOWN_ONLY} for it in result.standings]
    return {**vars(result), "standings": standings}


def print_tournament(result: Tournament) -> None:
    """Print a tournament's table, its notes and refusals, and where its files are."""
    print_table(HEADINGS, result.cells())
    for row in result.table:
        if row.note:
            say(f"{row.name} {row.note}.")
    for refusal in result.refused:
        say(f"Refused {refusal.name}: {refusal.reason}")
    say(f"Wrote {result.out / REPORT_FILE} and {result.out / STANDINGS_FILE}")
