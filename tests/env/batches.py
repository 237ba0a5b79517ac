"""Driving a batch with autoreset disabled."""

import neurocar_env


def run_batch(env, policy=None, seed=0):
    """Every car's first episode: the returns and the last info."""
    observations, info = env.reset(seed=seed)
    policy = policy or neurocar_env.RuleBasedDriver(env)
    returns = 0
    while not info["parked"].all():
        observations, rewards, _, _, info = env.step(policy(observations))
        returns += rewards
    return returns, info
