"""Drive the figure-eight with plain Gymnasium and two lines of hand-written policy."""

import gymnasium as gym

import neurocar_env  # noqa: F401  (registers the ids)

env = gym.make("NeuroCar-Figure8-v0")  # add render_mode="human" to watch
observation, info = env.reset(seed=0)
ended = False
while not ended:
    right, ahead_right, ahead, ahead_left, left, speed = observation
    steering = 3 * (min(ahead_left, 0.22) - min(ahead_right, 0.22))
    throttle = 8 * (0.28 - speed)
    observation, reward, terminated, truncated, info = env.step([steering, throttle])
    ended = terminated or truncated

print(f"A lap in {info['lap_time']:.2f} s" if info["is_success"] else f"Stopped at {info['progress']:.0%}")
