"""Measuring: every figure is the median of several rounds, and every ratio is to a peer timed in the same round."""

import time

import gymnasium as gym
import numpy as np

import neurocar_env


def rates_of(*rounds, repeats=9):
    """Each round does some work and returns (steps, seconds). Gives a row of steps a second for each."""
    return np.transpose([[np.divide(*one()) for one in rounds] for _ in range(repeats)])


def spread(values, unit, form=".2f"):
    """The median, and in brackets the least and the greatest."""
    return f"{np.median(values):{form}}{unit} ({np.min(values):{form}} to {np.max(values):{form}})"


def millions(rates):
    return f"{np.median(rates) / 1e6:.3g}M steps/s"


def replay(step, actions, cars, rewind=lambda: None):
    def one_round():
        rewind()
        start = time.perf_counter()
        for action in actions:
            step(action)
        return cars * len(actions), time.perf_counter() - start

    return one_round


def steps_for(cars):
    return int(np.clip(2_000_000 // cars, 20, 500))


def recorded_drive(env, cars):
    """Actions of the rule-based driver for cars at speed, and the call that goes back to before them."""
    env.reset(seed=0)
    driver, actions = neurocar_env.RuleBasedDriver(env), []
    for _ in range(90):
        env.step(driver())
    state = env.unwrapped.get_state()
    for _ in range(steps_for(cars)):
        actions.append(driver())
        env.step(actions[-1])
    return actions, lambda: env.unwrapped.set_state(state)


def driving(cars, env_id="NeuroCar-Figure8-v0", /, **options):
    """Cars spread round the lap and being driven, through `gym.make_vec`; with `cars=None`, through `gym.make`."""
    options = {"random_start": True, **options}
    env = gym.make_vec(env_id, cars, **options) if cars else gym.make(env_id, **options)
    actions, rewind = recorded_drive(env, cars or 1)
    return replay(env.step, actions, (cars or 1) * env.unwrapped.action_repeat, rewind)


def seeing(**options):
    """256 cars on `Random` that observe pixels."""
    env = gym.make_vec("NeuroCar-Random-v0", 256, observe="pixels", random_start=True, **options)
    actions, rewind = recorded_drive(env, 50_000)
    return replay(env.step, actions, 256, rewind)


def at_random(env, steps):
    """A peer's environment under random actions, reset as needed."""
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(steps)]
    if hasattr(env, "num_envs"):
        return replay(env.step, actions, env.num_envs)

    def step(action):
        if any(env.step(action)[2:4]):
            env.reset()

    return replay(step, actions, 1)


def cartpole(cars):
    return at_random(gym.make_vec("CartPole-v1", cars), steps_for(cars))


def row(name, figure, ratio=None):
    print(f"| {name} | {figure} | {ratio or ''} |", flush=True)


def rate_row(name, ours, peer, peer_name, repeats=9):
    rate, other = rates_of(ours, peer, repeats=repeats)
    row(name, millions(rate), f"{spread(rate / other, 'x')} {peer_name}")
