"""Obstacles, against shapely and brute force."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import shapely
from support import FIGURE8, brute_force_rays, car_outlines, parked, run_batch, sampled, sized

from neurocar_env import BUILT_IN_NAMES, Car
from neurocar_env.sim.pixels.ground import OBSTACLE, PALETTE

F1TENTH = "NeuroCar-F1Tenth-v0"


def boxes_of(now, car):
    side = now.car.box_side
    return car_outlines(now.obstacles[car], Car.model_construct(length=side, width=side))


def on_track(track, count, **options):
    env_id, senses = (F1TENTH, {"rays": [0]}) if track == "small" else (FIGURE8, {})
    return parked(env_id, count, track=track, pool_size=count, **senses, **options)


@pytest.mark.parametrize("track", BUILT_IN_NAMES)
def test_boxes_are_on_the_road_and_leave_it_in_one_piece(track):
    count = sized(4, 20, 200)
    env = on_track(track, count, obstacles=4, random_start=True)
    env.reset(seed=0)
    now = env.snapshot()
    assert len({poses.tobytes() for poses in now.obstacles}) == count
    for car in range(count):
        road, boxes = now.track_of(car), boxes_of(now, car)
        surface = shapely.Polygon(road.outlines[0], road.outlines[1:])
        assert len(set(boxes)) == 4 and shapely.contains(surface, shapely.centroid(boxes)).all()
        assert shapely.distance(boxes, car_outlines(now.pose[car : car + 1], now.car)).min() > now.car.length / 2
        # Where a disc as wide as the car can go, the road is still one loop.
        before, after = (part.buffer(-0.55 * now.car.width) for part in (surface, surface - shapely.union_all(boxes)))
        largest = max(shapely.get_parts(after), key=shapely.area)
        islands = [
            shapely.Polygon(ring).representative_point()
            for ring in max(shapely.get_parts(before), key=shapely.area).interiors
        ]
        assert largest.area > 0.9 * after.area and shapely.contains(shapely.Polygon(largest.exterior), islands).all()


@pytest.mark.parametrize("track", sampled([name for name in BUILT_IN_NAMES if name != "highway"], quick=3))
def test_rule_based_drivers_and_opponents_get_past(track):
    count = sized(10, 40, 300)
    assert run_batch(on_track(track, count, obstacles=5))[1]["is_success"].mean() >= 0.9
    env = on_track(track, count, obstacles=3, opponents=2)
    run_batch(env)
    assert env.snapshot(with_opponents=True).crashed.reshape(count, 3)[:, 1:].mean() <= 0.15


@pytest.mark.parametrize("rays", [{"count": 37, "span": 360}, {"count": 400, "span": 360}])
@pytest.mark.parametrize("options", [{}, {"cars": 2}])
def test_rays_and_crashes_match_the_geometry(rays, options):
    env = parked(FIGURE8, 24, track="highway", traffic=0, obstacles=30, rays=rays, observe="distance", **options)
    env.reset(seed=0)
    was_running, hits = np.ones(24, bool), 0
    for step in range(400):
        observations, _, _, _, info = env.step(np.tile([0, 1], (24, 1)))
        now = env.snapshot()
        outlines = car_outlines(now.pose, now.car)
        for car in np.flatnonzero(was_running):
            boxes = boxes_of(now, car)
            assert shapely.intersects(boxes, outlines[car]).any() == info["crashed"][car]
            hits += info["crashed"][car]
            if step % 40 == 0 and now.running[car]:
                rivals = car_outlines(now.rivals[car][np.isfinite(now.rivals[car, :, 0])], now.car)
                corners = shapely.get_coordinates([*boxes, *rivals]).reshape(-1, 5, 2)
                walls = np.vstack([now.tracks[0].walls, np.dstack([corners[:, :4], corners[:, 1:]]).reshape(-1, 4)])
                expected = brute_force_rays(walls, now.pose[car], env.config.rays, 40)
                assert np.abs(40 * observations[car] - expected).max() < 2e-3
        was_running = now.running
    assert hits > 12


def test_a_box_stops_a_pymunk_car_also_in_a_copy_and_is_seen():
    env = gym.make(FIGURE8, track="oval", obstacles=3, observe="pixels", render_mode="rgb_array")
    env.reset(seed=1)
    x, y, heading = env.unwrapped.snapshot().obstacles[0, 0]
    track = env.unwrapped.track
    heading = track.headings[np.hypot(*(track.centerline - (x, y)).T).argmin()]
    with pytest.raises(ValueError, match=r"touches an obstacle|in a wall"):
        env.reset(seed=1, options={"pose": [x, y, heading]})
    middle = track.centerline[np.hypot(*(track.centerline - (x, y)).T).argmin() - 5]
    picture, _ = env.reset(seed=1, options={"pose": [*middle, np.angle((x, y) @ np.array([1, 1j]) - middle @ [1, 1j])]})
    rows, columns = (picture == PALETTE[OBSTACLE]).all(axis=-1).nonzero()
    assert rows.min() < 48 and 46 <= columns[rows.argmin()] <= 49 and (env.render() == PALETTE[OBSTACLE]).all(-1).any()
    env = copy.deepcopy(env)
    while not (step := env.step([0, 1]))[2]:
        pass
    assert step[4]["crashed"] and np.hypot(*(env.unwrapped.pose[:2] - (x, y))) < 3.3


@pytest.mark.parametrize(
    ("options", "cause"), [({"obstacles": 60}, "way past at most"), ({"obstacles": 1, "track_width": 4}, "at most 0")]
)
def test_more_boxes_than_fit_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(FIGURE8, **options)
