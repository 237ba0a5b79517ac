"""PettingZoo's `state()`."""

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from pettingzoo.test import state_test
from pettingzoo.utils import parallel_to_aec
from support import sampled

import neurocar_env

WORLDS = [
    {"cars": 3, "opponents": 2, "track": "random"},
    {"cars": 1, "track": "highway"},
    {"cars": 2, "contact": "solid", "laps": None, "time_limit": 5},
]


@pytest.mark.parametrize("options", sampled(WORLDS, quick=2))
def test_the_state_passes_pettingzoos_checks_and_holds_every_car(options):
    env = neurocar_env.parallel_env(**options)
    with pytest.raises(ResetNeeded):
        env.state()
    state_test(parallel_to_aec(env), env, 20)
    env.reset(seed=1)
    while env.agents:
        env.step(dict.fromkeys(env.agents, np.array([0.2, 1], np.float32)))
        assert env.state() in env.state_space
    now, state = env.snapshot(with_opponents=True), env.state().reshape(env.config.world_size, -1)
    values = dict(zip((label.partition(" ")[2] for label in env.state_labels), state.T, strict=False))
    np.testing.assert_array_equal(values["running"], now.running)
    np.testing.assert_allclose(values["sin heading"], np.sin(now.pose[:, 2]), atol=1e-6)
    np.testing.assert_array_equal(np.argsort(values["x"]), np.argsort(now.pose[:, 0]))
    np.testing.assert_array_equal(np.argsort(values["position"]), np.argsort(now.position))
    speeds = np.hypot(values["forward speed"], values["side speed"]) * 1.5 * env.config.car.top_speed
    np.testing.assert_allclose(speeds, now.speed, atol=1e-4)
