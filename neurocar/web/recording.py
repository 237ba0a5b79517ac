"""Playing scenes through, and keeping what a page needs to draw them."""

from dataclasses import dataclass, field

import numpy as np

from neurocar.scenes.descriptions import biography_of, group_name
from neurocar.scenes.frames import Wiring
from neurocar.scenes.heat import Heat
from neurocar.scenes.network import NetworkProbe
from neurocar.scenes.population import PopulationScene
from neurocar.scenes.race import RaceScene
from neurocar.scenes.sampling import sampled
from neurocar.viewer import theme
from neurocar_base.colours import hue_colours
from neurocar_env import STEPS_PER_SECOND, Car, Snapshot, Track
from trainers import Champion

STEPS_A_FRAME = 3
_MOST_FRAMES = 1200  # of one recording; a longer one takes them less often
_MOST_CARS, _LEAST_CARS = 64, 3
_BEST_CARS = 6  # the others are spread evenly over the ranking
_MOST_FOLLOWED = 1024  # cars of a generation, among which those are found
_TRAFFIC = (168, 175, 186)


@dataclass
class Take:
    """One car's frames, a row each. Its last stands for all that follow."""

    name: str
    colour: theme.Colour
    motion: np.ndarray  # x, y, heading and speed
    about: str = ""  # how it ended
    is_scenery: bool = False  # traffic, which cannot be followed
    ray_angles: tuple[float, ...] = ()  # degrees
    ray_lengths: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))  # m
    wiring: Wiring | None = None
    values: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))  # of the wiring's nodes
    places: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # in a race, 1 leads


@dataclass(frozen=True)
class Recording:
    """One track with its cars, the best first."""

    caption: str
    track: Track
    car: Car
    seconds_a_frame: float
    takes: list[Take]
    follows: bool  # whether the track is too long to show whole


@dataclass(frozen=True)
class _Moment:
    now: Snapshot
    running: np.ndarray
    ray_lengths: np.ndarray
    observations: np.ndarray
    memories: np.ndarray


def _motion(now: Snapshot) -> np.ndarray:
    return np.column_stack([now.pose, now.speed])


def _ending(now: Snapshot, car: int) -> str:
    if now.finished[car]:
        return f"finished in {now.seconds[car]:.2f} s"
    return f"covered {max(now.distance[car], 0):.0f} m in {now.seconds[car]:.1f} s"


def _scenery(snapshots: list[Snapshot], car: int, with_rivals: bool) -> list[Take]:
    """The traffic that one car met, and any rivals that are not recorded themselves."""
    others = np.array(
        [
            np.vstack([np.pad(now.traffic[car], ((0, 0), (0, 1))), now.rivals[car][: None if with_rivals else 0]])
            for now in snapshots
        ]
    )
    paths = (path[np.isfinite(path[:, 0])] for path in others.swapaxes(0, 1))
    return [Take("traffic", _TRAFFIC, np.pad(path, ((0, 0), (0, 1))), is_scenery=True) for path in paths if len(path)]


def _moment_of(heat: Heat, rows: np.ndarray) -> _Moment:
    lengths = np.linalg.norm(heat.ray_ends(rows) - heat.now.pose[rows, None, :2], axis=-1).astype(np.float32)
    group = heat.group
    observations = group.observations[rows] if group.observations.ndim == 2 else np.zeros((len(rows), 0))
    return _Moment(heat.snapshot_of(rows), group.running[rows], lengths, observations, group.memories[rows])


def record_generation(scene: PopulationScene, most_bytes: int) -> list[Recording]:
    """Play the scene to its end. Gives a recording for each group, with as many cars as `most_bytes` holds."""
    heats = scene.heats
    playing = [(number, heat, heat.shown[:_MOST_FOLLOWED]) for number, heat in enumerate(heats) if len(heat.shown)]
    repeat = max(heat.config.action_repeat for heat in heats)
    steps = -(-STEPS_A_FRAME // repeat) * repeat
    moments, steps = sampled(scene, lambda: [_moment_of(heat, rows) for _, heat, rows in playing], steps, _MOST_FRAMES)
    recordings = []
    for (number, heat, rows), own in zip(playing, zip(*moments, strict=True), strict=True):
        takes = _takes_of(scene, heat, rows, own, most_bytes // len(playing))
        caption = group_name(heat, scene.config, number) if len(heats) > 1 else ""
        caption = ": ".join(
            filter(None, [caption, f"{sum(not take.is_scenery for take in takes)} of {len(heat.shown)} cars"])
        )
        track, car = heat.now.track_of(rows[0]), heat.now.car
        recordings.append(Recording(caption, track, car, steps / STEPS_PER_SECOND, takes, scene.prefers_following))
    return recordings


def _takes_of(
    scene: PopulationScene, heat: Heat, rows: np.ndarray, moments: tuple[_Moment, ...], most_bytes: int
) -> list[Take]:
    population, last = scene.generation.population, moments[-1]
    lengths = np.minimum(np.sum([moment.running for moment in moments], axis=0) + 1, len(moments))
    order = np.argsort(-heat.group.returns[rows], kind="stable")
    if heat.group.players > 1:  # only one race, since cars of different ones do not meet
        order = order[:1]
    spread = order[np.unique(np.linspace(0, len(order) - 1, _MOST_CARS).round().astype(int))]
    wanted = list(dict.fromkeys([*order[:_BEST_CARS].tolist(), *np.random.default_rng(0).permutation(spread).tolist()]))
    takes: dict[int, Take] = {}
    for place in wanted[:_MOST_CARS]:
        member, own = int(heat.group.members[rows[place]]), moments[: lengths[place]]
        take = Take(
            name=f"Car {population.ids[member] + 1}",
            colour=tuple(hue_colours(population.hues[member]).tolist()),
            motion=np.array([[*moment.now.pose[place], moment.now.speed[place]] for moment in own]),
            about=f"{biography_of(member, scene.generation, scene.heats)}. It {_ending(last.now, place)}.",
            ray_angles=heat.config.rays,
            ray_lengths=np.array([moment.ray_lengths[place] for moment in own]),
        )
        if last.observations.size:
            probe = NetworkProbe(Champion(population.networks.take([member])), heat.labels)
            take.wiring = probe.wiring
            take.values = np.array([probe.values(moment.observations[place], moment.memories[place]) for moment in own])
        most_bytes -= size_of(take)
        if most_bytes < 0 and len(takes) >= _LEAST_CARS:
            break
        takes[place] = take
    ranked = [takes[place] for place in order.tolist() if place in takes]
    return [*ranked, *_scenery([moment.now for moment in moments[: lengths[order[0]]]], order[0], with_rivals=True)]


def size_of(take: Take) -> int:
    """About how many bytes it adds to a page, before they are written as text."""
    return (
        8 * len(take.motion)
        + take.ray_lengths.size
        + take.values.size
        + (len(take.wiring.weights) if take.wiring else 0)
    )


def record_race(scene: RaceScene) -> Recording:
    """Play the scene to its end."""
    moments, steps = sampled(scene, lambda: _race_moment(scene), STEPS_A_FRAME, _MOST_FRAMES)
    takes = []
    for racer, own in zip(scene.racers, zip(*moments, strict=True), strict=True):
        snapshots, running, places, rays, networks = zip(*own, strict=True)
        count = min(sum(running) + 1, len(own))
        take = Take(
            racer.name, racer.colour, np.vstack([_motion(now) for now in snapshots[:count]]), places=np.array(places)
        )
        take.about = f"{racer.name} {_ending(snapshots[-1], 0)}{', and crashed' if racer.crashed else ''}."
        if rays[0] is not None:
            take.ray_angles = racer.fleet.cores[0].config.rays
            take.ray_lengths = np.linalg.norm(np.vstack(rays[:count]) - take.motion[:, None, :2], axis=-1)
        if networks[0]:
            take.wiring, take.values = networks[0].wiring, np.array([network.values for network in networks[:count]])
        takes.append(take)
    longest = int(np.argmax([len(take.motion) for take in takes]))
    first = scene.racers[0].snapshot()
    scenery = _scenery([moment[longest][0] for moment in moments], 0, with_rivals=not scene.racers[0].shares_the_road)
    takes.sort(key=lambda take: take.places[-1])
    return Recording(
        scene.verdict, first.track_of(0), first.car, steps / STEPS_PER_SECOND, takes + scenery, scene.prefers_following
    )


def _race_moment(scene: RaceScene) -> list[tuple]:
    snapshots = [racer.snapshot() for racer in scene.racers]
    places = np.argsort(scene.order(snapshots)) + 1
    return [
        (now, racer.running, place, racer.ray_ends(), racer.network())
        for racer, now, place in zip(scene.racers, snapshots, places, strict=True)
    ]
