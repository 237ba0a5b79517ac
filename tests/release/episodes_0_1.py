"""Episodes under fixed actions, for every id and for each option: the ones that release 0.1.0 gave must not change."""

import gymnasium as gym
import numpy as np

import neurocar_env  # noqa: F401

IDS = [f"NeuroCar-{name}-v0" for name in ("Figure8", "Oval", "Circuit", "Random", "Highway")]
EVERY_SENSOR = "distance,proximity,hit,speed,velocity,steering,yaw_rate,lookahead"
VARIANTS = {
    "plain": {},
    "sensors": {"observe": EVERY_SENSOR, "rays": [-170, -30, 0, 10, 20, 60, 120], "random_start": True},
    "buttons": {"actions": "buttons", "reward": "checkpoints", "laps": None, "time_limit": 4, "mirror": "both"},
    "discrete": {"actions": "discrete", "reward": "distance", "split": "test", "reverse": True},
    "gas": {"actions": "gas", "split": "validation", "car": {"top_speed": 90, "drive_force": 2e4, "grip": 2}},
    "opposed": {"actions": "opposed", "random_start": True, "stall_steps": 9, "track_width": 14},
}
CASES = [f"{env_id} {variant} {engine}" for env_id in IDS for variant in VARIANTS for engine in ("batch", "sync")]


def episodes(case):
    """A row a step: three cars' observations, rewards, flags and info, through their autoresets."""
    env_id, variant, engine = case.split()
    mode = "sync" if engine == "sync" else "vector_entry_point"
    env = gym.make_vec(env_id, 3, mode, pool_size=4, **VARIANTS[variant])
    rng, rows = np.random.default_rng(0), []
    env.reset(seed=11)
    for step in range(300):
        if step % 15 == 0:
            steering, pedal = rng.uniform(-0.2, 0.2, 3), rng.uniform(0, 1, 3)
            actions = {
                "buttons": np.column_stack([pedal > 0.1, steering > 0.1, steering < -0.1, pedal < 0.2]).astype(np.int8),
                "discrete": np.where(pedal > 0.3, 3, rng.integers(9, size=3)),
                "opposed": np.column_stack([steering, -steering, pedal, 0 * pedal]).astype(np.float32),
            }.get(variant, np.column_stack([steering, pedal]).astype(np.float32))
        *results, info = env.step(actions)
        facts = [info[key] for key in ("progress", "is_success", "crashed", "lap_time", "cars_passed") if key in info]
        rows.append(np.concatenate([np.ravel(part).astype(float) for part in (*results, *facts)]))
    return np.array(rows)
