"""`neurocar.evaluate`, and the trace that it can write."""

import contextlib
import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from gymnasium import spaces

from neurocar.drivers import DriverLike, as_opponents, identified, on_test
from neurocar.experiments import EnvChoice, TrackLike, Wrappers, say_what_was_chosen
from neurocar.scoring import Score, score
from neurocar_base.errors import InputError
from neurocar_base.files import PathLike, replacing, writing
from neurocar_base.protocols import HasTelemetry, Options, SingleEnv
from trainers import Transition, labels_of
from trainers.environments.description import EnvLike

_HEADER_START = b"episode,time,"


def evaluate(
    driver: DriverLike,
    *,
    env: "EnvLike | None" = None,
    preset: PathLike | None = None,
    track: TrackLike | None = None,
    wrapper: Wrappers | None = None,
    settings: Options | None = None,
    against: "DriverLike | Sequence[DriverLike] | None" = None,
    episodes: int | None = None,
    trace: PathLike | None = None,
) -> Score:
    """Score a driver on test scenarios that no run trains or validates on. Cars are moved by pymunk.

    Args:
        driver, env, preset, track, wrapper, settings: as for `load_driver`.
        against: frozen drivers that take the opponents' places. "self" is a copy of `driver`. By default, a champion
            meets those that it was trained against.
        episodes: by default 20, or fewer if the environment has fewer different episodes.
        trace: a CSV file to write, with a row a step: `episode`, `time`, the telemetry, the action and `reward`.
    """
    if episodes is not None and episodes < 1:
        raise InputError(f"episodes cannot be {episodes}: it should be at least 1")
    tested = identified(driver)
    opponents = as_opponents(against, own=tested)
    choice = EnvChoice(env=env, preset=preset, track=track, wrapper=wrapper, settings=settings, against=opponents)
    with on_test(tested, choice) as (found, built):
        policy = found.policy_for(built)
        with _tracing(trace, built) as note:
            say_what_was_chosen(built)
            return score(policy, built, episodes, on_step=note)


def _is_trace(file: Path) -> bool:
    with writing(file), file.open("rb") as content:
        return content.read(len(_HEADER_START)) in (_HEADER_START, b"")


@contextlib.contextmanager
def _tracing(path: PathLike | None, env: SingleEnv) -> Iterator[Callable[[int, Transition], None] | None]:
    """Yield the function that writes a step's row: the state after the step, and the action that led there."""
    if path is None:
        yield None
        return
    if not str(path).lower().endswith(".csv"):
        raise InputError(f"cannot write {path}: a trace is a .csv file")
    if Path(path).is_file() and not _is_trace(Path(path)):
        raise InputError(f"{path} exists and is no trace; choose another name")
    controls = [f"action_{label.replace(' ', '_')}" for label in labels_of(env).actions]
    controls = ["action"] if isinstance(env.action_space, spaces.Discrete) else controls
    core = env.unwrapped
    telemetry = core.telemetry if isinstance(core, HasTelemetry) else dict
    steps_a_second = core.metadata.get("render_fps") or 1
    steps: Counter[int] = Counter()
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")

        def note(episode: int, step: Transition) -> None:
            is_first = not steps
            steps[episode] += 1
            row = {"episode": episode, "time": steps[episode] / steps_a_second}
            row |= {name: np.asarray(value).item() for name, value in telemetry().items()}
            row |= dict(zip(controls, np.ravel(np.asarray(step.action)).tolist(), strict=True))
            row["reward"] = step.reward
            writer.writerows([row.keys(), row.values()] if is_first else [row.values()])

        yield note
