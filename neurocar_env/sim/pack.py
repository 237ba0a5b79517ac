"""Sixteen cars that a trainer steps from its own compiled code."""

import math

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import call_kernel, range_kernel
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.pack import Pack
from neurocar_base.simd.structs import Floats32, Records, Struct, address_of, aligned_zeros, lane_of, pointer_at
from neurocar_env.config import Config
from neurocar_env.sim.car.controls import action_space, read_actions
from neurocar_env.sim.memory import DRIVE, PENDING, Batch
from neurocar_env.sim.results import FLAG_ROWS, NUMBER_ROWS, REWARD_ROW, SUCCESS_ROW, TERMINATED_ROW, TRUNCATED_ROW
from neurocar_env.sim.simulation import Simulation


class _Stepper(Struct):
    batch: Batch
    kernel: int
    actions: Floats32
    action_count: int


_STEPPER = _Stepper.pointer


@range_kernel
def _step_pack(address: int, starting: int, _unused: int) -> None:
    stepper = pointer_at(_STEPPER, address)
    batch = stepper.batch
    read_actions(batch, stepper.actions, stepper.action_count)
    for lane in each_lane(starting):
        lane_of(batch.cars, lane).outcome = PENDING
        batch.episodes[lane] = 0
    call_kernel(stepper.kernel, address_of(batch), 0, 1)


class DrivingPack(Records):
    """A `Pack` of sixteen cars with these options."""

    def __init__(self, config: Config, max_steps: float) -> None:
        super().__init__(Pack)
        sim = self._sim = Simulation(config, WIDTH, max_steps=max_steps)
        actions = aligned_zeros(WIDTH * math.prod(action_space(config.actions).shape or ()), np.float32)
        observations = aligned_zeros(WIDTH * len(sim.labels), np.float32)
        numbers = aligned_zeros(NUMBER_ROWS * WIDTH, float).reshape(-1, WIDTH)
        flags = aligned_zeros(FLAG_ROWS * WIDTH, bool).reshape(-1, WIDTH)
        sim.batch.set(job=DRIVE, observations=observations, observes_in_rows=True, numbers=numbers, flags=flags)
        self._stepper = Records(_Stepper).set(
            batch=sim.address,
            kernel=sim.kernel,
            actions=actions,
            action_count=len(actions),
        )
        self.set(
            step=_step_pack(),
            context=self._stepper.address,
            action_repeat=config.action_repeat,
            seeds=sim.seeds,
            actions=actions,
            observations=observations,
            rewards=numbers[REWARD_ROW],
            terminated=flags[TERMINATED_ROW],
            truncated=flags[TRUNCATED_ROW],
            succeeded=flags[SUCCESS_ROW],
            lengths=sim.cars["steps"][0],
        )
