"""Drive an exported `.py` driver round a ROS map, in a simulator that shares no code with NeuroCar.

    python benchmarks/referee.py DRIVER.py MAP.yaml CENTRE_LINE.csv [--starts 20]

The car is the single-track model of `commonroad-vehicle-models`, and the lidar marches through the map's image. The
controller, delays and rules are those of the F1TENTH benchmarks by Evans and others (2024). The centre line, with x
and y in its first two columns, only places the starts and counts the lap.
"""

import argparse
import itertools
import math
import runpy
from collections import deque
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numba
import numpy as np
import yaml
from PIL import Image
from scipy.ndimage import distance_transform_edt
from vehiclemodels.vehicle_dynamics_ks import vehicle_dynamics_ks
from vehiclemodels.vehicle_dynamics_st import vehicle_dynamics_st

GRAVITY = 9.81
TICK, TICKS_A_COMMAND, STEERING_TICKS = 0.01, 4, 2  # s; 25 commands a second; the steering arrives 20 ms late
LENGTH, WIDTH, FRICTION = 0.58, 0.31, 1.0489
BEAMS, FIELD_OF_VIEW, LIDAR_RANGE, LIDAR_NOISE = 1080, 4.7, 30.0, 0.01
LAP_SHARE, SLOWEST_SPEED = 0.995, 1.0  # of the centre line; m/s, below which a lap times out
X, Y, STEERING, SPEED, HEADING, YAW_RATE, SLIP = range(7)


class Tyres:
    """The package reads one stiffness for the front axle and then the same for the rear, so this gives two in turn."""

    p_dy1 = FRICTION

    def __init__(self):
        self._stiffnesses = itertools.cycle([4.718, 5.4562])

    @property
    def p_ky1(self):
        return -FRICTION * next(self._stiffnesses)


class Car:
    """The F1TENTH car. With `chatters`, the wheels always turn at full rate, so they hunt round their target."""

    def __init__(self, x, y, heading, speed=0.0, chatters=True):
        self.state = np.array([x, y, 0.0, speed, heading, 0.0, 0.0])
        self.side_acceleration = 0.0
        self._chatters = chatters
        self._steering_due = deque([0.0] * STEERING_TICKS)
        self._model = SimpleNamespace(
            a=0.15875,
            b=0.17145,
            h_s=0.074,
            m=3.74,
            I_z=0.04712,
            tire=Tyres(),
            steering=SimpleNamespace(min=-0.4, max=0.4, v_min=-3.2, v_max=3.2),
            longitudinal=SimpleNamespace(v_min=-5.0, v_max=8.0, v_switch=7.319, a_max=9.51),
        )

    def tick(self, steering, speed):
        """Take one Euler step toward these targets."""
        state = self.state
        self._steering_due.append(steering)
        angle_gap, speed_gap = self._steering_due.popleft() - state[STEERING], speed - state[SPEED]
        turning = math.copysign(3.2, angle_gap) * (abs(angle_gap) > 1e-4) if self._chatters else angle_gap / TICK
        gain = (4.755 if speed_gap > 0 else 19.02) * (1 if state[SPEED] > 0 else 0.2)
        inputs = [turning, gain * speed_gap]
        if abs(state[SPEED]) >= 0.5:
            rates = vehicle_dynamics_st(state.tolist(), inputs, self._model)
            self.state = state + TICK * np.array(rates)
        else:
            rates = [*vehicle_dynamics_ks(state[:YAW_RATE].tolist(), inputs, self._model), 0.0, 0.0]
            self.state = state = state + TICK * np.array(rates)
            state[YAW_RATE] = state[SPEED] * math.tan(state[STEERING]) / (self._model.a + self._model.b)
        self.side_acceleration = state[SPEED] * (rates[HEADING] + rates[SLIP])

    def corners(self):
        offsets = np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
        offsets = (offsets.real * LENGTH + 1j * offsets.imag * WIDTH) / 2
        return self.state[X] + 1j * self.state[Y] + offsets * np.exp(1j * self.state[HEADING])


@numba.njit
def march(clearance, x, y, angles, most):
    """Return the pixels from (x, y) to the first occupied pixel in each direction, by jumps of the clearance."""
    lengths = np.zeros(len(angles))
    for beam, angle in enumerate(angles):
        cos, sin, length = math.cos(angle), math.sin(angle), 0.0
        while length < most:
            row, column = math.floor(y + length * sin), math.floor(x + length * cos)
            if not (0 <= row < clearance.shape[0] and 0 <= column < clearance.shape[1]) or not clearance[row, column]:
                break
            length += clearance[row, column]
        lengths[beam] = min(length, most)
    return lengths


class Map:
    """A ROS occupancy map whose yaw is 0. The darker half of the grey scale is occupied."""

    def __init__(self, path):
        fields = yaml.safe_load(Path(path).read_text(encoding="utf-8"))
        image = np.asarray(Image.open(Path(path).parent / fields["image"]).convert("L"))[::-1]
        self._clearance = distance_transform_edt(image > 128)
        self._pixel, self._origin = fields["resolution"], complex(*fields["origin"][:2])

    def scan(self, x, y, angles):
        place = (complex(x, y) - self._origin) / self._pixel
        return self._pixel * march(self._clearance, place.real, place.imag, angles, LIDAR_RANGE / self._pixel)

    def is_hit_by(self, points):
        places = (points - self._origin) / self._pixel
        return not self._clearance[places.imag.astype(int), places.real.astype(int)].all()


class Lap(NamedTuple):
    seconds: float | None  # None if it crashed or timed out
    sideways: list[float]  # g, at each tick
    turning: list[float]  # g: speed times yaw rate


def drive_a_lap(driver, road, line, start, rng):
    """Drive from rest at node `start` of a closed line of complex points."""
    steps = np.roll(line, -1) - line
    arcs = np.concatenate([[0], np.cumsum(abs(steps))])
    car, node, laps = Car(line[start].real, line[start].imag, np.angle(steps[start])), start, 0
    angles, sideways, turning = np.linspace(-FIELD_OF_VIEW / 2, FIELD_OF_VIEW / 2, BEAMS), [], []
    reach = np.arange(-(most := int(2 / abs(steps).mean()) + 1), most + 1)  # nodes within 2 m
    driver.reset()
    for command in range(int(arcs[-1] / SLOWEST_SPEED / (TICK * TICKS_A_COMMAND))):
        ranges = road.scan(*car.state[:2], car.state[HEADING] + angles) + rng.normal(0, LIDAR_NOISE, BEAMS)
        steering, speed = driver.drive(ranges, angles[0], angles[1] - angles[0], car.state[SPEED])
        for _ in range(TICKS_A_COMMAND):
            car.tick(min(max(steering, -0.4), 0.4), min(speed, 8.0))
            sideways.append(abs(car.side_acceleration) / GRAVITY)
            turning.append(abs(car.state[SPEED] * car.state[YAW_RATE]) / GRAVITY)
            if road.is_hit_by(car.corners()):
                return Lap(None, sideways, turning)
        place = complex(*car.state[:2])
        wraps, node = divmod(node + reach[abs(line[(node + reach) % len(line)] - place).argmin()], len(line))
        laps += wraps
        distance = laps * arcs[-1] + arcs[node] + ((place - line[node]) * np.sign(steps[node]).conjugate()).real
        if distance - arcs[start] >= LAP_SHARE * arcs[-1]:
            return Lap((command + 1) * TICK * TICKS_A_COMMAND, sideways, turning)
    return Lap(None, sideways, turning)


def judge(driver, road, line, starts):
    """Return one line of results, over starts spread evenly round the lap."""
    rng = np.random.default_rng(0)
    laps = [drive_a_lap(driver, road, line, number * len(line) // starts, rng) for number in range(starts)]
    times = [lap.seconds for lap in laps if lap.seconds] or [math.nan]
    sideways, turning = (np.percentile(np.concatenate(values), 95) for values in list(zip(*laps, strict=True))[1:])
    return (
        f"{sum(bool(lap.seconds) for lap in laps)} of {starts} finished; mean lap {np.mean(times):.2f} s "
        f"({min(times):.2f} to {max(times):.2f}); 95th percentile sideways {sideways:.2f} g, "
        f"speed x yaw rate {turning:.2f} g"
    )


def read_line(path):
    points = np.loadtxt(path, delimiter=",", usecols=(0, 1)) @ [1, 1j]
    return points[:-1] if points[0] == points[-1] else points


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("driver", "map", "centre_line"):
        parser.add_argument(name)
    parser.add_argument("--starts", type=int, default=20)
    given = parser.parse_args()
    print(judge(runpy.run_path(given.driver)["Driver"](), Map(given.map), read_line(given.centre_line), given.starts))
