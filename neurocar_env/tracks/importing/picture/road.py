"""Finds the one loop of road in a map or a painting."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage

from neurocar_base.errors import InputError
from neurocar_env.tracks.importing.picture.colours import layers
from neurocar_env.tracks.importing.picture.regions import (
    Ring,
    large_regions,
    mean_width,
    ring_of,
    ring_over_start_line,
    span,
)
from neurocar_env.tracks.importing.shapes import NO_OBSTACLES, NO_SIDE_ROOMS, Edges, Picture

_RIVAL = 0.4  # a loop with this share of the largest one's area might be the road too
_WALL_GAP = 0.25  # of the road's width: a gap in a scanned wall, which is no way through
_DOOR_RADII = (2, 4, 8, 12, 18)  # pixels: half the widths of the gaps in an outer wall that are shut, in turn
_LINE_TO_ROAD = 3  # a road between drawn edges is at least this many times as wide as they are
_HAIRLINE = 150  # widths of length: a longer ring may be a drawn edge and no road
_DEAD_END = 3.0  # usual widths from the infield, beyond which the outer edge is in a side room
_MOST_DEAD_ENDS = 0.15  # of a painted road's outer edge


def edges_of_picture(picture: Picture) -> Edges:
    """Return the outer and inner edge of a picture's loop of road, in the picture's coordinates."""
    ring = _painted_ring(picture.pixels) if picture.free is None else _free_ring(picture.free)
    if len(ring.infields) > 1:
        raise InputError(
            f"no single loop was found: looked for a road round one infield, and it runs round {len(ring.infields)}, "
            "so it crosses itself, forks or touches itself; "
            "block the ways that are not the lap, or give its centre line as SVG or CSV"
        )
    notes = picture.notes
    if ring.obstacles and picture.free is not None:
        notes += (f"{NO_OBSTACLES} ({ring.obstacles}); joining one to a wall in the image keeps it",)
    gaps = ring.gaps
    if gaps.max() > _DEAD_END * np.median(gaps):
        notes += (NO_SIDE_ROOMS,)
    outer, inner = (
        shapely.get_coordinates(edge.exterior.segmentize(max(ring.width / 4, 1)))[:-1] * picture.pixel_size
        + picture.corner
        for edge in (ring.outer, ring.infields[0])
    )
    start = None if ring.start is None else ring.start * picture.pixel_size + picture.corner
    return Edges(kind=picture.kind, unit=picture.unit, closed=True, notes=notes, first=outer, second=inner, start=start)


def _free_ring(free: np.ndarray) -> Ring:
    for mask in _with_doors_shut(free):
        rings = [ring for region in large_regions(mask) if (ring := ring_of(_with_walls_mended(region)))]
        if rings := _without_frames(rings, free.shape):
            return _only(rings)
    raise InputError(
        "no loop of road was found: looked for free space that runs right round an infield, inside a closed wall; "
        "check the map's negate and free_thresh, and close any gap in its walls"
    )


def _with_doors_shut(free: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the free space, and then with ever wider gaps shut, through which the road may leak into open space."""
    yield free
    clearance = ndimage.distance_transform_cdt(free)
    for radius in _DOOR_RADII:
        rooms, count = ndimage.label(clearance > radius)
        if count > 1:
            nearest = ndimage.distance_transform_cdt(rooms == 0, return_distances=False, return_indices=True)
            rooms = rooms[tuple(nearest)] * free
            yield free & (rooms == ndimage.maximum_filter(rooms, 3))


def _with_walls_mended(region: shapely.Polygon) -> shapely.Polygon:
    """Close the gaps in a scanned inner wall, through which free space leaks into the infield."""
    holes = [shapely.Polygon(hole) for hole in region.interiors]
    if not holes:
        return region
    radius = _WALL_GAP / 2 * min(mean_width(region), span(region) / 8)
    walls = shapely.get_parts(shapely.union_all(shapely.buffer(holes, radius, quad_segs=4)))
    # Mitres keep the neck between two pieces from thinning to nothing.
    mended = shapely.buffer(shapely.polygons(shapely.get_exterior_ring(walls)), -radius / 2, join_style="mitre")
    changed = [wall for wall, grown in zip(mended, walls, strict=True) if _mends(grown, holes)]
    rest = shapely.get_parts(shapely.Polygon(region.exterior).difference(shapely.union_all([*holes, *changed])))
    return max(rest, key=span)


def _mends(grown: shapely.Polygon, holes: list[shapely.Polygon]) -> bool:
    """Return whether a thickened wall shuts off an infield, or joins pieces of some size."""
    shut_off = shapely.Polygon(grown.exterior).area - grown.area
    pieces = np.array(holes)[shapely.intersects(grown, holes)]
    return shut_off > 0.2 * grown.area or sum(span(piece) > span(grown) / 10 for piece in pieces) > 1


def _painted_ring(pixels: np.ndarray) -> Ring:
    ground, *paints = layers(pixels)
    painted = [large_regions(paint) for paint in paints]
    by_colour = [_rings(found) for found in painted]
    if not any(by_colour):
        by_colour = [_rings(large_regions(~ground))]  # the road is shaded, or has several lines across it
    strokes = [region for found in painted for region in found]
    if strokes:
        by_colour.append(_rings_between(large_regions(ground), mean_width(max(strokes, key=span))))
    everything = _without_frames([ring for rings in by_colour for ring in rings], ground.shape)
    if not everything:
        raise InputError(
            "no loop of road was found: looked for a band of one colour that runs right round an infield, "
            "or for two closed lines, one inside the other; close any gap but one start line"
        )
    road = max(everything, key=lambda ring: ring.area)
    # An infield with a lake or a logo in it is a ring too, but the road round it is more like one.
    around = [ring for ring in everything if _encloses(ring, road) and 12 * ring.width > road.width]
    if around and not _is_band(road):
        road = max(around, key=lambda ring: ring.area)
    if road.outer.length > _HAIRLINE * road.width and any(_runs_beside(stroke, road) for stroke in strokes):
        raise InputError(
            "no loop of road was found: of the two lines that seem to be its edges, one has a gap; close it"
        )
    if len(road.infields) == 1 and np.mean(road.gaps > 4 * road.width) > _MOST_DEAD_ENDS:
        raise InputError(
            "much of the road is not on its one loop, so it crosses itself, touches itself or has a gap; "
            "paint over what is not the lap, or give its centre line as SVG or CSV"
        )
    alike = next(rings for rings in by_colour if road in rings)
    return _only([ring for ring in alike if ring in everything and (ring is road or not _is_lake(ring, road))])


def _rings(found: list[shapely.Polygon]) -> list[Ring]:
    return [ring for region in found if (ring := ring_over_start_line(region) or ring_of(region))]


def _rings_between(found: list[shapely.Polygon], line_width: float) -> list[Ring]:
    """Return the roads that have the ground's own colour, between drawn edges."""
    rings = []
    for region in found:
        crossed = ring_over_start_line(region) if mean_width(region) > _LINE_TO_ROAD * line_width else None
        if ring := crossed if crossed and _is_band(crossed) else ring_of(region):
            rings.append(ring)
    return rings


def _encloses(ring: Ring, other: Ring) -> bool:
    return ring is not other and any(infield.buffer(2).contains(other.outer) for infield in ring.infields)


def _is_band(ring: Ring) -> bool:
    """Return whether a ring is long, and its edges follow each other."""
    inner = sum(infield.length for infield in ring.infields)
    return inner > 12 * ring.width and inner > 0.6 * ring.outer.length


def _is_lake(ring: Ring, road: Ring) -> bool:
    return _encloses(road, ring) and ring.outer.length < 0.5 * road.infields[0].length


def _runs_beside(stroke: shapely.Polygon, ring: Ring) -> bool:
    """Return whether a stroke is a second line like the ring, and not a loop itself."""
    alike = 0.5 < mean_width(stroke) / ring.width < 2 and stroke.length > ring.outer.length
    return alike and not stroke.intersects(ring.outer.exterior) and not stroke.interiors


def _without_frames(rings: list[Ring], size: tuple[int, ...]) -> list[Ring]:
    """Drop rings that are a frame round the picture, or the ground just inside one."""

    def is_frame(ring: Ring) -> bool:
        fills_picture = ring.outer.area > max(0.985 * ring.outer.envelope.area, 0.5 * size[0] * size[1])
        return fills_picture and any(
            _encloses(ring, other) and span(other.outer) > span(ring.outer) / 4 for other in rings
        )

    return [ring for ring in rings if not is_frame(ring)]


def _only(rings: list[Ring]) -> Ring:
    """Return the largest ring, and refuse a second like it. Two lanes with a solid line between them are one road."""
    largest = max(ring.area for ring in rings)
    road, *rivals = sorted((ring for ring in rings if ring.area > _RIVAL * largest), key=lambda ring: -ring.outer.area)
    for lane in rivals:
        if not _encloses(road, lane) or road.infields[0].area - lane.outer.area > lane.area:
            raise InputError(f"it shows {len(rivals) + 1} loops of road; paint over all but one")
        road = replace(road, infields=lane.infields)
    return road
