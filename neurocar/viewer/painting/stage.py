"""Draws a stage: a track with its cars, seen through a camera."""

from itertools import pairwise

import numpy as np
import pygame

from neurocar.scenes.frames import Cars, Stage
from neurocar.scenes.scene import View
from neurocar.viewer import theme
from neurocar.viewer.painting.pen import Pen
from neurocar_env import Camera, Renderer, draw_plate

_FAR_OFF_SCREEN = 1e4  # pixels; a Rect cannot hold every number
_SWARM_OPACITY = 90
_ROAD_SHARE = 0.7  # of the view's height, that a highway fills
_LEAST_HIGHWAY = 8  # car lengths of it in view
_TRAIL_PARTS = 4  # each thinner than the last


def camera_on(stage: Stage, view: View, size: tuple[int, int]) -> Camera:
    """Return the camera that `view` asks for, in a picture of this size."""
    track, (x, y) = stage.track, stage.followed.pose[0, :2]
    if view.follow and track.lanes:
        scale = view.zoom * min(
            _ROAD_SHARE * size[1] / track.width, size[0] / (_LEAST_HIGHWAY * stage.followed.car.length)
        )
        return Camera(x + 0.2 * size[0] / scale, track.centerline[0, 1], scale, size)
    if view.follow:
        return Camera.following(stage.followed, 0, size, view.zoom)
    whole = Camera.whole(track, size, view.zoom)
    # Zooming in on the whole track closes in on the car, not on the infield.
    pull = max(1 - 1 / view.zoom, 0)
    return Camera(whole.x + pull * (x - whole.x), whole.y + pull * (y - whole.y), whole.scale, size)


def draw_stage(pen: Pen, renderer: Renderer, camera: Camera, stage: Stage, with_map: bool) -> None:
    """Cover the pen's surface with the stage."""
    surface = pen.surface

    def draw_cars(cars: Cars, onto: pygame.Surface = surface) -> None:
        renderer.draw_cars(onto, camera, cars.shape, cars.poses, cars.colours, cars.outline)

    renderer.draw_track(surface, camera, stage.track)
    _draw_marks(surface, camera, stage)
    faint = [cars for cars in (stage.wrecks, *stage.cars) if cars and cars.translucent]
    if faint:
        # Drawn on a copy of the ground, their edges blend as they should.
        top, bottom = np.sort(camera.to_pixels([(0, -stage.track.width), (0, stage.track.width)])[:, 1])
        band = surface.get_rect().clip(0, top, surface.width, bottom - top) if stage.track.lanes else surface.get_rect()
        layer = surface.copy()
        for cars in faint:
            draw_cars(cars, layer)
        layer.set_alpha(_SWARM_OPACITY)
        surface.blit(layer, band, band)
    if stage.wrecks and not stage.wrecks.translucent:
        draw_cars(stage.wrecks)
    renderer.draw_traffic(surface, camera, stage.followed, 0)
    for rays in stage.rays:
        renderer.draw_rays(surface, camera, rays.poses, rays.ends)
    for cars in stage.cars:
        if not cars.translucent:
            draw_cars(cars)
    if stage.tags:
        _draw_tags(pen, camera, stage)
    if with_map and not stage.track.lanes:
        renderer.draw_map(surface, stage.track, stage.dots.poses, stage.dots.colours)


def _draw_marks(surface: pygame.Surface, camera: Camera, stage: Stage) -> None:
    width = stage.followed.car.width * camera.scale
    skids = stage.skids[camera.sees(stage.skids[:, 0], 20)]
    for start, end in camera.to_pixels(skids).tolist():
        pygame.draw.line(surface, theme.SKID, start, end, max(round(0.16 * width), 1))
    for trail in stage.trails:
        points = np.clip(camera.to_pixels(trail.points), -_FAR_OFF_SCREEN, _FAR_OFF_SCREEN)
        edges = np.linspace(0, len(points) - 1, _TRAIL_PARTS + 1).astype(int)
        for part, (first, last) in enumerate(pairwise(edges), 1):
            if last > first:
                colour = pygame.Color(theme.ROAD).lerp(trail.colour, 0.8 * part / _TRAIL_PARTS)
                thickness = max(round(0.3 * width * part / _TRAIL_PARTS), 2)
                pygame.draw.lines(surface, colour, False, points[first : last + 1].tolist(), thickness)


def _draw_tags(pen: Pen, camera: Camera, stage: Stage) -> None:
    """A name goes to the nearest free place above its car or below it, with a line to the car."""
    lift = max(camera.scale * stage.followed.car.radius, 6)
    pixels = np.clip(camera.to_pixels([tag.position for tag in stage.tags]), -_FAR_OFF_SCREEN, _FAR_OFF_SCREEN)
    taken = [pygame.Rect(x - lift / 2, y - lift / 2, lift, lift) for x, y in pixels]
    view, height, placed = pen.surface.get_rect(), pen.px(19), []
    for tag, (x, y) in zip(stage.tags, pixels.tolist(), strict=True):
        if not view.collidepoint(x, y):
            continue
        name = pen.shortened(tag.name, 12, pen.px(140))
        area = pygame.Rect(0, 0, pen.width(name, 12) + pen.px(10), height)
        rises = (side * (lift + (height + 1) * (rank + 0.5)) for rank in range(2 * len(taken)) for side in (-1, 1))
        places = [area.move_to(center=(x, y + rise)).clamp(view) for rise in rises]
        area = next((place for place in places if place.collidelist(taken) < 0), places[0])
        taken.append(area)
        pygame.draw.aaline(pen.surface, tag.colour, (x, y), area.center)
        placed.append((name, tag.colour, area))
    for name, colour, area in placed:
        draw_plate(pen.surface, area, 235)
        pen.text(name, 12, colour, center=area.center)
