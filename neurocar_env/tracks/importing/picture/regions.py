"""The connected regions of a mask as polygons, and the test of whether one is a ring of road. Lengths are pixels."""

from dataclasses import dataclass

import contourpy
import numpy as np
import shapely
from scipy import ndimage

CONTOUR_LEVEL = 0.51  # just above a half, so that a wall of pixels that touch only at their corners holds
_MOST_REGIONS, _MOST_HOLES = 6, 300  # the largest ones
_LEAST_SPAN = 0.2  # of the largest region's
_SMALLEST = 16  # pixels in a region, or points round a hole: smaller ones are specks
_MOST_EDGE = 80  # points on a region's outlines for each pixel of its span
_SIMPLIFY = 0.75  # pixels by which an outline is simplified
_OBSTACLE_AREA, _OBSTACLE_SPAN = 0.5, 2.5  # in road widths; a larger hole is an infield
_START_LINE_RADII = (0.6, 0.4, 0.25, 0.15, 0.08)  # half thicknesses of a start line, in road widths
_MOST_LINES = 40  # start lines tried at each thickness
_MOST_WIDTHS_LONG = 3000  # both edges together; a longer region is a line or a texture
_TOUCH = 2.5  # pixels: shapes this near each other touch


@dataclass(frozen=True)
class Ring:
    """A region that runs round at least one infield, as a loop of road does."""

    outer: shapely.Polygon  # the region and all that it encloses
    infields: tuple[shapely.Polygon, ...]  # the largest first
    obstacles: int = 0  # the count of its smaller holes
    start: np.ndarray | None = None  # the middle of a start line across it

    @property
    def area(self) -> float:
        """The ring's area, without its infields."""
        return self.outer.area - sum(infield.area for infield in self.infields)

    @property
    def width(self) -> float:
        """The ring's mean width."""
        return 2 * self.area / (self.outer.length + sum(infield.length for infield in self.infields))

    @property
    def gaps(self) -> np.ndarray:
        """The distances to the infield from evenly spaced points of the outer edge."""
        points = shapely.line_interpolate_point(self.outer.exterior, np.linspace(0, 1, 300), normalized=True)
        return shapely.distance(points, self.infields[0])


def large_regions(mask: np.ndarray) -> list[shapely.Polygon]:
    """Return a mask's large regions, with y up. One that has most of the border is the outside, and is left out."""
    labels, count = ndimage.label(mask)
    areas = np.bincount(labels[mask], minlength=count + 1)
    border = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    areas[np.bincount(border, minlength=count + 1) > len(border) / 2] = 0
    largest = [label for label in np.argsort(-areas)[:_MOST_REGIONS] if areas[label] > _SMALLEST]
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
    return [region for region in found if region is not None]


def _polygon(region: np.ndarray, left: int, top: int) -> shapely.Polygon | None:
    """Return a region's outline, or None for noise or texture, which is nearly all edge."""
    lines = contourpy.contour_generator(z=np.pad(region, 1), line_type="Separate").lines(CONTOUR_LEVEL)
    longest = sorted((np.asarray(line) for line in lines), key=len, reverse=True)[:_MOST_HOLES]
    if sum(len(line) for line in longest if len(line) > _SMALLEST) > _MOST_EDGE * max(region.shape):
        return None
    rings = [
        line * [1, -1] + [left - 0.5, top + 0.5] for line in longest if len(line) > _SMALLEST or line is longest[0]
    ]
    rings.sort(key=lambda ring: -np.ptp(ring[:, 0]))
    return shapely.Polygon(rings[0], rings[1:]).simplify(_SIMPLIFY)


def span(shape: shapely.Geometry) -> float:
    """Return the diameter of the smallest circle round a shape."""
    return 2 * shapely.minimum_bounding_radius(shape)


def mean_width(region: shapely.Polygon) -> float:
    """Return the mean width of a region that is a long strip."""
    return 2 * region.area / region.length


def _closing(shape: shapely.Geometry, radius: float) -> shapely.Geometry:
    """Return a shape with every gap filled that a disc of this radius cannot enter."""
    return shape.buffer(radius, quad_segs=4).buffer(-radius, quad_segs=4)


def ring_of(region: shapely.Polygon, start: np.ndarray | None = None) -> Ring | None:
    """Return a region as a ring, or None if its holes are only specks and marks."""
    outer = shapely.Polygon(region.exterior)
    holes = sorted(map(shapely.Polygon, region.interiors), key=span, reverse=True)
    if not holes or span(holes[0]) < 0.15 * span(outer):
        return None
    width = 2 * region.area / (outer.length + holes[0].length)
    if span(holes[0]) < width / 2 or (span(holes[0]) < 3 * width and outer.length > 12 * span(holes[0])):
        return None
    longest_obstacle = min(_OBSTACLE_SPAN * width, span(holes[0]) / 2)
    others = [hole for hole in holes[1:] if hole.area > _OBSTACLE_AREA * width**2 or span(hole) > longest_obstacle]
    return Ring(outer, (holes[0], *others), len(holes) - 1 - len(others), start)


def ring_over_start_line(region: shapely.Polygon) -> Ring | None:
    """Return the ring that a region makes once a start line across it is filled in, or None if it has no such line."""
    width = mean_width(
        shapely.Polygon(region.exterior, [hole for hole in region.interiors if span(hole) > span(region) / 8])
    )
    widest = 2 * shapely.maximum_inscribed_circle(region, width / 10).length
    if region.length > _MOST_WIDTHS_LONG * width:
        return None
    rough = region.simplify(width / 40)
    rings = []
    for share in _START_LINE_RADII:
        # Slivers along the edges are dropped, and then a chequer's squares are joined.
        gaps = _closing(rough, share * width).difference(region).buffer(-0.6).buffer(_TOUCH + 0.6, quad_segs=2)
        lines = [gap for gap in shapely.get_parts(gaps) if width / 4 < span(gap) < 2 * max(widest, width) + 2 * _TOUCH]
        for line in sorted(lines, key=lambda gap: -gap.area)[:_MOST_LINES]:
            # Where the wrong gap is filled, part of the road is left as a dead end.
            if (ring := _ring_with(region, line.convex_hull)) and ring.gaps.max() < 2.5 * max(widest, width):
                rings.append(ring)
    # Too little paint leaves a neck in the road, and too much fills the inside of a bend nearby.
    necks = [ring.outer.exterior.distance(ring.infields[0]) for ring in rings]
    whole = [ring for ring, neck in zip(rings, necks, strict=True) if neck >= 0.6 * max(necks)]
    return min(whole, key=lambda ring: ring.area, default=None)


def _ring_with(region: shapely.Polygon, line: shapely.Polygon) -> Ring | None:
    joined = region.union(line)
    ring = ring_of(joined, shapely.get_coordinates(line.centroid)[0]) if isinstance(joined, shapely.Polygon) else None
    if ring is None or len(ring.infields) > 1:
        return None
    return ring if line.distance(ring.outer.exterior) < _TOUCH > line.distance(ring.infields[0]) else None
