"""A whole generation on the track, straight from the trainer."""

import math

import numpy as np

from neurocar.scenes.descriptions import biography_of, caption_of, change_marks, counts_of, successes_name
from neurocar.scenes.fleet import require_drawable
from neurocar.scenes.frames import Charts, Frame, Network, Sight, Words
from neurocar.scenes.heat import Heat
from neurocar.scenes.network import NetworkProbe
from neurocar.scenes.scene import Scene
from neurocar.scenes.view import View
from neurocar_base.errors import InputError
from trainers import Champion, EnvDescription, GenerationView, TrainConfig, Training, find_algorithm


def require_population(algo: str, env: EnvDescription) -> None:
    """Raise an InputError unless a run of this algorithm on this environment has generations that can be shown."""
    require_drawable(env)
    if not find_algorithm(algo).has_population:
        raise InputError(f"{algo} has no population to show, as ga, es, cma and neat have; film or race its champion")


_FEW = 0.05  # of a generation
_CRAWLING = 0.25  # of top speed


class PopulationScene(Scene):
    """Each member's first scenario, with a stage for each group. Advancing the scene trains.

    Attributes:
        stops_to_breed: whether `advance` goes no further than the start of the next generation.
    """

    stops_to_breed = False
    _generation: GenerationView
    _heats: list[Heat]

    def __init__(self, training: Training) -> None:
        self._training = training
        self._last_generation = math.inf
        self._steps_owed = 0
        self._best_lap = math.inf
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
            self._take_in()
            steps -= max(self._generation.steps - before, 1)
            if not self._generation.begun:
                self.catch_up()
                if self.stops_to_breed:
                    return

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
        self._take_in()
        self._charts = self._charts_so_far()

    def _take_in(self) -> None:
        earlier = self._generation
        generation = self._training.generation()
        is_same = generation.number == earlier.number and generation.population is earlier.population
        if not is_same or generation.steps < earlier.steps:
            self._line_up(generation)
            return
        self._generation = generation
        for heat, group in zip(self._heats, generation.groups, strict=True):
            heat.update(group)
            laps = heat.now.lap_time[heat.now.lap_time > 0]
            self._best_lap = min(self._best_lap, laps.min(initial=math.inf))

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
        words = Words(successes_name(training.envs.sample), *self._generation.family_words)
        changes = change_marks(training, self._generation.number)
        return Charts(tuple(training.history), (*training.lineage, *playing), words, changes)

    @property
    def generation(self) -> GenerationView:
        """As it was last taken in."""
        return self._generation

    @property
    def config(self) -> TrainConfig:
        """The run's."""
        return self._training.config

    @property
    def charts(self) -> Charts:
        """The run so far."""
        return self._charts

    @property
    def heats(self) -> list[Heat]:
        """One for each group."""
        return self._heats

    @property
    def has_dwindled(self) -> bool:
        """Whether only a few stragglers are left: they crawl, or others have finished before them."""
        speeds = np.concatenate([heat.now.speed[heat.shown][heat.group.running[heat.shown]] for heat in self._heats])
        if len(speeds) > max(_FEW * sum(len(heat.shown) for heat in self._heats), 1):
            return False
        now = self._heats[0].now
        crawling = now.seconds.max() > 3 and speeds.max(initial=0) < _CRAWLING * now.car.top_speed
        return bool(crawling or any(heat.now.finished.any() for heat in self._heats))

    def _figures(self) -> dict[str, str]:
        heats, history = self._heats, self._training.history
        heat = max(heats, key=lambda heat: heat.now.distance[heat.lead])
        alive = sum(heat.group.running[heat.shown].sum() for heat in heats)
        has_laps = heat.config.laps != 1 and heat.now.track_of(0).closed
        figures = {
            "generation": str(self._generation.number),
            "alive": f"{alive}/{sum(len(heat.shown) for heat in heats)}",
            "time": f"{max(heat.now.seconds.max() for heat in heats):.1f} s",
            "leader's score": f"{heat.group.returns[heat.lead]:.0f}",
            **counts_of(heat.now, heat.lead, heat.config.reward, has_laps),
        }
        if history:
            figures["last best fitness"] = f"{history[-1].best_return:.0f}"
        if self._best_lap < math.inf:
            figures["best lap"] = f"{self._best_lap:.2f} s"
        return {**figures, "diversity": f"{self._diversity:.2f}"}

    def frame(self, view: View) -> Frame:
        """The cars, the generation's figures and, for the panels, a network and the charts."""
        heats, generation, config = self._heats, self._generation, self._training.config
        captions = [
            caption_of(heat, config, number, generation.resting_scores) if len(heats) > 1 else ""
            for number, heat in enumerate(heats)
        ]
        is_chosen = self.chosen is not None and self.chosen < len(generation.population)
        inside = self._inside() if view.panels else None
        return Frame(
            stages=tuple(heat.stage(view, self.chosen, caption) for heat, caption in zip(heats, captions, strict=True)),
            figures=self._figures(),
            network=inside if isinstance(inside, Network) else None,
            sight=inside if isinstance(inside, Sight) else None,
            charts=self._charts if view.panels else None,
            place=heats[0].now.track_of(0).name if len(heats) == 1 else "",
            note=biography_of(self.chosen, generation, heats) if is_chosen and self.chosen is not None else None,
        )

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
            return Sight(
                "WHAT THE LEADER SEES" if member == leader else f"WHAT CAR {population.ids[member] + 1} SEES", pixels
            )
        if self._probe is None or self._probe[0] != member:
            self._probe = member, NetworkProbe(Champion(population.networks.take([member])), heat.labels)
        title = "LEADER'S NETWORK" if member == leader else f"NETWORK OF CAR {population.ids[member] + 1}"
        return self._probe[1].look(heat.group.observations[row], title, heat.group.memories[row])
