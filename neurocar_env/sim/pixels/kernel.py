"""The kernel that draws a picture for each car: the car in the middle, facing up, over a speed gauge."""

import math

import numpy as np

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.kernels import inlined, range_kernel
from neurocar_base.simd.lanes import WIDTH
from neurocar_base.simd.structs import Addresses, Bytes, Ints32, Struct, advanced, lane_of, on_stack, pointer_at
from neurocar_env.config import MAX_IMAGE_SIDE
from neurocar_env.sim.memory import Batch, Cars
from neurocar_env.sim.pixels.ground import GAUGE, KEY_ROW, NEEDLE, OBSTACLE, OTHER_CAR, OWN_CAR, TILE, TILE_BITS
from neurocar_env.sim.racing.worlds import on_the_road
from neurocar_env.sim.sensing.boxes import obstacle_of
from neurocar_env.sim.task.traffic import position_in_traffic

CELLS_A_DOT = 2
_FRACTION_BITS = 16  # of a place in cells
_CANVAS = MAX_IMAGE_SIDE**2
_MOST_TILES = 32  # across the square that holds a picture at any heading
_TABLE = _MOST_TILES**2
_GAUGE_SHARE = 1 / 16  # of the height


class Grounds(Struct):
    """One track's `Ground`, for compiled code."""

    keys: Addresses
    key_count: int
    tiles: Bytes


class Painting(Struct):
    """What the picture kernel needs. It draws in dots: a pixel is one dot, or in a small picture a square of them."""

    batch: Batch
    indices: Addresses  # of the car that each picture is for
    grounds: Grounds  # one for each track
    height: int  # dots
    width: int
    dot: float  # m
    dots_a_pixel: int  # along its side
    channels: int
    palette: Bytes
    pictures: Bytes


_PAINTING = Painting.pointer


@inlined
def _find_tiles(ground: Grounds, first_column: int, first_row: int, count: int, table: Ints32) -> None:
    """Write where the cells of each tile of a square of `count` by `count` tiles begin."""
    for row in range(count):
        key = (first_row + row) * KEY_ROW + first_column
        low, high = 0, ground.key_count
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if ground.keys[middle] < key else (low, middle)
        for column in range(count):
            is_kept = low < ground.key_count and ground.keys[low] == key + column
            tile = low + 2 if is_kept else (first_row + row + first_column + column) & 1
            table[row * _MOST_TILES + column] = tile * TILE * TILE
            low += is_kept


@inlined
def _draw_ground(painting: Painting, car: Cars, canvas: Bytes, table: Ints32) -> None:
    ground, height, width = painting.grounds[int(car.track)], painting.height, painting.width
    per_metre, one = CELLS_A_DOT / painting.dot, 2.0**_FRACTION_BITS
    x, y = (car.x - car.track_x) * per_metre, (car.y - car.track_y) * per_metre
    reach = 0.5 * CELLS_A_DOT * math.hypot(height, width) + 1
    first_column, first_row = math.floor((x - reach) / TILE), math.floor((y - reach) / TILE)
    _find_tiles(ground, first_column, first_row, int(2 * reach / TILE) + 2, table)
    x, y = x - first_column * TILE, y - first_row * TILE
    cos, sin = CELLS_A_DOT * car.cos, CELLS_A_DOT * car.sin
    step_x, step_y, left = round(sin * one), round(-cos * one), 0.5 * width - 0.5
    tiles = ground.tiles
    for row in range(height):
        ahead, dots = 0.5 * height - 0.5 - row, advanced(canvas, row * width)
        at_x, at_y = round((x + ahead * cos - left * sin) * one), round((y + ahead * sin + left * cos) * one)
        for column in range(width):
            cell_x, cell_y = at_x >> _FRACTION_BITS, at_y >> _FRACTION_BITS
            tile = table[(cell_y >> TILE_BITS) * _MOST_TILES + (cell_x >> TILE_BITS)]
            dots[column] = tiles[tile + (cell_y & (TILE - 1)) * TILE + (cell_x & (TILE - 1))]
            at_x, at_y = at_x + step_x, at_y + step_y


@inlined
def _draw_car(
    painting: Painting, car: Cars, canvas: Bytes, place: tuple[float, float, float, float], paint: int
) -> None:
    """Draw a car or a box. `place` is its offset from `car` on the ground, and the cosine and sine of its heading."""
    dx, dy, other_cos, other_sin = place
    chassis, per_metre = painting.batch.chassis, 1 / painting.dot
    middle_row = 0.5 * painting.height - 0.5 - (dx * car.cos + dy * car.sin) * per_metre
    middle_column = 0.5 * painting.width - 0.5 - (dy * car.cos - dx * car.sin) * per_metre
    cos, sin = other_cos * car.cos + other_sin * car.sin, other_sin * car.cos - other_cos * car.sin
    half_length, half_width = (
        (chassis.half_box, chassis.half_box) if paint == OBSTACLE else (chassis.half_length, chassis.half_width)
    )
    # Never so thin that it could slip between the dots.
    half_length, half_width = max(half_length * per_metre, 0.51), max(half_width * per_metre, 0.51)
    reach = half_length + half_width
    columns = range(max(math.ceil(middle_column - reach), 0), min(int(middle_column + reach) + 1, painting.width))
    for row in range(max(math.ceil(middle_row - reach), 0), min(int(middle_row + reach) + 1, painting.height)):
        for column in columns:
            ahead, left = middle_row - row, middle_column - column
            if abs(ahead * cos + left * sin) <= half_length and abs(left * cos - ahead * sin) <= half_width:
                canvas[row * painting.width + column] = paint


@inlined
def _draw_others(painting: Painting, car: Cars, index: int, canvas: Bytes) -> None:
    batch = painting.batch
    slots = batch.traffic_slots
    for slot in range(2 * index * slots, (2 * index + 1) * slots):
        dx, dy = batch.traffic[slot] - position_in_traffic(batch, car), batch.traffic[slot + slots] - car.y
        _draw_car(painting, car, canvas, (dx, dy, 1.0, 0.0), OTHER_CAR)
    for number in range(batch.obstacle_count):
        spot = obstacle_of(batch, index, number)
        _draw_car(painting, car, canvas, (spot.x - car.x, spot.y - car.y, spot.cos, spot.sin), OBSTACLE)
    if batch.world_size > 1:
        cars = batch.cars[index // WIDTH]
        for lane in each_lane(on_the_road(cars) & batch.race.worlds[index % WIDTH]):
            other = lane_of(cars, lane)
            _draw_car(painting, car, canvas, (other.x - car.x, other.y - car.y, other.cos, other.sin), OTHER_CAR)


@inlined
def _draw_gauge(painting: Painting, car: Cars, canvas: Bytes) -> None:
    """Draw the speed as a bar along the bottom, which reaches across at top speed."""
    width, pixel = painting.width, painting.dots_a_pixel
    filled = round(math.hypot(car.vx, car.vy) / painting.batch.chassis.top_speed * width)
    rows = pixel * max(round(_GAUGE_SHARE * painting.height / pixel), 1)
    for row in range(painting.height - rows, painting.height):
        for column in range(width):
            canvas[row * width + column] = NEEDLE if column < filled else GAUGE


@inlined
def _write_pixels(painting: Painting, canvas: Bytes, picture: Bytes) -> None:
    palette, channels, side, width = painting.palette, painting.channels, painting.dots_a_pixel, painting.width
    if side == 1 and channels == 3:
        for dot in range(painting.height * width):
            colour = 3 * np.int64(canvas[dot])
            red, green, blue = palette[colour], palette[colour + 1], palette[colour + 2]
            picture[3 * dot], picture[3 * dot + 1], picture[3 * dot + 2] = red, green, blue
        return
    if side == 1:
        for dot in range(painting.height * width):
            picture[dot] = palette[canvas[dot]]
        return
    written = 0
    for top in range(0, painting.height, side):
        for left in range(0, width, side):
            for channel in range(channels):
                total = 0
                for row in range(top, top + side):
                    for column in range(left, left + side):
                        total += palette[channels * canvas[row * width + column] + channel]
                picture[written] = (total + side * side // 2) // (side * side)
                written += 1


@range_kernel
def picture_kernel(address: int, first_car: int, last_car: int) -> None:
    """Draw these cars' pictures."""
    painting = pointer_at(_PAINTING, address)
    canvas, table = on_stack(np.uint8(0), _CANVAS), on_stack(np.int32(0), _TABLE)
    size = painting.height * painting.width // painting.dots_a_pixel**2 * painting.channels
    for number in range(first_car, last_car):
        index = painting.indices[number]
        car = lane_of(painting.batch.cars[index // WIDTH], index % WIDTH)
        _draw_ground(painting, car, canvas, table)
        _draw_others(painting, car, index, canvas)
        _draw_car(painting, car, canvas, (0.0, 0.0, car.cos, car.sin), OWN_CAR)
        _draw_gauge(painting, car, canvas)
        _write_pixels(painting, canvas, advanced(painting.pictures, number * size))
