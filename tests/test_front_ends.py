"""Drawn mixes of all options give one race through every front end, and its results are what the docs say.

The reference is PettingZoo, stepped one simulation step at a time. The other front ends replay its actions.
"""

import contextlib
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import pytest
import shapely
from option_mixes import draw_options, write_files
from support import FIGURE8, car_outlines, sized

import neurocar
import neurocar_env
from neurocar.racing import Race

MIXES = sized(8, 80, 1000)


class Row(NamedTuple):
    """One car's results after a reset or a step."""

    pose: np.ndarray
    observation: Any
    info: dict
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False


@dataclass
class Played:
    """The reference race. `rows` and `distances` have a list for each car, with an entry for each simulation step."""

    options: dict
    seed: int
    start: dict | None
    env: Any
    rows: list = field(default_factory=list)
    distances: list = field(default_factory=list)
    turning: list = field(default_factory=list)  # after each step, the cars' speed x yaw rate
    actions: list = field(default_factory=list)  # for each call of `step`, a row for each car
    racing: list = field(default_factory=list)  # after the reset and each step, how many cars race on, opponents too

    @property
    def repeat(self):
        return self.options.get("action_repeat", 1)

    @property
    def step(self):
        return 1 / self.options.get("steps_per_second", 30)

    @property
    def cars(self):
        return range(self.options["cars"])

    @property
    def chosen_arcs(self):
        """Metres from the start line to each chosen pose, all of which are nodes of the centre line; or zeros."""
        if "pose" not in (self.start or {}):
            return np.zeros(len(self.cars))
        track = self.env.track
        nodes = np.column_stack([track.centerline, track.headings])
        return np.abs(nodes - self.start["pose"][:, None]).sum(axis=2).argmin(axis=1) * track.spacing


def as_action(scheme, steering, pedal):
    left, right, forward, back = steering > 0.15, steering < -0.15, pedal > 0, pedal < -0.5
    if scheme == "discrete":
        return 3 * (forward + 2 * back) + left + 2 * right
    if scheme == "buttons":
        return np.array([forward, left, right, back], np.int8)
    opposed = [steering / 2, -steering / 2, pedal / 2, -pedal / 2]
    others = {"gas": [steering, max(pedal, 0)], "opposed": opposed, "speed": [steering, 0.6 * pedal - 0.4]}
    return np.array(others.get(scheme, [steering, pedal]), np.float32)


def choose_actions(env, manners, scheme):
    """Each car holds its own line and speed. From its own moment on, it may swerve or brake."""
    now, (line, speed, moment, whim) = env.telemetry(), manners
    whim = np.where(now["time"] > moment, whim, 0)
    steering = np.where(whim == 1, 0.7, -0.2 * (now["offset"] - line) - 1.5 * now["heading_error"])
    pedal = np.where(whim == 2, -1, speed - now["forward_speed"])
    return [as_action(scheme, *pair) for pair in np.column_stack([steering, pedal]).clip(-1, 1)]


def draw_start(rng, track, cars):
    """Poses along the road in a random order, or speeds, or both, or neither."""
    nodes = rng.permutation(np.linspace(0.15, 0.85, cars + 1) * len(track.centerline))[:cars].astype(int)
    pose, speed = np.column_stack([track.centerline[nodes], track.headings[nodes]]), rng.uniform(0, 8, cars)
    return [None, None, None, {"speed": speed}, {"pose": pose}, {"pose": pose, "speed": speed}][rng.integers(6)]


def begin(rng):
    """Draw until the cars fit on the road."""
    while True:
        options, seed = draw_options(rng), int(rng.integers(1000, 2000))
        try:
            env = neurocar_env.parallel_env(**options | {"action_repeat": 1})
            env.reset(seed=seed)
            played = Played(options, seed, draw_start(rng, env.track, options["cars"]), env)
            return played, env.reset(seed=seed, options=played.start)
        except ValueError as error:
            assert "grid" in str(error) or "the pose" in str(error) or "way past" in str(error), options


def play_reference(number):
    rng = np.random.default_rng(number)
    played, (observations, infos) = begin(rng)
    env, count = played.env, len(played.cars)
    manners = (
        rng.uniform(-2, 2, count),
        rng.uniform(9, 16, count),
        rng.uniform(0, 6, count),
        rng.integers(5, size=count),
    )
    for car, agent in enumerate(env.agents):
        played.rows.append([Row(env.pose[car], observations[agent], infos[agent])])
        played.distances.append([env.telemetry()["distance"][car]])
    played.racing.append(env.config.world_size)
    while env.agents:
        played.actions.append(choose_actions(env, manners, played.options.get("actions")))
        for _ in range(played.repeat):
            results = env.step(dict(zip(env.possible_agents, played.actions[-1], strict=True)))
            poses, distances = env.pose, env.telemetry()["distance"]
            played.turning.append(abs(env.telemetry()["speed"] * env.telemetry()["yaw_rate"]))
            played.racing.append(env.snapshot(with_opponents=True).running.sum())
            for agent in results[0]:
                observation, *outcome, info = (part[agent] for part in results)
                car = env.possible_agents.index(agent)
                played.rows[car].append(Row(poses[car], observation, info, *outcome))
                played.distances[car].append(distances[car])
    return played


def by_action(rows, repeat):
    """Return what a front end with `action_repeat` should report of these simulation steps."""
    groups = [rows[first : first + repeat] for first in range(1, len(rows), repeat)]
    merged = [rows[0], *(group[-1]._replace(reward=sum(row.reward for row in group)) for group in groups)]
    if repeat == 1:
        return merged
    steps = [0, *map(len, groups)]
    merged = [row._replace(info=row.info | {"steps": taken}) for row, taken in zip(merged, steps, strict=True)]
    for row, group in zip(merged[1:], groups, strict=True):
        # Solid contact ends nothing, so an action reports the gravest touch of its steps.
        row.info["contact"] = max((step.info["contact"] for step in group), key=[0, 1, 3, 2].index)
    if "position" in rows[0].info and steps[-1] < repeat:
        # The others race on for the rest of the action in which a car's episode ends, and may pass it.
        merged[-1] = merged[-1]._replace(observation=None, info=merged[-1].info | {"position": None})
    return merged


def through_gym_make(played):
    env = gym.make(FIGURE8, **played.options)
    start = played.start and {name: rows[0] for name, rows in played.start.items()}
    observation, info = env.reset(seed=played.seed, options=start)
    rows = [Row(env.unwrapped.pose, observation, info)]
    for (action,) in played.actions:
        observation, *outcome, info = env.step(action)
        rows.append(Row(env.unwrapped.pose, observation, info, *outcome))
    return [rows]


def through_pettingzoo(played):
    env = neurocar_env.parallel_env(**played.options)
    observations, infos = env.reset(seed=played.seed, options=played.start)
    rows = [[Row(env.pose[car], observations[agent], infos[agent])] for car, agent in enumerate(env.agents)]
    for actions in played.actions:
        results = env.step(dict(zip(env.possible_agents, actions, strict=True)))
        for agent in results[0]:
            observation, *outcome, info = (part[agent] for part in results)
            car = env.possible_agents.index(agent)
            rows[car].append(Row(env.pose[car], observation, info, *outcome))
    return rows


def through_the_batch(played):
    """The race is the last of three worlds. The first has another seed, unless the poses belong to one track."""
    count = len(played.cars)
    env = gym.make_vec(FIGURE8, 3 * count, autoreset_mode="Disabled", **played.options)
    start = played.start and {name: np.concatenate([rows] * 3) for name, rows in played.start.items()}
    seeds = [played.seed + (start is None)] * count + [played.seed] * 2 * count

    def rows_of(observations, *outcome, info):
        poses = env.unwrapped.pose
        for car in range(2 * count, 3 * count):
            is_dict = isinstance(observations, dict)
            seen = {key: part[car] for key, part in observations.items()} if is_dict else observations[car]
            facts = {key: values[car] for key, values in info.items() if not key.startswith("_")}
            yield Row(poses[car], seen, facts, *(part[car] for part in outcome))

    observations, info = env.reset(seed=seeds, options=start)
    steps = [list(rows_of(observations, info=info))]
    for actions in played.actions:
        *results, info = env.step(np.array(actions * 3))
        steps.append(list(rows_of(*results, info=info)))
    return [without_waiting(rows, played.rows[car], played.repeat) for car, rows in enumerate(zip(*steps, strict=True))]


def without_waiting(rows, reference, repeat):
    """In a batch, a car that is out waits with zeros, and reports its ending with the world's last car."""
    end = len(by_action(reference, repeat)) - 1
    if end == len(rows) - 1:
        return list(rows)
    assert not any(row.terminated or row.truncated for row in rows[:-1]), "it did not wait for its world"
    assert not any(row.reward or row.info.get("steps") for row in rows[end + 1 :]), "a car that is out drove on"
    assert not any(flat(row.observation).any() for row in rows[end + 1 :]), "a car that is out saw something"
    return [*rows[:end], rows[end]._replace(terminated=rows[-1].terminated, truncated=rows[-1].truncated)]


def through_a_race(played, shared):
    """A race takes one simulation step at a time, whatever `action_repeat` is."""
    settings = {f"env.{name}": value for name, value in played.options.items() if name != "cars"}
    driver = neurocar.load_driver(lambda observation: None, env=FIGURE8, settings=settings)
    scripts = [iter([actions[car] for actions in played.actions]) for car in played.cars]
    drivers = [replace(driver, policy=lambda _, script=script: next(script)) for script in scripts]
    race = Race(drivers, shared=shared, in_order=False)
    race.reset(played.seed, played.start)
    racers = race.racers[: len(drivers)]
    rows = [[Row(pose, racer.observation, racer.info)] for racer, pose in zip(racers, race.poses, strict=False)]
    while not race.over:
        running = [car for car in played.cars if racers[car].running]
        race.step()
        for car in running:
            racer = racers[car]
            outcome = racer.reward, racer.terminated, racer.truncated
            rows[car].append(Row(race.poses[car], racer.observation, racer.info, *outcome))
    for standing in race.standings:
        if standing.racer in played.cars:
            assert standing.time == pytest.approx((len(rows[standing.racer]) - 1) * played.step)
            assert standing.distance == pytest.approx(played.distances[standing.racer][-1], abs=1e-5)
    return rows


def flat(observation):
    parts = [observation[key] for key in sorted(observation)] if isinstance(observation, dict) else [observation]
    return np.concatenate([np.ravel(part) for part in parts]).astype(float)


def assert_same_race(found, expected, front_end):
    for car, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        for step, (row, wanted) in enumerate(zip(ours, theirs, strict=False)):
            where = f"{front_end}, car {car}, step {step}"
            assert np.abs(row.pose - wanted.pose).max() < 1e-5, where
            assert (row.terminated, row.truncated) == (wanted.terminated, wanted.truncated), where
            assert abs(row.reward - wanted.reward) < 1e-4, where
            assert row.info.keys() == wanted.info.keys(), where
            facts = [key for key in row.info if wanted.info[key] is not None]
            assert all(abs(float(row.info[key]) - wanted.info[key]) < 1e-5 for key in facts), (
                where,
                row.info,
                wanted.info,
            )
            if row.observation is not None and wanted.observation is not None:
                # Rounding may tip one ray past a corner, or one pixel over an edge.
                assert (np.abs(flat(row.observation) - flat(wanted.observation)) > 1e-3).sum() <= 3, where
        assert len(ours) == len(theirs), f"{front_end}, car {car}"


def way_along(track, poses):
    """Return the metres along the centre line from the first pose to each, by plain projection from pose to pose."""
    line = track.centerline
    near = np.hypot(*(line - poses[0, :2]).T) - 0.3 * track.width * np.cos(
        track.headings - poses[0, 2]
    )  # the branch that it faces
    node, arcs = int(near.argmin()), []
    reach = np.arange(-10, 11)
    for pose in poses:
        nodes = node + reach if track.closed else (node + reach).clip(0, len(line) - 1)
        node = nodes[np.hypot(*(line[nodes % len(line)] - pose[:2]).T).argmin()]
        heading = track.headings[node % len(line)]
        arcs.append(node * track.spacing + (pose[:2] - line[node % len(line)]) @ [np.cos(heading), np.sin(heading)])
    return np.array(arcs) - arcs[0]


def check_endings(played, car):
    """Each episode ends at the first touch, stall, finish or time limit, and at nothing else."""
    options, track, rows = played.options, played.env.track, played.rows[car]
    last, steps, distances = rows[-1], len(rows) - 1, np.array(played.distances[car])
    poses = np.array([row.pose for row in rows])
    walls = shapely.multilinestrings(track.walls.reshape(-1, 2, 2))
    boxes = played.env.snapshot().obstacles[car]
    if len(boxes) and options.get("contact") != "solid":
        side = played.env.config.car.box_side
        walls = shapely.union_all([walls, *car_outlines(boxes, SimpleNamespace(length=side, width=side))])
    if options.get("contact") == "solid":
        assert not last.info["crashed"]
        assert not shapely.intersects(walls, shapely.linestrings(poses[:, :2])), "it drove through a wall"
    else:
        touching = shapely.intersects(walls, shapely.buffer(car_outlines(poses, played.env.config.car), -0.002))
        assert not touching[:-1].any() and (last.info["crashed"] or not touching[-1]), "it drove into a wall"
        assert not rows[1].info["crashed"] or played.start, "it started inside something"

    mark, idle = distances[0], 0
    for distance in distances[1:]:
        assert idle < (options.get("stall_steps", 70) or np.inf), "it stalled and drove on"
        mark, idle = (distance, 0) if distance > mark + 0.01 else (mark, idle + 1)
    is_endless = options.get("laps", 1) is None
    crashed = last.info["crashed"]
    finished = not is_endless and not crashed and last.info["progress"] > 1 - 1e-9
    stalled = idle == options.get("stall_steps", 70) and not crashed
    assert last.terminated == (finished or crashed or stalled)
    assert last.truncated == (not last.terminated) and steps <= np.ceil(time_limit(played) / played.step)
    assert last.terminated or steps * played.step > time_limit(played) - 1e-9
    assert last.info["is_success"] == (finished or (last.truncated and (is_endless or "goal" in options)))
    return finished, crashed, stalled


def time_limit(played):
    """Return the seconds allowed. The default is drawn only on a straight road, where it goes by length."""
    top_speed = played.env.config.car.top_speed
    return played.options.get("time_limit") or max(round(played.env.track.length / (8.85 / 39 * top_speed)), 20)


def check_return(played, car, finished, crashed, stalled):
    options, track, rows = played.options, played.env.track, played.rows[car]
    distances, others = np.array(played.distances[car]), played.env.config.world_size - 1
    way = np.maximum.accumulate(way_along(track, np.array([row.pose for row in rows])))
    assert (distances - distances[0])[:-1] == pytest.approx(way[:-1], abs=0.8)  # a projection jumps inside a tight bend
    progress = rows[-1].info["progress"]
    length = track.length * (options.get("laps") or 1) - (0 if track.closed else played.chosen_arcs[car])
    assert progress == pytest.approx(max(distances[-1], 0) / length, abs=1e-4)

    behind = np.array([(others + 1 - row.info["position"]) / others if others else 0 for row in rows])
    lap = 200 - 100 * min((len(rows) - 1) * played.step / time_limit(played), 1) if finished else 100 * progress
    checkpoints = max(distances[-1], 0) / track.length * max(round(track.length / 50), 1) + 1e-9
    # A step's metres count by the position at its start, or at its end if the step ends some car's race.
    just_then = np.where(np.diff(played.racing[: len(rows)]), behind[1:], behind[:-1])
    expected = {
        "lap": lap,
        "race": lap + 100 * behind[-1] * rows[-1].info["is_success"],
        "checkpoints": 100 * (checkpoints // 1) + 50 * (checkpoints % 1),
        "distance": distances[-1] - distances[0],
        "lead": np.diff(distances) @ (1 + just_then),
    }[options["reward"]]
    expected -= crashed * options.get("crash_penalty", 0) + stalled * options.get("stall_penalty", 0)
    grip = played.env.telemetry().get("grip", [played.env.config.car.grip] * 16)[car]
    excess = np.array(played.turning)[: len(rows) - 1, car] - options.get("sideways_limit", 9.81 * grip)
    expected -= options.get("sideways_penalty", 0) * played.step * excess.clip(0).sum()
    assert sum(row.reward for row in rows) == pytest.approx(expected, abs=1e-4)


def check_positions(played):
    """Of two cars that are still racing, the one that is clearly farther along the road is ahead."""
    track, arcs = played.env.track, played.chosen_arcs
    if track.closed and arcs.any():
        # The field begins behind the longest empty stretch. Only where that holds the start line is the order plain.
        gaps = np.diff(np.sort(arcs), append=arcs.min() + track.length)
        if played.options.get("opponents") or gaps[-1] < gaps[:-1].max() + 1:
            return
    firsts = arcs + [distances[0] for distances in played.distances]
    ways = [
        first + way_along(track, np.array([row.pose for row in rows]))
        for first, rows in zip(firsts, played.rows, strict=True)
    ]
    for step in range(0, max(map(len, ways)), 5):
        racing = [
            (rows[step].info["position"], way[step])
            for rows, way in zip(played.rows, ways, strict=True)
            if step < len(way) - 1
        ]
        assert len(dict(racing)) == len(racing) and (np.diff([way for _, way in sorted(racing)]) < 1.5).all(), step


@pytest.fixture(scope="module")
def among_track_files(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("tracks"))
    return folder


def test_every_option_and_every_number_of_cars_is_drawn():
    rng = np.random.default_rng(0)
    mixes = [draw_options(rng) for _ in range(1000)]
    assert set().union(*mixes) == neurocar_env.Config.model_fields.keys()
    assert {options["cars"] for options in mixes} == set(range(1, 17))


@pytest.mark.parametrize("number", range(MIXES))
def test_a_mix_of_options_gives_the_documented_race_in_every_front_end(number, among_track_files):
    with contextlib.chdir(among_track_files):
        played = play_reference(number)
        print(played.options, played.seed, played.start)  # shown on a failure
        for car in played.cars:
            check_return(played, car, *check_endings(played, car))
        if len(played.cars) > 1:
            check_positions(played)

        expected = [by_action(rows, played.repeat) for rows in played.rows]
        pettingzoo = through_pettingzoo(played)
        assert_same_race(pettingzoo, expected, "PettingZoo")
        if len(played.cars) == 1:
            assert_same_race(through_gym_make(played), pettingzoo, "gym.make")
        if played.options.get("contact") != "solid":  # which only pymunk has
            assert_same_race(through_the_batch(played), pettingzoo, "the batch")
        assert_same_race(through_a_race(played, shared=True), played.rows, "a shared Race")
        if len(played.cars) == 1 and played.options["split"] == "test":  # the only split of ghosts
            assert_same_race(through_a_race(played, shared=False), played.rows, "a Race of ghosts")
