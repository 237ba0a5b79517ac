import json

import gymnasium as gym
import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw
from support import parked, run_batch, sized

from neurocar_base.errors import InputError
from neurocar_env import Track, load_track
from neurocar_env.tracks.footprints import rectangles

F1TENTH = "NeuroCar-F1Tenth-v0"
PIXEL, ORIGIN = 0.05, np.array([-3.0, 2.0])
ANGLES = np.linspace(-2.35, 2.35, 1080)


def hall(outlined=False, box=(200, 296)):
    """A road 2 m wide round an infield, with a side room, a pillar in that, and a box on the road. Row 0 is south."""
    image = Image.new("L", (420, 340), 254 if outlined else 0)
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((20, 140, 400, 320), 85, 254, 0)
    draw.rounded_rectangle((61, 181, 359, 279), 45, 254 if outlined else 205, 0)
    draw.rectangle((130, 10, 290, 120), 254, 0)
    draw.rectangle((190, 120, 220, 140), 254, 0)
    draw.rectangle((191, 119, 219, 141), 254)
    draw.ellipse((150, 40, 162, 52), 0)
    if box:
        draw.rectangle((*box, box[0] + 7, box[1] + 7), 0)
    return np.array(image)


def mapped(folder, greys):
    Image.fromarray(greys[::-1]).save(folder / "hall.png")
    (folder / "hall.yaml").write_text(f"image: hall.png\nresolution: {PIXEL}\norigin: [{ORIGIN[0]}, {ORIGIN[1]}, 0]")
    return folder / "hall.yaml"


def place(column, row):
    return ORIGIN + PIXEL * np.array([column, row])


def marched(greys, pose):
    """The metres to the first dark pixel, or the image's border, in steps of a tenth of a pixel."""
    steps = np.arange(0, 540, 0.1, dtype=np.float32)
    (x, y), angles = (pose[:2] - ORIGIN) / PIXEL + 1, pose[2] + ANGLES[::5, None]
    dark = np.pad(greys <= 128, 1, constant_values=True)
    rows, columns = (y + steps * np.sin(angles)).astype(int), (x + steps * np.cos(angles)).astype(int)
    return PIXEL * steps[dark[rows.clip(0, len(dark) - 1), columns.clip(0, dark.shape[1] - 1)].argmax(axis=1)]


@pytest.fixture(scope="module")
def track(tmp_path_factory):
    return load_track(mapped(tmp_path_factory.mktemp("map"), hall()), scale=1)


@pytest.mark.parametrize("kind", ["filled", "outlined", "leaking"])
def test_rays_meet_what_the_map_holds(tmp_path, kind):
    greys = hall(outlined=kind != "filled")
    if kind == "leaking":
        greys[320, 120:132] = 254
    env = gym.make(F1TENTH, track=mapped(tmp_path, greys), sensor_noise=0)
    road = env.unwrapped.track
    nodes = np.linspace(0, len(road.centerline) - 1, sized(4, 40)).astype(int)
    poses = [*np.column_stack([road.centerline, road.headings])[nodes], [*place(210, 65), 2], [*place(126, 300), 1.5]]
    errors = []
    for pose in map(np.array, poses):
        observation, _ = env.reset(options={"pose": pose})
        errors.append(30 * observation[:1080:5] - marched(greys, pose))
    assert np.mean(np.abs(errors) <= 2 * PIXEL) >= 0.99
    assert road.length == pytest.approx(40.5, rel=0.05)


@pytest.mark.parametrize("engine", ["pymunk", "batch"])
@pytest.mark.parametrize(("start", "gap"), [((170, 300), 30), ((135 + 5, 46), 10), ((200, 80), 90)])
def test_a_car_stops_at_a_box_a_pillar_and_the_wall_of_a_side_room(track, engine, start, gap):
    is_batch = engine == "batch"
    env = parked(F1TENTH, track=track) if is_batch else gym.make(F1TENTH, track=track)
    env.reset(options={"pose": [*place(*start), 0]})
    action = np.array([0, -0.5], np.float32)
    while not np.any(np.logical_or(*env.step(action[None] if is_batch else action)[2:4])):
        pass
    nose = env.unwrapped.snapshot().pose[0, 0] + 0.58 / 2
    assert nose == pytest.approx(place(*start)[0] + gap * PIXEL, abs=0.12)


def test_the_centre_line_and_every_start_keep_clear_of_a_box(track):
    box = shapely.box(*place(200, 296), *place(208, 304))
    assert shapely.LinearRing(track.centerline).distance(box) > 0.28
    env = parked(F1TENTH, sized(256, 4096), track=track, random_start=True, rays=[0])
    env.reset(seed=0)
    assert shapely.contains(track.surface, rectangles(env.unwrapped.snapshot().pose, 0.58, 0.31)).all()
    assert run_batch(parked(F1TENTH, track=track, rays=[0]))[1]["is_success"].all()


def test_unknown_space_is_a_wall_but_for_specks_and_the_soft_rim_of_a_wall(tmp_path):
    greys = hall(box=None)
    greys[181:280, 61:360][greys[181:280, 61:360] == 0] = 205
    greys[300, 150:153], greys[319, 200:250] = 205, 150
    surface = load_track(mapped(tmp_path, greys), scale=1).surface
    assert shapely.contains_xy(surface, [place(151.5, 300.5), place(220, 319.5)]).all()
    assert not shapely.contains_xy(surface, [place(200, 279.5), place(220, 320.5)]).any()


def test_dark_specks_are_walls_and_leave_the_road_wide_enough(tmp_path):
    greys = hall()
    greys[np.random.default_rng(0).random(greys.shape) < 0.0005] = 0
    road = gym.make(F1TENTH, track=mapped(tmp_path, greys)).unwrapped.track
    rows, columns = np.nonzero(greys == 0)
    assert not shapely.contains_xy(road.surface, place(0.5, 0.5) + PIXEL * np.column_stack([columns, rows])).any()


def test_every_copy_keeps_the_walls(tmp_path, track):
    (tmp_path / "exact.csv").write_text(track.exact_text())
    track.save(tmp_path / "saved.csv")
    assert load_track(tmp_path / "exact.csv") == track == load_track(json.loads(json.dumps(track.to_dict())))
    saved, flipped = load_track(tmp_path / "saved.csv"), shapely.transform(track.surface, lambda xy: xy * [1, -1])
    assert np.allclose(saved.centerline, track.centerline)
    copies = [saved, track.reversed(), load_track(track, start=0.3), track.mirrored()]
    for copy, surface in zip(copies, [track.surface] * 3 + [flipped], strict=True):
        assert shapely.hausdorff_distance(copy.surface, surface) < 1e-4 and copy.surface.exterior.is_ccw
    assert track.replace(outlines=track.outlines[:2]) != track


@pytest.mark.parametrize("options", [{"scale": 6}, {"width": 1.5}])
def test_another_scale_or_width_gives_the_plain_road(tmp_path, track, options):
    plain = load_track(mapped(tmp_path, hall()), **{"scale": 1} | options)
    assert not plain.has_own_walls and len(plain.outlines) == 2 and "outlines" not in plain.to_dict()
    assert load_track(track, **options) == plain
    assert any("obstacles on the road are left out" in note for note in plain.notes)
    assert not any("left out" in note for note in track.notes)


@pytest.mark.parametrize(
    ("outlines", "message"),
    [
        (3, "list of arrays"),
        ([], "one or more rings"),
        ([[(0, 0), (9, 9)]], "3 corners"),
        ([[(0, 0), (9, 9), (np.nan, 0)]], "finite"),
        ([[(-50, -50), (50, 50), (50, -50), (-50, 50)]], "not cross"),
        ([[(0, 0), (1, 0), (0, 1)]], "does not run between"),
        ([[(-900, -900), (900, -900), (0, 900)]], "too much"),
        ([[(0, 0), (1e30, 0), (0, 1)]], "within"),
        ([np.zeros((200_001, 2))], "limit"),
    ],
)
def test_damaged_walls_are_refused(track, outlines, message):
    with pytest.raises(InputError, match=message):
        load_track(track.to_dict() | {"outlines": outlines})
    with pytest.raises(InputError, match=message):
        Track(track.centerline, track.sides, outlines=outlines)
