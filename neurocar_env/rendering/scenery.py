"""The ground: grass, road, kerbs and lines, painted once into square tiles."""

import functools
from typing import Any

import numpy as np
import pygame
import shapely

from neurocar_env.tracks.geometry import left_normals
from neurocar_env.tracks.track import Track

TILE = 192  # pixels
GRASS = (47, 84, 58)
_MOWN, _VERGE, _ASPHALT = (50, 89, 62), (39, 69, 50), (57, 60, 68)
_WHITE, _RED, _BLACK, _FAINT = (232, 234, 237), (205, 62, 55), (24, 25, 28), (96, 100, 110)
_CLEAR = (255, 0, 255)
_OVERSAMPLING = 3
_KERB_RADIUS = 5.0  # road widths: tighter bends get kerbs

Marks = tuple[np.ndarray, np.ndarray]  # (n, 4, 2) quadrilaterals and (n, 3) colours


class Scenery:
    """The shapes of one track's ground."""

    def __init__(self, track: Track) -> None:
        self._unit = unit = track.width / 10  # sizes follow the road's, so that any scale looks alike
        self._road = shapely.simplify(track.surface, unit / 100)
        self._verge = self._road.buffer(1.8 * unit, quad_segs=4)
        self._kerbs, self._lines = _kerbs(track, unit), _joined([_dashes(track, unit), _chequers(track)])
        self._edged = functools.lru_cache(maxsize=4)(self._road.buffer)

    def paint_tile(self, scale: float, column: int, row: int) -> pygame.Surface:
        """Return one square of the ground at `scale` pixels a metre. Columns run east, and rows south."""
        fine, side = scale * _OVERSAMPLING, TILE * _OVERSAMPLING
        corner = np.array([column, row]) * side
        margin = 4 / scale
        box = (
            column * TILE / scale - margin,
            -(row + 1) * TILE / scale - margin,
            (column + 1) * TILE / scale + margin,
            -row * TILE / scale + margin,
        )
        canvas = pygame.Surface((side, side))

        def pixels(points: np.ndarray) -> list[Any]:
            return (points * (fine, -fine) - corner).tolist()

        def fill(shape: shapely.Geometry, colour: tuple[int, int, int]) -> None:
            for part in shapely.get_parts(shapely.clip_by_rect(shape, *box)):
                rings = [pixels(shapely.get_coordinates(ring)) for ring in shapely.get_rings(part)]
                layer = canvas if len(rings) < 2 else _clear_layer(side)
                for index, ring in enumerate(rings):
                    pygame.draw.polygon(layer, _CLEAR if index else colour, ring)
                if layer is not canvas:
                    canvas.blit(layer, (0, 0))

        def stamp(marks: Marks) -> None:
            quads, colours = marks
            near = ((quads.max(axis=1) > box[:2]) & (quads.min(axis=1) < box[2:])).all(axis=1)
            for quad, colour in zip(pixels(quads[near]), colours[near].tolist(), strict=True):
                pygame.draw.polygon(canvas, colour, quad)

        canvas.fill(GRASS)
        stripe = 2.0 ** np.ceil(np.log2(max(10 * self._unit * fine, 40 * _OVERSAMPLING) / fine)) * fine
        for index in range(int((corner.sum() // (2 * stripe)) - 1), int((corner.sum() + 2 * side) // (2 * stripe)) + 1):
            start = 2 * stripe * index - corner.sum()
            pygame.draw.polygon(
                canvas, _MOWN, [(start, 0), (start + stripe, 0), (start + stripe - side, side), (start - side, side)]
            )
        fill(self._verge, _VERGE)
        if self._unit * scale > 1:
            stamp(self._kerbs)
        fill(self._edged(max(0.25 * self._unit, 0.9 / scale)), _WHITE)
        fill(self._road, _ASPHALT)
        stamp(self._lines)
        return pygame.transform.smoothscale(canvas, (TILE, TILE))


def _clear_layer(side: int) -> pygame.Surface:
    layer = pygame.Surface((side, side))
    layer.fill(_CLEAR)
    layer.set_colorkey(_CLEAR)
    return layer


def _strips(track: Track, nodes: np.ndarray, inner: np.ndarray, outer: np.ndarray, colours: object) -> Marks:
    """A quadrilateral from each of `nodes` to the next, between two offsets to the left of every node."""
    following = (nodes + 1) % len(track.centerline)
    normals = left_normals(track.headings)
    edges = [track.centerline + normals * np.reshape(offset, (-1, 1)) for offset in (inner, outer)]
    quads = np.stack([edges[0][nodes], edges[0][following], edges[1][following], edges[1][nodes]], axis=1)
    return quads, np.broadcast_to(np.asarray(colours), (len(nodes), 3))


def _joined(marks: list[Marks]) -> Marks:
    return np.concatenate([quads for quads, _ in marks]), np.concatenate([colours for _, colours in marks])


def _kerbs(track: Track, unit: float) -> Marks:
    tight = np.abs(track.curvature) > 1 / (_KERB_RADIUS * track.width)
    nodes = np.flatnonzero((np.convolve(tight, np.ones(7), "same") > 3)[: None if track.closed else -1])
    if track.has_own_walls:  # they do not follow the road's edges
        nodes = nodes[:0]
    colours = np.where((nodes // 2 % 2)[:, None], _RED, _WHITE)
    right, left = track.sides.T
    return _joined(
        [_strips(track, nodes, edge, edge + outward * unit, colours) for edge, outward in ((left, 1), (-right, -1))]
    )


def _dashes(track: Track, unit: float) -> Marks:
    nodes = np.flatnonzero(np.arange(len(track.centerline) - 1) % 6 >= 4)
    centres = np.sort(track.lanes) * track.width
    offsets = (centres[:-1] + centres[1:]) / 2 if track.lanes else [0.0]
    colour = _WHITE if track.lanes else _FAINT
    return _joined(
        [
            _strips(track, nodes, np.array(offset - unit / 10), np.array(offset + unit / 10), colour)
            for offset in offsets
        ]
    )


def _chequers(track: Track) -> Marks:
    """The start line, and an open track's finish."""
    quads, colours = [], []
    for node in (0,) if track.closed else (0, -1):
        (right, left), along = track.sides[node], np.exp(1j * track.headings[node])
        for across, back in np.ndindex(12, 2):
            corners = np.array([0, 1, 1 + 1j, 1j]) + back - 1 + 1j * across
            square = track.centerline[node] @ [1, 1j] + along * (corners * (left + right) / 12 - 1j * right)
            quads.append(np.column_stack([square.real, square.imag]))
            colours.append(_WHITE if (across + back) % 2 else _BLACK)
    return np.array(quads), np.array(colours)
