"""A Stable-Baselines3 VecEnv over a Gymnasium VectorEnv."""

import time
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from neurocar_base.errors import InputError
from neurocar_base.observations import copy_of
from neurocar_base.protocols import Info
from trainers.environments.infos import per_env

try:
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import VecEnv
except ImportError:
    raise InputError("RL needs Stable-Baselines3: install NeuroCar with its extra, pip install '.[rl]'") from None

_CUT = "TimeLimit.truncated"


class SB3VecEnv(VecEnv):
    """Lets Stable-Baselines3 train on a Gymnasium vector environment.

    `SB3VecEnv(gym.make_vec(id, n, autoreset_mode="SameStep"))` behaves as the library's `make_vec_env(id, n)`.
    So it is monitored: an episode's last `info` has its return and length under "episode".
    """

    def __init__(self, env: VectorEnv) -> None:
        mode = env.metadata.get("autoreset_mode")
        if mode is not AutoresetMode.SAME_STEP:
            raise InputError(f"Stable-Baselines3 needs a vector environment with autoreset_mode 'SameStep', not {mode}")
        self.env = env
        self._returns, self._lengths = np.zeros(env.num_envs), np.zeros(env.num_envs, int)
        self._began = time.time()
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Any:
        """Start every episode, with the seeds and options that were set."""
        seeds: Any = None if self._seeds[0] is None else int(self._seeds[0])  # `seed` numbers the rest in turn
        observations, info = self.env.reset(seed=seeds, options=self._options[0] or None)
        self.reset_infos = per_env(info, self.num_envs)
        self._returns[:], self._lengths[:] = 0, 0
        self._reset_seeds()
        self._reset_options()
        return copy_of(observations)

    def step_async(self, actions: np.ndarray) -> None:
        """Note the actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> Any:
        """Step, and give the results in Stable-Baselines3's form."""
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        dones = terminated | truncated
        infos = self._infos(info, rewards, truncated & ~terminated, np.flatnonzero(dones))
        return copy_of(observations), rewards.astype(np.float32), dones, infos

    def _infos(self, info: Info, rewards: np.ndarray, cut: np.ndarray, ended: np.ndarray) -> list[Info]:
        self._returns += rewards
        self._lengths += 1
        infos = per_env({**info, _CUT: cut}, self.num_envs)
        for row, final in zip(ended.tolist(), per_env(info.get("final_info", {}), self.num_envs, ended), strict=True):
            final.update({_CUT: infos[row].pop(_CUT), "terminal_observation": info["final_obs"][row]})
            seconds = time.time() - self._began
            final["episode"] = {"r": float(self._returns[row]), "l": int(self._lengths[row]), "t": seconds}
            self._returns[row], self._lengths[row] = 0, 0
            self.reset_infos[row], infos[row] = infos[row], final
        return infos

    def close(self) -> None:
        """Close the vector environment."""
        self.env.close()

    def get_images(self) -> Any:
        """Return a frame for each sub-environment."""
        return self.env.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Return the vector environment's attribute, once for each index."""
        return [getattr(self.env.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Set the vector environment's attribute."""
        self._require_all(indices)
        setattr(self.env.unwrapped, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """Call the vector environment's method once."""
        self._require_all(indices)
        return [getattr(self.env.unwrapped, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        """Return True only for `Monitor`, whose job this class does. Sub-environments have no wrappers."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _require_all(self, indices: Any) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise InputError("a vector environment is one object; its sub-environments cannot be changed one by one")


class LeanVecEnv(SB3VecEnv):
    """Gives only the `info` that the library's learners read. A dict for each car would cost more than its step."""

    def _infos(self, info: Info, rewards: np.ndarray, cut: np.ndarray, ended: np.ndarray) -> list[Info]:
        infos: list[Info] = [{}] * self.num_envs
        for row in ended.tolist():
            infos[row] = {_CUT: cut[row], "terminal_observation": info["final_obs"][row]}
        return infos
