import random

import numpy as np
import pytest
from gymnasium import spaces

from trainers import CMAES, ES, GA, NEAT, Champion, Layout, TrainConfig

LAYOUT = Layout.for_spaces(spaces.Box(-1, 1, (2,)), spaces.Box(-1, 1, (1,)), hidden=[3])
INPUTS = np.random.default_rng(0).uniform(-1, 1, (16, 2))
every_optimiser = pytest.mark.parametrize("kind", [GA, ES, CMAES, NEAT])


def make(kind, **settings):
    return kind(LAYOUT, TrainConfig().updated({"population": 40, **settings}))


def fit(population):
    target = np.tanh(INPUTS @ [[2], [-1]] + 0.5)
    return np.array(
        [-np.mean((Champion(population.networks.take([row]))(INPUTS) - target) ** 2) for row in range(len(population))]
    )


def evolve(optimiser, generations):
    scores = []
    for _ in range(generations):
        scores.append(fit(optimiser.ask()))
        optimiser.tell(scores[-1])
    return np.array(scores)


@every_optimiser
def test_higher_fitness_wins(kind):
    scores = evolve(make(kind), 50)
    assert scores[-1].max() > max(scores[0].max() / 3, -0.02)


@every_optimiser
def test_interleaved_runs_repeat_and_leave_global_generators_alone(kind):
    states = random.getstate(), np.random.get_state()[1].tolist()
    first, second = make(kind, seed=0), make(kind, seed=1)
    together = np.array([[evolve(first, 1)[0], evolve(second, 1)[0]] for _ in range(4)])
    assert np.array_equal(together[:, 0], evolve(make(kind, seed=0), 4)) and not np.array_equal(
        together[:, 0], together[:, 1]
    )
    assert (random.getstate(), np.random.get_state()[1].tolist()) == states


@every_optimiser
def test_nan_ranks_last(kind):
    outcomes = []
    for worst in (np.nan, -np.inf):
        optimiser = make(kind)
        optimiser.tell(np.where(np.arange(40) % 3, fit(optimiser.ask()), worst))
        outcomes.append(fit(optimiser.ask()))
    optimiser.tell(np.full(40, np.nan))
    assert np.array_equal(*outcomes) and np.isfinite(fit(optimiser.ask())).all()


@every_optimiser
def test_misuse_is_explained(kind):
    optimiser = make(kind)
    with pytest.raises(ValueError, match="ask"):
        optimiser.tell([0])
    optimiser.ask()
    with pytest.raises(ValueError, match=r"expected \(40,\)"):
        optimiser.tell([0])


@pytest.mark.parametrize("kind", [GA, ES, NEAT])
def test_the_population_can_be_resized(kind):
    optimiser = make(kind)
    for size in (kind.least_population, 90, 7, kind.least_population, 30):
        optimiser.ask()
        optimiser.config = optimiser.config.updated({"population": size})
        evolve(optimiser, 1)
        assert len(optimiser.ask()) == len(set(optimiser.ask().ids)) == size


def bred(**ga):
    optimiser = make(GA, population=2000, ga=ga)
    before = optimiser.ask()
    optimiser.tell(np.arange(2000))  # a member's id is its fitness
    return before.networks.weights, optimiser.ask()


def test_the_default_ga_follows_its_recipe():
    old, new = bred()
    assert np.flatnonzero(new.elite).tolist() == [1997, 1998, 1999] and np.array_equal(
        new.networks.weights[new.elite], old[-3:]
    )
    (fitter, other), weights = new.parents[~new.elite].T, new.networks.weights[~new.elite]
    assert (fitter >= other).all() and (new.founders[~new.elite] == fitter).all()
    assert np.mean([fitter, other]) / 2000 == pytest.approx(2 / 3, abs=0.015), "the better of two"
    assert (weights == old[fitter]).mean() == pytest.approx(0.7 * 0.9, abs=0.015)
    assert (weights == old[other]).mean() == pytest.approx(0.3 * 0.9, abs=0.015)


@pytest.mark.parametrize(("mutation", "spread"), [("normal", 0.35), ("uniform", 0.35 / np.sqrt(3))])
def test_mutation_has_its_rate_and_size(mutation, spread):
    old, new = bred(selection="best", crossover_share=0, elites=0, mutation=mutation)
    change = new.networks.weights - old[-1]
    assert (change != 0).mean() == pytest.approx(0.1, abs=0.01) and change[change != 0].std() == pytest.approx(
        spread, rel=0.05
    )


def test_blend_moves_every_weight_part_of_the_way():
    old, new = bred(selection="best", crossover_share=0, elites=0, mutation="blend", mutation_strength=1)
    fresh = (new.networks.weights - 0.9 * old[-1]) / 0.1
    assert np.abs(fresh).max() == pytest.approx(1, abs=1e-3) and fresh.std() == pytest.approx(1 / np.sqrt(3), rel=0.03)


def test_truncation_breeds_a_share_from_the_top():
    _, new = bred(selection="truncation", elites=0.1, crossover_share=0.4)
    assert new.elite.sum() == 200 and (new.parents[:, 1] >= 0).sum() == 800 and new.parents[~new.elite, 0].min() >= 1600


def test_neat_grows_and_splits_into_species():
    optimiser = make(NEAT)
    evolve(optimiser, 25)
    population = optimiser.ask()
    assert len(population.families()) > 1 and any(len(population.networks.graph(row).biases) > 1 for row in range(40))


@pytest.mark.parametrize(
    ("seen", "gains"),
    [([[2, -1], [-2, 1]], [1, 2]), ([[0, 0.5]], [5, 1]), ([[0, 0]], [1, 1]), ([[np.nan, 1], [np.inf, 1]], [5, 1])],
)
def test_balanced_first_weights_make_up_for_small_inputs(seen, gains):
    optimiser = make(GA, population=4000)
    optimiser.first_observations = np.array(seen)
    hidden, output = np.split(optimiser.ask().networks.weights.std(axis=0), [9])
    assert np.allclose(hidden.reshape(3, 3), np.array([*gains, 0.3]) / np.sqrt(2), rtol=0.05)
    assert np.allclose(output, np.array([1, 1, 1, 0.3]) / np.sqrt(3), rtol=0.05)
