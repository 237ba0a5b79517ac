"""What every id promises, on both engines and under any options."""

import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import given
from hypothesis import strategies as st
from support import FIGURE8, HIGHWAY, RANDOM, parked, python, sized

import neurocar_env
from neurocar_base.observations import copy_of
from neurocar_base.simd.threads import thread_limit

SENSORS = ["distance", "proximity", "hit", "speed", "velocity", "steering", "yaw_rate", "lookahead"]
every_id = pytest.mark.parametrize("env_id", neurocar_env.IDS)
option_mixes = st.fixed_dictionaries(
    {"pool_size": st.just(3)},
    optional={
        "observe": st.lists(st.sampled_from(SENSORS), min_size=1, unique=True),
        "rays": st.lists(st.floats(-180, 180), min_size=1, max_size=20),
        "ray_range": st.floats(3, 120),
        "actions": st.sampled_from(["continuous", "gas", "opposed", "buttons", "discrete"]),
        "reward": st.sampled_from(["lap", "checkpoints", "distance"]),
        "action_repeat": st.integers(1, 5),
        "crash_penalty": st.floats(0, 50),
        "stall_penalty": st.floats(0, 50),
        "action_delay": st.integers(0, 7),
        "sensor_noise": st.floats(0, 0.3),
        "car_ranges": st.sampled_from([{"grip": [0.5, 1.5], "mass": [500, 3000]}, {"max_steering": [0.2, 0.9]}]),
        "traffic": st.floats(0, 2.5),
        "pixels": st.sampled_from([{}, {"image_size": 10, "image_grey": True}, {"image_size": [40, 60]}]),
        "mirror": st.sampled_from([False, True, "both"]),
        "reverse": st.booleans(),
        "random_start": st.booleans(),
        "laps": st.sampled_from([1, None]),
        "time_limit": st.floats(0.5, 6),
        "stall_steps": st.sampled_from([5, 70, None]),
        "track_width": st.floats(9, 20),
        "split": st.sampled_from(["train", "validation", "test"]),
        "car": st.sampled_from(
            [{"top_speed": 90, "drive_force": 2e4, "grip": 2}, {"length": 3, "width": 1.2, "mass": 400}]
        ),
    },
)


def fitted(env_id, mix):
    """The options of a mix that this id takes."""
    options = {name: value for name, value in mix.items() if name != "traffic" or env_id == HIGHWAY}
    if "F1Tenth" in env_id:  # these suit only a full-size car
        options = {name: value for name, value in options.items() if name not in ("car", "car_ranges", "track_width")}
    if "pixels" in options:
        options |= {"observe": [*options.get("observe", ["speed"]), "pixels"], **options.pop("pixels")}
    return options


def checked(env):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)


def assert_engines_agree(env_id, count, steps, mode="NextStep", seed=3, **options):
    """Step the batch beside a SyncVectorEnv of pymunk cars. Returns how the episodes ended."""
    batch = gym.make_vec(env_id, count, autoreset_mode=mode, **options)
    sync = gym.make_vec(env_id, count, "sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert (batch.observation_space, batch.action_space) == (sync.observation_space, sync.action_space)
    assert_close(batch.reset(seed=seed), sync.reset(seed=seed))
    driver, endings = neurocar_env.RuleBasedDriver(batch), []
    batch.action_space.seed(seed)
    for step in range(steps):
        actions = driver()
        if step % 50 == 0:
            wild = batch.action_space.sample()
        actions[1::2] = wild[1::2]
        ours = observations, _, terminated, truncated, info = batch.step(actions)
        assert_close(ours, sync.step(actions))
        assert observations in batch.observation_space
        np.testing.assert_allclose(batch.unwrapped.pose, [env.unwrapped.pose for env in sync.envs], rtol=0, atol=1e-6)
        ended, last = terminated | truncated, info.get("final_info", info)
        endings += [
            "lap" if last["is_success"][i] else "crash" if last["crashed"][i] else "other"
            for i in np.flatnonzero(ended)
        ]
        if mode == "Disabled" and ended.any():
            assert_close(batch.reset(options={"reset_mask": ended}), sync.reset(options={"reset_mask": ended}))
    return endings


def assert_close(ours, theirs):
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        assert_close(tuple(ours[key] for key in theirs), tuple(theirs.values()))
    elif ours is None or theirs is None:
        assert ours is theirs
    elif isinstance(ours, tuple) or ours.dtype == object:
        for pair in zip(ours, theirs, strict=True):
            assert_close(*pair)
    elif ours.dtype == np.uint8:  # a picture, in which rounding can tip a pixel
        assert ours.shape == theirs.shape and (ours != theirs).mean() < 0.01
    else:
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert np.abs(ours.astype(float) - theirs).max() <= (1e-4 if ours.dtype == np.float32 else 1e-6)


@every_id
def test_gymnasium_checker_has_no_complaint(env_id):
    checked(gym.make(env_id))


@every_id
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_batch_matches_sync_over_pymunk(env_id, mode):
    assert "crash" in assert_engines_agree(env_id, 6, 320, mode, random_start=True, max_episode_steps=150, pool_size=4)


@given(st.sampled_from(list(neurocar_env.IDS)), option_mixes)
def test_any_mix_of_options_keeps_the_contract(env_id, mix):
    options = fitted(env_id, mix)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id, **options).unwrapped, skip_render_check=True)
    assert_engines_agree(env_id, 4, 120, **options)


@given(st.sampled_from(list(neurocar_env.IDS)), option_mixes)
def test_any_mix_of_options_repeats_in_any_batch_and_from_a_state(env_id, mix):
    few, many, restored = (gym.make_vec(env_id, count, **fitted(env_id, mix)) for count in (2, 37, 2))
    few.reset(seed=35), many.reset(seed=0), many.action_space.seed(0), restored.reset()
    for step in range(60):
        if step == 20:
            restored.unwrapped.set_state(few.unwrapped.get_state())
        actions = many.action_space.sample()
        (observations, *results, _), again = few.step(actions[35:]), restored.step(actions[35:])
        among_many = many.step(actions)
        assert data_equivalence(observations, copy_of(among_many[0], slice(35, None)), exact=True)
        assert np.array_equal(results, np.array(among_many[1:4])[:, 35:])
        assert step < 20 or data_equivalence((observations, *results), again[:4], exact=True)


def test_engines_agree_over_laps_crashes_and_stalls():
    endings = assert_engines_agree(FIGURE8, sized(12, 128), sized(1100, 3300), random_start=True)
    assert set(endings) == {"lap", "crash", "other"}
    assert len(endings) >= sized(30, 1000)


def trajectory(env, steps=150, seed=5):
    """The first car's results, under fixed actions."""
    is_batch, rng = hasattr(env, "num_envs"), np.random.default_rng(0)
    rows = [env.reset(seed=seed)[0]] if seed is not None else []
    for _ in range(steps):
        action = rng.uniform([-0.3, 0], [0.3, 1]).astype(np.float32)
        observation, reward, *_ = env.step(np.tile(action, (env.num_envs, 1)) if is_batch else action)
        rows.append(np.append(observation[0], reward[0]) if is_batch else np.append(observation, reward))
    return b"".join(np.atleast_2d(row)[0].tobytes() for row in rows)


@every_id
def test_results_depend_on_neither_batch_size_nor_threads(env_id):
    found = set()
    for count, threads in [(1, 1), (17, 1), (2000, 1), (2000, 2)]:
        with thread_limit(threads):
            found.add(trajectory(gym.make_vec(env_id, count, random_start=True, pool_size=5)))
    assert len(found) == 1


def test_a_car_does_not_depend_on_its_place_in_the_batch():
    env = gym.make_vec(RANDOM, 1500, random_start=True, pool_size=5)
    env.reset(seed=[7] * 1500)
    for _ in range(200):
        observations, *_ = env.step(np.tile(np.float32([0.05, 1]), (1500, 1)))
        assert (observations == observations[0]).all()


@every_id
def test_a_seed_repeats_in_a_used_env_and_with_rendering(env_id):
    env = gym.make(env_id, random_start=True, pool_size=5, render_mode="rgb_array")
    first = trajectory(env)
    env.render()
    assert trajectory(env, seed=6) != first
    assert trajectory(env) == first == trajectory(gym.make(env_id, random_start=True, pool_size=5))


def test_unseeded_resets_vary():
    envs = [gym.make(FIGURE8, random_start=True) for _ in range(2)]
    assert len({env.reset()[0].tobytes() for env in envs * 3}) == 6


@pytest.mark.parametrize("make", [gym.make, lambda *args, **options: gym.make_vec(*args, 3, **options)])
@every_id
def test_copies_carry_on_exactly(env_id, make):
    options = {"random_start": True, "pool_size": 4, "render_mode": "rgb_array"}
    env, restored = make(env_id, **options), make(env_id, **options)
    trajectory(env, steps=40)
    env.render()
    restored.reset()
    restored.unwrapped.set_state(env.unwrapped.get_state())
    copies = [restored, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    assert (
        len(
            {
                trajectory(one, 300, seed=None) + trajectory(one, 5, seed=None) + one.reset()[0].tobytes()
                for one in [env, *copies]
            }
        )
        == 1
    )


@pytest.mark.slow
def test_a_slide_carries_on_in_a_new_process(tmp_path):
    env = gym.make(FIGURE8, track_width=60, track_scale=8, stall_steps=None, observe=["velocity", "yaw_rate"])
    env.reset(seed=0)
    for step in range(130):
        observation, *_ = env.step([step > 100, 1 if step < 115 else -1])
    assert abs(observation[1]) > 0.02, "the car should be sliding"
    (tmp_path / "env").write_bytes(pickle.dumps(env))
    carry_on = "[env.step([0.8, 0.3])[0].tolist() for _ in range(1000)]"
    there = python(
        f"import pickle, sys; env = pickle.load(open(sys.argv[1], 'rb')); print({carry_on})", tmp_path / "env"
    )
    assert there == str([env.step([0.8, 0.3])[0].tolist() for _ in range(1000)])


def test_a_seed_repeats_in_a_new_process():
    code = f"""import gymnasium as gym
print(gym.make('neurocar_env:{RANDOM}', random_start=True, pool_size=3).reset(seed=9)[0].tolist())"""
    assert python(code) == str(gym.make(RANDOM, random_start=True, pool_size=3).reset(seed=9)[0].tolist())


def test_finished_cars_park_until_their_mask_is_reset():
    env = parked(count=20)
    env.reset(seed=0)
    actions = np.float32([[1, 1]] * 10 + [[0, 0.05]] * 10)
    while not (ended := env.step(actions))[2].any():
        pass
    again = env.step(actions)
    assert (again[0][:10] == ended[0][:10]).all()
    assert again[2].tolist() == again[4]["crashed"].tolist() == ended[2].tolist() == [True] * 10 + [False] * 10
    assert not again[1][:10].any() and again[1][10:].all()
    options = {"reset_mask": np.arange(20) < 5}
    observations, _ = env.reset(options=options)
    assert "reset_mask" in options and (observations[5:] == again[0][5:]).all()
    assert env.step(actions)[2].tolist() == [False] * 5 + [True] * 5 + [False] * 10


def test_a_single_car_repeats_its_ending():
    env = gym.make(FIGURE8, stall_steps=2)
    env.reset()
    assert [env.step([0, 0])[1:4] for _ in range(3)] == [(0, False, False), (0, True, False), (0, True, False)]


@pytest.mark.slow
def test_a_forked_async_env_works_after_a_threaded_step():
    code = """
import multiprocessing, gymnasium as gym, neurocar_env
def step_many():
    env = gym.make_vec("NeuroCar-Figure8-v0", 4096)
    env.reset(seed=0)
    for _ in range(10):
        env.step(env.action_space.sample())
step_many()
forked = gym.make_vec("NeuroCar-Figure8-v0", 2, "async", vector_kwargs={"context": "fork"})
forked.reset(seed=0)
child = multiprocessing.get_context("fork").Process(target=step_many)
child.start(), child.join()
print(forked.step(forked.action_space.sample())[0].shape, child.exitcode)
forked.close()
"""
    assert python(code) == "(2, 6) 0"
