"""Opponents that policies drive, in place of the rule-based kernel. Each has its own sensors and actions."""

from collections.abc import Callable, Sequence

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.observations import copy_of
from neurocar_base.protocols import Opponent
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.threads import Threaded
from neurocar_env.config import Config
from neurocar_env.sim.car.controls import action_space
from neurocar_env.sim.entry_points import step_batch
from neurocar_env.sim.memory import DRIVE, OBSERVE, RUNNING, UNUSED
from neurocar_env.sim.pixels.sensor import PixelSensor, with_pixels
from neurocar_env.sim.results import FLAG_ROWS, NUMBER_ROWS, REWARD_ROW, STEPS_ROW
from neurocar_env.sim.simulation import Simulation

# These say what a policy's inputs and outputs mean, so a driver keeps them in any race.
SENSORS_AND_ACTIONS = (
    *("rays", "ray_range", "observe", "lookahead_range", "sensor_noise", "image_size", "image_grey", "image_metres"),
    *("actions", "action_repeat"),
)
_BOTH_CONTROLS = np.uint64  # a car's steering and pedal as one value, which is quicker to copy
_PACKS_A_THREAD = 16  # fewer do not repay waking a thread


def _own_config(opponent: Opponent, road: Config) -> Config:
    """Return the options that an opponent's policy was made for, or refuse one that cannot keep the road's time."""
    if opponent.options is None:
        return road
    own = Config.parse({name: value for name, value in opponent.options.items() if name in Config.model_fields})
    if own.steps_per_second != road.steps_per_second:
        raise InputError(
            f"{opponent.name} cannot be an opponent here: it needs {own.steps_per_second} steps a second, "
            f"and this road has {road.steps_per_second}"
        )
    return own


class _FrozenDriver:
    """One policy that drives the cars at some places of every world.

    It looks through a second simulation with its own sensors. That one is never stepped: it copies the race's state.
    """

    def __init__(self, race: Simulation, opponent: Opponent, places: list[int]) -> None:
        road = race.config
        self.config = _own_config(opponent, road)
        senses = {name: getattr(self.config, name) for name in SENSORS_AND_ACTIONS}
        options = {**road.stated(), **senses, "cars": road.world_size, "opponents": 0, "reverse_gear": None}
        view = self._view = Simulation(Config.parse(options), race.worlds.size)
        self.lanes = sum(1 << lane for lane in range(WIDTH) if lane % road.world_size in places)
        view.batch.set(learner_lanes=self.lanes)  # only these lanes need to see the other cars
        self._race, self._name = race, opponent.name
        self._indices = race.worlds[:, places].ravel()
        self._race_controls = race.controls.view(_BOTH_CONTROLS)
        self._held_controls = np.zeros(len(self._indices), _BOTH_CONTROLS)
        self._pixels = PixelSensor(view) if self.config.has_pixels else None
        self._picture_rows = np.arange(view.count).reshape(race.worlds.shape)[:, places].ravel()
        actions = action_space(self.config.actions)
        observations = self._pixels.space if self._pixels else view.observation_space
        self._policy = opponent.make_policy(len(self._indices), observations, actions)
        self._actions = np.zeros((view.size, *(actions.shape or ())), np.float32)
        self._observations = np.zeros((view.size, len(view.labels)), np.float32)
        self._results = self._observations, np.empty((NUMBER_ROWS, view.size)), np.empty((FLAG_ROWS, view.size), bool)
        self._look = Threaded(view.kernel, view.address, view.packs, view.packs // _PACKS_A_THREAD)

    def steer(self, running: np.ndarray, steps: np.ndarray) -> None:
        """Write its cars' controls for the next simulation step. Both arguments have a value for each index."""
        steps = steps[self._indices]
        due = running[self._indices] & (steps % self.config.action_repeat == 0)
        if np.count_nonzero(due):
            self._decide(due, steps == 0)
        self._race_controls[self._indices] = self._held_controls

    def _decide(self, due: np.ndarray, is_first: np.ndarray) -> None:
        view = self._view
        view.mirror(self._race)
        unseen = view.worlds[~due.reshape(len(view.worlds), -1).any(axis=1)]
        view.cars["outcome"][np.divmod(unseen, WIDTH)] = UNUSED  # so that the kernel skips those worlds
        step_batch(view.address, 0, OBSERVE, self._actions, *self._results)
        self._look()
        observations = self._observations[self._indices]
        if self._pixels:
            observations = with_pixels(copy_of(self._pixels.pictures(), self._picture_rows), observations)
        self._actions[self._indices[due]] = self._policy(observations, due, is_first & due)
        if not step_batch(view.address, 0, DRIVE, self._actions, *self._results):  # this turns actions into controls
            raise InputError(f"the opponent {self._name} gave an action outside {action_space(self.config.actions)}")
        self._held_controls = view.controls.view(_BOTH_CONTROLS)[self._indices]


class FrozenOpponents:
    """Takes opponents' cars from the rule-based kernel, and lets policies drive them.

    From then on the kernel takes one simulation step a call, since opponents may act within a learner's held action.

    Args:
        sim: a simulation with at least as many opponents as there are entries in `opponents`.
        opponents: one for each of the first opponents. None leaves that one rule-based.

    Attributes:
        strangers: the names of the opponents that were trained in another car than the one that they drive here.
    """

    def __init__(self, sim: Simulation, opponents: Sequence[Opponent | None]) -> None:
        road = sim.config
        if sim.race is None or len(opponents) > road.opponents:
            raise InputError(f"{len(opponents)} drivers cannot take the places of {road.opponents} opponents")
        if road.action_repeat > 1 and sim.batch.array["autoreset"][0]:
            raise InputError("with action_repeat, frozen opponents need autoreset_mode 'Disabled' or 'SameStep'")
        places: dict[Opponent, list[int]] = {}
        for place, opponent in enumerate(opponents, road.cars):
            if opponent:
                places.setdefault(opponent, []).append(place)
        self._sim = sim
        self._learners_beside = np.zeros((road.cars, sim.size), int)  # for each index, the learners of its world
        self._learners_beside[:, sim.worlds] = sim.worlds.T[: road.cars, :, None]
        self._drivers = [_FrozenDriver(sim, opponent, own) for opponent, own in places.items()]
        self.strangers = [
            opponent.name
            for opponent, driver in zip(places, self._drivers, strict=True)
            if driver.config.car.model_dump() != road.car.model_dump()
        ]
        learners = int(sim.batch.array["learner_lanes"][0])
        holding_speed = sum(driver.lanes for driver in self._drivers if driver.config.actions == "speed")
        sim.race.set(steered=2**WIDTH - 1 & ~learners & ~sum(driver.lanes for driver in self._drivers))
        sim.batch.set(
            action_repeat=1,
            notes_commands=True,
            speed_lanes=int(sim.batch.array["speed_lanes"][0]) & learners | holding_speed,
        )

    def drive(self, step: Callable[[], object], numbers: np.ndarray) -> None:
        """Carry out the learners' action, which may last several simulation steps.

        Args:
            step: takes one simulation step, and writes its results to `numbers`.
            numbers: the kernel's table of results. It ends with the rewards and the steps of the whole action.
        """
        sim = self._sim
        repeat = sim.config.action_repeat
        rewards, steps = np.zeros(sim.size), np.zeros(sim.size, np.int64)
        for taken in range(repeat):
            running = (sim.cars["outcome"] == RUNNING).ravel()[: sim.size]
            running &= running[self._learners_beside].any(axis=0)  # a world ends with its last learner
            if taken and not running.any():
                break
            clocks = sim.cars["steps"].astype(np.int64).ravel()
            for driver in self._drivers:
                driver.steer(running, clocks)
            step()
            if repeat == 1:
                return
            rewards += numbers[REWARD_ROW]
            steps += numbers[STEPS_ROW].view(np.int64)
        numbers[REWARD_ROW], numbers[STEPS_ROW] = rewards, steps.view(np.float64)
