"""A track with its cars, seen through a camera."""

import numpy as np
import pygame

from neurocar.viewer.frames import Cars, Stage
from neurocar.viewer.painting.cards import shortened
from neurocar.viewer.view import View
from neurocar_env import Camera, Renderer, draw_plate, draw_text, text_image

_FAR_OFF_SCREEN = 1e4  # pixels; a Rect cannot hold every number


def camera_on(stage: Stage, view: View, size: tuple[int, int]) -> Camera:
    """Where `view` looks, in a picture of this size."""
    if view.follow:
        return Camera.following(stage.followed, 0, size, view.zoom)
    whole = Camera.whole(stage.track, size, view.zoom)
    # Zooming in on the whole track closes in on the car, not on the infield.
    pull = max(1 - 1 / view.zoom, 0)
    x, y = stage.followed.pose[0, :2]
    return Camera(whole.x + pull * (x - whole.x), whole.y + pull * (y - whole.y), whole.scale, size)


def draw_stage(surface: pygame.Surface, renderer: Renderer, camera: Camera, stage: Stage, with_map: bool) -> None:
    """Cover `surface` with the stage."""

    def draw_cars(cars: Cars) -> None:
        renderer.draw_cars(surface, camera, cars.shape, cars.poses, cars.colours, cars.outline)

    renderer.draw_track(surface, camera, stage.track)
    if stage.wrecks:
        draw_cars(stage.wrecks)
    renderer.draw_traffic(surface, camera, stage.followed, 0)
    for rays in stage.rays:
        renderer.draw_rays(surface, camera, rays.poses, rays.ends)
    for cars in stage.cars:
        draw_cars(cars)
    if stage.tags:
        _draw_tags(surface, camera, stage)
    if with_map:
        renderer.draw_map(surface, stage.track, stage.dots.poses, stage.dots.colours)


def _draw_tags(surface: pygame.Surface, camera: Camera, stage: Stage) -> None:
    """A name that would cover a car or an earlier name is left out."""
    lift = max(camera.scale * stage.followed.car.radius, 6)
    pixels = camera.to_pixels([tag.position for tag in stage.tags])
    pixels = np.clip(pixels, -_FAR_OFF_SCREEN, _FAR_OFF_SCREEN)
    taken = [pygame.Rect(x - lift / 2, y - lift / 2, lift, lift) for x, y in pixels]
    for tag, (x, y) in zip(stage.tags, pixels, strict=True):
        name = shortened(tag.name, 12, 140)
        area = text_image(name, 12).get_rect(midbottom=(x, y - lift - 4)).inflate(10, 2)
        if area.collidelist(taken) < 0:
            taken.append(area)
            draw_plate(surface, area)
            draw_text(surface, name, 12, tag.colour, center=area.center)
