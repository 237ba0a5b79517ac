"""Environment steps, through each interface."""

import importlib.util
import time
import tracemalloc

import gymnasium as gym
import numpy as np
from timing import (
    at_random,
    cartpole,
    driving,
    millions,
    rate_row,
    rates_of,
    recorded_drive,
    replay,
    row,
    seeing,
    spread,
)

import neurocar_env
import trainers

FIGURE8, F1TENTH = "NeuroCar-Figure8-v0", "NeuroCar-F1Tenth-v0"


def sizes(_tracks):
    rate_row("`gym.make`", driving(None), at_random(gym.make("Pendulum-v1"), 500), "Pendulum")
    batches = {cars: driving(cars) for cars in (1, 64, 4096, 262_144)}
    for cars, batch in batches.items():
        rate_row(f"`gym.make_vec`, batch of {cars:,}", batch, cartpole(cars), "CartPole")
    rate_row("262,144 cars again", batches[262_144], batches[4096], "4,096 cars")
    tracemalloc.start()
    env = gym.make_vec(FIGURE8, 4096)
    env.reset(seed=0)
    env.step(env.action_space.sample())
    row("memory at its peak, 4,096 cars", f"{tracemalloc.get_traced_memory()[1] / 4096:.0f} bytes a car")
    tracemalloc.stop()


def worlds(tracks):
    base, single = driving(4096), driving(None)
    variants = {env_id: {"env_id": env_id} for env_id in neurocar_env.IDS if env_id not in (FIGURE8, F1TENTH)}
    variants |= {path.stem: {"track": path} for path in tracks}
    variants |= {
        "45 rays": {"rays": np.arange(45) * 8 - 176},
        "look-ahead added": {"observe": ["distance", "speed", "lookahead"]},
        "every sensor": {"observe": "distance,proximity,hit,speed,velocity,steering,yaw_rate,lookahead"},
        **{f"`{scheme}` actions": {"actions": scheme} for scheme in ("gas", "opposed", "buttons", "discrete")},
    }
    for name, options in variants.items():
        rates = rates_of(driving(4096, **options), base, driving(None, **options), single)
        alone = np.median(rates[2] / rates[3])
        ratios = f"{spread(rates[0] / rates[1], 'x')} the figure-eight; `gym.make`: {alone:.2f}x"
        row(f"{name}, 4,096 cars", millions(rates[0]), ratios)


EXPERIMENT = {
    "car_ranges": {"grip": [0.9, 1.3], "mass": [1000, 1400], "max_steering": [0.5, 0.6]},
    "sensor_noise": 0.02,
    "action_delay": 2,
    "crash_penalty": 10,
}


def options(_tracks):
    """Rates are of simulation steps."""
    base = driving(4096)
    for name, given in {
        "varied cars, noise, delay and a penalty": EXPERIMENT,
        "those and `action_repeat=3`": {**EXPERIMENT, "action_repeat": 3},
    }.items():
        rate_row(f"{name}, 4,096 cars", driving(4096, **given), base, "the defaults")
    highway = {"env_id": "NeuroCar-Highway-v0"}
    crowded = driving(4096, **highway, **EXPERIMENT, traffic=1.5)
    rate_row("the first on `Highway`, with `traffic=1.5`", crowded, driving(4096, **highway), "the defaults")
    small = {"image_size": 16, "image_grey": True}
    for name, given in {"96 x 96 x 3": {}, "16 x 16 grey": small}.items():
        rates = rates_of(seeing(**given), cartpole(4096))
        row(
            f"pixels, {name}, 256 cars on `Random`",
            millions(rates[0]),
            f"{spread(rates[0] / rates[1], 'x', '.4f')} CartPole",
        )


def racing(_tracks):
    """Rates are of learners' cars. In worlds, each follows the car ahead closely."""
    base = driving(4096)
    for name, given in {
        "worlds of four": {"cars": 4},
        "worlds of four, with `rivals`": {"cars": 4, "observe": "distance,speed,rivals"},
        "worlds of sixteen": {"cars": 16},
        "three opponents each": {"opponents": 3},
    }.items():
        rate_row(f"{name}, 4,096 cars", driving(4096, **given), base, "cars alone")


def lidar(tracks):
    """1,080 beams on `NeuroCar-F1Tenth-v0`: on its generated tracks, and on each ROS map that is given."""
    for track in ["small", *(path for path in tracks if path.suffix == ".yaml")]:
        name, given = getattr(track, "stem", track), {"track": track}
        for cars in (256, 4096):
            rates = rates_of(driving(cars, F1TENTH, **given), cartpole(4096), repeats=7)
            ratio = f"{spread(rates[0] / rates[1], 'x', '.4f')} CartPole"
            row(f"1,080 beams on `{name}`, {cars:,} cars", millions(rates[0]), ratio)
        pendulum = at_random(gym.make("Pendulum-v1"), 500)
        rate_row(f"1,080 beams on `{name}`, `gym.make`", driving(None, F1TENTH, **given), pendulum, "Pendulum")


def loading(tracks):
    def seconds(**options):
        start = time.perf_counter()
        gym.make_vec(FIGURE8, 64, **options).reset()
        return time.perf_counter() - start

    seconds()
    row("`Random` pool ready", f"{seconds(track='random', split='test'):.2f} s")
    for path in tracks:
        once, tenfold = seconds(track=path, mirror=True), seconds(track=path, track_scale=10, track_width=11)
        start = time.perf_counter()
        neurocar_env.reference_lap_time(path)
        row(f"{path.stem} ready; ten times as long", f"{once:.2f} s; {tenfold:.2f} s", f"{tenfold / once:.1f}x")
        row(f"{path.stem}'s reference lap", f"{time.perf_counter() - start:.1f} s")


def adapter(_tracks):
    if importlib.util.find_spec("stable_baselines3"):
        from stable_baselines3.common.vec_env import DummyVecEnv

        for cars in (1, 64, 4096):
            env = gym.make_vec(FIGURE8, cars, autoreset_mode="SameStep", random_start=True)
            actions, rewind = recorded_drive(env, cars)
            dummy = DummyVecEnv([lambda: gym.make("CartPole-v1")] * min(cars, 64))
            dummy.reset()
            peer = replay(dummy.step, np.zeros((50, dummy.num_envs), int), dummy.num_envs)
            ours = replay(trainers.SB3VecEnv(env).step, actions[:100], cars, rewind)
            rate_row(f"Stable-Baselines3 adapter, batch of {cars:,}", ours, peer, "DummyVecEnv of CartPole")

        settings = {"algo": "ppo", "max_steps": 60_000, "ppo.envs": 64}
        with trainers.Training(FIGURE8, settings=settings) as training:
            ours, spent = training.learner.agent.env.venv, []

            def timed(step=ours.step_wait):
                start = time.perf_counter()
                results = step()
                spent.append(time.perf_counter() - start)
                return results

            ours.step_wait = timed
            seconds = training.run().seconds
        row("env and adapter in PPO, 64 cars", f"{sum(spent) / seconds:.1%} of its time")
