"""The vector environment that an agent gets: every group side by side, restarting in the step that ends an episode."""

from collections.abc import Sequence

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, create_empty_array

from neurocar_base.errors import InputError
from neurocar_base.observations import copy_of, final_observations, put_rows
from neurocar_base.protocols import Action, Info, Observation
from trainers.environments.adapters import Seeds, VectorStep
from trainers.environments.infos import Part, assembled
from trainers.evaluation.run_envs import MakeVectorEnv


def same_step_env(groups: Sequence[MakeVectorEnv], count: int) -> VectorEnv:
    """Return a same-step vector environment. Sub-environment i belongs to group i modulo the number of groups."""
    if count < len(groups):
        raise InputError(f"{len(groups)} groups need at least as many environments, and the agent asks for {count}")
    parts = [make(len(range(group, count, len(groups)))) for group, make in enumerate(groups)]
    env = parts[0] if len(parts) == 1 else _Interleaved(parts)
    return env if env.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP else _SameStep(env)


class _SameStep(VectorWrapper):
    """Restarts ended episodes. It lies outside users' wrappers, so that they see an episode's last step whole."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self.metadata = {**env.metadata, "autoreset_mode": AutoresetMode.SAME_STEP}

    def step(self, actions: Action) -> VectorStep:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        ended = terminated | truncated
        if not ended.any():
            return observations, rewards, terminated, truncated, info
        count, rows = self.num_envs, np.flatnonzero(ended)
        final = final_observations(observations, ended)
        final_info = assembled(count, [Part(info, count, rows, rows)])
        observations = copy_of(observations)
        fresh, fresh_info = self.env.reset(options={"reset_mask": ended.copy()})
        put_rows(observations, rows, copy_of(fresh, rows))
        info = assembled(count, [Part(info, count, ~ended, ~ended), Part(fresh_info, count, rows, rows)])
        info.update(final_obs=final, _final_obs=ended, final_info=final_info, _final_info=ended.copy())
        return observations, rewards, terminated, truncated, info


class _Interleaved(VectorEnv):
    """Several vector environments as one, whose rows come from each in turn."""

    def __init__(self, parts: list[VectorEnv]) -> None:
        self._parts = [(slice(group, None, len(parts)), part) for group, part in enumerate(parts)]
        self.num_envs = sum(part.num_envs for part in parts)
        self.metadata = parts[0].metadata
        self.spec = parts[0].spec
        self.single_observation_space = parts[0].single_observation_space
        self.single_action_space = parts[0].single_action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._observations = create_empty_array(self.single_observation_space, self.num_envs)

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Observation, Info]:
        seeds = list(range(seed, seed + self.num_envs)) if isinstance(seed, int) else seed
        mask = (options or {}).get("reset_mask")
        infos = []
        for rows, part in self._parts:
            if mask is None or mask[rows].any():
                own_options = options if mask is None else {**(options or {}), "reset_mask": mask[rows].copy()}
                observations, info = part.reset(seed=seeds and seeds[rows], options=own_options)  # type: ignore[arg-type]
                put_rows(self._observations, rows, observations)
                infos.append(Part(info, part.num_envs, slice(None), rows))
        return copy_of(self._observations), assembled(self.num_envs, infos)

    def step(self, actions: Action) -> VectorStep:
        rewards = np.zeros(self.num_envs)
        terminated, truncated = np.zeros((2, self.num_envs), bool)
        infos = []
        for rows, part in self._parts:
            results = part.step(np.ascontiguousarray(actions[rows]))
            observations, rewards[rows], terminated[rows], truncated[rows], info = results
            put_rows(self._observations, rows, observations)
            infos.append(Part(info, part.num_envs, slice(None), rows))
        return copy_of(self._observations), rewards, terminated, truncated, assembled(self.num_envs, infos)

    def close_extras(self, **_: object) -> None:
        for _rows, part in self._parts:
            part.close()
