"""Scale, width, walls, time limit and start of a bare line."""

import gymnasium as gym
import numpy as np
import pytest
import shapely
from support import FIGURE8, brute_force_rays, parked, put, run_batch, sampled

from neurocar_env import Track, load_track, reference_lap

CIRCUIT = load_track("circuit")
ANGLES = np.linspace(0, 2 * np.pi, 300, endpoint=False)


def flower(petals, radius, swing):
    return np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]) * (radius + swing * np.sin(petals * ANGLES))[:, None]


def paper_clip(gap):
    """Two bends of 30 m, joined by straights that are `gap` apart."""
    x = np.linspace(-150, 150, 301)
    half = gap / 2 + np.where(abs(x) > 60, 30 * np.sin((abs(x) - 60) * np.pi / 180) ** 2, 0)
    cap = (gap / 2 + 30) * np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 60)[1:-1]) + 150
    side = np.concatenate([x - 1j * half, cap])
    return np.column_stack([np.concatenate([side, -side]).real, np.concatenate([side, -side]).imag])


def arc(radius, count, laps=1.0):
    angles = np.linspace(0, 2 * np.pi * laps, count, endpoint=False)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def is_model(points, widths=None):
    return Track(points, widths, closed=True, adapt=False).scale > 1


def test_a_triangle_closes_unless_its_last_side_is_over_half_as_long_as_the_others():
    for base, closed in ((100, True), (101, True), (104, False)):
        assert Track([(0, 0), (base / 2, np.sqrt(100**2 - base**2 / 4)), (base, 0)]).closed is closed


def test_a_loop_closes_over_one_missing_point_and_no_more():
    for steps, closed in ((2.05, True), (2.15, False)):
        assert Track(arc(300, 60, laps=60 / (59 + steps))).closed is closed


def test_a_line_that_would_double_back_to_its_start_is_open():
    for turn, closed in ((124, True), (126, False)):
        assert Track([(0, 0), (0, 100 * np.tan(np.radians(180 - turn))), (100, 0)]).closed is closed


@pytest.mark.parametrize(
    ("limit", "points", "laps"), [(4.5, 900, 30), (6.3, 40, 1), (9.0, 200, 1)], ids=["long", "short", "dense"]
)
def test_a_bare_line_is_a_model_if_its_bends_are_tighter_than_the_limit(limit, points, laps):
    assert is_model(arc(0.98 * limit, points, laps)) and not is_model(arc(1.02 * limit, points, laps))


def test_no_model_is_longer_than_700_m_or_has_dense_points_over_45_cm_apart():
    assert is_model(arc(5.5, 600, laps=20)) and not is_model(arc(5.5, 630, laps=21))
    assert is_model(arc(8, 114)) and not is_model(arc(8, 109))


def test_a_road_is_a_model_if_it_lacks_room_for_two_cars_or_for_a_u_turn():
    assert is_model(arc(50, 90), 3.5) and not is_model(arc(50, 90), 3.7)
    assert is_model(arc(4.9, 90), 4) and not is_model(arc(5.1, 90), 4)


@pytest.mark.parametrize("widths", [None, 11])
@pytest.mark.parametrize("noise", [0.1, 0.3, 1])
def test_noise_does_not_make_a_circuit_a_model(noise, widths):
    points = CIRCUIT.centerline + np.random.default_rng(0).normal(0, noise, CIRCUIT.centerline.shape)
    assert Track(points, widths).scale == 1


@pytest.mark.parametrize("name", sampled(["circuit", "random:1", "random:2", "random:3"], quick=2))
def test_two_lines_round_one_model_get_about_one_scale(name):
    track = load_track(name)
    centre, racing = (Track(line / 10) for line in (track.centerline, reference_lap(track).line))
    assert centre.scale > 5 and racing.scale == pytest.approx(centre.scale, rel=0.35) and "enlarged" in centre.notes[0]


@pytest.mark.parametrize("gap", [6, 8, 10.4])
def test_the_default_width_keeps_a_wall_between_neighbouring_lanes(gap):
    track = Track(paper_clip(gap))
    assert len(track.outlines) == 2 and not track.surface.contains(shapely.Point(0, 0))
    assert track.widths.min() == pytest.approx(gap - 1, abs=0.1) and track.widths.max() == pytest.approx(10.5)
    assert run_batch(parked(track=track))[1]["is_success"].all() and "track_width" in track.notes[0]
    assert Track(paper_clip(gap), road_width=12).width == 12


def test_a_crossing_keeps_its_width():
    assert set(Track(load_track("figure8").centerline).widths) == {10.5}


@pytest.mark.parametrize("gap", [10.02, 10.05, 10.1])
def test_walls_that_nearly_touch_do_not_cross(gap):
    line = paper_clip(gap) @ [1, 1j]
    bent = (line.imag + 90) * np.exp(1j * line.real / 90)
    track = Track(np.column_stack([bent.real, bent.imag]), 10)
    assert shapely.Polygon(track.outlines[0], track.outlines[1:]).is_valid
    env = parked(count=len(track.centerline), track=track, observe=["distance"])
    env.reset(seed=0)
    poses = np.column_stack([track.centerline, track.headings])
    put(env, x=poses[:, 0], y=poses[:, 1], heading=poses[:, 2])
    expected = [brute_force_rays(track.walls, pose, env.config.rays, 40) for pose in poses]
    np.testing.assert_allclose(40 * env.step(np.zeros((len(poses), 2)))[0], expected, atol=1e-3)


@pytest.mark.parametrize("laps", [1, 3])
def test_there_is_time_for_short_twisty_laps(laps):
    tracks = [Track(flower(*shape), 8) for shape in [(5, 25, 6), (7, 30, 5), (3, 18, 4), (9, 40, 5)]]
    assert run_batch(parked(count=4, track=tracks, laps=laps))[1]["is_success"].all()


@pytest.mark.parametrize("reverse", [False, True])
def test_the_start_can_be_anywhere_on_a_loop(reverse):
    env = gym.make(FIGURE8, track="circuit", track_start=0.4, reverse=reverse).unwrapped
    env.reset()
    assert env.pose[:2] == pytest.approx(CIRCUIT.centerline[round(0.4 * len(CIRCUIT.centerline))], abs=1)
    assert env.track.length == pytest.approx(CIRCUIT.length, rel=1e-3)
    assert gym.make(FIGURE8, **env.portable_options()).unwrapped.track == env.track
    with pytest.raises(ValueError, match="open road"):
        load_track("highway", start=0.5)


def test_a_track_of_format_1_keeps_its_scale_width_and_time():
    """The figures are those of release 0.1.0."""
    noisy = CIRCUIT.centerline + np.random.default_rng(0).normal(0, 0.1, CIRCUIT.centerline.shape)
    for points, widths, scale in [(noisy, None, 3.7), (paper_clip(8), None, 1), (flower(5, 25, 6), 8, 1)]:
        stored = {"points": points, "widths": widths, "closed": None, "scale": None, "road_width": None, "lanes": []}
        env = gym.make(FIGURE8, track=stored).unwrapped
        assert (env.track.scale, set(env.track.widths)) == (scale, {widths or 10.5})
        assert env.config.time_limit == round(env.track.length / 8.85)
        assert gym.make(FIGURE8, **env.portable_options()).unwrapped.config.time_limit == env.config.time_limit


@pytest.mark.parametrize(("name", "advice"), [("t.xlsx", "spreadsheet"), ("t.KMZ", "unzip"), ("t.dxf", "SVG")])
def test_an_unsupported_kind_of_file_is_named(tmp_path, name, advice):
    (tmp_path / name).write_bytes(b"PK\3\4")
    with pytest.raises(ValueError, match=advice):
        load_track(tmp_path / name)
