"""The state of a set of cars, and the tables that the kernel needs to step them."""

import functools
import math
from collections.abc import Mapping
from typing import TypeAlias, get_args

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from neurocar_base.errors import InputError
from neurocar_base.protocols import STEPS_KEY, Split
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Records, aligned_zeros
from neurocar_base.simd.threads import run_here
from neurocar_env.car import VARIABLE
from neurocar_env.config import Config
from neurocar_env.sim.car import controls
from neurocar_env.sim.car.chassis import chassis_of, fill_builds, range_table, substeps_for
from neurocar_env.sim.car.delay import CONTROLS_A_PACK
from neurocar_env.sim.lookup import lookup_table
from neurocar_env.sim.memory import OBSERVE, PENDING, RUNNING, UNUSED, Batch, Builds, Cars, RoadLookup, Spot
from neurocar_env.sim.racing.worlds import learner_lanes, world_indices
from neurocar_env.sim.results import FLAG_ROWS, NUMBER_ROWS, extra_rows
from neurocar_env.sim.roads import lay_out, row_gap, traffic_rows
from neurocar_env.sim.sensing.boxes import boxes_kernel
from neurocar_env.sim.sensing.fans import make_fans
from neurocar_env.sim.sensing.noise import normal_table
from neurocar_env.sim.sensing.observation import describe, sensor_fields
from neurocar_env.sim.sensing.sweep import MOST_FANNED_RAYS, make_sweep, sweep_kernel
from neurocar_env.sim.signature import check_signature, signature_of
from neurocar_env.sim.step import step_kernel
from neurocar_env.sim.task import traffic
from neurocar_env.sim.task.rewards import REWARDS
from neurocar_env.sim.telemetry import TELEMETRY_NAMES, fill_telemetry
from neurocar_env.tracks.pool import load_pool

MAX_CARS = 2**22  # opponents included
MAX_VALUES = 2**30  # in a batch: observed values, delayed controls and places of traffic

# Whatever picks some cars out of an array with one entry a car.
CarIndex: TypeAlias = slice | np.ndarray | list[int]


def _check_count(count: object, config: Config) -> None:
    most = MAX_CARS // config.world_size * config.cars
    if not (isinstance(count, int | np.integer) and 1 <= count <= most):
        reason = f", since a batch holds {MAX_CARS:,} cars with their opponents" if config.opponents else ""
        raise InputError(f"num_envs cannot be {count!r}: it should be from 1 to {most:,}{reason}")


def _check_memory(cars: int, values_a_car: int) -> None:
    if cars * values_a_car > MAX_VALUES:
        raise InputError(
            f"{cars:,} cars with {values_a_car:,} values each pass a batch's limit of {MAX_VALUES:,} values; "
            "use a smaller num_envs, fewer rays, or a shorter action_delay"
        )


class Simulation:
    """Owns the memory of `count` learners' cars, and of their opponents.

    Attributes:
        kernel, address: the step's machine code, and its `Batch`.
        size: how many cars the kernel has room for: learners, opponents, and the lanes that whole worlds leave empty.
            A car's *index* is its row or column in the kernel's tables.
        learners: the indices of the learners, in order.
        worlds: (worlds, cars in each): the index of every car, learners first.
    """

    def __init__(
        self,
        config: Config,
        count: int,
        *,
        autoreset: bool = False,
        ends_together: bool = False,
        max_steps: float = math.inf,
        batch_options: Mapping[str, object] | None = None,
    ) -> None:
        _check_count(count, config)
        self.config = config
        self.count = int(count)
        self.max_steps = max_steps
        self.worlds = world_indices(config, self.count)
        count = self.size = int(self.worlds[-1, -1]) + 1
        has_gaps = self.size > self.count
        self.learners: slice | np.ndarray = self.worlds[:, : config.cars].ravel() if has_gaps else slice(self.count)
        self.packs = -(-self.size // WIDTH)
        self.tracks = load_pool(config)
        self.labels, self.observation_space, noise = describe(config)
        self.step_seconds = 1 / config.steps_per_second
        self.substeps = substeps_for(
            config.car, config.car_ranges, self.step_seconds, bounces=config.contact == "solid"
        )
        self.substep = self.step_seconds / self.substeps
        # An empty highway keeps its slots, and so the keys of its `info`.
        rows = max(traffic_rows(track, config) or bool(track.lanes) for track in self.tracks)
        self.traffic_slots = traffic.slots_for(rows)
        self.traffic_speed = traffic.SPEED_SHARE * config.car.top_speed
        self.lasting_succeeds = config.goal == "survive" or (config.laps is None and self.tracks[0].closed)
        self.started = False
        self.extra_rows = extra_rows(config, has_traffic=bool(self.traffic_slots))
        self._batch_options = batch_options or {}
        steering_delay = round(config.car.steering_delay / self.substep)
        self._history_length = config.delays[1] + -(-steering_delay // self.substeps)
        _check_memory(
            self.size, len(self.labels) + 2 * self._history_length + 2 * self.traffic_slots + config.obstacles
        )

        self._cars = Records(Cars, self.packs)
        self.cars = self._cars.array
        self.cars["outcome"] = UNUSED
        self.seeds = np.zeros(count, np.uint64)
        self.episodes = np.zeros(count, np.uint64)
        self.controls = aligned_zeros(CONTROLS_A_PACK * self.packs, np.float32)
        self._keys = np.zeros(count, np.uint64)
        self.builds = Records(Builds, self.packs if config.car_ranges else 1).array
        self._history = aligned_zeros(self.packs * self._history_length * CONTROLS_A_PACK, np.float32)
        self._history_places = np.zeros(self.packs, np.int32)
        self.traffic = aligned_zeros(count * 2 * self.traffic_slots, np.float32).reshape(count, 2, self.traffic_slots)
        self.obstacles = np.zeros((count, config.obstacles), np.int32)
        self._last_observations = aligned_zeros(count * len(self.labels), np.float32)
        self._fans, spread = make_fans(config.rays)
        sweeps = len(config.rays) > MOST_FANNED_RAYS and not self.traffic_slots  # only fans see traffic
        self._sweep = make_sweep(config.rays) if sweeps else None
        self._roads = lay_out(self.tracks, config, self.substep, math.pi if sweeps else spread)
        self.race = None
        if config.world_size > 1:
            from neurocar_env.sim.racing.tables import RaceTables  # slow to import

            self.race = RaceTables(config, self.tracks, self.packs, ends_together)
        by_track = lookup_table(self._roads)
        lookups = Records(RoadLookup, self.packs if len(self.tracks) > 1 else 1).array
        lookups.view(float).reshape(len(lookups), -1, WIDTH)[:] = by_track[0, :, None]
        self.batch = Records(Batch).set(
            autoreset=autoreset,
            count=count,
            cars=self.cars,
            tracks=self._roads.array,
            track_count=len(self.tracks),
            lookup_table=by_track,
            lookups=lookups,
            fans=self._fans.array,
            fan_count=len(self._fans.array),
            sweep=self._sweep.array if self._sweep else 0,
            sweeps=sweeps,
            finish_rays=sweep_kernel() if sweeps else boxes_kernel() if self.race or config.obstacles else 0,
            learner_lanes=learner_lanes(config),
            obstacles=self.obstacles,
            seeds=self.seeds,
            episodes=self.episodes,
            keys=self._keys,
            builds=self.builds,
            builds_vary=bool(config.car_ranges),
            car_ranges=range_table(config.car, config.car_ranges),
            salt=get_args(Split).index(config.split),
            random_start=config.random_start,
            step_seconds=self.step_seconds,
            substep=self.substep,
            substeps=self.substeps,
            action_repeat=config.action_repeat,
            laps=config.laps or (math.inf if self.tracks[0].closed else 1),
            lasting_succeeds=self.lasting_succeeds,
            stall_steps=config.stall_steps or math.inf,
            max_steps=max_steps * config.action_repeat,  # as Gymnasium's TimeLimit, it counts actions
            reward_kind=list(REWARDS).index(config.reward),
            crash_penalty=config.crash_penalty,
            stall_penalty=config.stall_penalty,
            sideways_limit=config.sideways_limit or 0.0,
            sideways_penalty=config.sideways_penalty,
            world_size=config.world_size,
            race=self.race.address if self.race else 0,
            traffic=self.traffic,
            traffic_slots=self.traffic_slots,
            traffic_speed=self.traffic_speed,
            row_gap=row_gap(config),
            row_jitter=traffic.JITTER * min(config.traffic, 1.0),
            last_observations=self._last_observations,
            action_kind=controls.SCHEMES.index(config.actions),
            controls=self.controls,
            speed_lanes=learner_lanes(config) if config.actions == "speed" else 0,
            least_delay=config.delays[0],
            most_delay=config.delays[1],
            steering_delay=steering_delay,
            history_length=self._history_length,
            history=self._history,
            history_places=self._history_places,
            noise=noise,
            has_noise=bool(noise.any()),
            normals=normal_table() if noise.any() else 0,
            lookahead_scale=config.lookahead_scale,
            # In a single world, a driver may look through a `Lens` with sensors of its own.
            notes_commands="commands" in config.observe or len(self.worlds) == 1,
            observation_bounds=np.column_stack([self.observation_space.low, self.observation_space.high]),
            chassis=chassis_of(config.car, config.has_reverse_gear, config.car_ranges, self.step_seconds).array,
            reports_steps=STEPS_KEY in self.extra_rows,
            ray_count=len(config.rays),
            ray_range=config.ray_range,
            **sensor_fields(config.sensors, config.rays),
        )
        self.spots = np.zeros(1, Spot.dtype)
        if config.obstacles:
            from neurocar_env.sim.task.obstacles import obstacle_fields  # slow to import

            fields = obstacle_fields(config, self.tracks)
            self.batch.set(**fields)
            self.spots = np.asarray(fields["spots"])
        self.address = self.batch.address
        fill_builds(self.address, len(self.builds) * WIDTH)
        self.kernel = step_kernel()

    def field(self, name: str, indices: CarIndex | None = None) -> np.ndarray:
        """Return a copy of one field of `Cars` or `Racers`, with an entry for each learner or for these indices."""
        records = self.race.racers if self.race and name not in (Cars.dtype.names or ()) else self.cars
        return records[name].flatten()[self.learners if indices is None else indices]

    def poses(self, indices: CarIndex | None = None) -> np.ndarray:
        """Return x, y and heading in the last axis, for each learner or for these indices."""
        return np.stack([self.field(name, indices) for name in ("x", "y", "heading")], axis=-1)

    def obstacle_poses(self, indices: CarIndex) -> np.ndarray:
        """Return the x, y and heading of these cars' boxes, as (cars, boxes, 3)."""
        spots = self.spots[self.obstacles[indices]]
        return np.stack([spots["x"], spots["y"], spots["heading"]], axis=-1)

    def padded(self, actions: np.ndarray) -> np.ndarray:
        """Return the learners' actions with rows of zeros for the other cars."""
        rows = np.zeros((self.size, *actions.shape[1:]), actions.dtype)
        rows[self.learners] = actions
        return rows

    def drawn_builds(self) -> dict[str, np.ndarray]:
        """Return each field in `car.VARIABLE`, with an entry for each learner; nothing without `car_ranges`."""
        return {name: self.builds[name].flatten()[self.learners] for name in VARIABLE if self.config.car_ranges}

    def restart(self, chosen: np.ndarray) -> None:
        """Mark learners, by a mask of whole worlds, to begin their next episode in the kernel's next call."""
        padded = np.zeros(self.packs * WIDTH, bool)
        if self.race:
            padded[self.worlds] = chosen[:: self.config.cars, None]
        else:
            padded[: self.count] = chosen
        self.cars["outcome"][padded.reshape(-1, WIDTH)] = PENDING
        self.started = True

    def reseed(self, chosen: CarIndex, seeds: ArrayLike) -> None:
        """Begin a new series of scenarios for these cars. Their present episodes go on.

        A world takes the seed of its first car.
        """
        if self.race:
            given, is_chosen = np.zeros(self.count, np.uint64), np.zeros(self.count, bool)
            given[chosen], is_chosen[chosen] = seeds, True
            firsts = slice(None, None, self.config.cars)
            chosen, seeds = self.worlds[is_chosen[firsts]], given[firsts][is_chosen[firsts], None]
        self.seeds[chosen] = seeds
        self.episodes[chosen] = 0

    def telemetry(self) -> np.ndarray:
        """Return a new table with a row for each field of `Telemetry`, and a column for each learner."""
        if not self.started:
            raise ResetNeeded("call reset() before telemetry()")
        table = np.empty((len(TELEMETRY_NAMES), self.size))
        fill_telemetry(self.address, table)
        return table[:, self.learners]

    def ray_lengths(self, chosen: CarIndex) -> np.ndarray:
        """Return the chosen cars' ray lengths in metres, as (cars, rays), whichever sensors they observe."""
        cars = self.cars.copy()
        indices = np.arange(self.size)[self.learners][chosen]
        outcomes = np.full(self.packs * WIDTH, UNUSED)
        if self.race:  # the others stay, to be seen
            outcomes = cars["outcome"].flatten()
        outcomes[indices] = RUNNING
        cars["outcome"] = outcomes.reshape(-1, WIDTH)
        shares = self._observe_aside(cars, ["distance"], len(self.config.rays))
        return shares[indices] * self.config.ray_range

    def begin_pending(self) -> None:
        """Let the cars that `restart` marked begin their episodes now."""
        self._observe_aside(self.cars, ["speed"], 1)

    def _observe_aside(self, cars: np.ndarray, sensors: list[str], size: int) -> np.ndarray:
        """Return what these cars observe with other sensors and no noise, leaving the environment's results alone."""
        observations = np.ones((self.size, size), np.float32)
        probe = Records(Batch)
        probe.array[:] = self.batch.array
        probe.set(
            job=OBSERVE,
            cars=cars,
            has_noise=False,
            observations=observations,
            last_observations=aligned_zeros(observations.size, np.float32),
            numbers=np.empty((NUMBER_ROWS, self.size)),
            flags=np.empty((FLAG_ROWS, self.size), bool),
            **sensor_fields(sensors, self.config.rays),
        )
        racers = self.race.racers.copy() if self.race and cars is not self.cars else None
        run_here(self.kernel, probe.address, self.packs)
        if self.race and racers is not None:
            self.race.racers[:] = racers
        return observations

    def _arrays(self) -> dict[str, np.ndarray]:
        return {
            "cars": self.cars.view(np.float64),
            "seeds": self.seeds,
            "episodes": self.episodes,
            "keys": self._keys,
            "builds": self.builds.view(np.float64),
            "history": self._history,
            "history_places": self._history_places,
            "traffic": self.traffic,
            "obstacles": self.obstacles,
            "last_observations": self._last_observations,
            **({"racers": self.race.racers.view(np.float64)} if self.race else {}),
        }

    def mirror(self, other: "Simulation") -> None:
        """Copy the cars' state from another simulation of the same races, whose sensors may differ."""
        theirs = other._arrays()
        for name, array in self._arrays().items():
            if name in ("cars", "keys", "builds", "traffic", "obstacles", "racers"):
                array[...] = theirs[name]
        self.started = True

    @functools.cached_property
    def signature(self) -> np.ndarray:
        """The digests of the roads and the options, which a state carries."""
        return signature_of(self.config, self.tracks, self.count, self._batch_options)

    def get_state(self) -> dict[str, np.ndarray]:
        """Return a copy of every array that a step or a reset changes, with the signature."""
        return {"signature": self.signature.copy(), **{name: array.copy() for name, array in self._arrays().items()}}

    def set_state(self, state: dict[str, np.ndarray]) -> None:
        """Take over what `get_state` returned, or raise InputError if it would not carry on exactly."""
        mine = self._arrays()
        if not isinstance(state, dict) or state.keys() != {"signature", *mine}:
            raise InputError("set_state needs what get_state returned")
        check_signature(state["signature"], self.signature)
        for name, array in mine.items():
            if np.shape(state[name]) != array.shape or not np.isfinite(state[name]).all():
                raise InputError(f"the state's {name!r} does not fit this environment's options or number of cars")
        cars = np.ascontiguousarray(state["cars"], np.float64).view(Cars.dtype)
        on_known_tracks = (cars["track"] >= 0) & (cars["track"] < len(self.tracks))
        if not on_known_tracks.all():
            raise InputError("the state has a car on a track that this environment lacks")
        if (cars["outcome"].ravel()[self.size :] != UNUSED).any():
            raise InputError("the state has more cars than this environment")
        if not np.isin(state["obstacles"], np.arange(len(self.spots))).all():
            raise InputError("the state has an obstacle where this environment has no room for one")
        if not np.isin(state["history_places"], np.arange(max(self._history_length, 1))).all():
            raise InputError("the state's 'history_places' do not fit this environment's action_delay")
        for name, array in mine.items():
            array[...] = state[name]
        self.started = bool((self.cars["outcome"] != UNUSED).any())
