"""What a user might write: wrappers, ids, policies and algorithms. Tests name them as `own_code:Name`."""

import json
from typing import ClassVar

import gymnasium as gym
import numpy as np

import neurocar_env
import trainers
from neurocar_env.tracks.importing.shapes import Line

RANDOM = "NeuroCar-Random-v0"
tracks_seen = set()  # by the recording wrappers, as (split, name)


class Speed(gym.vector.VectorWrapper):
    """Pays for speed, and charges for a crash: both must be those of the step itself, also when it ends an episode."""

    def step(self, actions):
        observations, _, terminated, truncated, info = self.env.step(actions)
        rewards = self.unwrapped.telemetry()["speed"] / 30 - 50 * info["crashed"]
        return observations, rewards, terminated, truncated, info


class SpeedAlone(gym.Wrapper):
    def step(self, action):
        observation, _, terminated, truncated, info = self.env.step(action)
        return observation, self.unwrapped.telemetry()["speed"] / 30 - 50 * info["crashed"], terminated, truncated, info


class Scaled(gym.vector.VectorRewardWrapper):
    def __init__(self, env, factor=1):
        super().__init__(env)
        self.factor = factor

    def rewards(self, rewards):
        return self.factor * rewards


class Negated(gym.vector.VectorObservationWrapper):
    def observations(self, observations):
        return -observations


class Recording(gym.vector.VectorWrapper):
    def reset(self, *, seed=None, options=None):
        tracks_seen.update((self.unwrapped.config.split, track.name) for track in self.unwrapped.tracks)
        return self.env.reset(seed=seed, options=options)


class RecordingAlone(gym.Wrapper):
    def reset(self, *, seed=None, options=None):
        results = self.env.reset(seed=seed, options=options)
        tracks_seen.add((self.unwrapped.config.split, self.unwrapped.track.name))
        return results


class Doubled(neurocar_env.DrivingEnv):
    def __init__(self, factor=2, **options):
        super().__init__(**options)
        self.factor = factor

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, self.factor * reward, *rest


def wrapped(**options):
    return RecordingAlone(gym.make(RANDOM, **options))


def wrapped_batch(num_envs, **options):
    return Recording(gym.make_vec(RANDOM, num_envs, **options))


gym.register("Wrapped-v0", wrapped)
gym.register("WrappedBatch-v0", wrapped, vector_entry_point=wrapped_batch)
gym.register("Deaf-v0", lambda: wrapped(pool_size=3))
gym.register("Doubled-v0", Doubled, kwargs={"track": "oval"})


def steady(observation):
    return [3 * (min(observation[3], 0.22) - min(observation[1], 0.22)), 8 * (0.28 - observation[5])]


class Tiring:
    """Stops for good after 100 steps, unless it is reset."""

    def reset(self):
        self.steps = 0

    def __call__(self, observation):
        self.steps += 1
        return steady(observation) if self.steps <= 100 else [0, -1]


class CodeAgent:
    def __init__(self, make_env, config):
        self.env = make_env(2)
        self.env.reset(seed=config.seed)

    def learn(self):
        for _ in range(2000):
            self.env.step(np.zeros((2, 2), np.float32))

    def network(self):
        return steady


class ChildOfGA(trainers.GA):
    pass


class JitterSettings(trainers.Settings):
    spread: float = 0.1


class Jitter(trainers.Optimiser):
    """A whole algorithm, with settings of its own."""

    table = "jitter"
    settings_class = JitterSettings
    wants_info = True
    told: ClassVar[list] = []

    def first(self):
        return self.unrelated(self.starting_weights(self.size))

    def breed(self, population, fitness):
        self.told.append((fitness, self.last_infos))
        best = population.networks.weights[fitness.argmax()]
        return self.unrelated(best + self.settings.spread * self.rng.normal(size=(self.size, len(best))))


def read_points(file):
    points = np.array(json.loads(file.content), float)
    return Line(kind="points", points=points, widths=np.full(len(points), 8.0))
