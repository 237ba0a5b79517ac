"""The update of CMA-ES, against the library's own."""

import tracemalloc

import cmaes
import numpy as np
import pytest

from trainers.evolution.cma_update import cap_learning_rate, update

either_form = pytest.mark.parametrize("kind", [cmaes.CMA, cmaes.SepCMA])


def sample(search, rng):
    noise, shape = rng.standard_normal((search.population_size, search.dim)), search._eigen_decomposition()
    return search.mean + search._sigma * (noise * shape if search._C.ndim == 1 else (noise * shape[1]) @ shape[0].T)


@either_form
@pytest.mark.parametrize(("size", "population"), [(5, 6), (74, 15), (74, 95), (30, 120)])
def test_it_equals_the_librarys(kind, size, population):
    ours, theirs = (kind(np.full(size, 9.0), 0.5, population_size=population) for _ in range(2))
    cap_learning_rate(ours)
    rng = np.random.default_rng(0)
    for _ in range(25):
        samples = sample(theirs, rng)
        costs = np.abs(samples).sum(axis=1).round()  # with ties
        update(ours, samples, costs)
        theirs.tell(list(zip(samples, costs, strict=True)))
        for name in ("_mean", "_sigma", "_C", "_pc", "_p_sigma", "_g"):
            assert np.array_equal(getattr(ours, name), getattr(theirs, name)), name


@either_form
@pytest.mark.parametrize("size", [4, 20])
def test_a_large_population_converges_and_stays_finite(kind, size):
    search, rng = kind(np.zeros(size), 0.5, population_size=2047), np.random.default_rng(0)
    cap_learning_rate(search)
    for generation in range(400):
        samples = sample(search, rng)
        update(search, samples, ((samples - 1) ** 2).sum(axis=1))
        assert generation > 20 or (search._C if kind is cmaes.SepCMA else np.diag(search._C)).min() > 0
    assert search.mean == pytest.approx(1) and np.isfinite(sample(search, rng)).all()


def test_memory_is_a_few_copies_of_the_samples():
    search, rng = cmaes.CMA(np.zeros(200), 0.5, population_size=1023), np.random.default_rng(0)
    samples = sample(search, rng)
    update(search, samples, samples[:, 0])  # compiles
    tracemalloc.start()
    update(search, samples, samples[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * samples.nbytes
