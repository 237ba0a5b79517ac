"""Runs in several threads of one process give their solo results, and leave the process as it was."""

import concurrent.futures
import gc
import random
import sys
import threading

import numpy as np
import pytest
from support import FIGURE8

import trainers
from neurocar_base.simd import threads
from neurocar_base.simd.threads import thread_count, thread_limit


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(before)


def trained(seed, settings):
    result = trainers.train(FIGURE8, settings, seed=seed)
    arrays = result.champion.network.arrays().values()
    return [repr(row._replace(seconds=0)) for row in result.history], [array.tobytes() for array in arrays]


def process_state():
    state = [random.getstate(), np.random.get_state()[1].tolist(), gc.isenabled(), thread_count()]
    if torch := sys.modules.get("torch"):
        state += [torch.get_rng_state().tolist(), torch.get_num_threads()]
    return state


def check_together(*runs):
    alone = list(map(trained, range(len(runs)), runs))
    before = process_state()
    with concurrent.futures.ThreadPoolExecutor(len(runs)) as pool:
        assert list(pool.map(trained, range(len(runs)), runs)) == alone
    assert process_state() == before


@pytest.mark.parametrize("algo", ["ga", "cma", "neat"])
def test_evolution(algo):
    check_together(*({"algo": algo, "generations": 6, "population": 60, "threads": count} for count in (1, 1, 2)))


@pytest.mark.parametrize("algo", ["ppo", "sac", "dqn"])
def test_rl(algo):
    pytest.importorskip("stable_baselines3")
    settings = {"algo": algo, "max_steps": 8000 if algo == "ppo" else 2600, f"{algo}.action_repeat": 1}
    settings |= {f"{algo}.round_steps": 500, "env.time_limit": 2, "env.actions": "gas" if algo == "sac" else "discrete"}
    check_together(settings, settings, {"algo": "neat", "generations": 6})


def test_neat_shares_no_generator_with_a_thread_that_draws():
    settings, drawn, done = {"algo": "neat", "generations": 4}, [], threading.Event()
    alone = trained(0, settings)
    random.seed(0)

    def draw():
        while not done.wait(1e-4):
            drawn.append(random.random())

    (thread := threading.Thread(target=draw)).start()
    try:
        assert trained(0, settings) == alone
    finally:
        done.set()
        thread.join()
    expected = random.Random(0)
    assert drawn == [expected.random() for _ in drawn]


def test_a_limit_holds_for_its_block_and_its_thread_only(monkeypatch):
    monkeypatch.setattr(threads, "_MOST_THREADS", 8)
    before = thread_count()
    with thread_limit(5), concurrent.futures.ThreadPoolExecutor(1) as pool:
        assert thread_count() == 5 and pool.submit(thread_count).result() == before
        for asked, given in [(None, 5), (7, 7), (99, 8)]:
            with thread_limit(asked):
                assert thread_count() == given
    assert thread_count() == before


@pytest.mark.parametrize("first_to_close", [0, 1])
def test_overlapping_runs_each_have_their_own_limit(monkeypatch, first_to_close):
    monkeypatch.setattr(threads, "_MOST_THREADS", 8)
    seen, before = set(), thread_count()
    monkeypatch.setattr("trainers.evaluation.compiled.thread_count", lambda: seen.add(thread_count()) or 1)
    runs = [(trainers.Training(FIGURE8, settings={"threads": count, "population": 8}), count) for count in (3, 5)]
    for closing in (first_to_close, 0):
        for run, count in runs:
            seen.clear()
            while not run.advance():
                pass
            assert seen == {count} and thread_count() == before
        runs.pop(closing)[0].__exit__()
    assert thread_count() == before
