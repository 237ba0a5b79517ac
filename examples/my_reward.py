"""A reward of your own. From this folder: neurocar train --wrapper my_reward:KeepLeft"""

import gymnasium as gym
import numpy as np


class KeepLeft(gym.vector.VectorRewardWrapper):
    """Progress counts in full 2 m left of the centre line, and less elsewhere."""

    def rewards(self, rewards):
        offset = self.unwrapped.telemetry()["offset"]  # m, one value a car
        return rewards / (1 + np.square(offset - 2))
