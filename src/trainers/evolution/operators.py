"""The parts of a genetic algorithm, each for a whole population at once."""

import itertools

import numpy as np

from trainers.config import GAConfig, NetworkConfig
from trainers.networks.layout import Layout


def first_weights(layout: Layout, config: NetworkConfig, count: int, rng: np.random.Generator) -> np.ndarray:
    limits = []
    for layer, (fan_in, size) in enumerate(itertools.pairwise(layout.sizes)):
        rectified = layer < len(layout.hidden) and layout.activation == "relu"
        limit = np.sqrt((1 + rectified) / fan_in) if config.init == "scaled" else 1.0
        limits.append(np.tile(np.append(np.full(fan_in, limit), limit * config.init_bias), size))
    shape = (count, layout.weight_count)
    draws = rng.standard_normal(shape, np.float32) if config.init == "normal" else 2 * rng.random(shape, np.float32) - 1
    return draws * (config.init_scale * np.concatenate(limits)).astype(np.float32)


def ranking(fitness: np.ndarray) -> np.ndarray:
    """Indices from best to worst; equals keep their order."""
    return np.argsort(-fitness, kind="stable")


def select_ranks(config: GAConfig, candidates: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 2) parents as ranks, where 0 is the best."""
    if config.selection == "tournament":
        ranks = rng.integers(candidates, size=(count, 2, config.tournament_size)).min(axis=2)
    else:
        eligible = max(round(config.parent_share * candidates), 1) if config.selection == "truncation" else 1
        ranks = rng.integers(eligible, size=(count, 2))
    return ranks


def cross(fitter: np.ndarray, other: np.ndarray, bias: float, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(fitter.shape, np.float32) < bias, fitter, other)


def mutate(weights: np.ndarray, config: GAConfig, rng: np.random.Generator) -> np.ndarray:
    strength = config.mutation_strength
    if config.mutation == "blend":
        fresh = strength * (2 * rng.random(weights.shape, np.float32) - 1)
        return weights + config.mutation_rate * (fresh - weights)
    chosen = np.flatnonzero(rng.random(weights.shape, np.float32) < config.mutation_rate)
    noise = rng.standard_normal(len(chosen)) if config.mutation == "normal" else rng.uniform(-1, 1, len(chosen))
    mutated = weights.copy()
    mutated.reshape(-1)[chosen] += strength * noise
    return mutated
