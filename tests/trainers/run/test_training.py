import functools

import gymnasium as gym
import numpy as np
import pytest
from support import FIGURE8, fingerprint, python, sized

import trainers
from trainers import EnvDescription, RunFolder, TrainConfig, Training, train

ALGOS = ["ga", "es", "cma", "neat"]
VARIED = EnvDescription(FIGURE8, {"random_start": True, "time_limit": 8})


@pytest.mark.parametrize("algo", ALGOS)
def test_every_algorithm_laps_the_figure_eight(algo):
    result = train(FIGURE8, algo=algo, generations=300, stop_on_success=True)
    assert (
        result.champion.about["confirmed"]["success_rate"] == 1
        and result.first_success.generation == result.generations
    )
    assert [0, *(row.env_steps for row in result.history)][-2] < result.first_success.env_steps <= result.env_steps


@pytest.mark.parametrize("algo", ALGOS)
def test_every_algorithm_solves_cartpole(algo):
    champion = train("CartPole-v1", algo=algo, population=40, generations=100, stop_on_success=True).champion
    assert np.mean([trainers.play(champion, gym.make("CartPole-v1"), seed).total_reward for seed in range(10)]) >= 475


def test_the_default_recipe_finds_a_lap_early_and_never_gets_worse():
    results = [train(FIGURE8, seed=seed, generations=60, stop_on_success=True) for seed in range(sized(7, 20, 20))]
    assert np.median([result.first_success.generation for result in results]) <= 20
    assert all((np.diff([row.best_return for row in result.history]) >= 0).all() for result in results)


@pytest.mark.slow
def test_balanced_first_weights_lap_in_fewer_generations_than_plain_ones():
    def generations(init):
        runs = (train(FIGURE8, {"network.init": init}, seed=seed, stop_on_success=True) for seed in range(30))
        return np.mean([run.generations for run in runs])

    assert generations("balanced") < 0.7 * generations("normal")


def test_training_and_validation_spaces_that_differ_are_named():
    with pytest.raises(ValueError, match=r"group 1 has the spaces.*\(3,\).*\(6,\)"):
        train(VARIED, groups=[{"rays": [0, 45]}], generations=1)


def test_trainers_know_nothing_of_cars_and_still_find_the_shipped_champions():
    code = """import sys, trainers; trainers.train('CartPole-v1', generations=1, population=4)
trainers.load_champion('racer')
print([m for m in sys.modules if m.split('.')[0] in ('neurocar', 'neurocar_env', 'pygame', 'pymunk')])"""
    assert python(code) == "[]"


def test_any_autoreset_mode_or_engine_gives_the_same_returns():
    makers = [
        functools.partial(gym.make_vec, FIGURE8, **how)
        for how in ({"autoreset_mode": "Disabled"}, {}, {"vectorization_mode": "sync"})
    ]
    histories = [train(make, generations=2, population=sized(6, 20, 20)).history for make in makers]
    for history in histories[1:]:
        assert [(row.env_steps, row.mean_return) for row in history] == [
            (row.env_steps, pytest.approx(row.mean_return)) for row in histories[0]
        ]


def test_a_native_env_that_refuses_seed_lists_is_explained():
    with pytest.raises(ValueError, match="vectorization_mode='sync'"):
        train(functools.partial(gym.make_vec, "CartPole-v1"), generations=1)


@pytest.mark.parametrize("algo", ALGOS)
@pytest.mark.parametrize("env", [FIGURE8, VARIED])
def test_resuming_changes_nothing(tmp_path, algo, env):
    settings = {"algo": algo, "population": sized(40, 600), "seed": 2}
    train(env, settings, generations=20, out=tmp_path / "whole")
    train(env, settings, generations=10, out=tmp_path / "halves", threads=1)
    train(env, generations=20, resume=tmp_path / "halves", threads=2)
    assert fingerprint(tmp_path / "whole") == fingerprint(tmp_path / "halves")
    assert list(RunFolder(tmp_path / "halves").hall_of_fame()) == [1, 5, 10, 15, 20]


def test_a_step_budget_is_kept_and_a_resume_repeats_the_cut_generation(tmp_path):
    result = train(FIGURE8, max_steps=200_000, out=tmp_path / "cut")
    assert result.history[-1].env_steps <= 200_000 <= result.env_steps < 200_000 + 256
    train(FIGURE8, generations=12, max_steps=None, resume=tmp_path / "cut")
    train(FIGURE8, generations=12, out=tmp_path / "whole")
    assert fingerprint(tmp_path / "cut") == fingerprint(tmp_path / "whole")
    assert train(FIGURE8, max_steps=10).champion is not None


def test_live_changes_are_recorded_so_that_the_config_repeats_the_run(tmp_path, trained_run):
    edits = {
        2: {"set": {"ga.mutation_rate": 0.5, "population": 33}},
        3: {"cut_at": 40},
        5: {"new_population": True},
        7: {"start_from": str(trained_run)},
    }
    with Training(FIGURE8, TrainConfig(generations=9, population=50), tmp_path / "live") as training:
        while not training.done:
            if training.advance(20) is None and (edit := edits.pop(training.learner.number, None)):
                training.change(**edit)
        with pytest.raises(ValueError, match="seed cannot change"):
            training.change(set={"seed": 1})
        result = training.finish()
    assert (
        len(training.learner.optimiser.ask()) == 33
        and result.history[6].best_return >= trainers.load_champion(trained_run).about["score"]
    )
    again = train(FIGURE8, RunFolder(tmp_path / "live").read_config())
    assert [row[3:] for row in again.history] == [row[3:] for row in result.history]


@pytest.mark.parametrize("algo", ALGOS)
def test_training_can_start_from_a_champion(trained_run, algo):
    result = train(FIGURE8, algo=algo, generations=2, population=10, start_from=str(trained_run))
    assert result.history[0].best_return > 100


@pytest.mark.parametrize(("env", "skips"), [(FIGURE8, True), (VARIED, False)])
def test_elites_skip_the_rerun_only_where_it_would_change_nothing(env, skips):
    rerun, kept = (train(env, {"ga.rerun_elites": again}, generations=6, population=30) for again in (True, False))
    assert [row[3:] for row in rerun.history] == [row[3:] for row in kept.history]
    assert (kept.env_steps < rerun.env_steps) is skips


def test_groups_drive_their_own_tracks_and_breed_together():
    groups = [{"track": "oval"}, {"track": "circuit"}]
    with Training(FIGURE8, TrainConfig(generations=1, population=41, groups=groups)) as training:
        training.run()
        assert [(group.env.track.name, group.env.num_envs) for group in training.generation().groups] == [
            ("oval", 21),
            ("circuit", 20),
        ]
        parents = training.learner.optimiser.ask().parents
        assert (parents[:, 0] % 2 != parents[:, 1] % 2).any()


def test_a_champion_that_fails_confirmation_gives_way_to_the_next(trained_run):
    good = trainers.load_champion(trained_run).network
    with Training(FIGURE8) as training:
        selection = training.selection
        selection.offer(trainers.Dense(good.layout, 0 * good.weights), 0, score=199.0, success_rate=1.0, generation=1)
        selection.offer(good, 0, score=120.0, success_rate=1.0, generation=2)
        assert selection.confirmed().about["generation"] == 2


@pytest.mark.parametrize(
    "damage", [lambda content: content[:-200], lambda content: content.replace(b'"format": 3', b'"format": 7')]
)
def test_a_bad_checkpoint_is_refused_and_left_alone(tmp_path, damage):
    train(FIGURE8, generations=2, population=10, out=tmp_path)
    (tmp_path / "checkpoint.npz").write_bytes(damage((tmp_path / "checkpoint.npz").read_bytes()))
    before = {file: file.read_bytes() for file in tmp_path.glob("[a-z]*.*")}
    with pytest.raises(ValueError, match=r"checkpoint\.npz"):
        train(FIGURE8, generations=4, resume=tmp_path)
    assert before == {file: file.read_bytes() for file in tmp_path.glob("[a-z]*.*")}


def test_a_folder_takes_one_run_and_one_writer(tmp_path):
    with Training(FIGURE8, TrainConfig(generations=1), tmp_path), pytest.raises(ValueError, match="another process"):
        train(FIGURE8, resume=tmp_path)
    with pytest.raises(ValueError, match="already holds a run"):
        train(FIGURE8, out=tmp_path)


def test_an_unknown_key_names_the_nearest():
    with pytest.raises(ValueError, match=r"'ga.elite'; did you mean 'ga.elites'"):
        train(FIGURE8, {"ga.elite": 1})


def test_the_interquartile_mean_keeps_runs_that_never_finish():
    assert (
        trainers.interquartile_mean([1, 2, 3, 4, 1000]).value
        == trainers.interquartile_mean([1, 2, 3, 4, np.inf]).value
        == 3
    )
    assert (
        trainers.interquartile_mean([1, 2, 3, 4, np.inf]).high
        == trainers.interquartile_mean([1, 2, 3, np.inf, np.inf]).value
        == np.inf
    )
