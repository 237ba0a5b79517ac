import gc

import gymnasium as gym
import numpy as np
import psutil
import pytest
from support import FIGURE8, RANDOM, python, sized

from neurocar_env.rendering.renderer import CAR_COLOUR


@pytest.mark.parametrize("driver", ["dummy", None])
def test_frames_show_road_and_car_with_no_display(driver):
    code = f"""
import gymnasium as gym, neurocar_env
env = gym.make("{FIGURE8}", render_mode="rgb_array")
env.reset()
first = env.render()
for _ in range(30):
    env.step([0, 1])
car, road = (first == {CAR_COLOUR}).all(2), (abs(first - [57, 60, 68]) < 4).all(2)
print(car.sum() > 50, road.mean() > 0.05, (first != env.render()).any())
"""
    assert python(code, SDL_VIDEODRIVER=driver, DISPLAY=None) == "True True True"


def test_a_batch_renders_a_frame_for_each_car():
    env = gym.make_vec(FIGURE8, 3, render_mode="rgb_array", random_start=True)
    env.reset(seed=0)
    frames = env.render()
    single = gym.make(FIGURE8, render_mode="rgb_array", random_start=True)
    single.reset(seed=2)
    assert len(frames) == 3 and np.array_equal(frames[2], single.render()) and not np.array_equal(frames[0], frames[1])


def test_gymnasiums_recorder_works(tmp_path):
    pytest.importorskip("moviepy")
    with gym.wrappers.RecordVideo(
        gym.make(FIGURE8, render_mode="rgb_array"), str(tmp_path), disable_logger=True
    ) as env:
        env.reset()
        for _ in range(10):
            env.step([0, 1])
    assert next(tmp_path.glob("*.mp4")).stat().st_size > 1000


@pytest.mark.slow
def test_resets_and_closes_leak_nothing():
    process, env = psutil.Process(), gym.make(RANDOM, pool_size=12)

    def churn(rounds):
        for _ in range(rounds):
            for _ in range(10):
                env.reset()
            for one in (gym.make(FIGURE8), gym.make_vec(FIGURE8, 256)):
                one.reset()
                one.close()
        gc.collect()
        return process.memory_info().rss, len(process.open_files()), len(gc.get_objects())

    before, after = churn(30), churn(sized(60, 1000))
    assert after[0] - before[0] < 30e6 and after[1] == before[1] and after[2] - before[2] < 20_000
