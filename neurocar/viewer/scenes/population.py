"""A whole generation on the track, straight from the trainer."""

import math

import numpy as np

from neurocar.viewer.frames import Charts, Frame, Network, Sight
from neurocar.viewer.scenes.fleet import require_drawable
from neurocar.viewer.scenes.heat import Heat
from neurocar.viewer.scenes.network import NetworkProbe
from neurocar.viewer.scenes.scene import Scene
from neurocar.viewer.view import View
from neurocar_base.errors import InputError
from trainers import Champion, EnvDescription, GenerationView, Training, find_algorithm


def require_population(algo: str, env: EnvDescription) -> None:
    """Raise an InputError unless a run of this algorithm on this environment has generations that can be shown."""
    require_drawable(env)
    if not find_algorithm(algo).has_population:
        raise InputError(f"{algo} has no population to show, as ga, es, cma and neat have; film or race its champion")


class PopulationScene(Scene):
    """Each member's first scenario, with a stage for each group. Advancing the scene trains."""

    _generation: GenerationView
    _heats: list[Heat]

    def __init__(self, training: Training) -> None:
        self._training = training
        self._last_generation = math.inf
        self._steps_owed = 0
        training.begin_generation()
        self._line_up(training.generation())
        super().__init__(self._heats[0].now.track_of(0))

    @property
    def over(self) -> bool:
        """Whether the run is done, or has ended the generation of `play_only`."""
        return self._training.done or len(self._training.history) >= self._last_generation

    def advance(self, steps: int) -> None:
        """Train for this many simulation steps, through as many generations as they last."""
        steps, self._steps_owed = divmod(self._steps_owed + steps, max(self._training.envs.action_repeats))
        while steps > 0 and not self.over:
            before = self._generation.steps
            if self._training.advance(steps):
                self.chosen = None
            steps -= max(self._training.generation().steps - before, 1)
            self.catch_up()

    def play_only(self, generation: int) -> None:
        """Train up to the start of this generation, and be over at its end."""
        while len(self._training.history) < generation - 1 and not self._training.done:
            self._training.advance()
        self._last_generation = generation
        self.catch_up()

    def catch_up(self) -> None:
        """Begin the next generation if it is due, and take in the run as it stands. Call it after changing the run."""
        if not self.over:
            self._training.begin_generation()
        earlier = self._generation
        generation = self._training.generation()
        is_same = generation.number == earlier.number and generation.population is earlier.population
        if not is_same or generation.steps < earlier.steps:
            self._line_up(generation)
            return
        self._generation = generation
        for heat, group in zip(self._heats, generation.groups, strict=True):
            heat.update(group)
        if generation.begun != earlier.begun:
            self._charts = self._charts_so_far()

    def _line_up(self, generation: GenerationView) -> None:
        self._generation = generation
        self._heats = [Heat(group, generation.population) for group in generation.groups]
        self._diversity = generation.population.networks.diversity()
        self._charts = self._charts_so_far()
        self._probe: tuple[int, NetworkProbe] | None = None  # of the member last looked into

    def _charts_so_far(self) -> Charts:
        training = self._training
        is_recorded = len(training.history) >= self._generation.number
        playing = [] if is_recorded else [self._generation.population.families()]
        return Charts(tuple(training.history), (*training.lineage, *playing))

    def frame(self, view: View) -> Frame:
        """The cars, the generation's figures and, for the panels, a network and the charts."""
        heats = self._heats
        alive = sum(heat.group.running[heat.shown].sum() for heat in heats)
        playing = sum(len(heat.shown) for heat in heats)
        figures = {
            "generation": str(self._generation.number),
            "alive": f"{alive}/{playing}",
            "best fitness": f"{max(heat.group.returns.max() for heat in heats):.0f}",
            "time": f"{max(heat.now.seconds.max() for heat in heats):.1f} s",
            "diversity": f"{self._diversity:.2f}",
        }
        stages = tuple(heat.stage(view, self.chosen) for heat in heats)
        if not view.panels:
            return Frame(stages, figures)
        if isinstance(inside := self._inside(), Sight):
            return Frame(stages, figures, sight=inside, charts=self._charts)
        return Frame(stages, figures, network=inside, charts=self._charts)

    def _leader(self) -> int:
        """The member that is the farthest of the heats' leads, with those still going first."""
        leads = [(heat, heat.lead) for heat in self._heats]
        *_, member = max(
            (heat.group.running[row], heat.now.distance[row], heat.group.members[row]) for heat, row in leads
        )
        return int(member)

    def _inside(self) -> Network | Sight:
        """Of the chosen member, or else of the leader."""
        population = self._generation.population
        leader = self._leader()
        member = self.chosen if self.chosen is not None and self.chosen < len(population) else leader
        heat = next(heat for heat in self._heats if member in heat.group.members)
        row = int(np.argmax(heat.group.members == member))
        if (pixels := heat.picture(row)) is not None:
            return Sight("WHAT THE LEADER SEES" if member == leader else f"WHAT CAR {member + 1} SEES", pixels)
        if self._probe is None or self._probe[0] != member:
            self._probe = member, NetworkProbe(Champion(population.networks.take([member])), heat.labels)
        title = "LEADER'S NETWORK" if member == leader else f"NETWORK OF CAR {member + 1}"
        return self._probe[1].look(heat.group.observations[row], title, heat.group.memories[row])
