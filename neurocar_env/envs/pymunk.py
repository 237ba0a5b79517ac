"""One car as a pymunk body. pymunk moves it and finds its contacts, which are never resolved."""

import numpy as np
import pymunk

from neurocar_env.car import Car
from neurocar_env.tracks.track import Track

_CAR = 1  # collision type


class PymunkCar:
    """A car's body, in a space with the walls and traffic of one track."""

    def __init__(self, track: Track, car: Car) -> None:
        self._size = (car.length, car.width)
        self.space = pymunk.Space()
        self.space.solver_mode = pymunk.SolverMode.BASELINE
        self.body = pymunk.Body(car.mass, car.inertia)
        outline = pymunk.Poly.create_box(self.body, self._size)
        outline.sensor, outline.collision_type = True, _CAR
        self._traffic = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        self._traffic_shapes: list[pymunk.Shape] = []
        # In their own order the walls would make pymunk's search tree a long chain.
        walls = np.random.default_rng(0).permutation(track.walls).tolist()
        segments = [pymunk.Segment(self.space.static_body, wall[:2], wall[2:], 0) for wall in walls]
        self.space.add(self.body, outline, self._traffic, *segments)
        self.contacts: list[bool] = []
        # `begin` would stay silent if an episode's first contact were with the wall that ended the last.
        self.space.on_collision(_CAR, None, pre_solve=_note_contact, data=self.contacts)

    def place_car(self, x: float, y: float, heading: float, vx: float, vy: float, yaw_rate: float) -> None:
        """Set the car's pose and velocity, and forget its contacts."""
        body = self.body
        body.angle = heading
        body.position, body.velocity, body.angular_velocity = (x, y), (vx, vy), yaw_rate
        self.contacts.clear()

    def weigh(self, mass: float, inertia: float) -> None:
        """Give the car another mass."""
        self.body.mass, self.body.moment = mass, inertia

    def place_traffic(self, centres: np.ndarray, travelled: float, speed: float) -> None:
        """All traffic is one body; `centres` are where its cars were at time 0."""
        self.space.remove(*self._traffic_shapes)
        self._traffic.position, self._traffic.velocity = (travelled, 0), (speed, 0)
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * self._size / 2
        self._traffic_shapes = [pymunk.Poly(self._traffic, (centre + corners).tolist()) for centre in centres]
        self.space.add(*self._traffic_shapes)


def _note_contact(_arbiter: pymunk.Arbiter, _space: pymunk.Space, contacts: list[bool]) -> None:
    contacts.append(True)
