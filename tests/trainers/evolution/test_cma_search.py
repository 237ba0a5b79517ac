"""The search of CMA-ES, against the `cmaes` library."""

import concurrent.futures
import tracemalloc

import cmaes
import numpy as np
import pytest
from support import sized
from threadpoolctl import threadpool_info, threadpool_limits

from trainers.evolution.cma_search import Search

either_form = pytest.mark.parametrize("diagonal", [False, True])


@either_form
@pytest.mark.parametrize(("size", "population"), [(5, 6), (74, 15), (74, 95), (30, 120)])
def test_it_equals_the_librarys(diagonal, size, population):
    start, rng = np.full(size, 9.0), np.random.default_rng(0)
    ours = Search.around(start, 0.5, diagonal)
    theirs = (cmaes.SepCMA if diagonal else cmaes.CMA)(start.copy(), 0.5, population_size=population)
    for generation in range(25):
        samples = ours.sample(rng.standard_normal((population, size)))
        costs = np.abs(samples).sum(axis=1).round()  # with ties
        ours.update(samples, costs)
        with threadpool_limits(1):
            theirs.tell(list(zip(samples, costs, strict=True)))
            theirs.reseed_rng(generation)
            expected = theirs.ask()
        assert np.array_equal(ours.mean, theirs.mean)
        # The same noise gives the same sample only with the same step size, axes and scales.
        noise = np.random.RandomState(generation).standard_normal((1, size))
        np.testing.assert_allclose(ours.sample(noise)[0], expected, rtol=0, atol=1e-13)


@either_form
@pytest.mark.parametrize("size", sized([4], [4, 20], [4, 20]))
def test_a_large_population_converges_and_stays_finite(diagonal, size):
    search, rng = Search.around(np.zeros(size), 0.5, diagonal), np.random.default_rng(0)
    for generation in range(400):
        samples = search.sample(rng.standard_normal((2047, size)))
        search.update(samples, ((samples - 1) ** 2).sum(axis=1))
        assert generation > 20 or (search.covariance if diagonal else np.diag(search.covariance)).min() > 0
    assert search.mean == pytest.approx(1) and np.isfinite(search.sample(np.ones((1, size)))).all()


def test_memory_is_a_few_copies_of_the_samples():
    search = Search.around(np.zeros(200), 0.5, diagonal=False)
    samples = search.sample(np.random.default_rng(0).standard_normal((1023, 200)))
    search.update(samples, samples[:, 0])  # compiles
    tracemalloc.start()
    search.update(samples, samples[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * samples.nbytes


def test_searches_in_threads_leave_the_number_of_blas_threads_alone():
    def sample(_):
        search = Search.around(np.zeros(60), 0.5, diagonal=False)
        for _ in range(100):
            search.sample(np.ones((200, 60)))

    with threadpool_limits(2, "blas"), concurrent.futures.ThreadPoolExecutor(3) as pool:
        before = threadpool_info()
        list(pool.map(sample, range(3)))
        assert threadpool_info() == before
