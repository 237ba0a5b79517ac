"""Painting a track as people do."""

import numpy as np
from PIL import Image, ImageDraw

from neurocar_env.tracks.geometry import left_normals


def painted(track, size=(1920, 1080), road="black", ground="white", start=None, dashes=False, ragged=0, margin=40):
    """An anti-aliased RGBA image, and its pixels per metre.

    `start` is a colour or "chequered"; `ragged` and `margin` are in pixels; a `road` of None draws only the edges.
    """
    low, high = np.reshape(track.surface.bounds, (2, 2))
    zoom = ((np.array(size) - 2 * margin) / (high - low)).min()
    image = Image.new("RGBA", (2 * size[0], 2 * size[1]), ground)
    draw, noise = ImageDraw.Draw(image), np.random.default_rng(0)

    def at(points, jitter=0):
        pixels = (np.array(points) - (low + high) / 2) * [zoom, -zoom] + np.array(size) / 2
        return (2 * (pixels + noise.uniform(-jitter, jitter, pixels.shape))).ravel().tolist()

    for number, edge in enumerate([track.surface.exterior, *track.surface.interiors]):
        if road is None:
            draw.line(at(edge.coords), "black", 5, "curve")
        else:
            draw.polygon(at(edge.coords, ragged), ground if number else road)
    for first in range(8, len(track.centerline) - 8, 12) if dashes else ():
        draw.line(at(track.centerline[first : first + 6]), "white", round(track.widths.min() * zoom / 6))
    square = track.widths[0] / 6
    across = left_normals(track.headings[:1])[0] * square
    along = np.array([across[1], -across[0]])
    for row, column in np.ndindex(2, 6) if start else ():
        corner = track.centerline[0] + (row - 1) * along + (column - 3) * across
        colour = ("black", "white")[(row + column) % 2] if start == "chequered" else start
        draw.polygon(at([corner, corner + along, corner + along + across, corner + across]), colour)
    return image.reduce(2), zoom
