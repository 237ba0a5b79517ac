"""Boxes that the seed puts on the road. Their kernels are compiled only for environments that have any."""

import math

import numpy as np

from neurocar_base.errors import InputError
from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import inlined, range_kernel
from neurocar_base.simd.lanes import WIDTH, mask_of, where
from neurocar_base.simd.structs import Records, lane_of, pointer_at
from neurocar_env.config import Config
from neurocar_env.sim.memory import BATCH_POINTER, OBSTACLE, Batch, Cars, Spot
from neurocar_env.sim.racing.grid import GRID_GAP
from neurocar_env.sim.racing.worlds import seen_from
from neurocar_env.sim.sensing.boxes import obstacle_of
from neurocar_env.sim.sensing.chains import box_corners
from neurocar_env.sim.sensing.contact import overlaps
from neurocar_env.sim.task.draws import draw, mix
from neurocar_env.tracks.obstacles import SPOTS_A_STATION, STATION_GAP, obstacle_spots
from neurocar_env.tracks.track import Track

_STREAM = 2**43  # of an episode's draws
_RUN_UP, _ROOM_BEHIND = 5.0, 2.5  # car lengths ahead of the first car at the start, and behind the last


def obstacle_fields(config: Config, tracks: tuple[Track, ...]) -> dict[str, float | np.ndarray]:
    """Return the fields of a `Batch` that place obstacles. Raises InputError if a track has too little room."""
    car, grid = config.car, 1.3 * GRID_GAP * (config.world_size - 1)
    behind, ahead = _ROOM_BEHIND + grid, _RUN_UP + grid * (not all(track.closed for track in tracks))
    stations = [obstacle_spots(track, car, bool(track.lanes and config.traffic)) for track in tracks]
    counts = np.array([len(own) for own in stations])
    most = max(counts.min() - math.ceil((behind + ahead + 1) / STATION_GAP), 0)
    if config.obstacles > most:
        name = tracks[counts.argmin()].name
        raise InputError(f"option 'obstacles' cannot be {config.obstacles}: {name} has a way past at most {most}")
    rows = np.concatenate(stations).reshape(-1, 5)
    spots = Records(Spot, len(rows)).array
    spots.view(float).reshape(len(rows), -1)[:] = np.column_stack([rows, np.cos(rows[:, 2]), np.sin(rows[:, 2])])
    return {
        "obstacle_count": config.obstacles,
        "spots": spots,
        "first_stations": np.cumsum([0, *counts], dtype=np.int32),
        "clear_behind": behind * car.length,
        "clear_ahead": ahead * car.length,
        "place_obstacles": place_kernel(),
        "hit_obstacles": hit_kernel(),
    }


@inlined
def _is_clear_of_start(batch: Batch, car: Cars, station: int) -> bool:
    road, past_line = batch.tracks[int(car.track)], batch.spots[station * SPOTS_A_STATION].arc - car.start_arc
    if road.closed:
        return batch.clear_ahead < past_line % road.length < road.length - batch.clear_behind
    return past_line > batch.clear_ahead


@range_kernel
def place_kernel(address: int, pack: int, starting: int) -> None:
    """Draw the boxes of the cars that have just begun an episode. The cars of a world draw the same."""
    batch = pointer_at(BATCH_POINTER, address)
    for lane in each_lane(starting):
        car, index = lane_of(batch.cars[pack], lane), pack * WIDTH + lane
        key = mix(batch.keys[index - lane % batch.world_size], _STREAM)
        stations = range(batch.first_stations[int(car.track)], batch.first_stations[int(car.track) + 1])
        wanted, left = batch.obstacle_count, 0
        for station in stations:
            left += _is_clear_of_start(batch, car, station)
        for station in stations:  # selection sampling: each set of stations is as likely as any other
            if _is_clear_of_start(batch, car, station):
                if draw(key, 2 * left) * left < wanted:
                    spot = station * SPOTS_A_STATION + int(draw(key, 2 * left + 1) * SPOTS_A_STATION)
                    batch.obstacles[(index + 1) * batch.obstacle_count - wanted] = spot
                    wanted -= 1
                left -= 1


@range_kernel
def hit_kernel(address: int, pack: int, moving: int) -> None:
    """Mark the `moving` cars that touch a box."""
    batch = pointer_at(BATCH_POINTER, address)
    cars, chassis, hit = batch.cars[pack], batch.chassis, 0
    reach = chassis.half_length + chassis.half_width + 2 * chassis.half_box
    for lane in each_lane(moving):
        car = lane_of(cars, lane)
        for number in range(batch.obstacle_count):
            spot = obstacle_of(batch, pack * WIDTH + lane, number)
            if abs(spot.x - car.x) < reach and abs(spot.y - car.y) < reach:
                box = (*seen_from(car, spot), chassis.half_box, chassis.half_box)
                hit |= (overlaps(box_corners(box, box, 0.0), chassis.half_length, chassis.half_width) != 0) << lane
    cars.contact = where(mask_of(hit), OBSTACLE, cars.contact)
