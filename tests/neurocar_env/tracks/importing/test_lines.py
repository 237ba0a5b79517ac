"""Tables, logs and maps: the right road, or a message that names the option."""

import json

import numpy as np
import pytest
import shapely
from support import REAL_TRACKS, parked, python, run_batch

from neurocar_env import load_track
from neurocar_env.tracks.geometry import arc_lengths, left_normals
from neurocar_env.tracks.importing.files.readers import read_shape
from neurocar_env.tracks.importing.line.logs import cleaned
from neurocar_env.tracks.importing.shapes import Line, TrackFile

MORE = REAL_TRACKS.parent / "more-tracks"
ROAD = load_track("random:3")
POINTS = ROAD.centerline[::3]
X, Y = POINTS.T
LEFT, RIGHT = (POINTS + side * 4 * left_normals(ROAD.headings[::3]) for side in (1, -1))
SPEED = np.minimum(np.sqrt(9 / np.maximum(np.abs(ROAD.curvature[::3]), 1e-4)), 45)
HEIGHT = 120 + 9 * np.sin(np.linspace(0, 2 * np.pi, len(X)))


@pytest.fixture
def load(tmp_path):
    def load(text, suffix=".csv", **options):
        (tmp_path / f"t{suffix}").write_text(text)
        return load_track(tmp_path / f"t{suffix}", **options)

    return load


def table(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in np.column_stack(columns).tolist())])


def degrees(points, longitude=10.0):
    return points / [55_800, 111_412] + [longitude, 60]


def assert_same(track, road=ROAD):
    assert track.closed and track.length / track.scale == pytest.approx(road.length, rel=0.03)
    if road.name != "figure8":
        assert shapely.LinearRing(track.centerline).is_ccw == shapely.LinearRing(road.centerline).is_ccw


@pytest.mark.parametrize(
    "column", [SPEED, ROAD.headings[::3], np.degrees(ROAD.headings[::3]) % 360, np.arange(len(X)) / 10, 0 * X]
)
def test_an_unnamed_column_that_is_surely_no_width_is_passed_over(load, column):
    track = load(table("", POINTS, column))
    assert_same(track)
    assert track.width == 10.5 and "passed over" in track.notes[0]


@pytest.mark.parametrize("columns", [[HEIGHT], [HEIGHT - 120], [HEIGHT / 200], [HEIGHT / 15, SPEED]])
def test_a_doubtful_column_is_asked_about(load, columns):
    with pytest.raises(ValueError, match="track_columns"):
        load(table("", POINTS, *columns))
    assert load(table("", POINTS, *columns), columns="x,y,height").width == 10.5


@pytest.mark.parametrize("scale", [1, 0.1])
@pytest.mark.parametrize("widths", [ROAD.widths, ROAD.sides])
def test_unnamed_widths_are_kept(load, widths, scale):
    track = load(table("", POINTS * scale, widths[::3] * scale))
    assert track.width / track.scale == pytest.approx(ROAD.width * scale, rel=0.01)


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("PosX,PosY,PosZ", 1),
        ("px,py,altitude", 1),
        ("worldPositionX,worldPositionY,speed", 1),
        ("x (in),y (in),z (in)", 0.0254),
        ("x_yd,y_yd,v", 0.9144),
        ("X [mi],Y [mi],v [mph]", 1609.344),
        ("x,y,v\nft,ft,mph", 0.3048),
        ("x,y,v\n[km],[km],[-]", 1000),
    ],
)
def test_headers_and_their_units_are_understood(load, header, unit):
    track = load(table(header, POINTS / unit, HEIGHT / unit))
    assert_same(track)
    assert (track.width, track.scale) == (10.5, 1)
    assert load(table(header, POINTS / unit, HEIGHT), columns="x,y,-") == track


@pytest.mark.parametrize(
    "header", ["a,b,c", "# foo,bar,baz", "x (rod),y (rod),v", "x_rod,y_rod,v", "x,y,v\nrod,rod,mph"]
)
def test_an_unknown_header_or_unit_is_refused(load, header):
    with pytest.raises(ValueError, match="track_columns"):
        load(table(header, POINTS, 0 * X + 8))
    assert_same(load(table(header, POINTS, 0 * X + 8), columns="x,y,width"))


def test_pixels_have_y_down(load):
    assert_same(load(table("x_px,y_px", X, -Y)))


def test_a_road_in_x_and_z_is_asked_about(load):
    with pytest.raises(ValueError, match="track_columns=x,-,y, or y,-,x"):
        load(table("x,y,z", X, HEIGHT, Y))
    assert_same(load(table("x,y,z", X, HEIGHT, Y), columns="x,-,y"))


def test_degrees_are_recognised(load):
    assert_same(load(table("X,Y", degrees(POINTS))))
    assert_same(load(table("", degrees(POINTS, 120)[:, ::-1])))
    assert_same(load(table("", degrees(POINTS)[:, ::-1]), columns="lat,lon"))
    assert load(table("", POINTS / 1000)).scale > 100
    with pytest.raises(ValueError, match=r"either column could be the latitude.*track_columns"):
        load(table("", degrees(POINTS)))


def test_an_array_takes_track_columns(tmp_path):
    np.save(tmp_path / "t.npy", np.column_stack([SPEED, POINTS, HEIGHT, HEIGHT, HEIGHT]))
    assert_same(load_track(tmp_path / "t.npy", columns="v,x,y"))
    with pytest.raises(ValueError, match="track_columns"):
        load_track(tmp_path / "t.npy")


@pytest.mark.parametrize(
    "header",
    [
        "left_border_x,left_border_y,right_border_x,right_border_y",
        "xInner,yInner,xOuter,yOuter",
        "x_in,y_in,x_out,y_out",
    ],
)
def test_border_columns_are_edges(load, header):
    track = load(table(header, LEFT, RIGHT))
    assert_same(track)
    assert track.width == pytest.approx(8, rel=0.03)


@pytest.mark.parametrize("header", ["tag,x,y", "cone_type,X,Y", "color,x,y", ""])
def test_cones_are_edges(load, header):
    parts = [[header, *(f"{tag},{x},{y}" for x, y in edge)] for tag, edge in (("blue", LEFT), ("yellow", RIGHT))]
    assert_same(load("\n".join(parts[0] + parts[1])))


def test_a_logger_has_titles_units_and_rows_with_no_fix(load):
    top = "Format,3\nMarkers,12.5,80.1,best\n\n"
    top += "time,latitude,longitude,speed,speed\ns,deg,deg,m/s,m/s\n,1: gps,1: gps,calc,obd"
    rows = [f"{i},{lat},{lon},3,3\n{i}.5,,,,3" for i, (lon, lat) in enumerate(degrees(POINTS))]
    assert_same(load("\n".join([top, "0,0,0,0,0", *rows])))


def logged(road, laps, step, noise, seed=0):
    arcs, along = arc_lengths(road.centerline, True), np.arange(0, laps * road.length, step)
    points = np.column_stack([np.interp(along, arcs[:-1], column, period=arcs[-1]) for column in road.centerline.T])
    points = np.vstack([points[[0] * 50], points, points[[-1] * 50]])
    return points + np.random.default_rng(seed).normal(0, noise, points.shape)


def gpx(*segments):
    fixes = ("".join(f'<trkpt lon="{x}" lat="{y}"/>' for x, y in degrees(segment)) for segment in segments)
    track = "".join(f"<trkseg>{segment}</trkseg>" for segment in fixes)
    return f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1" lon="2"/><trk>{track}</trk></gpx>'


@pytest.mark.parametrize("name", ["circuit", "figure8", "random:3"])
@pytest.mark.parametrize(("laps", "step", "noise"), [(1, 2, 1), (1.07, 3, 0), (2.5, 0.4, 1), (4, 10, 0.5), (2, 1, 0.1)])
def test_a_log_gives_one_lap(load, name, laps, step, noise):
    points = logged(load_track(name), laps, step, noise)
    points[len(points) // 3] += 400
    assert_same(load(gpx(*np.array_split(points, 3)), ".gpx"), load_track(name))


def test_an_out_lap_is_left_out_unless_the_log_is_said_to_be_open(load):
    text = gpx(np.vstack([POINTS[0] + np.linspace([-90, -160], [0, 0], 50), logged(ROAD, 2.2, 3, 0.3)]))
    assert_same(load(text, ".gpx"))
    assert load(text, ".gpx", closed=False).length > 2.2 * ROAD.length


def test_a_short_gap_closes_and_a_mountain_road_does_not(load):
    angles = np.linspace(0, 2 * np.pi * (1 - 170 / 20_000), 2000)
    route = gpx(3183 * np.column_stack([np.cos(angles), np.sin(angles)]))
    assert load(
        route.replace("trkseg", "x").replace("<x>", "").replace("</x>", "").replace("trk", "rte"), ".gpx"
    ).closed
    phase = np.linspace(0, 40, 1500)
    road = np.column_stack([150 * np.sin(phase), 9 * phase + 4 * np.sin(2 * phase)])
    track = load(gpx(road + np.random.default_rng(0).normal(0, 0.7, road.shape)), ".gpx")
    assert not track.closed and track.length == pytest.approx(arc_lengths(road, False)[-1], rel=0.03)


def test_wander_is_no_road(load):
    with pytest.raises(ValueError, match="wander"):
        load(gpx(np.random.default_rng(0).uniform(0, 50, (400, 2))), ".gpx")


def test_clean_lines_come_back_as_they_are():
    lines = [
        Line(kind="", points=load_track(name).centerline[::step]) for name in ("figure8", "random:1") for step in (1, 9)
    ]
    files = [path for path in REAL_TRACKS.glob("*/*") if path.suffix in (".csv", ".npy")]
    for line in lines + [read_shape(TrackFile(path, path.read_bytes())) for path in files]:
        assert cleaned(line) is line


def test_a_line_needs_no_scipy(tmp_path):
    (tmp_path / "t.csv").write_text(table("", POINTS, SPEED))
    code = "import sys, neurocar_env; neurocar_env.load_track(sys.argv[1]); print('scipy.spatial' in sys.modules)"
    assert python(code, tmp_path / "t.csv") == "False"


def ways(*pieces):
    features = [
        {
            "type": "Feature",
            "properties": tags,
            "geometry": {"type": "LineString", "coordinates": degrees(line).tolist()},
        }
        for line, tags in pieces
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def shuffled(points):
    ring = np.vstack([points, points[:1]])
    pieces = [(ring[start : start + 31], {"oneway": "yes"}) for start in range(0, len(points), 30)]
    pieces[1::3] = [(line[::-1], {}) for line, _ in pieces[1::3]]
    pieces[2] = pieces[2][0][::-1], {"oneway": "-1"}
    return [pieces[index] for index in np.random.default_rng(0).permutation(len(pieces))]


@pytest.mark.parametrize("tags", [{}, {"name": "Pit Lane"}, {"raceway": "pitlane"}])
def test_pieces_are_joined_without_pit_lanes_and_spurs(load, tags):
    lane = POINTS[10:80] + 15 * np.sin(np.linspace(0, np.pi, 70))[:, None] * left_normals(ROAD.headings[::3][10:80])
    spur = POINTS[120] + np.linspace([0, 0], [60, 60], 4)
    track = load(ways(*shuffled(POINTS), (lane, tags), (spur, {})), ".geojson")
    assert_same(track)
    assert track.length == pytest.approx(load(ways(*shuffled(POINTS)), ".geojson").length, abs=0.1)
    assert "left out" in track.notes[1]


def test_pieces_go_straight_over_a_crossing(load):
    assert_same(load(ways(*shuffled(load_track("figure8").centerline)), ".geojson"), load_track("figure8"))


def test_several_circuits_are_listed(load):
    text = ways((POINTS, {"name": "Grand Prix"}), (POINTS / 2 + 3000, {"name": "Club"}))
    with pytest.raises(ValueError, match=r"1: [\d,]+ m.*Grand Prix.*2: .*Club.*track_loop"):
        load(text, ".geojson")
    assert load(text, ".geojson", loop=2).length == pytest.approx(ROAD.length / 2, rel=0.03)
    with pytest.raises(ValueError, match="track_loop is 3"):
        load(text, ".geojson", loop=3)


def test_a_roundabout_leaves_a_road_open(load):
    angles = np.linspace(0, 2 * np.pi, 17)
    ring = 20 * np.column_stack([np.cos(angles), np.sin(angles)])
    pieces = (np.array([[-900, 0], ring[8]]), {}), (ring, {"oneway": "yes"}), (np.array([ring[0], [900, 0]]), {})
    track = load(ways(*pieces), ".geojson", loop=1)
    assert not track.closed and track.length == pytest.approx(1820, rel=0.03)


def test_a_street_grid_is_refused(load):
    streets = [(100 * np.array([(i, j), (i + a, j + 1 - a)]), {}) for i in range(15) for j in range(15) for a in (0, 1)]
    with pytest.raises(ValueError, match="possible roads"):
        load(ways(*streets), ".geojson")


def kml(tag, points, form="{},{},0"):
    return f"<{tag}><coordinates>{' '.join(form.format(*point) for point in degrees(points))}</coordinates></{tag}>"


@pytest.mark.parametrize(
    "geometry",
    [
        *(kml("LineString", POINTS, form) for form in ("{},{},0", "{}, {}", "{} {} 5", "{} {}")),
        kml("LinearRing", POINTS),
        "<gx:Track>" + "".join(f"<gx:coord>{x} {y} 0</gx:coord>" for x, y in degrees(POINTS)) + "</gx:Track>",
    ],
    ids=range(6),
)
def test_kml_lines(load, geometry):
    assert_same(load(f'<kml xmlns:gx="gx"><Placemark>{geometry}</Placemark></kml>', ".kml"))


def test_a_polygon_with_a_hole_is_two_edges(load):
    outer, inner = sorted((LEFT, RIGHT), key=lambda edge: -shapely.Polygon(edge).area)
    rings = f"<outerBoundaryIs>{kml('LinearRing', outer)}</outerBoundaryIs>"
    rings += f"<innerBoundaryIs>{kml('LinearRing', inner)}</innerBoundaryIs>"
    as_json = json.dumps({"type": "Polygon", "coordinates": [degrees(outer).tolist(), degrees(inner).tolist()]})
    for track in (load(f"<kml><Polygon>{rings}</Polygon></kml>", ".kml"), load(as_json, ".geojson")):
        assert (track.length, track.width) == pytest.approx((ROAD.length, 8), rel=0.03)


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><gpx>&b;</gpx>', ".gpx", "entities"),
        ("<gpx><trk>", ".gpx", "not well-formed XML"),
        ('<gpx><wpt lat="1" lon="2"/></gpx>', ".gpx", "only markers"),
        ('<gpx><rte><rtept lat="1"/></rte></gpx>', ".gpx", "route 1, point 1"),
        ("<kml/>", ".kml", "no LineString"),
        ("<kml><LineString><coordinates>1 2 3 4 5</coordinates></LineString></kml>", ".kml", "coordinates are not"),
    ],
)
def test_bad_xml_is_explained(load, text, suffix, message):
    with pytest.raises(ValueError, match=message):
        load(text, suffix)


SAMPLES = {
    "racelines/hockenheim.csv": 353,
    "racelines/e7_floor5.csv": 62,
    "logs/tianma_lap.csv": 2006,
    "borders/monaco.csv": 3435,
    "osm/Spa.geojson": 6992,
    "osm/Monza.geojson": 5790,
    "osm/Suzuka.geojson": 5809,
    "osm/Sakhir.geojson": 5420,
    "osm/Spielberg.geojson": 4300,
    "osm/BrandsHatch.geojson": 3899,
    "kml/laguna_seca_left.kml": 3600,
}


@pytest.mark.slow
@pytest.mark.skipif(not MORE.is_dir(), reason="no folder of real tracks; see NEUROCAR_TRACKS")
def test_real_files_load_at_their_length_and_can_be_driven():
    tracks = [load_track(MORE / name) for name in SAMPLES]
    assert [track.length / track.scale for track in tracks] == pytest.approx(list(SAMPLES.values()), rel=0.03)
    assert all(track.closed for track in tracks)
    assert run_batch(parked(count=len(tracks), track=tracks))[1]["is_success"].all()
