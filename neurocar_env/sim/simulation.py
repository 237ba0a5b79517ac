"""The state of a set of cars, and the tables that the kernel needs to step them."""

import math
from typing import Any

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Records, aligned_zeros
from neurocar_base.simd.threads import run_here
from neurocar_env.config import GRAVITY, MAX_CARS, Car, Config
from neurocar_env.sim import controls, sensors, traffic
from neurocar_env.sim.dynamics import CORNERING_STIFFNESS, SLIP_SPEED
from neurocar_env.sim.fans import make_fans
from neurocar_env.sim.records import PENDING, RUNNING, STEP_SECONDS, UNUSED, Cars, World
from neurocar_env.sim.roads import lay_out, traffic_rows
from neurocar_env.sim.rules import REWARDS
from neurocar_env.sim.step import step_kernel
from neurocar_env.tracks.catalogue import load_pool

_REVERSE_SHARE = 0.4  # of the drive force
_SPLITS = ("train", "validation", "test")


def substeps_for(car: Car) -> int:
    """Enough that the car cannot jump a wall, and that its tyres and drag stay stable."""
    against_jumps = car.top_speed * STEP_SECONDS / (0.75 * car.width)
    yaw_response = max(car.mass * car.wheelbase**2 / (4 * car.inertia), 1.0)
    against_wobble = yaw_response * CORNERING_STIFFNESS * GRAVITY / SLIP_SPEED * STEP_SECONDS
    against_overshoot = 4 * car.acceleration * STEP_SECONDS / car.top_speed
    return math.ceil(max(against_jumps, against_wobble, against_overshoot))


class Simulation:
    def __init__(self, config: Config, count: int, *, autoreset: bool = False, max_steps: float = math.inf) -> None:
        if not (isinstance(count, int | np.integer) and 1 <= count <= MAX_CARS):
            raise InputError(f"num_envs cannot be {count!r}: it should be from 1 to {MAX_CARS:,}")
        self.config, self.count, self.packs = config, int(count), -(-int(count) // WIDTH)
        self.tracks = load_pool(config)
        self.labels, self.observation_space = sensors.describe(config)
        self.substeps = substeps_for(config.car)
        self.traffic_slots = traffic.slots_for(max(traffic_rows(track, config) for track in self.tracks))
        self.traffic_speed = traffic.SPEED_SHARE * config.car.top_speed
        self.started = False

        self._cars = Records(Cars, self.packs)
        self.cars = self._cars.array
        self.cars["outcome"] = UNUSED
        self.seeds, self.episodes = np.zeros(count, np.uint64), np.zeros(count, np.uint64)
        self.traffic = aligned_zeros(count * 2 * self.traffic_slots, np.float32).reshape(count, 2, self.traffic_slots)
        self._last_observations = aligned_zeros(count * len(self.labels), np.float32)
        self._fans, spread = make_fans(config.rays)
        self._roads = lay_out(self.tracks, config, STEP_SECONDS / self.substeps, spread)
        self.world = Records(World).set(
            autoreset=autoreset,
            count=count,
            cars=self.cars,
            tracks=self._roads.array,
            track_count=len(self.tracks),
            fans=self._fans.array,
            fan_count=len(self._fans.array),
            seeds=self.seeds,
            episodes=self.episodes,
            salt=_SPLITS.index(config.split),
            random_start=config.random_start,
            substep=STEP_SECONDS / self.substeps,
            laps=config.laps or (math.inf if self.tracks[0].closed else 1),
            stall_steps=config.stall_steps or math.inf,
            max_steps=max_steps,
            reward_kind=REWARDS.index(config.reward),
            traffic=self.traffic,
            traffic_slots=self.traffic_slots,
            traffic_speed=self.traffic_speed,
            row_gap=traffic.ROW_GAP * config.car.length,
            observation_size=len(self.labels),
            last_observations=self._last_observations,
            action_kind=controls.SCHEMES.index(config.actions),
            controls=aligned_zeros(2 * WIDTH * self.packs, np.float32),
            **_car_fields(config),
            **_sensor_fields(config),
        )
        self.address, self.kernel = self.world.address, step_kernel()

    def field(self, name: str) -> np.ndarray:
        """A copy of one field of `Cars`, one entry a car."""
        return self.cars[name].flatten()[: self.count]

    def restart(self, chosen: np.ndarray) -> None:
        """Mark cars, by a mask, to begin their next episode in the kernel's next call."""
        padded = np.zeros(self.packs * WIDTH, bool)
        padded[: self.count] = chosen
        self.cars["outcome"][padded.reshape(-1, WIDTH)] = PENDING
        self.started = True

    def reseed(self, chosen: Any, seeds: Any) -> None:
        self.seeds[chosen], self.episodes[chosen] = seeds, 0

    def ray_lengths(self, chosen: Any) -> np.ndarray:
        """(cars, rays) in metres, whatever the cars observe: a job of no work, on a copy with other sensors."""
        cars = self.cars.copy()
        outcomes = np.full(self.packs * WIDTH, UNUSED)
        outcomes[: self.count][chosen] = RUNNING
        cars["outcome"] = outcomes.reshape(-1, WIDTH)
        rays = len(self.config.rays)
        shares = np.ones((self.count, rays), np.float32)
        probe = Records(World)
        probe.array[:] = self.world.array
        probe.set(
            job=0, cars=cars, observations=shares, observation_size=rays, sensors=np.zeros(1, np.int32), sensor_count=1
        )
        probe.set(numbers=np.empty((4, self.count)), flags=np.empty((4, self.count), bool))
        run_here(self.kernel, probe.address, self.packs)
        return shares[chosen] * self.config.ray_range

    def _arrays(self) -> dict[str, np.ndarray]:
        return {
            "cars": self.cars.view(np.float64),
            "seeds": self.seeds,
            "episodes": self.episodes,
            "traffic": self.traffic,
            "last_observations": self._last_observations,
        }

    def get_state(self) -> dict[str, np.ndarray]:
        lengths = np.array([track.length for track in self.tracks])
        return {"track_lengths": lengths, **{name: array.copy() for name, array in self._arrays().items()}}

    def set_state(self, state: dict[str, np.ndarray]) -> None:
        mine = self.get_state()
        if not isinstance(state, dict) or state.keys() != mine.keys():
            raise InputError("set_state needs what get_state returned")
        for name, array in mine.items():
            if np.shape(state[name]) != array.shape or not np.isfinite(state[name]).all():
                raise InputError(f"the state's {name!r} does not fit this environment's options or number of cars")
        cars = np.ascontiguousarray(state["cars"], np.float64).view(Cars.dtype)
        on_known_tracks = (cars["track"] >= 0) & (cars["track"] < len(self.tracks))
        if not (np.allclose(state["track_lengths"], mine["track_lengths"]) and on_known_tracks.all()):
            raise InputError("the state comes from an environment with other tracks")
        if (cars["outcome"].ravel()[self.count :] != UNUSED).any():
            raise InputError("the state has more cars than this environment")
        for name, array in self._arrays().items():
            array[...] = state[name]
        self.started = bool((self.cars["outcome"] != UNUSED).any())


def _car_fields(config: Config) -> dict[str, float]:
    car = config.car
    axle_load = car.mass * GRAVITY / 2
    return {
        "half_length": car.length / 2,
        "half_width": car.width / 2,
        "half_wheelbase": car.wheelbase / 2,
        "axle_grip": car.grip * axle_load,
        "axle_stiffness": CORNERING_STIFFNESS * axle_load,
        "reverse_force": _REVERSE_SHARE * car.drive_force if config.actions == "buttons" else 0.0,
        **{
            name: getattr(car, name)
            for name in (
                "mass",
                "inertia",
                "drive_force",
                "brake_force",
                "drag",
                "top_speed",
                "max_steering",
                "steering_rate",
            )
        },
    }


def _sensor_fields(config: Config) -> dict[str, Any]:
    return {
        "ray_count": len(config.rays),
        "ray_range": config.ray_range,
        "sensors": np.array([sensors.SENSORS.index(name) for name in config.observe], np.int32),
        "sensor_count": len(config.observe),
    }
