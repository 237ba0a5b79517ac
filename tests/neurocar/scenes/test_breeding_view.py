"""The breeding view shows what the GA really did."""

import numpy as np
import pytest
from support import sampled

from neurocar.experiments import Experiment
from neurocar.scenes.breeding_steps import STEPS, breeding_frame


@pytest.mark.parametrize("preset", sampled(["figure8", "highway", "mirror", "checkpoints"], quick=2))
def test_each_child_shown_is_the_one_that_drives(tmp_path, preset):
    with Experiment(preset=preset, population=12, generations=5).open(tmp_path) as training:
        before = training.generation().population
        old_weights = dict(zip(before.ids.tolist(), before.networks.weights.copy(), strict=True))
        while not training.history:
            training.advance(1000)
        training.begin_generation()
        view = training.generation()
        breeding, after = view.breeding, view.population
        ranking = breeding_frame(breeding, 0, 0)
        assert (np.diff(ranking.fitness) <= 0).all()
        assert ranking.fitness[0] == pytest.approx(training.history[0].best_return)
        ranked_ids = before.ids[breeding.order]
        elites = [ranked_ids[pick.rank] for pick in breeding_frame(breeding, 1, 0).picks]
        assert sorted(elites) == sorted(after.ids[after.elite])
        assert len(breeding.children) + len(elites) == 12
        for child, row in enumerate(breeding.children):
            frame = breeding_frame(breeding, STEPS.index("Mutation"), child)
            *parents, genes = frame.genes
            winners = [ranked_ids[pick.rank] for pick in frame.picks if pick.label]
            assert set(winners) == set(after.parents[row].tolist()) - {-1}
            for parent, winner in zip(parents, winners, strict=True):
                assert (parent.values == old_weights[winner]).all()
            assert (genes.values == after.networks.weights[row]).all()
            assert (genes.before == np.choose(genes.sources, [parents[0].values, parents[-1].values])).all()
