"""Turns the generation that a trainer is playing into frames."""

import functools
import math

import numpy as np

from neurocar.racing.env_cars import require_cars
from neurocar.scenes import words
from neurocar.scenes.frames import ChartLabels, Charts, Frame, Network, Sight
from neurocar.scenes.group import GroupDisplay
from neurocar.scenes.scene import Scene, View
from neurocar_base.errors import InputError
from trainers import EnvDescription, GenerationView, Training, find_algorithm

_FEW = 0.05  # of a generation's cars
_CRAWLING = 0.25  # of top speed
_START_SECONDS = 3  # until then every car is slow


def require_population(algo: str, env: EnvDescription) -> None:
    """Raise an InputError unless a run of this algorithm on this environment has generations that can be shown."""
    require_cars(env)
    if not find_algorithm(algo).has_population:
        raise InputError(f"{algo} has no population to show, as ga, es, cma and neat have; film or race its champion")


class PopulationScene(Scene):
    """Shows each member's first scenario, with a stage for each group. Advancing the scene trains."""

    generation: GenerationView  # the one that is shown
    stops_to_breed = False  # whether `advance` goes no further than the start of the next generation
    _displays: list[GroupDisplay]

    def __init__(self, training: Training) -> None:
        self._training = training
        self._last_generation = math.inf
        self.steps_per_action = max(training.envs.action_repeats)
        self._steps_owed = 0
        self._best_lap = math.inf
        training.begin_generation()
        self._begin_showing(training.generation())
        first = self._displays[0]
        super().__init__(first.now.track_of(0), first.now.car, first.config.steps_per_second)

    @property
    def over(self) -> bool:
        """Whether the run is done, or has ended the generation of `play_only`."""
        return self._training.done or len(self._training.history) >= self._last_generation

    def advance(self, steps: int) -> None:
        """Train for this many simulation steps, through as many generations as they last."""
        steps, self._steps_owed = divmod(self._steps_owed + steps, self.steps_per_action)
        while steps > 0 and not self.over:
            before = self.generation.steps
            if self._training.advance(steps):
                self.chosen = None
            self._update()
            steps -= max(self.generation.steps - before, 1)
            if not self.generation.begun:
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
        """Begin the next generation if it is due, and show the run as it stands. Call it after changing the run."""
        if not self.over:
            self._training.begin_generation()
        self._update()
        self.charts = self._charts_so_far()

    def _update(self) -> None:
        earlier = self.generation
        generation = self._training.generation()
        is_same = generation.number == earlier.number and generation.population is earlier.population
        if not is_same or generation.steps < earlier.steps:
            self._begin_showing(generation)
            return
        self.generation = generation
        for display, group in zip(self._displays, generation.groups, strict=True):
            display.update(group, self.keeps_marks)
            laps = display.now.lap_time[display.now.lap_time > 0]
            self._best_lap = min(self._best_lap, laps.min(initial=math.inf))

    def _begin_showing(self, generation: GenerationView) -> None:
        self.generation = generation
        self._displays = [GroupDisplay(group, generation.population) for group in generation.groups]
        self._diversity = generation.population.networks.diversity()
        self.charts = self._charts_so_far()

    def _charts_so_far(self) -> Charts:
        training = self._training
        is_recorded = len(training.history) >= self.generation.number
        playing = [] if is_recorded else [self.generation.population.families()]
        labels = ChartLabels(words.successes_name(self._displays[0].goal), *self.generation.family_words)
        changes = words.change_marks(training, self.generation.number)
        return Charts(tuple(training.history), (*training.lineage, *playing), labels, changes)

    @property
    def has_dwindled(self) -> bool:
        """Whether only a few stragglers are left: they crawl, or others have finished before them."""
        displays, now = self._displays, self._displays[0].now
        speeds = np.concatenate([it.now.speed[it.shown][it.running[it.shown]] for it in displays])
        if len(speeds) > max(_FEW * sum(len(it.shown) for it in displays), 1):
            return False
        crawling = now.seconds.max() > _START_SECONDS and speeds.max(initial=0) < _CRAWLING * now.car.top_speed
        return bool(crawling or any(it.now.finished.any() for it in displays))

    def _figures(self) -> dict[str, str]:
        displays, history = self._displays, self._training.history
        ahead = max(displays, key=lambda it: it.now.distance[it.lead])
        figures = {
            "generation": str(self.generation.number),
            "alive": f"{sum(it.running[it.shown].sum() for it in displays)}/{sum(len(it.shown) for it in displays)}",
            "time": f"{max(it.now.seconds.max() for it in displays):.1f} s",
            "leader's score": f"{ahead.group.returns[ahead.lead]:.0f}",
            **words.counts(ahead.now, ahead.lead, ahead.config),
        }
        if history:
            figures["last best fitness"] = f"{history[-1].best_return:.0f}"
        if self._best_lap < math.inf:
            figures["best lap"] = f"{self._best_lap:.2f} s"
        return {**figures, "diversity": f"{self._diversity:.2f}"}

    def frame(self, view: View) -> Frame:
        """Return the cars, the generation's figures and, for the panels, a network and the charts."""
        displays = self._displays
        chosen = self.chosen if self.chosen is not None and self.chosen < len(self.generation.population) else None
        biography = functools.partial(words.biography, generation=self.generation, scores=self._scores())
        groups = zip(displays, self._training.config.groups, strict=False)
        captions = [it.caption(own, self.generation.resting_scores) for it, own in groups] if displays[1:] else [""]
        inside = self._inside(chosen) if view.panels else None
        return Frame(
            stages=tuple(it.stage(view, chosen, text, biography) for it, text in zip(displays, captions, strict=True)),
            figures=self._figures(),
            network=inside if isinstance(inside, Network) else None,
            sight=inside if isinstance(inside, Sight) else None,
            charts=self.charts if view.panels else None,
            place=displays[0].now.track_of(0).name if len(displays) == 1 else "",
            note=None if chosen is None else biography(chosen),
        )

    def _scores(self) -> np.ndarray:
        """Return each member's mean return so far."""
        groups, resting = self.generation.groups, self.generation.resting_scores
        members = np.concatenate([group.members for group in groups])
        scores = np.bincount(members, np.concatenate([group.returns for group in groups])) / np.bincount(members)
        scores[list(resting)] = list(resting.values())
        return scores

    def _inside(self, chosen: int | None) -> Network | Sight:
        """Return the network or picture of the chosen member, or else of the leader of all groups."""
        ahead = max(self._displays, key=lambda it: (it.group.running[it.lead], it.now.distance[it.lead]))
        leader = int(ahead.group.members[ahead.lead])
        member = leader if chosen is None else chosen
        return next(it for it in self._displays if member in it.group.members).inside(member, member == leader)
