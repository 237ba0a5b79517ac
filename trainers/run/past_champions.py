"""A run's earlier champions, which its learners race under `against="self"`."""

import numpy as np

from neurocar_base.errors import InputError
from trainers.archive import State
from trainers.environments.frozen import SELF, entries_in
from trainers.evaluation.run_envs import RunEnvs
from trainers.policies.champion import Champion, Trained
from trainers.policies.networks import networks_from_data
from trainers.policies.opponents import entry_of

_MOST_KEPT = 16  # beyond this, every other one is dropped, so that early styles of driving stay in the draw
_NEWEST_SHARE = 0.5  # of the draws that give the present champion


class PastChampions:
    """Collects each new champion of a run, and draws the opponents of each generation from them.

    A draw depends only on the seed, the generation and the champions so far, so a resumed run draws the same.
    """

    def __init__(self, envs: RunEnvs, seed: int) -> None:
        self._envs = envs
        self._seed = seed
        self._places = entries_in(envs.env.options).count(SELF)
        self._champions: list[Champion] = []

    def note(self, champion: Trained, generation: int) -> None:
        """Take in the champion as of a completed generation, and choose the opponents of the next."""
        if not self._places:
            return
        if not isinstance(champion, Champion):
            raise InputError("against='self' needs an algorithm whose policy is a network, which can be frozen")
        if not (self._champions and champion.network.equals(self._champions[-1].network)):
            if len(self._champions) == _MOST_KEPT:
                del self._champions[1::2]
            self._champions.append(champion)
        self._draw(generation)

    def _draw(self, generation: int) -> None:
        rng = np.random.default_rng([self._seed, generation, self._places])
        picks = rng.integers(len(self._champions), size=self._places)
        picks[rng.random(self._places) < _NEWEST_SHARE] = -1
        self._envs.face([entry_of(self._champions[pick], SELF, self._envs.env) for pick in picks])

    def get_state(self) -> State:
        """Return this object's part of a checkpoint."""
        return {"past_champions": [champion.network.to_data() for champion in self._champions]} if self._places else {}

    def set_state(self, state: State, generation: int) -> None:
        """Carry on from what `get_state` returned after this generation."""
        if self._places:
            self._champions = [Champion(networks_from_data(data)) for data in state["past_champions"]]
        if self._champions:
            self._draw(generation)
