"""Seeded mixes of all the environments' options, with the small track files that they name."""

import numpy as np

ANGLES = np.arange(24) * np.pi / 12
RING = 22 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])  # m; short enough for laps within an episode
FILES = {
    "ring.csv": "x,y\n" + "".join(f"{x},{y}\n" for x, y in RING),
    "unnamed.csv": "".join(f"{y},{x}\n" for x, y in RING * [1.3, 1]),
    "sprint.csv": "x,y\n0,0\n25,0\n50,3\n75,3\n100,0\n",
    "two.svg": '<svg xmlns="http://www.w3.org/2000/svg"><circle r="30"/><circle cx="99" r="24"/></svg>',
}
OPEN_ROADS = ("highway", "sprint.csv")
SENSORS = ["distance", "proximity", "hit", "speed", "velocity", "steering", "yaw_rate", "lookahead", "rivals"]
SENSORS += ["commands", "pixels"]
CARS = [
    {"grip": 2.0, "drive_force": 14_000},
    {"length": 3.0, "width": 1.4, "wheelbase": 2.0, "mass": 600, "top_speed": 25, "brake_force": 5000},
    {"top_speed": 120, "max_steering": 0.7, "steering_rate": 5},  # fast enough to need substeps
    {"cg_to_front": 1.1, "cg_height": 0.5, "inertia": 2500, "rear_stiffness": 16, "steering_delay": 0.05},
    {"tyres": "linear", "full_drive_speed": 20, "top_speed": 30},
]
RANGES = {
    "grip": [0.9, 1.4],
    "mass": [900, 1500],
    "drive_force": [5000, 9000],
    "brake_force": [6000, 13_000],
    "max_steering": [0.4, 0.6],
    "steering_rate": [2, 4],
    "cg_to_front": [0.9, 1.2],
    "cg_height": [0, 0.6],
    "inertia": [1800, 2600],
    "front_stiffness": [9, 13],
    "rear_stiffness": [13, 18],
}


def write_files(folder):
    for name, text in FILES.items():
        (folder / name).write_text(text)


def draw_options(rng):
    """Return keywords for `gym.make`. They fit together, though the grid may be too small for the cars."""
    options = {}

    def pick(values):
        return values[rng.integers(len(values))]

    def some(values):
        return [values[index] for index in rng.permutation(len(values))[: rng.integers(1, 5)]]

    def draw(name, *values, chance=0.35):
        if rng.random() < chance:
            options[name] = pick(values)

    built_in = ["oval", "figure8", "circuit", "highway", "highway", "random", "varied:2", ["oval", "random:1"]]
    options["track"] = track = pick([*built_in, *FILES, "ring.csv", "sprint.csv"])
    is_loop = track not in OPEN_ROADS
    if str(track) in FILES:
        draw("track_scale", 1, 1.25, chance=1 if track == "two.svg" else 0.35)
        draw("closed", is_loop)
    if track != "highway":
        draw("track_width", 12, 15)
    if is_loop:
        draw("track_start", 0.25, 0.6)
        draw("laps", 2, None)
    options |= {
        "unnamed.csv": {"track_columns": ["y", "x"]},
        "two.svg": {"track_loop": pick([1, 2])},
        "random": {"pool_size": pick([1, 3])},
        "highway": {"traffic": pick([0, 0.5, 1, 2.5])},
    }.get(str(track), {})
    draw("split", "train", "validation", "test", chance=1)
    draw("mirror", True, "both")
    draw("reverse", True)
    draw("random_start", True)

    options["cars"] = pick([1, 1, 1, 2, 3, 4, int(rng.integers(5, 17)), 16])
    room = 16 - options["cars"]
    draw("opponents", min(room, 1), min(room, 3), int(rng.integers(room + 1)))
    if options["cars"] + options.get("opponents", 0) > 1:
        draw("grid_variation", 0.5, 1)
        draw("slipstream", 0.7)
    if options.get("opponents"):
        draw("opponent_pace", 0.5, 1)
    draw("contact", "solid", chance=0.2)
    draw("car", *CARS)
    draw("car_ranges", {name: RANGES[name] for name in some(list(RANGES))})

    if rng.random() < 0.12 and track in built_in:
        options = {name: options[name] for name in options.keys() - {"car_ranges", "track_width", "traffic"}}
        options |= {"track": "small:1", "car": "f1tenth"}
    if options.get("car") in ("f1tenth", CARS[-1]):  # they have no drag
        options.pop("slipstream", None)
    draw("steps_per_second", 20, 25, 50)
    if str(track) not in FILES:
        draw("obstacles", 1, 3)

    draw("observe", some(SENSORS), chance=0.7)
    draw("rays", [0], [-170, -30, 10, 100], list(range(-180, 180, 20)), {"count": 400, "span": 300})
    draw("ray_range", 8, 90)
    if "pixels" in options.get("observe", ()):
        draw("image_size", 12, [10, 20], chance=1)
        draw("image_grey", True)
        draw("image_metres", 30)
    if options.get("observe") != ["pixels"]:
        draw("sensor_noise", 0.03, {name: 0.05 for name in options.get("observe", ["speed"])[:2] if name != "pixels"})
    if "lookahead" in options.get("observe", ()):
        draw("lookahead_range", 30)

    draw("actions", "gas", "opposed", "buttons", "discrete", "speed", chance=0.5)
    draw("action_repeat", 2, 3, 7, chance=0.5)
    draw("action_delay", 1, 4, [0, 3])
    if options.get("actions") != "speed":
        draw("reverse_gear", True, False)

    draw("reward", "lap", "checkpoints", "distance", "race", "lead", chance=1)
    draw("stall_penalty", 3)
    draw("sideways_penalty", 0.5)
    if "sideways_penalty" in options:
        draw("sideways_limit", 2, chance=0.7)
    if "contact" not in options:
        draw("crash_penalty", 7)
    draw("goal", "survive", chance=0.2)
    draw("time_limit", 2.5, 7, 13.01, chance=0.5 if track == "sprint.csv" else 1)
    draw("stall_steps", 12, 40, None)

    draw("render_mode", "rgb_array")
    draw("render_size", [64, 80])
    draw("render_camera", "whole")
    return options
