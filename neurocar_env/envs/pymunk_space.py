"""Cars as pymunk bodies. pymunk moves them, and finds their contacts or resolves them."""

import numpy as np
import pymunk
import shapely

from neurocar_env.car import Car
from neurocar_env.sim.simulation import Simulation
from neurocar_env.sim.task.traffic import EMPTY
from neurocar_env.tracks.footprints import rectangles
from neurocar_env.tracks.track import Track

_MOTION = ("x", "y", "heading", "vx", "vy", "yaw_rate")
A_WALL, AN_OBSTACLE = -1, -2  # in a contact, in place of a lane; traffic is an obstacle

_CAR = 1  # collision type
_WALLS = pymunk.ShapeFilter(categories=1)
_NOT_WALLS = pymunk.ShapeFilter(categories=2)
_ONLY_WALLS = pymunk.ShapeFilter(mask=1)
_ELASTICITY, _FRICTION = 0.4, 0.45  # of each shape; pymunk multiplies those of the two that touch
_SLOP = 0.01  # car widths of overlap that are left alone


class PymunkSpace:
    """A space with the walls and traffic of one track, and a body for each car.

    Attributes:
        advance: moves everything by so many seconds.
        contacts: the pairs that have touched since the list was last cleared: a car's lane, and what it touched.
    """

    def __init__(self, track: Track, car: Car, count: int = 1, solid: bool = False) -> None:
        self._size = (car.length, car.width)
        self.space = pymunk.Space()
        self.space.solver_mode = pymunk.SolverMode.BASELINE
        self.space.collision_slop = _SLOP * car.width
        self.bodies = [pymunk.Body(car.mass, car.inertia) for _ in range(count)]
        self._outlines = [_surfaced(pymunk.Poly.create_box(body, self._size), _NOT_WALLS) for body in self.bodies]
        for outline in self._outlines:
            outline.sensor, outline.collision_type = not solid, _CAR
        self._traffic = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        self._traffic_shapes: list[pymunk.Shape] = []
        self._boxes: list[pymunk.Shape] = []
        # In their own order the walls would make pymunk's search tree a long chain.
        walls = np.random.default_rng(0).permutation(track.walls).tolist()
        segments = [_surfaced(pymunk.Segment(self.space.static_body, wall[:2], wall[2:], 0), _WALLS) for wall in walls]
        self.space.add(*self.bodies, *self._outlines, self._traffic, *segments)
        self.advance = self.space.step
        self.contacts: list[tuple[int, int]] = []
        numbers = {outline: number for number, outline in enumerate(self._outlines)}
        # `begin` would stay silent if an episode's first contact were with the wall that ended the last.
        self.space.on_collision(_CAR, None, pre_solve=_note_contact, data=(self.contacts, numbers))

    def place(self, sim: Simulation) -> None:
        """Put the bodies where a simulation of one world has its cars and its traffic, and forget their contacts."""
        state = sim.cars[0]
        for lane, body in enumerate(self.bodies):
            x, y, body.angle, vx, vy, body.angular_velocity = (float(state[name][lane]) for name in _MOTION)
            body.position, body.velocity = (x, y), (vx, vy)
            if sim.config.car_ranges:
                body.mass, body.moment = (float(sim.builds[name][0, lane]) for name in ("mass", "inertia"))
            self._outlines[lane].filter = _NOT_WALLS
        if sim.traffic_slots:
            centres = sim.traffic[0].T.astype(float)
            travelled = sim.traffic_speed * float(state["clock"][: len(self.bodies)].max())
            self._place_traffic(centres[centres[:, 1] != EMPTY], travelled, sim.traffic_speed)
        if sim.config.obstacles:
            self._place_boxes(sim.obstacle_poses([0])[0], sim.config.car.box_side)
        self.contacts.clear()

    def _place_boxes(self, poses: np.ndarray, side: float) -> None:
        self.space.remove(*self._boxes)
        outlines = shapely.get_coordinates(rectangles(poses, side, side)).reshape(len(poses), -1, 2).tolist()
        self._boxes = [_surfaced(pymunk.Poly(self.space.static_body, corners), _WALLS) for corners in outlines]
        self.space.add(*self._boxes)

    def _place_traffic(self, centres: np.ndarray, travelled: float, speed: float) -> None:
        """All traffic is one body; `centres` are where its cars were at time 0."""
        self.space.remove(*self._traffic_shapes)
        self._traffic.position, self._traffic.velocity = (travelled, 0), (speed, 0)
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * self._size / 2
        shapes = (pymunk.Poly(self._traffic, (centre + corners).tolist()) for centre in centres)
        self._traffic_shapes = [_surfaced(shape, _NOT_WALLS) for shape in shapes]
        self.space.add(*self._traffic_shapes)

    def take_off(self, lane: int) -> None:
        """Stop a car, and let it touch nothing until it is placed again."""
        self._outlines[lane].filter = pymunk.ShapeFilter(categories=0, mask=0)
        self.bodies[lane].velocity, self.bodies[lane].angular_velocity = (0, 0), 0

    def hold_within_walls(self, lane: int, was: tuple[float, float]) -> None:
        """Take back a move that brought a car's middle to a wall, as a push from other cars can."""
        body = self.bodies[lane]
        if self.space.segment_query_first(was, body.position, _SLOP * self._size[1], _ONLY_WALLS):
            body.position, body.velocity = was, (0, 0)


def _surfaced(shape: pymunk.Shape, kind: pymunk.ShapeFilter) -> pymunk.Shape:
    shape.filter, shape.elasticity, shape.friction = kind, _ELASTICITY, _FRICTION
    return shape


def _note_contact(
    arbiter: pymunk.Arbiter, _space: pymunk.Space, data: tuple[list[tuple[int, int]], dict[pymunk.Shape, int]]
) -> None:
    contacts, numbers = data
    car, other = arbiter.shapes
    contacts.append((numbers[car], numbers.get(other, A_WALL if isinstance(other, pymunk.Segment) else AN_OBSTACLE)))
