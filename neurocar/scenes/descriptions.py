"""Words for what a generation is doing. Each says just what is counted."""

import numpy as np

from neurocar.experiments import goal_is_survival
from neurocar.scenes.frames import ChangeMark
from neurocar.scenes.heat import Heat
from neurocar_base.protocols import AnyEnv
from neurocar_env import Snapshot
from trainers import GenerationView, TrainConfig, Training


def successes_name(env: AnyEnv) -> str:
    """What the cars that succeed are called."""
    return "survivors" if goal_is_survival(env) else "finishers"


def counts_of(now: Snapshot, car: int, reward: str, has_laps: bool) -> dict[str, str]:
    """What one car has collected, where the task is about that."""
    counts = {}
    if now.traffic.size:
        counts["cars passed"] = str(now.cars_passed[car])
    if reward == "checkpoints":
        counts["checkpoints"] = str(now.checkpoints[car])
    if has_laps:
        counts["laps"] = str(now.laps[car])
    return counts


def group_name(heat: Heat, config: TrainConfig, number: int) -> str:
    """What tells a group from the others."""
    options = config.groups[number]
    if options.keys() <= {"mirror", "reverse", "track"}:
        return heat.now.track_of(0).name
    return ", ".join(f"{key} = {value}" for key, value in options.items() if key != "track")


def caption_of(heat: Heat, config: TrainConfig, number: int, resting_scores: dict[int, float]) -> str:
    """Which of several groups this is, and how it is doing."""
    name = group_name(heat, config, number)
    group = heat.group
    parts = [f"{group.running[heat.shown].sum()} of {len(heat.shown)} alive", f"top score {group.returns.max():.0f}"]
    if resting := [resting_scores[member] for member in set(group.members.tolist()) & resting_scores.keys()]:
        elites = "1 elite rests" if len(resting) == 1 else f"{len(resting)} elites rest"
        parts.append(f"{elites} by the start, with up to {max(resting):.0f}")
    return f"{name}: {', '.join(parts)}"


def biography_of(member: int, generation: GenerationView, heats: list[Heat]) -> str:
    """A member's rank so far, its parents and its founder."""
    population = generation.population
    scores, episodes = np.zeros((2, len(population)))
    for heat in heats:
        np.add.at(scores, heat.group.members, heat.group.returns)
        np.add.at(episodes, heat.group.members, 1)
    scores /= np.maximum(episodes, 1)
    scores[list(generation.resting_scores)] = list(generation.resting_scores.values())
    rank = 1 + (scores > scores[member]).sum()
    parts = [f"Car {population.ids[member] + 1}: rank {rank} of {len(population)}{' so far' * generation.begun}"]
    parents = [_named(parent, generation) for parent in population.parents[member].tolist() if parent >= 0]
    if population.elite[member]:
        parts.append("an elite")
    if parents:
        parts.append(f"child of {' and '.join(parents)}")
    founder = population.founders[member] + 1
    if generation.family_words[0] == "species":
        parts.append(f"species {founder - 1}")
    elif parents:
        parts.append(f"founder: car {founder}")
    elif founder - 1 == population.ids[member]:
        parts.append("the founder of its family")
    return "; ".join(parts)


def _named(parent: int, generation: GenerationView) -> str:
    breeding = generation.breeding
    ranks = []
    if breeding and breeding.generation < generation.number:  # a finished generation has bred the next one
        ranks = np.flatnonzero(breeding.parents.ids[breeding.order] == parent).tolist()
    return f"car {parent + 1}" + (f" (rank {ranks[0] + 1} last time)" if len(ranks) else "")


def change_marks(training: Training, up_to: int) -> tuple[ChangeMark, ...]:
    """The changes to a run, up to this generation."""
    marks = []
    for change in training.changes:
        done = [f"{key.rpartition('.')[2].replace('_', ' ')} {value:g}" for key, value in change.set.items()]
        done += ["bred early"] * (change.cut_at is not None)
        done += ["a new population"] * change.new_population + ["bred from a saved car"] * bool(change.start_from)
        if change.generation <= up_to:
            marks.append(ChangeMark(change.generation, f"{', '.join(done)}, in generation {change.generation}"))
    return tuple(marks)
