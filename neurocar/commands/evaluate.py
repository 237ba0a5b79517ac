"""`neurocar eval`."""

from dataclasses import asdict

from neurocar.drivers import load_driver
from neurocar.output import console, printable, results, say_if_scaled, score_in_words
from neurocar.request import Request
from neurocar.scoring import score


def run_evaluation(run: str, request: Request, episodes: int | None, as_json: bool) -> None:
    with results(as_json) as report:
        driver = load_driver(run, request)
        with driver.world.make(split="test") as env:
            say_if_scaled(env)
            result = score(driver.champion, env, episodes)
            tracks = getattr(env.unwrapped, "tracks", [])
        where = tracks[0].name if len(tracks) == 1 else driver.world.id
        console.print(printable(f"{driver.name} on {where}: {score_in_words(result)}."))
        report(asdict(result))
