"""Pictures, against shapely."""

import gymnasium as gym
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from support import FIGURE8, HIGHWAY, RANDOM, car_outlines, python

from neurocar_env import RuleBasedDriver, Track
from neurocar_env.sim.pixels import ground


def paints(picture):
    return (picture[:, :, None] == ground.PALETTE).all(axis=-1).argmax(axis=-1)


def points_under(pose, size, metres):
    rows, columns = np.indices(size)
    seen = ((size[0] - 1) / 2 - rows + 1j * ((size[1] - 1) / 2 - columns)) * metres / max(size)
    points = pose[:2] @ [1, 1j] + seen * np.exp(1j * pose[2])
    return shapely.points(points.real, points.imag)


@given(
    st.sampled_from([FIGURE8, HIGHWAY, RANDOM]),
    st.integers(0, 99),
    st.sampled_from([((96, 96), 80), ((50, 120), 60), ((256, 200), 150)]),
)
def test_a_picture_shows_the_road_its_edges_and_the_cars(env_id, seed, view):
    size, metres = view
    env = gym.make_vec(
        env_id, 2, observe="pixels", image_size=size, image_metres=metres, random_start=True, pool_size=2
    )
    env.reset(seed=seed)
    driver = RuleBasedDriver(env)
    for _ in range(100 + seed):
        pictures = env.step(driver())[0]
    now, pixel = env.unwrapped.snapshot(), metres / max(size)
    above_gauge = slice(None, size[0] - round(size[0] / 16))
    seen, points = paints(pictures[1])[above_gauge], points_under(now.pose[1], size, metres)[above_gauge]
    outlines = now.track_of(1).outlines
    road = shapely.Polygon(outlines[0], outlines[1:])
    traffic = now.traffic[1][np.isfinite(now.traffic[1, :, 0])]
    others = shapely.contains(shapely.union_all(car_outlines(np.pad(traffic, ((0, 0), (0, 1))), now.car)), points)
    own = shapely.contains(car_outlines(now.pose[1:], now.car)[0], points)
    assert np.array_equal(seen == ground.OWN_CAR, own) and np.array_equal(seen == ground.OTHER_CAR, others & ~own)
    inside, near, far = (shapely.contains(road.buffer(gap * pixel), points) for gap in (-0.4, 0.4, 1.8))
    assert (seen[inside & ~own & ~others] == ground.ROAD).all() and not (seen[~near] == ground.ROAD).any()
    assert (seen[~far] <= ground.MOWN_GRASS).all() and (seen[near] >= ground.ROAD).mean() > 0.97
    assert (pictures[1, -1, :, 0] == 255).mean() == pytest.approx(now.speed[1] / now.car.top_speed, abs=1 / size[1])


def test_a_small_grey_picture_is_the_mean_of_a_larger_one():
    large, small = (
        gym.make(FIGURE8, observe="pixels", image_grey=True, image_size=size).reset(seed=0)[0] for size in (48, 16)
    )
    assert small.shape == (16, 16, 1)
    assert np.abs(large.reshape(16, 3, 16, 3).mean(axis=(1, 3)) - small[..., 0]).max() <= 0.5


def test_the_spaces_are_carracings_or_a_dict():
    assert gym.make(FIGURE8, observe="pixels").observation_space == gym.spaces.Box(0, 255, (96, 96, 3), np.uint8)
    both = gym.make(FIGURE8, observe=["pixels", "distance", "speed"])
    assert both.observation_space["vector"] == gym.make(FIGURE8).observation_space
    assert np.array_equal(both.reset(seed=0)[0]["vector"], gym.make(FIGURE8).reset(seed=0)[0])


def test_the_ground_takes_memory_by_the_length_of_the_road():
    turns = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    small, large = (
        ground.paint_ground(Track(radius * np.column_stack([np.cos(turns), np.sin(turns)])), 0.4)
        for radius in (200, 2000)
    )
    assert large.tiles.nbytes < 11 * small.tiles.nbytes


def test_too_many_pictures_are_refused_and_none_needs_pygame():
    with pytest.raises(ValueError, match="at most 77,672 cars"):
        gym.make_vec(FIGURE8, 100_000, observe="pixels")
    code = f"import sys, gymnasium; gymnasium.make('neurocar_env:{FIGURE8}', observe='pixels').reset()"
    assert python(f"{code}; print('pygame' in sys.modules)") == "False"


def test_render_has_a_size_and_a_camera():
    def frames(camera):
        env = gym.make(FIGURE8, render_mode="rgb_array", render_size=(320, 200), render_camera=camera)
        env.reset(seed=0)
        first = env.render()
        for _ in range(60):
            env.step([0, 1])
        return first, env.render()

    assert frames("whole")[0].shape == (200, 320, 3)
    assert np.not_equal(*frames("whole")).mean() < 0.05 < np.not_equal(*frames("follow")).mean()
