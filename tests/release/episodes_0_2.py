"""Episodes of every id, option and front end of release 0.2.0, driven along the road by a simple controller."""

from collections import defaultdict

import gymnasium as gym
import numpy as np

import neurocar_env

STEPS = 240
POINTS = [(0, 0), (120, -10), (200, 40), (150, 110), (60, 70), (-30, 90)]
RING = 35 * np.column_stack([np.cos(angles := np.arange(24) * np.pi / 12), np.sin(angles)])
OWN_TRACKS = {
    "mine": {"points": POINTS, "widths": 18, "closed": True},
    "ring": {"points": RING, "widths": 14, "closed": True},
    "sprint": {"points": [(0, 0), (30, 0), (60, 3), (90, 3)], "widths": 14, "closed": False},
}
EVERY_SENSOR = "distance,proximity,hit,speed,velocity,steering,yaw_rate,lookahead,rivals"
SMALL_CAR = {"length": 0.58, "width": 0.31, "wheelbase": 0.33, "mass": 3.7, "drive_force": 30, "brake_force": 35}
RANGES = {
    "grip": (0.7, 1.2),
    "mass": (900, 1500),
    "drive_force": (5000, 8000),
    "brake_force": (8000, 13_000),
    "max_steering": (0.4, 0.6),
    "steering_rate": (1.5, 3),
}
SHORT = {"time_limit": 5}  # so that episodes end, and new ones start
RIVALS = {"observe": EVERY_SENSOR, **SHORT}
# For each variant, its id and options. `start` gives the centre line's node for each car's chosen pose.
ALONE = {
    **{name.lower(): (name, {}) for name in ("Figure8", "Oval", "Circuit", "Highway")},
    "random": ("Random", {"pool_size": 3, **SHORT}),
    "varied-tracks": ("Random", {"track": "varied", "pool_size": 2, "mirror": True, **SHORT}),
    "track-list": ("Oval", {"track": ["oval", "random:3", "figure8"], "reverse": True, **SHORT}),
    "test-pool": ("Random", {"pool_size": 1, "split": "test", **SHORT}),
    "own-track": ("Oval", {"track": "mine", "track_width": 9, "track_scale": 1.5, "track_start": 0.3}),
    "small-car": ("Oval", {"track": "ring", "track_scale": 0.25, "car": SMALL_CAR | {"top_speed": 6}}),
    "laps": ("Oval", {"track": "ring", "laps": 2, "action_repeat": 5}),
    "sprint": ("Oval", {"track": "sprint"}),
    "endless": ("Oval", {"laps": None, "reward": "checkpoints", "random_start": True, **SHORT}),
    "survive": ("Highway", {"goal": "survive", "traffic": 2.5, "reward": "distance", **SHORT}),
    "penalties": ("Circuit", {"crash_penalty": 7, "stall_penalty": 3, "stall_steps": 6, "random_start": True}),
    "sensors": ("Circuit", {"observe": EVERY_SENSOR, "rays": range(-180, 180, 10), "ray_range": 90}),
    "car-ranges": ("Circuit", {"car_ranges": RANGES, **SHORT}),
    "noise": ("Figure8", {"sensor_noise": 0.05, "observe": EVERY_SENSOR, **SHORT}),
    "delay": ("Oval", {"action_delay": 5, **SHORT}),
    "repeat": ("Figure8", {"action_repeat": 4, "action_delay": 3, "reward": "lead", "time_limit": 9}),
    "reverse-gear": ("Oval", {"reverse_gear": True, "stall_steps": None}),
    "chosen-start": ("Circuit", {"start": [40, 300, 90, 150]}),
    "solid": ("Circuit", {"contact": "solid"}),
    "pixels": ("Highway", {"observe": "pixels", "image_size": (24, 32), **SHORT}),
    "grey-pixels": ("Figure8", {"observe": "pixels,speed", "image_size": 16, "image_grey": True, "image_metres": 40}),
}
RACES = {
    "race": ("Race", SHORT),
    "race-to-the-finish": ("Race", {"track": "ring", "opponents": 2, "action_repeat": 3}),
    "opponents": ("Race", {"opponents": 7, "reward": "distance", "random_start": True, **RIVALS}),
    "opponents-in-traffic": ("Highway", {"opponents": 1, "reward": "distance", **RIVALS}),
    "lead": ("Race", {"reward": "lead", "laps": None, "track": "figure8", **RIVALS}),
    "lead-repeat": ("Race", {"reward": "lead", "action_repeat": 6, "track": "oval", "time_limit": 20}),
    "race-varied": ("Race", {"reward": "distance", "car_ranges": RANGES, "sensor_noise": 0.02, "action_delay": 2}),
    "race-pixels": ("Race", {"reward": "distance", "observe": "pixels", "image_size": 24, **SHORT}),
    "race-solid": ("Race", {"reward": "distance", "contact": "solid", "track": "oval"}),
}
SHARED = {
    "cars": ("Circuit", {"cars": 4, "reward": "distance", **RIVALS}),
    "cars-lap": ("Oval", {"cars": 4, "reward": "lap", **SHORT}),
    "cars-sprint": ("Oval", {"cars": 4, "track": "sprint", "reward": "lead"}),
    "cars-to-the-finish": ("Oval", {"cars": 4, "track": "ring", "reward": "distance", "action_repeat": 3}),
    "cars-lead-repeat": ("Oval", {"cars": 8, "reward": "lead", "action_repeat": 6, "time_limit": 12}),
    "cars-checkpoints": ("Oval", {"cars": 4, "reward": "checkpoints", **SHORT}),
    "cars-16": ("Oval", {"cars": 16, "reward": "lead", **RIVALS}),
    "cars-and-opponents": ("Random", {"cars": 2, "opponents": 3, "pool_size": 2, "reward": "distance", **RIVALS}),
    "cars-in-traffic": ("Highway", {"cars": 8, "reward": "distance", **RIVALS}),
    "cars-pixels": ("Circuit", {"cars": 4, "reward": "distance", "observe": "pixels,speed", "image_size": 16}),
    "cars-chosen-start": ("Oval", {"cars": 4, "reward": "lead", "start": [20, 100, 60, 140]}),
    "cars-solid": ("Circuit", {"cars": 4, "reward": "distance", "contact": "solid", **RIVALS}),
    "one-car": ("Oval", {"cars": 1}),
}
VARIANTS = ALONE | RACES | SHARED
CASES = [
    f"{variant} {front_end}"
    for variant, (_, options) in VARIANTS.items()
    for front_end in ("batch", "pettingzoo" if variant in SHARED else "single")
    if not (front_end == "batch" and options.get("contact") == "solid")
]


def controls(telemetry, step, manners):
    """Each car holds a line and a speed of its own. Manner 1 swerves into a wall, and manner 2 stops for a while."""
    line, speed = 0.6 * (manners % 3 - 1), 11 + 2 * (manners % 4)
    steering = -0.15 * (telemetry["offset"] - line) - 1.5 * telemetry["heading_error"]
    steering = np.where((manners % 4 == 1) & (step % 120 > 70), 0.6, steering)
    pedal = np.where((manners % 4 == 2) & (step % 200 > 110), -1, speed - telemetry["forward_speed"])
    return (np.column_stack([steering, pedal]).clip(-1, 1) * 64).round().astype(np.float32) / 64


def chosen_start(env, nodes):
    if nodes is None:
        return None
    track = env.unwrapped.track
    return {"pose": np.column_stack([track.centerline[nodes], track.headings[nodes]]).squeeze(), "speed": 8.0}


def batch_steps(env_id, options, start):
    count = 4 if start else max(4, 2 * options.get("cars", 1))
    env = gym.make_vec(env_id, count, **options)
    env.reset(seed=11, options=chosen_start(env, start))
    for step in range(STEPS):
        results = env.step(controls(env.unwrapped.telemetry(), step, np.arange(count)))
        yield env.unwrapped.pose, *results


def single_steps(env_id, options, start):
    env = gym.make(env_id, **options)
    for manner in (3, 1, 2):
        env.reset(seed=11 + manner, options=chosen_start(env, start and start[manner : manner + 1]))
        for step in range(STEPS):
            results = env.step(controls(env.unwrapped.telemetry(), step, np.array([manner]))[0])
            yield env.unwrapped.pose, *results
            if results[2] or results[3]:
                break


def pettingzoo_steps(env_id, options, start):
    env = neurocar_env.parallel_env(**gym.spec(env_id).kwargs | options)
    for seed in (11, 12):
        env.reset(seed=seed, options=chosen_start(env, start))
        for step in range(STEPS):
            actions = controls(env.telemetry(), step, np.arange(options["cars"]) + seed - 11)
            driving = list(env.agents)
            results = env.step(dict(zip(env.possible_agents, actions, strict=True)))
            for agent in driving:
                yield env.pose[env.possible_agents.index(agent)], *(part[agent] for part in results)


def episodes(case):
    """Return all the values of each part of the results: poses, observations, rewards, endings and each `info` key."""
    variant, front_end = case.split()
    name, options = VARIANTS[variant]
    options = dict(options)
    if own := OWN_TRACKS.get(str(options.get("track"))):
        options["track"] = neurocar_env.Track(**own)
    start = options.pop("start", None)
    steps = {"batch": batch_steps, "single": single_steps, "pettingzoo": pettingzoo_steps}[front_end]
    parts = defaultdict(list)
    for pose, observation, reward, terminated, truncated, info in steps(f"NeuroCar-{name}-v0", options, start):
        seen = observation if isinstance(observation, dict) else {"observations": observation}
        facts = {key: value for key, value in info.items() if not key.startswith("_")}
        for part, values in {
            "poses": pose,
            "rewards": reward,
            "endings": [terminated, truncated],
            **seen,
            **facts,
        }.items():
            parts[part].append(np.ravel(values).astype(float))
    return {part: np.concatenate(values) for part, values in parts.items()}
