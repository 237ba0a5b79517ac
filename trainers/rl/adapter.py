"""A Stable-Baselines3 VecEnv over a Gymnasium VectorEnv."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from neurocar_base.errors import InputError
from trainers.environments.infos import per_env

try:
    from stable_baselines3.common.vec_env import VecEnv
except ImportError:
    raise InputError("RL needs Stable-Baselines3: install NeuroCar with its extra, pip install '.[rl]'") from None


class SB3VecEnv(VecEnv):
    """`SB3VecEnv(gym.make_vec(id, n, autoreset_mode="SameStep"))` behaves as a DummyVecEnv of n would."""

    def __init__(self, env: VectorEnv) -> None:
        mode = env.metadata.get("autoreset_mode")
        if mode is not AutoresetMode.SAME_STEP:
            raise InputError(f"Stable-Baselines3 needs a vector environment with autoreset_mode 'SameStep', not {mode}")
        self.env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> np.ndarray:
        """Start every episode, with the seeds and options that were set."""
        seeds: Any = None if self._seeds[0] is None else int(self._seeds[0])  # `seed` numbers the rest in turn
        observations, info = self.env.reset(seed=seeds, options=self._options[0] or None)
        self.reset_infos = per_env(info, self.num_envs)
        self._reset_seeds()
        self._reset_options()
        return observations.copy()

    def step_async(self, actions: np.ndarray) -> None:
        """Note the actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> Any:
        """Step, and give the results in Stable-Baselines3's form."""
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        dones = terminated | truncated
        infos = per_env({**info, "TimeLimit.truncated": truncated & ~terminated}, self.num_envs)
        ended = np.flatnonzero(dones)
        if len(ended):
            for row, final in zip(
                ended.tolist(), per_env(info.get("final_info", {}), self.num_envs, ended), strict=True
            ):
                final.update(
                    {
                        "TimeLimit.truncated": infos[row].pop("TimeLimit.truncated"),
                        "terminal_observation": info["final_obs"][row],
                    }
                )
                self.reset_infos[row], infos[row] = infos[row], final
        return observations.copy(), rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        """Close the vector environment."""
        self.env.close()

    def get_images(self) -> Any:
        """A frame for each sub-environment."""
        return self.env.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """The vector environment's attribute, once for each index."""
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
        """Never: sub-environments have no wrappers of their own."""
        return [False for _ in self._get_indices(indices)]

    def _require_all(self, indices: Any) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise InputError("a vector environment is one object; its sub-environments cannot be changed one by one")
