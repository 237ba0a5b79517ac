"""Tracks, cars, rays and traffic on any pygame Surface. No display is needed."""

import functools

import numpy as np
import pygame
from numpy.typing import ArrayLike

from neurocar_env.car import Car
from neurocar_env.rendering.camera import Camera
from neurocar_env.rendering.scenery import TILE, Scenery
from neurocar_env.rendering.text import draw_plate, draw_text
from neurocar_env.rendering.units import metres_text
from neurocar_env.snapshot import Snapshot
from neurocar_env.tracks.track import Track

CAR_COLOUR = (255, 138, 48)
_TRAFFIC, _GLASS, _RAY, _HIT = (168, 175, 186), (28, 34, 44), (120, 205, 245), (255, 232, 130)
_RIVAL = (110, 170, 240)
_BOX, _BOX_EDGE = (250, 210, 60), (150, 105, 20)
_LEAST_BOX_PIXELS = 5
_TILES_KEPT = 400  # 60 MB; a 4K screen shows 260
_LEAST_CAR_PIXELS = 9
_DETAIL_PIXELS = 24
_MOST_LINES = 128  # more rays than this would merge into a sheet
_THINNED_LINES = 19
_MOST_FAN_CORNERS = 540
_FAN_OPACITY = 70
_BLIND_GAP = np.radians(10)  # a fan leaves out the ground between two rays that are farther apart

# Outlines as complex numbers, for a car that reaches from -1 to 1 both ways and faces right.
_BODY = np.array([1 + 0.55j, 0.8 + 1j, -0.88 + 1j, -1 + 0.7j, -1 - 0.7j, -0.88 - 1j, 0.8 - 1j, 1 - 0.55j])
_PLAIN_BODY = np.array([1 + 0.4j, 0.6 + 1j, -1 + 1j, -1 - 1j, 0.6 - 1j, 1 - 0.4j])
_SQUARE = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
_WINDOWS = (
    np.array([0.48 + 0.72j, 0.14 + 0.6j, 0.14 - 0.6j, 0.48 - 0.72j]),
    np.array([-0.46 + 0.58j, -0.68 + 0.66j, -0.68 - 0.66j, -0.46 - 0.58j]),
)


class Renderer:
    """Draws tracks and cars, and caches the painted ground of the tracks that it has drawn lately."""

    def __init__(self) -> None:
        scenery = functools.lru_cache(maxsize=8)(Scenery)
        self._tile = functools.lru_cache(maxsize=_TILES_KEPT)(lambda track, *place: scenery(track).paint_tile(*place))
        self._map = functools.lru_cache(maxsize=8)(_map_of)

    def draw_track(self, surface: pygame.Surface, camera: Camera, track: Track) -> None:
        """Fill the view with the ground and the road."""
        (left, top), (width, height) = camera.corner, camera.size
        for column in range(left // TILE, (left + width - 1) // TILE + 1):
            for row in range(top // TILE, (top + height - 1) // TILE + 1):
                surface.blit(self._tile(track, camera.scale, column, row), (column * TILE - left, row * TILE - top))

    def draw_cars(
        self,
        surface: pygame.Surface,
        camera: Camera,
        car: Car,
        poses: np.ndarray,
        colours: ArrayLike,
        outline: tuple[int, ...] | None = None,
    ) -> None:
        """Draw cars in one colour, or in one for each. From afar, they are drawn larger than life."""
        length = max(car.length * camera.scale, _LEAST_CAR_PIXELS)
        visible = camera.sees(poses[:, :2], length)
        if not visible.any():
            return
        body_colours = np.broadcast_to(colours, (len(poses), 3))[visible].tolist()
        centres, turns = camera.to_pixels(poses[visible, :2]) @ [1, 1j], np.exp(-1j * poses[visible, 2])

        def placed(shape: np.ndarray, grow: float = 0.0) -> np.ndarray:
            sized = shape.real * (length / 2 + grow) + 1j * shape.imag * (length / 2 * car.width / car.length + grow)
            return (centres[:, None] + turns[:, None] * sized).view(float).reshape(len(centres), len(shape), 2)

        detailed = length >= _DETAIL_PIXELS
        body = _BODY if detailed or outline else _PLAIN_BODY
        layers = [(placed(body, 1.6 if detailed else 1.0), [outline] * len(body_colours))] if outline else []
        layers.append((placed(body, -0.5), body_colours))
        layers += [(placed(window), [_GLASS] * len(body_colours)) for window in _WINDOWS if detailed]
        for index in range(len(body_colours)):
            for shapes, paints in layers:
                corners = shapes[index].tolist()  # all cars' lists at once would set off the garbage collector
                pygame.draw.aalines(surface, paints[index], True, corners)
                pygame.draw.polygon(surface, paints[index], corners)

    def draw_obstacles(self, surface: pygame.Surface, camera: Camera, poses: np.ndarray, side: float) -> None:
        """Draw square boxes with sides of so many metres. From afar, they are drawn larger than life."""
        half = max(side * camera.scale, _LEAST_BOX_PIXELS) / 2
        for centre, heading in zip(camera.to_pixels(poses[:, :2]) @ [1, 1j], poses[:, 2], strict=True):
            for size, colour in ((half, _BOX_EDGE), (0.7 * half, _BOX)):
                corners = (centre + size * np.exp(-1j * heading) * _SQUARE).view(float).reshape(4, 2).tolist()
                pygame.draw.aalines(surface, colour, True, corners)
                pygame.draw.polygon(surface, colour, corners)

    def draw_traffic(self, surface: pygame.Surface, camera: Camera, now: Snapshot, car: int) -> None:
        """Draw the obstacles, the traffic and the other cars of this car's world."""
        self.draw_obstacles(surface, camera, now.obstacles[car], now.car.box_side)
        centres = now.traffic[car][~np.isnan(now.traffic[car, :, 0])]
        self.draw_cars(surface, camera, now.car, np.pad(centres, ((0, 0), (0, 1))), _TRAFFIC, outline=_GLASS)
        rivals = now.rivals[car][~np.isnan(now.rivals[car, :, 0])]
        self.draw_cars(surface, camera, now.car, rivals, _RIVAL, outline=_GLASS)

    def draw_rays(self, surface: pygame.Surface, camera: Camera, poses: np.ndarray, ends: np.ndarray) -> None:
        """Draw rays from the cars to `ends`, which is (cars, rays, 2). A lone car's rays end in a dot.

        Very many rays are drawn as a translucent fan for a lone car, and thinned out for several.
        """
        if ends.shape[1] > _MOST_LINES:
            if len(poses) == 1:
                _draw_fan(surface, camera, poses[0], ends[0])
                return
            ends = ends[:, np.linspace(0, ends.shape[1] - 1, _THINNED_LINES).round().astype(int)]
        for origin, points in zip(
            camera.to_pixels(poses[:, :2]).tolist(), camera.to_pixels(ends).tolist(), strict=True
        ):
            for point in points:
                pygame.draw.aaline(surface, _RAY, origin, point)
                if len(poses) == 1:
                    pygame.draw.aacircle(surface, _HIT, point, min(max(camera.scale / 2.5, 1.5), 3))

    def draw_map(self, surface: pygame.Surface, track: Track, poses: np.ndarray, colours: ArrayLike) -> None:
        """Draw a small map in the top right corner, with a dot for each car."""
        image, camera = self._map(track, max(min(surface.get_size()) // 4, 8))
        area = image.get_rect(topright=(surface.get_width() - 10, 10))
        draw_plate(surface, area, 170)
        surface.blit(image, area)
        dots = (camera.to_pixels(poses[:, :2]) + area.topleft).tolist()
        for dot, colour in zip(dots, np.broadcast_to(colours, (len(poses), 3)).tolist(), strict=True):
            pygame.draw.aacircle(surface, colour, dot, 3)

    def draw_episode(
        self,
        surface: pygame.Surface,
        camera: Camera,
        now: Snapshot,
        car: int,
        ray_ends: np.ndarray,
        with_map: bool = True,
    ) -> None:
        """Draw a whole frame for one car: the road, its rays, a map and its figures."""
        pose, track = now.pose[car : car + 1], now.track_of(car)
        self.draw_track(surface, camera, track)
        self.draw_traffic(surface, camera, now, car)
        self.draw_rays(surface, camera, pose, ray_ends[car : car + 1])
        self.draw_cars(surface, camera, now.car, pose, CAR_COLOUR)
        if with_map:
            self.draw_map(surface, track, pose, CAR_COLOUR)
        draw_plate(surface, pygame.Rect(10, 10, 136, 56))
        draw_text(surface, f"{now.speed[car] * 3.6:.0f} km/h", 20, bold=True, topleft=(20, 13))
        draw_text(
            surface, f"{now.seconds[car]:.1f} s   {metres_text(now.distance[car], now.car)}", 13, topleft=(20, 41)
        )


def _draw_fan(surface: pygame.Surface, camera: Camera, pose: np.ndarray, ends: np.ndarray) -> None:
    """Tint the ground that a dense scan covers, and mark where its rays end."""
    origin = camera.to_pixels(pose[:2]) @ [1, 1j]
    rays = (camera.to_pixels(ends) @ [1, 1j] - origin)[:: -(-len(ends) // _MOST_FAN_CORNERS)]
    bearings = np.angle(rays * np.exp(1j * pose[2]))
    rays, gaps = rays[np.argsort(bearings)], np.diff(np.sort(bearings), append=bearings.min() + 2 * np.pi)
    # Filling takes time for each row of pixels, also beyond the picture.
    width, height = camera.size
    reach = np.abs(np.array([0, width, 1j * height, width + 1j * height]) - origin).max()
    outline = origin + np.insert(rays / np.maximum(np.abs(rays) / reach, 1), np.flatnonzero(gaps > _BLIND_GAP) + 1, 0)
    layer = pygame.Surface(surface.get_size(), pygame.SRCALPHA)
    area = pygame.draw.polygon(layer, (*_RAY, _FAN_OPACITY), outline.view(float).reshape(-1, 2).tolist())
    surface.blit(layer, area, area)
    points = (origin + rays).view(float).reshape(-1, 2)
    for x, y in points[((points >= 1) & (points < camera.size)).all(axis=1)].tolist():
        surface.fill(_HIT, (x - 1, y - 1, 3, 3))


def _map_of(track: Track, height: int) -> tuple[pygame.Surface, Camera]:
    span = np.ptp(track.centerline, axis=0) + track.width
    fit = min(1.5 * height / span[0], height / span[1])
    size = (int(span[0] * fit) + 16, int(span[1] * fit) + 16)
    middle = (track.centerline.min(axis=0) + track.centerline.max(axis=0)) / 2
    large = pygame.Surface(np.multiply(size, 3).tolist(), pygame.SRCALPHA)
    large.fill((210, 214, 222, 0))
    points = Camera(middle[0], middle[1], 3 * fit, large.get_size()).to_pixels(track.centerline)
    for point in np.unique(points.round(), axis=0).tolist():
        pygame.draw.circle(large, (210, 214, 222), point, 3)
    return pygame.transform.smoothscale(large, size), Camera(middle[0], middle[1], fit, size)
