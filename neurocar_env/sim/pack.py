"""Up to sixteen learners, in whole worlds, that a trainer steps from its own compiled code.

A trainer sees only learners, so it computes no network for an opponent. With opponents, the learners' cars lie in
several of the simulation's packs, and each step copies their values to and from the trainer's lanes.
"""

import math

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import call_kernel, inlined, range_kernel
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.pack import Pack
from neurocar_base.simd.structs import (
    Addresses,
    Floats32,
    Records,
    Struct,
    Words,
    address_of,
    advanced,
    aligned_zeros,
    lane_of,
    pointer_at,
)
from neurocar_env.config import Config
from neurocar_env.sim.car.controls import action_space, read_actions
from neurocar_env.sim.memory import DRIVE, PENDING, Batch
from neurocar_env.sim.results import FLAG_ROWS, NUMBER_ROWS, REWARD_ROW, SUCCESS_ROW, TERMINATED_ROW, TRUNCATED_ROW
from neurocar_env.sim.simulation import Simulation


class _Stepper(Struct):
    batch: Batch
    kernel: int
    packs: int  # of the simulation
    pack: Pack  # the trainer's
    seeds: Words
    actions: Floats32
    action_count: int
    first_lanes: int  # a bit for the trainer's lane of each world's first learner
    indices: Addresses  # for each of the trainer's lanes, its car's index in the simulation
    copied_lanes: int  # how many; 0 without opponents, when the trainer reads the simulation's own arrays


_STEPPER = _Stepper.pointer


@inlined
def _restart_worlds(stepper: _Stepper, starting: int) -> None:
    """Mark every car of the `starting` learners' worlds to begin. A world takes the seed of its first learner."""
    batch = stepper.batch
    for lane in each_lane(starting & stepper.first_lanes):
        first = stepper.indices[lane]
        for index in range(first, first + batch.world_size):
            lane_of(batch.cars[index // WIDTH], index % WIDTH).outcome = PENDING
            batch.seeds[index], batch.episodes[index] = stepper.seeds[lane], 0


@inlined
def _spread_controls(stepper: _Stepper) -> None:
    """Move each learner's controls up to its car's place. Going backward, none is overwritten before it is read."""
    controls = stepper.batch.controls
    for lane in range(stepper.copied_lanes - 1, 0, -1):
        index = stepper.indices[lane]
        controls[2 * index], controls[2 * index + 1] = controls[2 * lane], controls[2 * lane + 1]


@inlined
def _gather_results(stepper: _Stepper) -> None:
    """Copy what each learner observed and earned to its lane of the trainer's pack."""
    batch, pack = stepper.batch, stepper.pack
    stride, size, observations = batch.count, batch.observation_size, pack.observations
    for lane in range(stepper.copied_lanes):
        index = stepper.indices[lane]
        observed = advanced(batch.observations, index // WIDTH * WIDTH * size + index % WIDTH)
        for row in range(size):
            observations[row * WIDTH + lane] = observed[row * WIDTH]
        pack.rewards[lane] = batch.numbers[REWARD_ROW * stride + index]
        pack.terminated[lane] = batch.flags[TERMINATED_ROW * stride + index]
        pack.truncated[lane] = batch.flags[TRUNCATED_ROW * stride + index]
        pack.succeeded[lane] = batch.flags[SUCCESS_ROW * stride + index]
        pack.lengths[lane] = lane_of(batch.cars[index // WIDTH], index % WIDTH).steps


@range_kernel
def _step_pack(address: int, starting: int, _unused: int) -> None:
    stepper = pointer_at(_STEPPER, address)
    read_actions(stepper.batch, stepper.actions, stepper.action_count)
    _spread_controls(stepper)
    _restart_worlds(stepper, starting)
    call_kernel(stepper.kernel, address_of(stepper.batch), 0, stepper.packs)
    _gather_results(stepper)


class DrivingPack(Records):
    """A `Pack` of as many whole worlds with these options as have sixteen learners or fewer."""

    def __init__(self, config: Config, max_steps: float) -> None:
        super().__init__(Pack)
        learners = WIDTH - WIDTH % config.cars
        sim = self._sim = Simulation(config, learners, max_steps=max_steps)
        action_size = math.prod(action_space(config.actions).shape or ())
        actions, seeds = aligned_zeros(WIDTH * action_size, np.float32), np.zeros(WIDTH, np.uint64)
        observations, numbers, flags = _result_arrays(sim.size, len(sim.labels))
        sim.batch.set(job=DRIVE, observations=observations, observes_in_rows=True, numbers=numbers, flags=flags)
        lengths = sim.cars["steps"][0]
        if config.opponents:
            observations, numbers, flags = _result_arrays(WIDTH, len(sim.labels))
            lengths = aligned_zeros(WIDTH, float)
        self._stepper = Records(_Stepper).set(
            batch=sim.address,
            kernel=sim.kernel,
            packs=sim.packs,
            pack=self.address,
            seeds=seeds,
            actions=actions,
            action_count=learners * action_size,
            first_lanes=sum(1 << lane for lane in range(0, learners, config.cars)),
            indices=np.arange(sim.size)[sim.learners],
            copied_lanes=learners if config.opponents else 0,
        )
        self.set(
            step=_step_pack(),
            context=self._stepper.address,
            action_repeat=config.action_repeat,
            seeds=seeds,
            actions=actions,
            observations=observations,
            rewards=numbers[REWARD_ROW],
            terminated=flags[TERMINATED_ROW],
            truncated=flags[TRUNCATED_ROW],
            succeeded=flags[SUCCESS_ROW],
            lengths=lengths,
        )


def _result_arrays(cars: int, observation_size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return zeros for the observations of whole packs, and for the tables of numbers and flags of these cars."""
    return (
        aligned_zeros(-(-cars // WIDTH) * WIDTH * observation_size, np.float32),
        aligned_zeros(NUMBER_ROWS * cars, float).reshape(-1, cars),
        aligned_zeros(FLAG_ROWS * cars, bool).reshape(-1, cars),
    )
