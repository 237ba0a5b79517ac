"""A driver's results on the test scenarios."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

import neurocar_env
from neurocar.experiments import driving_core, success_word
from neurocar_base.protocols import Policy, SingleEnv, scenario_count
from trainers import TEST_SEED, Transition, play

TEST_EPISODES = 20


@dataclass(frozen=True)
class EpisodeResult:
    """The result of one test episode. A field is None if the environment lacks it, or if there was no lap."""

    seed: int
    track: str | None
    total_reward: float
    steps: int
    success: bool
    crashed: bool | None
    progress: float | None
    lap_time: float | None  # s, of the first lap
    cars_passed: int | None
    position: int | None  # in a race, at its end


@dataclass(frozen=True)
class Score:
    """A driver's means over the test episodes. A field is None if the environment lacks it, or if there was no lap."""

    episodes: int
    success_rate: float
    success_means: str  # "succeeded"; or "survived", where lasting to the time limit is enough
    mean_return: float
    progress: float | None
    lap_time: float | None  # s, of the first lap, over the episodes that have one
    reference_lap_time: float | None  # s, on those episodes' tracks
    cars_passed: float | None
    win_rate: float | None  # the share of races that it finished first
    results: list[EpisodeResult] = field(repr=False)


def score(
    policy: Policy,
    env: SingleEnv,
    episodes: int | None = None,
    *,
    on_step: Callable[[int, Transition], None] | None = None,
) -> Score:
    """Play the test scenarios, and return the results.

    Args:
        policy: the driver.
        env: an environment on the test split.
        episodes: by default 20, or fewer if the environment has fewer different episodes.
        on_step: called after each step, with the episode's number from 0.
    """
    core = driving_core(env)
    results, tracks = [], []
    for number in range(episodes or min(scenario_count(env) or TEST_EPISODES, TEST_EPISODES)):
        results.append(_test_episode(policy, env, number, on_step))
        tracks.append(core.track if core else None)
    timed = [track for track, result in zip(tracks, results, strict=True) if result.lap_time] or tracks
    references = [neurocar_env.reference_lap_time(track, core.config.car) for track in timed if core and track]
    return Score(
        episodes=len(results),
        success_rate=float(np.mean([result.success for result in results])),
        success_means=success_word(env),
        mean_return=float(np.mean([result.total_reward for result in results])),
        progress=_mean(result.progress for result in results),
        lap_time=_mean(result.lap_time for result in results),
        reference_lap_time=_mean(references),
        cars_passed=_mean(result.cars_passed for result in results),
        win_rate=_mean(result.position and result.success and result.position == 1 for result in results),
        results=results,
    )


def _test_episode(
    policy: Policy, env: SingleEnv, number: int, on_step: Callable[[int, Transition], None] | None
) -> EpisodeResult:
    first_lap = 0.0

    def note(step: Transition) -> None:
        nonlocal first_lap
        first_lap = first_lap or step.info.get("lap_time", 0.0)
        if on_step:
            on_step(number, step)

    episode = play(policy, env, TEST_SEED + number, note)
    core, info = driving_core(env), episode.info
    return EpisodeResult(
        seed=TEST_SEED + number,
        track=core.track.name if core else None,
        total_reward=episode.total_reward,
        steps=episode.steps,
        success=episode.success,
        crashed=bool(info["crashed"]) if "crashed" in info else None,
        progress=float(info["progress"]) if "progress" in info else None,
        lap_time=float(first_lap) or None,
        cars_passed=int(info["cars_passed"]) if "cars_passed" in info else None,
        position=int(info["position"]) if "position" in info else None,
    )


def _mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return float(np.mean(present)) if present else None
