"""Roads from two edges, and edges from cones."""

import numpy as np
import pytest
import shapely
from support import REAL_TRACKS, parked, run_batch, sized

from neurocar_base.errors import InputError
from neurocar_env import load_track
from neurocar_env.tracks.geometry import left_normals, resample
from neurocar_env.tracks.importing.edges.cones import MAX_CONES, edges_of_cones
from neurocar_env.tracks.importing.edges.to_line import line_between
from neurocar_env.tracks.importing.shapes import Edges
from neurocar_env.tracks.track import Track

SAMPLES = REAL_TRACKS.parent / "more-tracks"
LOOPS = ["circuit", "oval", *(f"random:{seed}" for seed in range(sized(1, 4, 40)))]
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample files are not here")


def road(edges, scale=1):
    line = line_between(edges)
    return Track(line.points, line.widths, closed=line.closed, scale=scale)


def pair(first, second, **rest):
    return Edges(kind="two edges", first=np.array(first, float), second=np.array(second, float), **rest)


def borders(track):
    normals = left_normals(track.headings)
    return track.centerline + normals * track.sides[:, 1:], track.centerline - normals * track.sides[:, :1]


def outlines(area):
    return pair(area.exterior.coords, area.interiors[0].coords, closed=True)


def assert_same_road(found, track, scale=1.0):
    """As long, in the same place, and driven the same way."""
    assert found.closed == track.closed
    assert found.length == pytest.approx(track.length * scale, rel=0.03)
    line = shapely.LineString(track.centerline * scale)
    points = shapely.points(found.centerline[::8])
    assert shapely.distance(points, line).max() < 0.5 * track.width * scale
    assert np.median(np.diff(shapely.line_locate_point(line, points))) > 0


def assert_finished(track):
    _, info = run_batch(parked(track=track))
    assert info["is_success"].all()


@pytest.mark.parametrize("overlap", [0, 0.04])
@pytest.mark.parametrize("name", [*LOOPS, "figure8"])
def test_edges_of_any_start_direction_and_spacing(name, overlap):
    track, random = load_track(name), np.random.default_rng(list(name.encode()))
    edges = []
    for edge in borders(track):
        edge = np.roll(resample(edge, True, random.uniform(1, 5)), random.integers(999), axis=0)
        edge = edge[:: random.choice([1, -1])]
        edge = np.vstack([edge, edge[: int(overlap * len(edge))]])
        edges.append(edge + random.normal(0, 0.05, edge.shape))
    found = road(pair(*edges, direction="left"))
    assert_same_road(found, track)
    assert (found.surface ^ track.surface).area < 0.05 * track.surface.area


def test_open_edges_end_where_the_shorter_one_does():
    found = road(pair([[0, 0], [99, 0]], [[120, 9], [-20, 9]], direction="left"))
    assert not found.closed
    assert found.centerline[[0, -1]] == pytest.approx(np.array([[99, 4.5], [0, 4.5]]), abs=0.6)
    assert found.width == pytest.approx(9)


def test_direction_and_start():
    area = shapely.box(0, 0, 200, 80) - shapely.Polygon([(10, 10), (190, 10), (190, 70), (100, 50), (10, 70)])
    outer, inner = (np.array(ring.coords) for ring in shapely.get_rings(shapely.orient_polygons(area)))
    for first, second in ((outer, inner), (inner, outer)):
        line = line_between(pair(first, second, unit="drawing", notes=("kept",)))
        assert shapely.LinearRing(line.points).is_ccw
        assert line.points[0] == pytest.approx([100, 5], abs=3)
        assert (line.kind, line.unit, line.notes[0]) == ("two edges", "drawing", "kept")
        assert "reverse" in line.notes[-2]
        assert "track_start" in line.notes[-1]
    ordered = line_between(pair(inner, outer, direction="order"))
    assert not shapely.LinearRing(ordered.points).is_ccw
    assert np.hypot(*(ordered.points[0] - inner[0])) < 10
    marked = line_between(pair(outer, inner, direction="left", start=np.array([60, 1])))
    assert not shapely.LinearRing(marked.points).is_ccw
    assert marked.points[0] == pytest.approx([60, 5], abs=0.1)


def test_a_thin_divider_stays_a_wall():
    found = road(outlines(shapely.box(0, 0, 100, 20) - shapely.box(10, 9.99, 90, 10.01)))
    assert found.surface.distance(shapely.LineString([(13, 10), (87, 10)])) > 0.025 * found.width
    assert_finished(found)


def test_side_rooms_and_dead_ends_are_passed_by():
    ring = shapely.box(0, 0, 100, 60) - shapely.box(6, 6, 94, 54)
    rooms = [
        (20, -5, 26, 1),
        (5, -40, 50, -4),
        (99, 20, 110, 24),
        (103, 20, 110, 120),
        (40, 5, 46, 15),
        (20, 12, 70, 45),
    ]
    edges = outlines(shapely.union_all([ring, *(shapely.box(*room) for room in rooms)]))
    found = road(edges)
    assert found.length == pytest.approx(road(outlines(ring)).length, rel=0.005)
    assert ring.buffer(0.5).contains(found.surface)
    assert "dead ends" in line_between(edges).notes[0]


def test_a_width_that_varies_fivefold():
    area = shapely.box(0, 0, 150, 80).buffer(5) - shapely.box(0, 0, 130, 60)
    found = road(outlines(area))
    assert (found.widths.min(), found.widths.max()) == pytest.approx((5, 25), rel=0.05)
    assert (found.surface ^ area).area < 0.1 * area.area


def test_pixel_outlines():
    track = load_track("circuit")
    rings = shapely.get_rings(shapely.segmentize(track.surface, 0.03))
    found = road(pair(*(np.round(shapely.get_coordinates(ring) * 4) / 4 for ring in rings)))
    assert found.length == pytest.approx(track.length, rel=0.005)
    assert np.abs(found.curvature).max() < 1.3 * np.abs(track.curvature).max()


def test_lines_that_are_no_pair_of_edges():
    left, _ = borders(load_track("circuit"))
    other, _ = borders(load_track("random:1"))
    inside = (other - other.mean(axis=0)) / 10 + left.mean(axis=0) - [0, 20]
    for second in (left, left[::-5], left + 2000, left + 8, other, other[:300], inside):
        with pytest.raises(InputError, match="not the edges of one road"):
            line_between(pair(left, second, direction="order"))
    for second, message in (([[1, 1]] * 3, "too few"), ([], "too few"), ([[0, 0], [np.nan, 1]], "point 2")):
        with pytest.raises(InputError, match=message):
            line_between(pair(left, second))


def coned(track, seed=0, lost=0.0):
    """Shuffled cones along a track that is shrunk to 3.5 m wide, with noise and repeats; and that scale."""
    random, scale = np.random.default_rng(seed), 3.5 / track.width
    # Shrunk, the tightest bends have a radius of 2 m, which sparser cones would cut short.
    rows = [resample(edge * scale, track.closed, random.uniform(2.5, 3.5)) for edge in borders(track)]
    rows = [row[random.random(len(row)) >= lost] for row in rows]
    rows = [np.vstack([row, row[::7]]) for row in rows]
    tags, points = np.repeat(["blue", "yellow"], [len(row) for row in rows]), np.vstack(rows)
    order = random.permutation(len(tags))
    return tags[order].tolist(), (points + random.normal(0, 0.05, points.shape))[order], scale


@pytest.mark.parametrize("name", LOOPS)
def test_cones_round_trip(name):
    loop = load_track(name)
    part = Track(loop.centerline[: len(loop.centerline) * 6 // 10], loop.width, closed=False, scale=1)
    for track, lost in ((loop, 0.04), (part, 0)):
        tags, points, scale = coned(track, lost=lost)
        assert_same_road(road(edges_of_cones(tags, points)), track, scale)


def test_stretches_nearer_to_each_other_than_the_cones_of_a_row():
    slot = shapely.LineString([(20, 20), (90, 20)]).buffer(2.25)
    middle = (shapely.box(0, 0, 80, 40) - slot).buffer(-5).buffer(5)
    rows = [resample(np.array(middle.buffer(side).exterior.coords), False, 4.0) for side in (1.75, -1.75)]
    found = road(edges_of_cones(["left"] * len(rows[0]) + ["right"] * len(rows[1]), np.vstack(rows)))
    assert found.length == pytest.approx(middle.length, rel=0.02)
    assert not found.surface.intersects(shapely.LineString([(25, 20), (75, 20)]))


def test_tags_strays_and_the_start():
    track = load_track("oval")
    scale = 3.5 / track.width
    left, right = (resample(edge * scale, True, 3.0) for edge in borders(track))
    tags = ["Blue_Cone"] * len(left) + ["YELLOW"] * len(right)
    opposite = np.hypot(*(right - left[5]).T).argmin()
    tags[5], tags[len(left) + opposite] = "orange_big", "Big Orange"
    tags[12], tags[13], tags[22] = "unknown", "small_orange", "yellow"
    middle = track.centerline[::20] * scale
    points = np.vstack([left, right, middle, [[500, 500]]])
    edges = edges_of_cones([*tags, *["midpoint"] * len(middle), "blue"], points)
    found = road(edges)
    assert_same_road(found, track, scale)
    assert found.widths == pytest.approx(3.5, rel=0.15)
    assert np.hypot(*(found.centerline[0] - left[5])) < 2.5
    assert edges.notes[0].startswith("2 of")


def test_cones_that_mark_no_single_road():
    ring = np.exp(1j * np.arange(16) * np.pi / 8)
    blue = np.concatenate([7.625 * ring - 9.125, 10.625 * ring[ring.real > -0.7] + 9.125])
    skidpad = np.concatenate([blue, -blue])
    tags, points, _ = coned(load_track("oval"))
    for layout, message in (
        ((["blue"] * len(blue) + ["yellow"] * len(blue), np.column_stack([skidpad.real, skidpad.imag])), "single"),
        (coned(load_track("figure8"))[:2], "one road"),
        ((tags * 2, np.vstack([points, points + 200])), "single"),
        ((["blue"] * len(tags), points), "0 yellow"),
        (([], np.empty((0, 2))), "0 blue"),
        ((tags, points * [1, np.inf]), "finite"),
        ((["blue"] * (MAX_CONES + 1), np.zeros((MAX_CONES + 1, 2))), "limit"),
    ):
        with pytest.raises(InputError, match=message):
            edges_of_cones(*layout)


@pytest.mark.slow
@needs_samples
@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("FSDS_Training", 384),
        ("Hairpin_02_03_2023", 53),
        ("acceleration", 100),
        ("small_track", 150),
        ("track_created", 264),
    ],
)
def test_sample_cones(name, length):
    track = load_track(SAMPLES / "cones" / f"{name}.csv")
    assert track.length / track.scale == pytest.approx(length, rel=0.03)
    assert track.closed == (name != "acceleration")
    assert not any("left out" in note for note in track.notes)
    assert_finished(track)


@pytest.mark.slow
@needs_samples
@pytest.mark.parametrize(
    ("name", "length"), [("monaco", 3435), ("misano", 4220), ("laguna_seca", 3600), ("cecina", 1270)]
)
def test_sample_edges(name, length):
    if name == "monaco":
        track = load_track(SAMPLES / "borders" / "monaco.csv")
    else:
        track = load_track(SAMPLES / "kml" / f"{name}_left.kml", other_edge=SAMPLES / "kml" / f"{name}_right.kml")
    assert track.length == pytest.approx(length, rel=0.03)
    assert len(track.outlines) == 2
    assert_finished(track)
