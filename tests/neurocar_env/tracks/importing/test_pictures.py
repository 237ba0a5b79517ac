import struct
import zlib

import numpy as np
import pytest
import shapely
from painter import painted
from PIL import Image, ImageDraw
from support import REAL_TRACKS, parked, run_batch, sized

from neurocar_base.errors import InputError
from neurocar_env import Track, load_track

SAMPLES = REAL_TRACKS.parent / "more-tracks"
GREEN, CLEAR = (40, 160, 60), (0, 0, 0, 0)
STYLES = {
    "plain.png": {},
    "white on black.bmp": {"road": "white", "ground": "black"},
    "green line.png": {"start": "green", "ragged": 1.5},
    "chequered.png": {"start": "chequered", "ragged": 1},
    "grey.jpg": {"road": "grey", "start": "chequered", "dashes": True},
    "grass.jpg": {"road": (70, 70, 70), "ground": GREEN, "start": "white", "dashes": True},
    "transparent.png": {"ground": CLEAR, "start": "chequered"},
    "at the border.png": {"margin": -1, "start": "lime"},
    "edges.png": {"road": None},
    "edges and start.png": {"road": None, "start": "black"},
}


def varied(seed):
    """A generated circuit whose width varies threefold."""
    track = load_track(f"random:{seed}")
    angles = np.linspace(0, 6 * np.pi, len(track.centerline), endpoint=False) + seed
    return Track(track.centerline, track.width * (1 + np.sin(angles) / 2), closed=True, scale=1)


def assert_same_road(found, track, zoom=1.0):
    """The same length and shape, so not mirrored. Returns the found line in the track's coordinates."""
    assert found.closed and found.length / found.scale / zoom == pytest.approx(track.length, rel=0.03)
    line = found.centerline / found.scale / zoom
    line += track.centerline.mean(axis=0) - line.mean(axis=0)
    assert shapely.distance(shapely.points(line[::5]), shapely.LinearRing(track.centerline)).max() < 0.6 * track.width
    return line


def loaded(image, path):
    (image if path.suffix == ".png" else image.convert("RGB")).save(path, compress_level=1, quality=60)
    return load_track(path)


@pytest.mark.parametrize("seed", range(sized(1, 12)))
@pytest.mark.parametrize("name", sized(["grass.jpg", "transparent.png", "edges and start.png"], STYLES))
def test_a_painted_track_comes_back(tmp_path, name, seed):
    track = varied(10 * seed + list(STYLES).index(name))
    image, zoom = painted(track, **STYLES[name])
    line = assert_same_road(loaded(image, tmp_path / name), track, zoom)
    if "start" in STYLES[name] and track.widths[0] * zoom > 8:
        assert np.hypot(*(line[0] - track.centerline[0])) < track.width


@pytest.mark.parametrize("mode", ["P", "1", "LA", "I;16"])
def test_every_mode_of_image_reads_alike(tmp_path, mode):
    image, zoom = painted(track := load_track("oval"), (600, 400), road="black" if mode == "1" else "grey")
    if mode == "I;16":
        image = Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 257)
    assert_same_road(loaded(image.convert(mode), tmp_path / "t.png"), track, zoom)


@pytest.mark.parametrize("extra", ["frame", "lake", "green infield", "solid line", "two start lines", "specks"])
def test_decoration_is_not_the_road(tmp_path, extra):
    image, zoom = painted(track := load_track("oval"), (900, 600), start="green")
    draw = ImageDraw.Draw(image)
    if extra == "frame":
        draw.rectangle((0, 0, 899, 599), outline="black", width=5)
    if extra == "green infield":
        ImageDraw.floodfill(image, (450, 300), (*GREEN, 255), thresh=200)
    if extra in ("lake", "green infield"):
        draw.ellipse((350, 250, 550, 350), "blue")
    middle = (np.array(track.surface.bounds[:2]) + track.surface.bounds[2:]) / 2
    line = (track.centerline - middle) * [zoom, -zoom] + [450, 300]
    if extra == "solid line":
        draw.line(np.vstack([line, line[:1]]).ravel().tolist(), "white", 3)
    if extra == "two start lines":
        (x, y), (dx, dy) = line[len(line) // 2], track.width * zoom * np.array([0.1, 0.6])
        draw.rectangle((x - dx, y - dy, x + dx, y + dy), "red")
    for number, point in enumerate(np.random.default_rng(0).uniform(0, 900, (9000, 2)) if extra == "specks" else ()):
        draw.point(tuple(point), ("black", "white")[number % 2])
    assert_same_road(loaded(image, tmp_path / "t.png"), track, zoom)


@pytest.mark.parametrize("style", [{}, {"start": "green"}, {"start": "chequered"}, {"road": None}])
def test_a_painted_crossing_gets_a_message(tmp_path, style):
    with pytest.raises(InputError, match="crosses itself"):
        loaded(painted(load_track("figure8"), (900, 600), **style)[0], tmp_path / "t.png")


@pytest.mark.parametrize(
    ("arcs", "message"),
    [
        ([], "no loop of road was found: looked for"),
        ([((50, 50, 550, 350), 300, 30)], "no loop of road was found: looked for"),
        ([((50, 50, 550, 350), 360, 300)], "no loop of road was found: looked for"),
        ([((20, 50, 280, 350), 360, 30), ((320, 50, 580, 350), 360, 30)], "2 loops"),
        ([((50, 50, 550, 350), 340, 2), ((80, 80, 520, 320), 360, 2)], "gap"),
    ],
)
def test_a_picture_without_one_loop_gets_a_message(tmp_path, arcs, message):
    image = Image.new("RGB", (600, 400), "white")
    for box, degrees, width in arcs:
        ImageDraw.Draw(image).arc(box, 0, degrees, "black", width)
    with pytest.raises(InputError, match=message):
        loaded(image, tmp_path / "t.png")


def test_a_start_line_beside_a_hairpin_does_not_fill_it(tmp_path):
    image = Image.new("RGB", (900, 500), "white")
    draw = ImageDraw.Draw(image)
    draw.line([(100, 100), (800, 250), (100, 400), (100, 100), (800, 250)], "black", 60, "curve")
    whole = loaded(image, tmp_path / "whole.png")
    draw.line([(585, 165), (570, 238)], "green", 14)
    found = loaded(image, tmp_path / "t.png")
    assert found.length / found.scale == pytest.approx(whole.length / whole.scale, rel=0.01)
    assert found.centerline[0] / found.scale == pytest.approx((577, 298), abs=15)


def test_noise_has_no_loop(tmp_path):
    with pytest.raises(InputError, match=r"loop.* was found: looked for"):
        loaded(Image.fromarray(np.random.default_rng(0).random((1080, 1920)) > 0.35), tmp_path / "t.png")


@pytest.mark.parametrize("side", [7000, 10_000, 60_000])
def test_the_pixel_limit_is_checked_from_the_header(tmp_path, side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    content = b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"
    (tmp_path / "t.png").write_bytes(content)
    with pytest.raises(InputError, match="limit is 40,000,000 pixels"):
        load_track(tmp_path / "t.png")


@pytest.mark.parametrize(("kept", "message"), [(3, "not a PNG"), (300, "damaged")])
def test_a_damaged_image_is_refused(tmp_path, kept, message):
    painted(load_track("oval"), (300, 200))[0].save(path := tmp_path / "t.png")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=message):
        load_track(path)


def mapped(tmp_path, greys, resolution=0.05, origin=(0, 0), more=""):
    Image.fromarray(greys).save(tmp_path / "m.pgm")
    text = f"image: /robot/maps/m.pgm\nresolution: {resolution}\norigin: [{origin[0]}, {origin[1]}, 0]\n{more}"
    (tmp_path / "m.yaml").write_text(text)
    return tmp_path / "m.yaml"


@pytest.mark.parametrize("seed", range(sized(1, 12)))
@pytest.mark.parametrize("kind", ["filled", "negated", "edges", "scan"])
def test_a_mapped_track_comes_back_in_its_own_coordinates(tmp_path, kind, seed):
    track = load_track(f"random:{seed + 3}")
    style = {"filled": ("white", "black"), "negated": ("black", "white"), "edges": (None, "white")}
    image, zoom = painted(track, (1200, 1200), *style.get(kind, ("white", (205, 205, 205))))
    greys = np.array(image.convert("L"))
    if kind == "scan":
        specks = np.random.default_rng(seed).random(greys.shape)
        greys[specks < 0.003], greys[specks > 0.997] = 0, 254
    origin = np.reshape(track.surface.bounds, (2, 2)).mean(axis=0) - 600 / zoom
    more = {"negated": "negate: 1", "scan": "free_thresh: 0.25"}.get(kind, "")
    found = load_track(mapped(tmp_path, greys, 1 / zoom, origin, more), scale=1)
    assert_same_road(found, track)
    assert found.surface.intersection(track.surface).area > 0.75 * track.surface.area
    assert load_track(tmp_path / "m.pgm", scale=1) == found


def room():
    greys = np.zeros((200, 400), np.uint8)
    greys[20:180, 20:380] = 254
    return greys


def test_a_scan_s_broken_divider_is_one_infield_and_a_box_is_none(tmp_path):
    greys = room()
    greys[100, 100:300] = 0
    whole = load_track(mapped(tmp_path, greys))
    greys[100, [150, 151, 220, 221, 222]] = 254
    greys[40:50, 200:210] = 0
    found = load_track(mapped(tmp_path, greys))
    assert found.length / found.scale == pytest.approx(whole.length / whole.scale, rel=0.03)
    assert any("obstacles" in note for note in found.notes)


def test_a_gap_in_the_inner_wall_does_not_lead_into_the_infield(tmp_path):
    greys = room()
    greys[60:140, 60:340] = 0
    whole = load_track(mapped(tmp_path, greys), scale=6)
    greys[62:138, 62:338] = greys[60:62, 200:204] = 254
    assert load_track(mapped(tmp_path, greys), scale=6).length == pytest.approx(whole.length, rel=0.03)
    greys[60:62, 200:230] = 254
    assert load_track(mapped(tmp_path, greys), scale=6).length == pytest.approx(whole.length, rel=0.03)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("", "no loop of road was found: looked for free space"),
        ("resolution: 0", "above 0"),
        ("resolution: 0,05", "not a number"),
        ("origin: 3", "origin must be"),
        ("free_thresh: 19", "thresholds"),
        ("image: other.png", "is not there"),
        ("image:", "names no image"),
        ("a: !!python/name:len", "cannot be read"),
        ("a: &a [1]\nb: *a", "alias"),
        pytest.param("#" * 70_000, "limit is 64 kB", id="large"),
    ],
)
def test_a_faulty_map_is_refused(tmp_path, more, message):
    with pytest.raises(InputError, match=message):
        load_track(mapped(tmp_path, room(), more=more))


def drawn(tmp_path, body, **options):
    (tmp_path / "t.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" fill="none">{body}</svg>')
    return load_track(tmp_path / "t.svg", **options)


def path_data(points):
    return "M" + " ".join(f"{x:.2f},{-y:.2f}" for x, y in points)


CLUTTER = """<rect x="-2000" y="-2000" width="4000" height="4000" fill="#fff"/><text>Start</text>
<marker id="m"><path d="M0 0h900v700z" stroke="red"/></marker><path d="M0 0l9 4l-9 4z" fill="red"/>
<path d="M0 0h900v700z" stroke="red" display="none"/>"""


@pytest.mark.parametrize("name", ["figure8", "circuit", *(f"random:{seed}" for seed in range(sized(1, 12)))])
@pytest.mark.parametrize("form", ["twice", "pieces", "ring", "two fills", "edges"])
def test_a_drawn_track_comes_back(tmp_path, name, form):
    track = load_track(name)
    line = np.vstack([track.centerline, track.centerline[:1]])
    edges = [path_data(ring.coords) + "z" for ring in shapely.get_rings(track.surface)]
    half = len(line) // 2
    body = {
        "twice": f'<path id="a" d="{path_data(line)}z" stroke="#000" stroke-width="40"/><use href="#a"/>',
        "pieces": "".join(f'<path d="{path_data(p)}" stroke="red"/>' for p in (line[: half + 1], line[half:][::-1])),
        "ring": f'<path d="{"".join(edges)}" fill="#000" fill-rule="evenodd"/>',
        "two fills": "".join(f'<path d="{edge}" fill="#{n}{n}{n}"/>' for n, edge in enumerate(edges)),
        "edges": "".join(f'<path d="{edge}" stroke="#000"/>' for edge in edges),
    }[form]
    if name == "figure8" and form not in ("twice", "pieces"):
        with pytest.raises(InputError, match="crosses itself"):
            drawn(tmp_path, CLUTTER + body)
        return
    found = drawn(tmp_path, CLUTTER + body)
    assert_same_road(found, track)
    assert abs(found.curvature[0]) < np.abs(found.curvature).mean()


@pytest.mark.parametrize(
    ("shape", "length"),
    [
        ('<circle r="100"/>', 628.3),
        ('<ellipse rx="100" ry="50" transform="rotate(30) scale(1 2)"/>', 628.3),
        ('<rect width="300" height="200" rx="50"/>', 914.2),
        ('<polygon points="0,0 400,0 400,300"/>', 1200),
        ('<polyline points="0,0 400,0 400,300"/>', 700),
        ('<path d="m0 0h200a50 50 0 010 100h-200a50 50 0 010-100z"/>', 714.2),
        ('<rect width="320" height="220" rx="60"/><rect x="20" y="20" width="280" height="180" rx="40"/>', 914.2),
    ],
)
def test_every_kind_of_shape_has_its_length(tmp_path, shape, length):
    found = drawn(tmp_path, f'<g stroke="#000" transform="scale(2)">{shape}</g>', scale=1)
    assert found.length == pytest.approx(2 * length, rel=0.01)
    assert found.closed == ("polyline" not in shape)


def test_track_loop_picks_one_of_several_shapes(tmp_path):
    body = '<circle id="big" r="100" stroke="red"/><circle cx="300" r="80" stroke="red"/>'
    for loop in (None, 3):
        with pytest.raises(InputError, match=r"track_loop .*1: a loop named 'big' of length 628.*2: a loop"):
            drawn(tmp_path, body, loop=loop)
    assert drawn(tmp_path, body, loop=2, scale=1).length == pytest.approx(502.7, rel=0.01)


NESTED_USES = "".join(f'<g id="g{n + 1}">' + f'<use href="#g{n}"/>' * 10 + "</g>" for n in range(9))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<text>road</text>", "no road was found: looked for"),
        ('<rect width="500" height="400" fill="#fff"/>', "no road was found"),
        pytest.param(f'<path d="M0 0{" 9 7 0 7 9 0 1 0" * 99}" stroke="red"/>', "scribble", id="scribble"),
        ("<g>", "not well-formed"),
        ('<path d="M0 0L9 9L5" stroke="red"/>', "faulty"),
        ('<path d="M0 0L1e999 9" stroke="red"/>', "faulty"),
        ('<g id="a"><use href="#a"/></g>', "refers to itself"),
        pytest.param(f'<path id="g0" d="M0 0h9"/>{NESTED_USES}', "100,000 path segments", id="uses"),
        pytest.param(f'<path d="M0 0{" 1 1" * 100_001}"/>', "100,000 path segments", id="segments"),
        pytest.param(" " * 8_000_001, "limit for SVG is 8 MB", id="large"),
    ],
)
def test_a_faulty_drawing_is_refused(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        drawn(tmp_path, body)


def test_entities_are_not_expanded(tmp_path):
    (tmp_path / "t.svg").write_text('<!DOCTYPE svg [<!ENTITY a "b">]><svg>&a;</svg>')
    with pytest.raises(InputError, match="entities"):
        load_track(tmp_path / "t.svg")


@pytest.mark.slow
@pytest.mark.skipif(not SAMPLES.is_dir(), reason="no folder of real tracks; see NEUROCAR_TRACKS")
def test_real_maps_and_drawings_load_and_can_be_driven():
    tracks = {path.stem: load_track(path) for path in [*SAMPLES.glob("maps-*/*.yaml"), *SAMPLES.glob("svg/*.svg")]}
    for name, length in {"aut": 95, "Spielberg_map": 343}.items():
        assert tracks[name].length / tracks[name].scale == pytest.approx(length, rel=0.03)
    assert tracks["monza"] == tracks["monza-outline"] and all(track.closed for track in tracks.values())
    assert run_batch(parked(count=len(tracks), track=list(tracks.values())))[1]["is_success"].all()
