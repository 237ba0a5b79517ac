"""Sentences and labels for frames. The window, videos and the replay page all show these."""

from collections.abc import Sequence

import numpy as np

from neurocar.racing import Standing
from neurocar.scenes.frames import ChangeMark
from neurocar_env import Car, Config, Snapshot
from neurocar_env.rendering.units import metres_text
from trainers import GenerationView, Training

KMH = 3.6  # in 1 m/s


def successes_name(goal: str) -> str:
    """Return what the cars that reach an environment's `goal` are called."""
    return "survivors" if goal == "survive" else "finishers"


def counts(now: Snapshot, car: int, config: Config) -> dict[str, str]:
    """Return figures for the cars passed, checkpoints and laps of one car, where its task counts them."""
    figures = {}
    if now.traffic.size:
        figures["cars passed"] = str(now.cars_passed[car])
    if config.reward == "checkpoints":
        figures["checkpoints"] = str(now.checkpoints[car])
    if config.laps != 1 and now.track_of(car).closed:
        figures["laps"] = str(now.laps[car])
    return figures


def ending(now: Snapshot, car: int, crashed: bool) -> str:
    """Return how a car's episode ended, in words that follow its name."""
    if now.finished[car]:
        return f"finished in {now.seconds[car]:.2f} s"
    distance = metres_text(now.distance[car], now.car)
    return f"{'crashed after' if crashed else 'covered'} {distance} in {now.seconds[car]:.1f} s"


def status(standing: Standing, leader: Standing | None, car: Car) -> str:
    """Return a racer's finishing time, or how far it has come. With a `leader`, a running car shows its gap."""
    distance = metres_text(standing.distance, car)
    if standing.finished:
        return f"{standing.time:.2f} s"
    if standing.ending != "racing":
        return f"{standing.ending} {'for' if standing.ending == 'survived' else 'at'} {distance}"
    if leader and leader is not standing:
        return f"+{metres_text(leader.distance - standing.distance, car)}"
    return distance


def verdict(standings: Sequence[Standing], car: Car) -> str:
    """Return who has won a race of two or more, and by how much. Before that is known, return nothing."""
    first, second = standings[:2]
    is_over = all(standing.ending != "racing" for standing in standings)
    if not (first.finished or (is_over and first.distance > second.distance)):
        return ""
    if second.finished:
        margin = second.time - first.time
        return f"{first.name} wins by {margin:.2f} s" if margin else f"{first.name} and {second.name} tie"
    if second.ending == "racing":
        return f"{first.name} wins"
    lead = metres_text(first.distance - second.distance, car)
    return f"{first.name} {'wins' if first.finished else 'gets farthest'} by {lead}"


def differences(phrases: Sequence[str]) -> str:
    """Return the line that tells what differs between the cars of a race; nothing if they are equal."""
    return f"The cars differ. {'; '.join(phrases)}." if phrases else ""


def biography(member: int, generation: GenerationView, scores: np.ndarray) -> str:
    """Return a member's rank among the `scores` of all members, its parents and its founder."""
    population = generation.population
    rank = 1 + (scores > scores[member]).sum()
    parts = [f"Car {population.ids[member] + 1}: rank {rank} of {len(population)}{' so far' * generation.begun}"]
    parents = [_parent_name(parent, generation) for parent in population.parents[member].tolist() if parent >= 0]
    if population.elite[member]:
        parts.append("an elite")
    if parents:
        parts.append(f"child of {' and '.join(parents)}")
    founder = population.founders[member]
    if generation.family_words[0] == "species":
        parts.append(f"species {founder}")
    elif parents:
        parts.append(f"founder: car {founder + 1}")
    elif founder == population.ids[member]:
        parts.append("the founder of its family")
    return "; ".join(parts)


def _parent_name(parent: int, generation: GenerationView) -> str:
    breeding = generation.breeding
    ranks = []
    if breeding and breeding.generation < generation.number:  # a finished generation has bred the next one
        ranks = np.flatnonzero(breeding.parents.ids[breeding.order] == parent).tolist()
    return f"car {parent + 1}" + (f" (rank {ranks[0] + 1} last time)" if len(ranks) else "")


def change_marks(training: Training, up_to: int) -> tuple[ChangeMark, ...]:
    """Return a mark for each change that the user made to a run, up to this generation."""
    marks = []
    for change in training.changes:
        done = [f"{key.rpartition('.')[2].replace('_', ' ')} {value:g}" for key, value in change.set.items()]
        done += ["bred early"] * (change.cut_at is not None)
        done += ["a new population"] * change.new_population + ["bred from a saved car"] * bool(change.start_from)
        if change.generation <= up_to:
            marks.append(ChangeMark(change.generation, f"{', '.join(done)}, in generation {change.generation}"))
    return tuple(marks)
