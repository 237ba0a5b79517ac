"""What a replay page holds, read without a browser."""

import json
import re
from copy import deepcopy

import pytest
from drawn_tasks import straight_on
from support import RACE

from neurocar import replay, train, video

STATISTICS = "gymnasium.wrappers:RecordEpisodeStatistics"
FLATTEN = "gymnasium.wrappers.vector:FlattenObservation"
PIXELS = {"env.observe": "pixels", "env.image_size": 12, "env.image_grey": True}
FEW_STEPS = {"ppo.envs": 12, "ppo.round_steps": 384}


def chapters_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.html)[1])["chapters"]


def slow(name, **options):
    return pytest.param(options, id=name, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"settings": {"env.cars": 16}, "population": 20}, id="sixteen cars"),
        pytest.param({"env": RACE, "wrapper": STATISTICS, "population": 4}, id="wrapper and opponents"),
        slow("twelve cars", settings={"env.cars": 12}, population=24),
        slow("fifteen opponents", env=RACE, settings={"env.opponents": 15}),
        slow("self-play and opponents", env=RACE, algo="neat", settings={"env.cars": 3, "evaluation.scenarios": 2}),
        slow("self-play and a wrapper", wrapper="drawn_tasks:FewerInputs", settings={"env.cars": 4}),
        slow("groups", env=RACE, settings={"groups": [{"opponents": 1}, {"cars": 2, "opponents": 0}]}),
        slow("solid", settings={"env.contact": "solid", "env.opponents": 1}, population=4),
        slow("pixels", env=RACE, settings=PIXELS),
        slow("flattened", wrapper=FLATTEN, settings={**PIXELS, "env.observe": "pixels,speed", "env.cars": 2}),
        slow("held actions", env=RACE, settings={"ga.action_repeat": 4, "network.recurrent": True}),
        slow("highway", env="NeuroCar-Highway-v0", settings={"env.cars": 8}),
        slow("random tracks", env="NeuroCar-Random-v0", algo="cma", settings={"env.cars": 2, "env.pool_size": 3}),
        slow("ppo on pixels", algo="ppo", population=None, settings={**PIXELS, **FEW_STEPS, "env.image_size": 36}),
        slow("ppo", algo="ppo", population=None, settings={"env.cars": 12, **FEW_STEPS}),
    ],
)
def test_every_kind_of_run_is_replayed_and_filmed(tmp_path, monkeypatch, options):
    # A short run has few champions, and it takes many to overfill a grid.
    monkeypatch.setattr("neurocar.drivers.hall_of_fame", lambda _, best: [best, *(deepcopy(best) for _ in range(5))])
    evolves = options.get("algo") != "ppo"
    if not evolves:
        pytest.importorskip("stable_baselines3")
    settings = {"env.time_limit": 2, **options.get("settings", {})}
    run = train(**{"population": 8, **options, "settings": settings}, generations=3, out=tmp_path / "run").out
    code = {"wrapper": options.get("wrapper")}
    *generations, race = chapters_of(replay(run, **code))
    assert len(generations) == 3 * evolves and race["frames"] > 1 and len(race["standings"]) >= 6
    assert all(stage["cars"] for chapter in [*generations, race] for stage in chapter["stages"])
    for show in ("episode", "race", "generation")[: 2 + evolves]:
        assert video(run, tmp_path / "a.mp4", show=show, size=(640, 360), panels=True, seconds=0.1, **code).seconds


def test_one_driver_crashes_at_a_wall_on_the_page():
    (race,) = chapters_of(replay(straight_on, track="oval", settings={"env.contact": "crash"}))
    assert race["stages"][0]["cars"][0]["ending"].startswith("crashed after")
