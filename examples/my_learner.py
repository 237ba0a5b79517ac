"""An agent with its own loop. From this folder: neurocar train --algo my_learner:HillClimber"""

import numpy as np

import trainers


class HillClimber:
    """Tries linear policies near the best so far, one for each car."""

    def __init__(self, make_env, config):
        self.env = make_env(config.agent.get("cars", 128))  # --set agent.cars=64
        self.rng = np.random.default_rng(config.seed)
        spaces = self.env.single_observation_space, self.env.single_action_space
        self.layout = trainers.Layout.for_spaces(*spaces)  # no hidden layer; tanh outputs
        self.best = np.zeros((len(self.layout.outputs), self.layout.inputs + 1))  # weights, then the bias

    def learn(self):
        """One round of training."""
        count = self.env.num_envs
        trials = self.best + self.rng.normal(size=(count, *self.best.shape)) * np.linspace(0, 2, count)[:, None, None]
        observations, _ = self.env.reset(seed=[int(self.rng.integers(1000))] * count)
        returns, running = np.zeros(count), np.ones(count, bool)
        while running.any():
            actions = np.tanh(np.einsum("coi,ci->co", trials[..., :-1], observations) + trials[..., -1])
            observations, rewards, terminated, truncated, _ = self.env.step(actions)
            returns += rewards * running
            running &= ~(terminated | truncated)
        self.best = trials[returns.argmax()]

    def network(self):
        """The policy, in the form that champions have."""
        return trainers.Dense(self.layout, self.best.ravel())
