"""The starting grid: two staggered columns, or single file where the road is narrow."""

import numpy as np
import shapely

from neurocar_base.errors import InputError
from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import range_kernel
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import lane_of, pointer_at
from neurocar_env.car import Car
from neurocar_env.sim.memory import BATCH_POINTER, GridPlace
from neurocar_env.sim.task.draws import draw, mix
from neurocar_env.sim.task.traffic import first_row_reach
from neurocar_env.tracks.footprints import fit_the_road, footprints, rectangles
from neurocar_env.tracks.track import Track

GRID_GAP = 1.7  # car lengths from one place to the next
_ASIDE = 0.45  # of the room beside a car on the centre line
_MOST_OF_ROAD = 0.6  # that a grid may cover
_CLEARANCE = 0.15  # car widths round each car
_RANDOM_STARTS = 64
_SLACK = 0.15  # car lengths by which a car may stand behind its place; ahead of it would be progress for nothing
_MOST_INWARD = 0.4  # of its way to the centre line, likewise
_VARIATION_DRAWS = 32
_STREAM = 2**42  # of an episode's draws
# Opponents' shares of their grip, from pole to the back, and how much each episode adds at the most.
_PACES, _PACE_SPREAD = (0.74, 0.66), 0.03
_KEEN_PACE = 0.06  # more, at an opponent_pace of 1
_LINES = 3  # right, middle and left


def lay_grids(track: Track, car: Car, size: int, random_start: bool, varies: bool) -> np.ndarray:
    """Return `size` grid places, from pole to the back, for each start line that has room for them.

    A grid that `varies` is laid twice, with pole on either side.
    """
    nodes = len(track.centerline)
    lines = np.arange(_RANDOM_STARTS) * nodes // _RANDOM_STARTS if random_start and track.closed else [0]
    grids = [_grid_at(track, car, size, int(line), side) for line in lines for side in range(1 + varies)]
    if not (whole := [grid for grid in grids if len(grid) == size]):
        most = max(count for count in range(size) if len(_grid_at(track, car, count, 0, 0)) == count)
        raise InputError(f"the grid of {track.name} holds {most} such cars, not {size}; cars and opponents count alike")
    return np.concatenate(whole)


def _grid_at(track: Track, car: Car, size: int, line: int, side: int) -> np.ndarray:
    """Return the places that fit on the road. On a loop they lie behind the line, and on an open road past it."""
    step = max(round(GRID_GAP * car.length / track.spacing), 1)
    back = step * np.arange(size)
    if back.max(initial=0) * track.spacing > _MOST_OF_ROAD * track.length:
        back = back[:0]
    nodes = (line - back) % len(track.centerline) if track.closed else back[::-1]
    headings = track.headings[nodes]
    is_left = np.arange(len(nodes)) % 2 == side
    aside = _ASIDE * (track.sides[nodes, is_left.astype(int)] - car.width / 2) * np.where(is_left, 1, -1)

    def poses(offsets: np.ndarray) -> np.ndarray:
        sideways = offsets[:, None] * np.column_stack([-np.sin(headings), np.cos(headings)])
        return np.column_stack([track.centerline[nodes] + sideways, headings])

    aside = aside * fit_the_road(track, footprints(poses(aside), car, _CLEARANCE * car.width))
    placed = poses(aside)
    outlines = footprints(placed, car)
    column = outlines[:, None].copy()  # Shapely 2.1.0 cannot take a view before the array that it shows
    is_free = shapely.intersects(column, outlines).sum(axis=1) == 1
    places = np.zeros(len(nodes), GridPlace.dtype)
    places["x"], places["y"], places["heading"] = placed.T
    places["cos"], places["sin"] = np.cos(headings), np.sin(headings)
    stretched = rectangles(placed, (1 + 2 * _SLACK) * car.length, car.width)
    places["aside"], places["slack"] = aside, _SLACK * car.length * fit_the_road(track, stretched)
    places["arc"] = nodes * track.spacing
    places["distance"] = -back * track.spacing if track.closed else places["arc"]
    return places[is_free & fit_the_road(track, outlines)]


@range_kernel
def grid_kernel(address: int, pack: int, starting: int) -> None:
    """Move the cars that have just begun an episode to the grid. Learners draw the places behind the opponents."""
    batch = pointer_at(BATCH_POINTER, address)
    cars, size, learners = batch.cars[pack], batch.world_size, batch.race.cars
    for lane in each_lane(starting):
        member = lane % size
        car, racer = lane_of(cars, lane), lane_of(batch.race.racers[pack], lane)
        key = mix(batch.keys[pack * WIDTH + lane - member], _STREAM)
        number = member - learners
        if member < learners:
            number = size - learners
            for other in range(learners):
                number += draw(key, 2 + other) < draw(key, 2 + member)
        else:
            racer.line = (number + int(draw(key, 1) * _LINES)) % _LINES - 1.0
            back = number / max(size - learners - 1, 1)
            racer.pace = _PACES[0] + (_PACES[1] - _PACES[0]) * back + _PACE_SPREAD * draw(key, 2 + member)
            racer.pace += _KEEN_PACE * batch.race.opponent_pace
        course = batch.race.courses[int(car.track)]
        pole = course.grids[int(draw(key, 0) * course.grid_count) * size]
        place = pole[number]
        car.x, car.y, car.heading, car.cos, car.sin = place.x, place.y, place.heading, place.cos, place.sin
        car.arc, car.start_arc = place.arc, place.arc - place.distance
        variation = batch.race.grid_variation
        if variation:
            forward = -variation * place.slack * draw(key, _VARIATION_DRAWS + 2 * member)
            leftward = -variation * _MOST_INWARD * place.aside * draw(key, _VARIATION_DRAWS + 2 * member + 1)
            car.x += forward * car.cos - leftward * car.sin
            car.y += forward * car.sin + leftward * car.cos
        car.best = car.mark = racer.last_distance = place.distance
        racer.head_start = racer.out_early = 0.0
        if batch.tracks[int(car.track)].traffic_rows and pole.x >= first_row_reach(batch):
            car.clock = pole.x / batch.traffic_speed  # the traffic starts as far ahead of pole as of a lone car
