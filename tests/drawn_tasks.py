"""A user's module for the tests of windows and videos: wrappers, ids and policies."""

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorWrapper
from gymnasium.vector.utils import batch_space

import neurocar_env
from trainers import GA

EARLY_END = 20  # steps


class ExtraInput(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (env.observation_space.shape[0] + 1,), np.float32)

    def observation(self, observation):
        return np.append(observation, np.float32(1))


class FewerInputs(VectorWrapper):
    """It also doubles the reward."""

    def __init__(self, env):
        super().__init__(env)
        self.single_observation_space = gym.spaces.Box(-np.inf, np.inf, (3,), np.float32)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)

    def reset(self, *, seed=None, options=None):
        observations, info = self.env.reset(seed=seed, options=options)
        return observations[:, 1:4].copy(), info

    def step(self, actions):
        observations, rewards, *rest = self.env.step(actions)
        return observations[:, 1:4].copy(), 2 * rewards, *rest


class SteeringOnly(gym.ActionWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.action_space = gym.spaces.Discrete(3, start=-1)

    def action(self, action):
        return np.array([action, 0.5], np.float32)


class EndsOddCarsEarly(VectorWrapper):
    def reset(self, *, seed=None, options=None):
        self._steps = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, actions):
        self._steps += 1
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        odd = np.arange(self.num_envs) % 2 == 1
        return observations, rewards, terminated | (odd & (self._steps >= EARLY_END)), truncated, info


class ThreeStepsAnAction(gym.Wrapper):
    def step(self, action):
        return [self.env.step(action) for _ in range(3)][-1]


class Unrepeatable(gym.vector.VectorRewardWrapper):
    def rewards(self, rewards):
        return rewards + np.random.default_rng().random()


class OwnEnv(neurocar_env.DrivingEnv):
    def __init__(self, bonus=1.0, **options):
        super().__init__(**options)
        self.bonus = bonus

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + self.bonus, *rest


class OwnGA(GA):
    pass


class Counting:
    """Drives straight on, and notes how long each episode was."""

    def __init__(self):
        self.steps = []

    def reset(self):
        self.steps.append(0)

    def __call__(self, observation):
        self.steps[-1] += 1
        return straight_on(observation)


def straight_on(observation):
    return np.array([0, 1], np.float32)


def on_the_oval():
    return SteeringOnly(gym.make("NeuroCar-Oval-v0"))


def resetting_itself(count):
    return gym.make_vec("NeuroCar-Figure8-v0", count)


gym.register(
    "DrawnWrapped-v0", lambda **options: SteeringOnly(gym.make("NeuroCar-Oval-v0", **options)), kwargs={"track": "oval"}
)
gym.register("DrawnSubclass-v0", OwnEnv, kwargs={"track": "oval", "bonus": 0.5})
gym.register("DrawnFixed-v0", on_the_oval)

# The keywords of each kind of task that a user can bring.
TASKS = {
    "vector wrapper": {"wrapper": ["drawn_tasks:FewerInputs"]},
    "single wrappers": {"wrapper": ["drawn_tasks:ExtraInput", "drawn_tasks:SteeringOnly"]},
    "both kinds": {"wrapper": ["drawn_tasks:SteeringOnly", "drawn_tasks:FewerInputs"], "track": "oval"},
    "wrapping id": {"env": "drawn_tasks:DrawnWrapped-v0"},
    "subclass": {"env": "drawn_tasks:DrawnSubclass-v0"},
    "id with no options": {"env": "drawn_tasks:DrawnFixed-v0"},
    "function": {"env": on_the_oval},
    "vector function": {"env": resetting_itself},
}
