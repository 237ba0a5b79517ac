"""A whole generation on the track, straight from the trainer."""

import math
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from neurocar.viewer import theme
from neurocar.viewer.frames import Cars, Charts, Dots, Frame, Network, Rays, Stage
from neurocar.viewer.scenes.fleet import Fleet, only
from neurocar.viewer.scenes.network import NetworkProbe
from neurocar.viewer.scenes.scene import Scene
from neurocar.viewer.view import View
from neurocar_base.colours import hue_colours
from neurocar_base.errors import InputError
from neurocar_env import Snapshot
from trainers import Champion, Evolution, Population, Training

_MOST_DRAWN = 3000
_MOST_ON_MAP = 300


def _generation(training):  # type: ignore
    e = training.learner
    groups = [
        SimpleNamespace(
            env=r.env,
            members=e.members(i),
            wanted=r.task.wanted,
            returns=r.returns,
            observations=r.observations,
            steps=r.steps,
        )
        for i, r in enumerate(e.rollouts)
    ]
    return SimpleNamespace(number=e.generation, begun=e.begun, steps=e.steps, population=e.playing, groups=groups)


@dataclass(frozen=True)
class _Heat:
    """One group at this moment. A row is one of its sub-environments."""

    fleet: Fleet
    now: Snapshot
    members: np.ndarray  # for each row
    running: np.ndarray  # for each row
    shown: np.ndarray  # the rows of each playing member's first scenario
    lead: int  # the row of the farthest car that is still going


class _Cast:
    """What stays the same while one population plays."""

    def __init__(self, population: Population, fleets: list[Fleet]) -> None:
        self.population = population
        self.fleets = fleets
        self.colours = hue_colours(population.hues)
        self.diversity = population.networks.diversity()
        self.probes: dict[int, NetworkProbe] = {}


class PopulationScene(Scene):
    """Each member's first scenario, with a stage for each group. Advancing the scene trains.

    Raises:
        InputError: If the algorithm has no population, or the environment cannot be drawn.
    """

    def __init__(self, training: Training) -> None:
        if not isinstance(training.learner, Evolution):
            raise InputError(f"{training.config.algo} has no population to show; use ga, es, cma or neat")
        self._training = training
        self._last_generation = math.inf
        training.learner.begin()
        self._take_cast()
        super().__init__(self._cast.fleets[0].snapshot().track_of(0))

    @property
    def over(self) -> bool:
        """Whether the run is done, or has passed the generation of `play_only`."""
        return self._training.done or len(self._training.history) >= self._last_generation

    def advance(self, steps: int) -> None:
        """Train for this many steps, through as many generations as they last."""
        while steps > 0 and not self.over:
            self._training.learner.begin()
            before = _generation(self._training).steps
            if self._training.advance(steps):
                self.chosen = None
            steps -= max(_generation(self._training).steps - before, 1)
        self.catch_up()

    def play_only(self, generation: int) -> None:
        """Train up to the start of this generation, and be over at its end."""
        while len(self._training.history) < generation - 1 and not self._training.done:
            self._training.advance()
        self._last_generation = generation
        self.catch_up()

    def catch_up(self) -> None:
        """Put the generation that is due on the track. Call it after changing the run from outside."""
        if not self.over:
            self._training.learner.begin()
        generation = _generation(self._training)
        if generation.population is not self._cast.population or len(self._training.history) != len(
            self._charts.history
        ):
            self._take_cast()

    def _take_cast(self) -> None:
        generation = _generation(self._training)
        self._cast = _Cast(generation.population, [Fleet(group.env) for group in generation.groups])
        playing = [generation.population.families()] if generation.begun else []
        self._charts = Charts(tuple(self._training.history), (*self._training.lineage, *playing))

    def frame(self, view: View) -> Frame:
        """The cars, the generation's figures and, for the panels, a network and the charts."""
        generation = _generation(self._training)
        heats = [_heat_of(group, fleet) for group, fleet in zip(generation.groups, self._cast.fleets, strict=True)]
        alive = sum(heat.running[heat.shown].sum() for heat in heats)
        playing = sum(len(heat.shown) for heat in heats)
        figures = {
            "generation": str(len(self._charts.lineage)),
            "alive": f"{alive}/{playing}",
            "best fitness": f"{max(group.returns.max() for group in generation.groups):.0f}",
            "time": f"{max(heat.now.seconds.max() for heat in heats):.1f} s",
            "diversity": f"{self._cast.diversity:.2f}",
        }
        stages = tuple(self._stage(heat, view) for heat in heats)
        if not view.panels:
            return Frame(stages, figures)
        return Frame(stages, figures, network=self._network(generation, heats), charts=self._charts)

    def _stage(self, heat: _Heat, view: View) -> Stage:
        now = heat.now
        colours = self._cast.colours[heat.members]
        elite = self._cast.population.elite[heat.members]
        clicked = np.flatnonzero(heat.members == self.chosen)
        followed = int(clicked[0]) if len(clicked) else heat.lead

        drawn = heat.shown[:_MOST_DRAWN] if len(heat.shown) else np.array([heat.lead])
        intact = heat.running[drawn] | now.finished[drawn]
        going = drawn[intact]
        wrecked = drawn[~intact]

        def cars(rows: np.ndarray, outline: theme.Colour | None) -> Cars:
            return Cars(now.car, heat.members[rows], now.pose[rows], colours[rows], outline)

        faded = (0.25 * colours[wrecked] + 0.6 * np.array(theme.WRECK)).astype(int)
        looking = going if view.rays == "all" else np.array([followed])
        on_map = going[:_MOST_ON_MAP]
        return Stage(
            followed=only(now, followed),
            cars=(
                cars(going[~elite[going]], None),
                cars(going[elite[going]], theme.ELITE),
                cars(np.array([followed]), theme.FOLLOWED),
                cars(np.array([heat.lead]), theme.LEADER),
            ),
            dots=Dots(now.pose[np.append(on_map, heat.lead)], np.vstack([colours[on_map], theme.LEADER])),
            rays=() if view.rays == "off" else (Rays(now.pose[looking], heat.fleet.ray_ends(looking)),),
            wrecks=Cars(now.car, heat.members[wrecked], now.pose[wrecked], faded) if view.wrecks else None,
        )

    def _network(self, generation: SimpleNamespace, heats: list[_Heat]) -> Network:
        cast = self._cast
        *_, leader = max(
            (heat.running[heat.lead], heat.now.distance[heat.lead], int(heat.members[heat.lead])) for heat in heats
        )
        member = self.chosen if self.chosen is not None and self.chosen < len(cast.population) else leader
        group = next(group for group in generation.groups if member in group.members)
        if member not in cast.probes:
            env = group.env.unwrapped
            champion = Champion(cast.population.networks.take([member]))
            cast.probes = {member: NetworkProbe(champion, env.observation_labels, env.action_labels)}
        observation = group.observations[np.argmax(group.members == member)]
        title = "LEADER'S NETWORK" if member == leader else f"NETWORK OF CAR {member + 1}"
        return cast.probes[member].look(observation, title)


def _heat_of(group: SimpleNamespace, fleet: Fleet) -> _Heat:
    now = fleet.snapshot()
    running = now.running
    is_first_scenario = np.diff(group.members, prepend=-1) > 0
    shown = np.flatnonzero(is_first_scenario & group.wanted)
    contenders = shown[running[shown]] if running[shown].any() else shown
    lead = int(contenders[np.argmax(now.distance[contenders])]) if len(contenders) else 0
    return _Heat(fleet, now, group.members, running, shown, lead)
