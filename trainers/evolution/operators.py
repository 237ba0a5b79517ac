"""The parts of a genetic algorithm, each for a whole population at once."""

import itertools
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from neurocar_base.settings import NotNegative, Share
from trainers.policies.layout import Layout
from trainers.settings.config import NetworkConfig
from trainers.settings.own_options import LearnerSettings

_MOST_GAIN = 5  # in balancing inputs; one that starts near zero, such as a speed, does not stay there
_MEMORY_GAIN = 0.1  # of first weights from the memory: a first generation should act on what it sees


class GASettings(LearnerSettings):
    """The `[ga]` table: which operators breed, and how strongly."""

    elites: Annotated[int, Field(ge=0)] | Annotated[float, Field(gt=0, lt=1)] = 3  # a count, or a share
    rerun_elites: bool = True
    selection: Literal["tournament", "truncation", "best"] = "tournament"
    tournament_size: Annotated[int, Field(ge=1, le=1000)] = 2
    parent_share: Annotated[float, Field(gt=0, le=1)] = 0.2  # for truncation
    crossover_share: Share = 1.0  # of the next generation; other children have one parent
    fitter_parent_bias: Share = 0.7
    mutation: Literal["normal", "uniform", "blend"] = "normal"
    mutation_rate: Share = 0.1
    mutation_strength: NotNegative = 0.35

    def idle_keys(self) -> set[str]:
        needs = {"tournament_size": "tournament", "parent_share": "truncation"}
        idle = {key for key, selection in needs.items() if selection != self.selection}
        return idle if self.crossover_share else {*idle, "fitter_parent_bias"}


def _balancing_gains(layout: Layout, observations: np.ndarray) -> np.ndarray:
    """Return the gains that make each input as large as the largest, which would otherwise drown the others."""
    inputs = np.nan_to_num((observations - layout.shift) * layout.scale, posinf=0, neginf=0)
    sizes = np.abs(inputs).mean(axis=0)
    return 1 / np.maximum(sizes / sizes.max(), 1 / _MOST_GAIN) if sizes.any() else np.ones(layout.inputs)


def first_weights(
    layout: Layout, config: NetworkConfig, count: int, rng: np.random.Generator, observations: np.ndarray | None = None
) -> np.ndarray:
    """Return random weights for `count` networks. `observations`, from the starts of episodes, balance the inputs."""
    limits = []
    for layer, (fan_in, size) in enumerate(itertools.pairwise(layout.sizes)):
        rectified = layer < len(layout.hidden) and layout.activation == "relu"
        limit = np.sqrt((1 + rectified) / fan_in) if config.init in ("scaled", "balanced") else 1.0
        gains = np.ones(fan_in)
        if layer == 0 and config.init == "balanced" and observations is not None:
            gains[: layout.inputs] = _balancing_gains(layout, observations.reshape(-1, layout.inputs))
        if layer == 0:
            gains[layout.inputs :] = _MEMORY_GAIN
        limits.append(np.tile(limit * np.append(gains, config.init_bias), size))
    shape, normal = (count, layout.weight_count), config.init in ("normal", "balanced")
    draws = rng.standard_normal(shape, np.float32) if normal else 2 * rng.random(shape, np.float32) - 1
    return draws * (config.init_scale * np.concatenate(limits)).astype(np.float32)


def ranking(fitness: np.ndarray) -> np.ndarray:
    """Return the indices from best to worst. Equal values keep their order."""
    return np.argsort(-fitness, kind="stable")


def draw_entrants(config: GASettings, candidates: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw the ranks that compete to be each parent of each child, as (count, 2, entrants). Rank 0 is the best."""
    if config.selection == "tournament":
        return rng.integers(candidates, size=(count, 2, config.tournament_size))
    eligible = max(round(config.parent_share * candidates), 1) if config.selection == "truncation" else 1
    return rng.integers(eligible, size=(count, 2, 1))


def winners(entrants: np.ndarray) -> np.ndarray:
    """Return the best rank of each draw of entrants, as (count, 2)."""
    return np.ascontiguousarray(entrants.T).min(axis=0).T.copy()  # NumPy is slow along a short last axis


def cross(fitter: np.ndarray, other: np.ndarray, bias: float, rng: np.random.Generator) -> np.ndarray:
    """Return children that have each gene from the fitter parent with probability `bias`, and else from the other."""
    chosen = rng.random(fitter.shape, np.float32) < bias
    # By bits: `np.where` branches on each gene, and a random mask makes that several times slower.
    first, second = (parent.view(f"i{parent.itemsize}") for parent in (fitter, other))
    return ((first ^ second) * chosen ^ second).view(fitter.dtype)


def mutate(weights: np.ndarray, config: GASettings, rng: np.random.Generator) -> np.ndarray:
    """Return a mutated copy of the weights."""
    strength = config.mutation_strength
    if config.mutation == "blend":
        fresh = strength * (2 * rng.random(weights.shape, np.float32) - 1)
        return weights + config.mutation_rate * (fresh - weights)
    chosen = np.flatnonzero(rng.random(weights.shape, np.float32) < config.mutation_rate)
    noise = rng.standard_normal(len(chosen)) if config.mutation == "normal" else rng.uniform(-1, 1, len(chosen))
    mutated = weights.copy()
    mutated.reshape(-1)[chosen] += strength * noise
    return mutated
