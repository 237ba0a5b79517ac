import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import REAL_TRACKS, parked, run_batch

from neurocar_env import Track, load_track
from neurocar_env.tracks import fitting
from neurocar_env.tracks.geometry import arc_lengths
from neurocar_env.tracks.importing.files.readers import READERS, Format

ANGLES = np.linspace(0, 2 * np.pi, 60, endpoint=False)
ROWS = np.column_stack([90 * np.cos(ANGLES), 50 * np.sin(ANGLES), 4 + np.sin(ANGLES), np.full(60, 6.5)]).round(3)
EXPECTED = Track(ROWS[:, :2], ROWS[:, 2:])
real_files = sorted(path for path in REAL_TRACKS.glob("*/*") if path.suffix in (".csv", ".npy", ".geojson"))


def written(tmp_path, content, name="track.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@given(
    separator=st.sampled_from([",", ", ", ";", "; ", "\t", " "]),
    decimal_comma=st.booleans(),
    header=st.sampled_from(
        [None, "# x_m|y_m|w_tr_right_m|w_tr_left_m", "X|Y|Right_Width|LEFT_WIDTH", '"x"|"y"|"right"|"left"']
    ),
    order=st.permutations(range(4)),
    top=st.sampled_from(["", "\ufeff", "My circuit, 2024 layout\n\n", "# exported\n# by hand\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_a_table_reads_alike_however_it_was_saved(
    tmp_path_factory, separator, decimal_comma, header, order, top, newline
):
    order = list(order) if header else range(4)
    lines = [
        separator.join(
            str(value).replace(".", "," if decimal_comma and "," not in separator else ".") for value in row[order]
        )
        for row in ROWS
    ]
    if header:
        names = header.removeprefix("# ").split("|")
        lines.insert(0, "# " * header.startswith("#") + separator.join(names[index] for index in order))
    assert load_track(written(tmp_path_factory.mktemp("table"), top + newline.join(lines) + newline)) == EXPECTED


def test_widths_may_be_a_total_or_absent(tmp_path):
    for columns, width in ((ROWS[:, [0, 1, 3]], 6.5), (ROWS[:, :2], 10.5)):
        np.savetxt(tmp_path / "t.csv", columns, delimiter=",")
        assert load_track(tmp_path / "t.csv").width == width
        assert load_track(tmp_path / "t.csv", width=8).width == 8


def test_right_and_left_are_as_driven():
    assert sorted(set(Track([(0, 0), (100, 0)], [(3, 7), (3, 7)]).walls[:, 1].round(1))) == pytest.approx(
        [-3, 7], abs=0.11
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "too few points"),
        ("x,y\n1,2\n", "too few points"),
        ("5,5\n5,5\n5,5", "too few points"),
        ("x,y\n0,0\n50,oops\n90,9\n", "line 3: y is 'oops', not a number"),
        ("x,y\n0,0\n#DIV/0!,5\n90,9\n", "line 3: x is .#DIV/0!., not a number"),
        ("0,abc\n50,0\n90,9\n", "line 1: y is 'abc'"),
        ("0,0\n50,nan\n90,9\n", "line 2"),
        ("0,0,9\n50,0,-9\n90,9,9\n", "column 3 may hold something other.*not all of its values are positive"),
        ("x,y,w\n0,0,9\n50,0,-9\n90,9,9\n", "line 3: the width -9 is negative"),
        ("0,0,9\n50,0\n90,9,9\n", "line 2: expected 3 numbers"),
        ("x,y\n0,0\n50,0\nx,y\n0,0\n", "line 4"),
        ("circuit,x,y\na,0,0\na,90,0\nb,0,0\n", "line 4: a second circuit"),
        ("x;y\n1,200;0.5\n50;0\n", "line 2.*decimal mark"),
        ("x,y,left\n0,0,5\n90,0,5\n", "one side only"),
        ("0,0,1,2,3\n9,0,1,2,3\n", "need a header"),
        ("0,0\n900000,0\n", "the limit is 200 km"),
        ("x,y\n0,0\n90,0".encode("utf-16"), "not UTF-8"),
        ("# neurocar-track format=9 closed=true\n0,0\n90,0", "newer"),
        ("# neurocar-track format=2 closed=false {\n0,0\n90,0", "stamp"),
        ("# neurocar-track format=2 closed=false [1]\n0,0\n90,0", "stamp"),
    ],
)
def test_a_bad_table_gets_the_file_the_line_and_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=rf"track\.csv.*{message}"):
        load_track(written(tmp_path, content))


def geojson(*lines):
    return json.dumps(
        {
            "type": "FeatureCollection",
            "features": [
                {"type": "Feature", "geometry": {"type": "LineString", "coordinates": line}} for line in lines
            ],
        }
    )


def test_geojson_is_measured_on_the_ellipsoid(tmp_path):
    # At 60 degrees north, a degree of longitude is 55,800 m and one of latitude 111,412 m.
    for end, metres in (([10.01, 60], 558.0), ([10, 60.01], 1114.1)):
        assert load_track(written(tmp_path, geojson([[10, 60], end]), "t.geojson")).length == pytest.approx(
            metres, abs=0.2
        )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (geojson([[0, 0], [0, 0.01]], [[1, 1], [1, 1.01]]), r"2 possible roads: 1: .*feature 2.*feature 1.*track_loop"),
        (geojson([[0, 0], [0, "x"]]), "feature 1, point 2"),
        (geojson([[0, 0], [5e5, 5e6]]), "point 2 is not a longitude"),
        ("{\n[", "line 2: not valid JSON"),
        ("[1]", "not GeoJSON"),
        ('{"type": "feature"}', "feature 1: 'feature' is not a GeoJSON type"),
    ],
)
def test_bad_geojson_is_explained(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        load_track(written(tmp_path, content, "t.geojson"))


@pytest.mark.parametrize("direction", [1, -1])
def test_a_deepracer_model_is_enlarged_with_its_sides_right(tmp_path, direction):
    ring = np.column_stack([np.cos(ANGLES), direction * np.sin(ANGLES)])
    np.save(tmp_path / "t.npy", np.hstack([4 * ring, 3.6 * ring, 4.6 * ring]))
    track = load_track(tmp_path / "t.npy")
    assert track.closed and track.scale > 5
    assert track.sides.mean(axis=0) / track.scale == pytest.approx([0.6, 0.4][::direction], abs=0.01)
    assert load_track(tmp_path / "t.npy", scale=1).length == pytest.approx(8 * np.pi, rel=0.01)


def test_an_array_file_is_never_unpickled(tmp_path):
    np.save(tmp_path / "t.npy", np.array([{}], object))
    with pytest.raises(ValueError, match="not a NumPy array of numbers"):
        load_track(tmp_path / "t.npy")


def test_an_oversized_file_is_refused(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(ValueError, match="limit of 64 MB"):
        load_track(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "track", [EXPECTED, Track(ROWS[:, :2] / 20, 0.5), Track(ROWS[:, :2], closed=False), EXPECTED.mirrored().reversed()]
)
def test_a_saved_track_loads_as_the_same_road(tmp_path, track):
    track.save(tmp_path / "t.csv")
    assert load_track(tmp_path / "t.csv") == track == load_track(json.loads(json.dumps(track.to_dict())))


def test_format_1_is_at_full_size_and_named_after_its_file(tmp_path):
    text = (
        "# neurocar-track format=1 closed=false\n# x_m,y_m,w_tr_right_m,w_tr_left_m\n0,0,1,1\n9,0,1,1\n9,9,1,1\n0,9,1,1"
    )
    track = load_track(written(tmp_path, text))
    assert (track.name, track.closed, track.scale, track.width) == ("track", False, 1, 2)


def test_format_2_keeps_its_road_when_the_guess_changes(tmp_path, monkeypatch):
    model = Track(ROWS[:, :2] / 20, 0.5)
    monkeypatch.setattr(fitting, "model_scale", lambda *_: 30.0)
    assert load_track(written(tmp_path, model.exact_text())) == model


def test_a_format_is_one_entry(tmp_path, monkeypatch):
    monkeypatch.setitem(READERS, ".points", Format("own_code:read_points"))
    assert load_track(written(tmp_path, "[[0, 0], [90, 0]]", "t.POINTS")) == Track([(0, 0), (90, 0)], 8)


@pytest.mark.parametrize("stored", [{}, {"points": ROWS[:, :2], "colour": 1}, {"points": ROWS[:, :2], "scale": "big"}])
def test_a_damaged_dict_is_refused(stored):
    with pytest.raises(ValueError, match="stored track is damaged"):
        load_track(stored)


@pytest.mark.parametrize(
    ("points", "closed"),
    [
        ([(0, 0), (90, 0), (90, 90), (0, 90)], True),
        ([(0, 0), (50, 0), (100, 0)], False),
        (ROWS[:45, :2], False),
        (ROWS[np.r_[:60, 0], :2], True),
    ],
)
def test_loops_are_told_from_open_roads(points, closed):
    assert Track(points).closed is closed and Track(points).scale == 1


@pytest.mark.slow
@pytest.mark.skipif(not real_files, reason="no folder of real tracks; see NEUROCAR_TRACKS")
def test_real_files_load_at_their_length_and_can_be_driven():
    tracks = [load_track(path) for path in real_files]
    for track in tracks:
        own_length = arc_lengths(np.array(track.to_dict()["points"]), track.closed)[-1]
        assert track.length == pytest.approx(own_length * track.scale, rel=0.01), track
    assert run_batch(parked(count=len(tracks), track=tracks))[1]["is_success"].all()
