"""Shards give the local result. A stand-in for the cluster plays them in this process."""

import pytest
from support import FIGURE8, THREE_WORKERS

import trainers


@pytest.mark.parametrize(
    "settings",
    [{"algo": "neat", "groups": [{}, {"mirror": True}]}, {"env.cars": 4, "env.action_repeat": 2}],
    ids=["groups and graphs", "self-play"],
)
def test_shards_give_the_local_result_and_count_of_steps(settings):
    settings = {**settings, "population": 10, "generations": 2, "env.time_limit": 8}
    with trainers.Training(FIGURE8, settings=settings, cluster=THREE_WORKERS) as training:
        sharded = training.run()
    local = trainers.train(FIGURE8, settings)
    assert [row._replace(seconds=0) for row in sharded.history] == [row._replace(seconds=0) for row in local.history]
    assert sharded.champion.network.equals(local.champion.network)
