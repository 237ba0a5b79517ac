"""The connected patches of a mask as polygons, and what makes one a ring of road. Lengths are in pixels."""

from dataclasses import dataclass

import contourpy
import numpy as np
import shapely
from scipy import ndimage

_MOST_PATCHES, _MOST_HOLES = 6, 300  # the largest ones
_LEAST_SPAN = 0.2  # of the largest patch's
_SPECK = 16  # points round a hole
_MOST_EDGE = 80  # points on a patch's outlines for each pixel of its span
_STAIRS = 0.75  # pixels by which an outline is simplified
_OBSTACLE_AREA, _OBSTACLE_SPAN = 0.5, 2.5  # in road widths; a larger hole is an infield
_THICKEST_LINE = (0.6, 0.4, 0.25, 0.15, 0.08)  # half of it, in road widths; the smaller ones serve near another stretch
_MOST_LINES = 40  # tried at each thickness
_MOST_WIDTHS_LONG = 3000  # both edges together; a longer patch is a line or a texture
_TOUCH = 2.5  # pixels


@dataclass(frozen=True)
class Ring:
    """A patch that runs round at least one infield.

    Attributes:
        outer: all that it encloses, itself included.
        infields: the largest first.
        obstacles: how many smaller holes it has.
        start: the middle of a line across it.
    """

    outer: shapely.Polygon
    infields: tuple[shapely.Polygon, ...]
    obstacles: int = 0
    start: np.ndarray | None = None

    @property
    def area(self) -> float:
        """Without the infields."""
        return self.outer.area - sum(infield.area for infield in self.infields)

    @property
    def width(self) -> float:
        """The mean width."""
        return 2 * self.area / (self.outer.length + sum(infield.length for infield in self.infields))

    @property
    def gaps(self) -> np.ndarray:
        """Distances to the infield from evenly spaced points of the outer edge."""
        points = shapely.line_interpolate_point(self.outer.exterior, np.linspace(0, 1, 300), normalized=True)
        return shapely.distance(points, self.infields[0])


def patches(mask: np.ndarray) -> list[shapely.Polygon]:
    """The large patches, with y up from the bottom left corner. One that has most of the border is the outside."""
    labels, count = ndimage.label(mask)
    areas = np.bincount(labels[mask], minlength=count + 1)
    border = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    areas[np.bincount(border, minlength=count + 1) > len(border) / 2] = 0
    largest = [label for label in np.argsort(-areas)[:_MOST_PATCHES] if areas[label] > _SPECK]
    ranks = np.zeros(count + 1, np.uint8)
    ranks[largest] = np.arange(1, len(largest) + 1)
    ranked = ranks[labels]
    boxes = ndimage.find_objects(ranked) if largest else []
    spans = [max(side.stop - side.start for side in box) for box in boxes]
    found = [
        _polygon(ranked[box] == rank, left=box[1].start, top=len(mask) - box[0].start)
        for rank, (box, span) in enumerate(zip(boxes, spans, strict=True), 1)
        if span >= _LEAST_SPAN * max(spans)
    ]
    return [patch for patch in found if patch is not None]


def _polygon(patch: np.ndarray, left: int, top: int) -> shapely.Polygon | None:
    """None for noise or texture, which is nearly all edge."""
    # Just above a half, a wall of pixels that touch only at their corners holds.
    lines = contourpy.contour_generator(z=np.pad(patch, 1), line_type="Separate").lines(0.51)
    longest = sorted((np.asarray(line) for line in lines), key=len, reverse=True)[:_MOST_HOLES]
    if sum(len(line) for line in longest if len(line) > _SPECK) > _MOST_EDGE * max(patch.shape):
        return None
    rings = [line * [1, -1] + [left - 0.5, top + 0.5] for line in longest if len(line) > _SPECK or line is longest[0]]
    rings.sort(key=lambda ring: -np.ptp(ring[:, 0]))
    return shapely.Polygon(rings[0], rings[1:]).simplify(_STAIRS)


def span(shape: shapely.Geometry) -> float:
    """The diameter of the smallest circle round it."""
    return 2 * shapely.minimum_bounding_radius(shape)


def mean_width(patch: shapely.Polygon) -> float:
    """Of a patch that is a strip."""
    return 2 * patch.area / patch.length


def closing(shape: shapely.Geometry, radius: float) -> shapely.Geometry:
    """With every gap filled that a disc of this radius cannot enter."""
    return shape.buffer(radius, quad_segs=4).buffer(-radius, quad_segs=4)


def ring_of(patch: shapely.Polygon, start: np.ndarray | None = None) -> Ring | None:
    """The patch as a ring, unless its holes are mere specks and marks."""
    outer = shapely.Polygon(patch.exterior)
    holes = sorted(map(shapely.Polygon, patch.interiors), key=span, reverse=True)
    if not holes or span(holes[0]) < 0.15 * span(outer):
        return None
    width = 2 * patch.area / (outer.length + holes[0].length)
    if span(holes[0]) < width / 2 or (span(holes[0]) < 3 * width and outer.length > 12 * span(holes[0])):
        return None
    longest_obstacle = min(_OBSTACLE_SPAN * width, span(holes[0]) / 2)
    others = [hole for hole in holes[1:] if hole.area > _OBSTACLE_AREA * width**2 or span(hole) > longest_obstacle]
    return Ring(outer, (holes[0], *others), len(holes) - 1 - len(others), start)


def ring_over_start_line(patch: shapely.Polygon) -> Ring | None:
    """The ring that the patch makes once a line across it is painted over, if it has such a line."""
    width = mean_width(
        shapely.Polygon(patch.exterior, [hole for hole in patch.interiors if span(hole) > span(patch) / 8])
    )
    widest = 2 * shapely.maximum_inscribed_circle(patch, width / 10).length
    if patch.length > _MOST_WIDTHS_LONG * width:
        return None
    rough = patch.simplify(width / 40)
    rings = []
    for share in _THICKEST_LINE:
        # Slivers along the edges are dropped, and then a chequer's squares are joined.
        gaps = closing(rough, share * width).difference(patch).buffer(-0.6).buffer(_TOUCH + 0.6, quad_segs=2)
        lines = [gap for gap in shapely.get_parts(gaps) if width / 4 < span(gap) < 2 * max(widest, width) + 2 * _TOUCH]
        for line in sorted(lines, key=lambda gap: -gap.area)[:_MOST_LINES]:
            # Where the wrong gap is filled, part of the road is left as a dead end.
            if (ring := _ring_with(patch, line.convex_hull)) and ring.gaps.max() < 2.5 * max(widest, width):
                rings.append(ring)
    # Too little paint leaves a neck in the road, and too much fills the inside of a bend nearby.
    necks = [ring.outer.exterior.distance(ring.infields[0]) for ring in rings]
    whole = [ring for ring, neck in zip(rings, necks, strict=True) if neck >= 0.6 * max(necks)]
    return min(whole, key=lambda ring: ring.area, default=None)


def _ring_with(patch: shapely.Polygon, line: shapely.Polygon) -> Ring | None:
    joined = patch.union(line)
    ring = ring_of(joined, shapely.get_coordinates(line.centroid)[0]) if isinstance(joined, shapely.Polygon) else None
    if ring is None or len(ring.infields) > 1:
        return None
    return ring if line.distance(ring.outer.exterior) < _TOUCH > line.distance(ring.infields[0]) else None
