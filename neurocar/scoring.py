"""A driver's results on the test scenarios, on the pymunk engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import neurocar_env
from trainers import TEST_SEED, play

TEST_EPISODES = 20


@dataclass(frozen=True)
class Score:
    """Means over the episodes; None where the environment has no such thing."""

    episodes: int
    success_rate: float
    mean_return: float
    progress: float | None
    lap_time: float | None  # of the first lap, over the episodes that have one
    reference_lap_time: float | None  # on those episodes' tracks
    cars_passed: float | None


def episodes_needed(env: Any) -> int:
    if env.metadata.get("same_for_every_seed"):
        return 1
    world = env.unwrapped
    only_the_track_varies = hasattr(world, "tracks") and not (
        world.config.random_start or any(track.lanes for track in world.tracks)
    )
    return min(len(world.tracks), TEST_EPISODES) if only_the_track_varies else TEST_EPISODES


def score(policy: Callable[[Any], Any], env: Any, episodes: int | None = None, *, reference: bool = True) -> Score:
    played, first_laps, tracks = [], [], []
    for seed in range(TEST_SEED, TEST_SEED + (episodes or episodes_needed(env))):
        first_laps.append(0.0)

        def note_lap(info: dict[str, Any]) -> None:
            first_laps[-1] = first_laps[-1] or info.get("lap_time", 0.0)

        played.append(play(policy, env, seed, note_lap))
        tracks.append(getattr(env.unwrapped, "track", None))

    def mean(values: list[Any]) -> float | None:
        return float(np.mean(values)) if values else None

    timed = [track for track, lap in zip(tracks, first_laps, strict=True) if lap] or tracks
    ours = [track for track in timed if reference and isinstance(track, neurocar_env.Track)]
    return Score(
        episodes=len(played),
        success_rate=float(np.mean([episode.success for episode in played])),
        mean_return=float(np.mean([episode.total_reward for episode in played])),
        progress=mean([episode.info["progress"] for episode in played if "progress" in episode.info]),
        lap_time=mean([lap for lap in first_laps if lap]),
        reference_lap_time=mean([neurocar_env.reference_lap_time(track, env.unwrapped.config.car) for track in ours]),
        cars_passed=mean([episode.info["cars_passed"] for episode in played if "cars_passed" in episode.info]),
    )
