"""The tracks that an environment's options stand for: its pools, and the roads that suit its car."""

import json

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import FIGURE8, REAL_TRACKS, parked, run_batch

from neurocar_env import Car, Config, Track, load_track, reference_lap_time
from neurocar_env.tracks.pool import load_pool

SMALL = {"length": 0.58, "width": 0.31, "wheelbase": 0.33, "mass": 3.7, "drive_force": 20, "brake_force": 30}
LORRY = {"length": 12, "width": 2.5, "wheelbase": 6}
RING = np.exp(2j * np.pi * np.arange(90) / 90)[:, None].view(float)  # of radius 1


def road_in(track, car, **options):
    return gym.make(FIGURE8, track=track, car=car, **options).unwrapped.track


@pytest.mark.parametrize("pool_size", [1, 100, 1200])
@pytest.mark.parametrize(("split", "first"), [("validation", 10_000), ("test", 20_000)])
def test_pool_size_does_not_change_the_held_out_tracks(pool_size, split, first):
    pool = load_pool(Config(track="random", pool_size=pool_size, split=split))
    assert [track.name for track in pool] == [f"random:{first + number}" for number in range(100)]


def test_pool_size_counts_the_training_tracks_of_each_series():
    pool = load_pool(Config(track=["random", "varied"], pool_size=2))
    assert [track.name for track in pool] == ["random:0", "random:1", "varied:0", "varied:1"]


@pytest.fixture(params=["map", "widths", "deepracer", "line", "cones"])
def model(request, tmp_path):
    """A file with a ring of radius 4 m, and that road's true width for the small car."""
    table = tmp_path / "model.csv"
    if request.param == "map":
        image = Image.new("L", (220, 220))
        ImageDraw.Draw(image).ellipse((10, 10, 209, 209), outline=254, width=40)
        image.save(tmp_path / "model.png")
        (tmp_path / "model.yaml").write_text("image: model.png\nresolution: 0.05")
        return tmp_path / "model.yaml", 2.0
    if request.param == "deepracer":
        np.save(tmp_path / "model.npy", np.hstack([4 * RING, 3.7 * RING, 4.3 * RING]))
        return tmp_path / "model.npy", 0.6
    if request.param == "cones":
        rows = [f"{tag},{x},{y}" for tag, radius in (("blue", 3), ("yellow", 5)) for x, y in radius * RING[::4]]
        table.write_text("\n".join(["tag,x,y", *rows]))
        return table, 2.0
    rows = np.column_stack([4 * RING, np.full(90, 2.2)])
    np.savetxt(table, rows if request.param == "widths" else rows[:, :2], delimiter=",")
    return table, 2.2 if request.param == "widths" else 10.5 * 0.31 / 1.8


def test_a_model_is_enlarged_only_for_a_car_that_is_too_large_for_it(model):
    path, width = model
    standard, small, lorry, again = (road_in(path, car) for car in ({}, SMALL, LORRY, {}))
    assert small.scale == 1 and not any("enlarged" in note for note in small.notes)
    assert (small.length, small.width) == pytest.approx((8 * np.pi, width), rel=0.03)
    assert standard.width == pytest.approx(10.5, rel=0.05) and "enlarged" in standard.notes[-1]
    assert lorry.width == pytest.approx(10.5 * 2.5 / 1.8, rel=0.05)
    assert again is standard is load_track(path) and small is load_track(path, car=Car(**SMALL))
    assert reference_lap_time(path, Car(**SMALL)) == reference_lap_time(small, Car(**SMALL))


def test_a_stored_or_saved_road_stays_the_same_for_any_car(model, tmp_path):
    path, _ = model
    for car, other in ((SMALL, {}), ({}, SMALL)):
        road = load_track(path, car=Car(**car))
        road.save(tmp_path / "saved.csv")
        (tmp_path / "exact.csv").write_text(road.exact_text())
        for stored in (road, json.loads(json.dumps(road.to_dict())), tmp_path / "saved.csv", tmp_path / "exact.csv"):
            assert load_track(stored, car=Car(**other)) == road
        assert road.mirrored().reversed().width == pytest.approx(road.width)


def test_only_a_road_with_its_own_default_width_needs_format_3():
    assert "format=2" in Track(4 * RING).exact_text() and "format=3" in Track(4 * RING, car=Car(**SMALL)).exact_text()


def test_points_and_drawings_suit_the_car(tmp_path):
    (tmp_path / "ring.svg").write_text('<svg><circle r="100" stroke="red" fill="none"/></svg>')
    assert road_in({"points": 4 * RING}, SMALL) == Track(4 * RING, car=Car(**SMALL)) != Track(4 * RING)
    standard, small = (road_in(tmp_path / "ring.svg", car) for car in ({}, SMALL))
    assert small.length / standard.length == pytest.approx(0.58 / 4.2, rel=0.05)
    assert small.width / standard.width == pytest.approx(0.31 / 1.8)


def test_a_road_that_is_too_small_even_for_a_model_car_is_enlarged_to_its_size():
    assert Track(RING, 0.3, car=Car(**SMALL)).width == pytest.approx(10.5 * 0.31 / 1.8, rel=0.03)


def test_a_given_scale_or_width_holds_for_any_car():
    points = {"points": 4 * RING}
    assert road_in(points, SMALL, track_scale=3).length == pytest.approx(24 * np.pi, rel=0.01)
    assert road_in(points, SMALL, track_width=1).width == 1


@pytest.mark.parametrize("car", [{"length": 4.4, "width": 2.05}, {"grip": 2, "max_steering": 0.3}])
def test_cars_of_about_the_standard_size_share_its_roads(car):
    assert Track(4 * RING, car=Car(**car)) == Track(4 * RING)


def test_a_full_size_circuit_is_not_enlarged_for_a_lorry():
    circuit = load_track("circuit")
    assert Track(circuit.centerline, 9, car=Car(**LORRY)).scale == 1


@pytest.mark.slow
@pytest.mark.skipif(not (REAL_TRACKS / "f1tenth").is_dir(), reason="no folder of real tracks; see NEUROCAR_TRACKS")
def test_a_small_car_gets_real_models_at_true_scale_and_finishes_those_of_its_class():
    assert {road_in(path, SMALL).scale for path in REAL_TRACKS.glob("deepracer/*.npy")} == {1}
    paths = list(REAL_TRACKS.glob("f1tenth/*.csv"))
    env = parked(count=len(paths), track=paths, car={**SMALL, "top_speed": 8}, stall_steps=None)
    assert {track.scale for track in env.tracks} == {1}
    assert run_batch(env)[1]["is_success"].all()
