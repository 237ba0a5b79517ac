"""A run's config.toml repeats it, also where the clock or a resume decided its course."""

import importlib.util

import pytest
from support import FIGURE8, fingerprint, sampled

from trainers import RunFolder, Training, train

MARKED = {"env.random_start": True, "env.time_limit": 5, "evaluation.validations": 4, "population": 12}


def needs(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"needs {module}")


def assert_repeats(folder, **budget):
    again = folder.with_name(f"{folder.name}-again")
    train(config=RunFolder(folder).read_config(), out=again, **budget)
    assert fingerprint(again) == fingerprint(folder)
    return again


BUDGETS = [
    [{"generations": 6}, {"generations": 12}, {"generations": 30}],
    [{"max_steps": 8000}, {"max_steps": 40_000}],
    [{"generations": 6}, {"max_steps": 40_000}],
]


@pytest.mark.parametrize("budgets", BUDGETS)
def test_a_run_that_was_resumed_to_larger_budgets_repeats(tmp_path, budgets):
    train(FIGURE8, MARKED, out=tmp_path / "run", **budgets[0])
    assert RunFolder(tmp_path / "run").read_config().pace is None
    for budget in budgets[1:]:
        train(resume=tmp_path / "run", **budget)
    assert_repeats(assert_repeats(tmp_path / "run"))


@pytest.mark.parametrize("stop", sampled(range(1, 10), quick=3))
def test_a_stop_between_marks_changes_nothing(tmp_path, stop):
    train(FIGURE8, MARKED, generations=10, out=tmp_path / "whole")
    with Training(FIGURE8, out=tmp_path / "halves", settings={**MARKED, "generations": 10}) as training:
        while len(training.history) < stop:
            training.advance()
        training.finish()
    train(resume=tmp_path / "halves")
    assert fingerprint(tmp_path / "halves") == fingerprint(tmp_path / "whole")


def test_evolution_on_a_clock_repeats_by_its_generations_and_another_seed_does_not_follow_it(tmp_path):
    generations = train(FIGURE8, MARKED, max_seconds=0.05, out=tmp_path / "run").generations
    assert_repeats(tmp_path / "run", generations=generations)
    train(config=RunFolder(tmp_path / "run").read_config(), seed=1, generations=2, out=tmp_path / "other")
    assert RunFolder(tmp_path / "other").read_config().pace is None


@needs("stable_baselines3")
@pytest.mark.parametrize(("algo", "marks"), sampled([("ppo", None), ("ppo", 5), ("sac", None), ("dqn", 5)], quick=2))
def test_rl_on_a_clock_repeats_by_its_generations(tmp_path, algo, marks):
    settings = {"evaluation.validations": marks, f"{algo}.final_learning_rate": 1e-5, "env.time_limit": 5}
    generations = train(FIGURE8, settings, algo=algo, max_seconds=1, out=tmp_path / "run").generations
    assert_repeats(tmp_path / "run", generations=generations)


@needs("tensorboard")
def test_tensorboard_drops_the_generations_that_are_played_again(tmp_path):
    from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator

    def kill(row):
        if row.generation == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(FIGURE8, population=8, generations=6, tensorboard=True, out=tmp_path, on_generation=kill)
    steps = [row.env_steps for row in train(resume=tmp_path).history]
    events = event_accumulator.EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("eval/mean_reward")] == steps
    events = plugin_event_accumulator.EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.step for event in events.Tensors("eval/mean_reward")] == steps
