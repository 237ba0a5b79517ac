import io
import json
import pickle
import random
import zipfile

import gymnasium as gym
import neat
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from neat_library import as_ours, library_config
from support import FIGURE8, python, sampled

import trainers
from trainers import Champion, Dense, Layout, TrainConfig, load_champion
from trainers.evolution.neat.genes import gather, to_graphs
from trainers.evolution.neat.genomes import NEATSettings
from trainers.policies.kinds.graphs import Graphs
from trainers.policies.networks import Graph

FUNCTIONS = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "threshold": lambda x: 1.0 * (x > 0),
    "linear": lambda x: x,
}
FREE = spaces.Box(-np.inf, np.inf, (3,))


def layout_of(inputs=4, actions=FREE, **shape):
    return Layout.for_spaces(spaces.Box(-2, 4, (inputs,)), actions, **shape)


def as_graphs_of(layout, graphs):
    counts = np.array([(len(graph.biases), len(graph.weights)) for graph in graphs])
    return Graphs(layout, Graph(*map(np.concatenate, zip(*graphs, strict=True))), counts)


@given(
    inputs=st.integers(1, 20),
    hidden=st.lists(st.integers(1, 20), max_size=3),
    activation=st.sampled_from(list(FUNCTIONS)),
    outputs=st.lists(st.sampled_from(list(FUNCTIONS)), min_size=3, max_size=3),
    count=st.integers(1, 40),
)
def test_the_compiled_pass_matches_numpy(inputs, hidden, activation, outputs, count):
    rng, layout = (
        np.random.default_rng(0),
        layout_of(inputs, hidden=hidden, activation=activation, outputs=outputs, centred=True),
    )
    networks, observations = (
        Dense(layout, rng.normal(0, 0.5, (count, layout.weight_count))),
        rng.uniform(-2, 4, (count, inputs)),
    )
    actions = networks.forward()(observations)
    as_graphs = as_graphs_of(layout, [networks.graph(row) for row in range(count)]).forward()(observations)
    for row, weights in enumerate(networks.weights):
        values = (observations[row] - 1) / 3
        for layer, size in enumerate(layout.sizes[1:]):
            matrix, weights = np.split(weights, [size * (len(values) + 1)])
            totals = matrix.reshape(size, -1) @ np.append(values, 1)
            values = (
                FUNCTIONS[activation](totals)
                if layer < len(hidden)
                else [FUNCTIONS[name](total) for name, total in zip(outputs, totals, strict=True)]
            )
        assert actions[row] == pytest.approx(values, abs=2e-5) and as_graphs[row] == pytest.approx(values, abs=2e-5)
        assert np.array_equal(Champion(networks.take([row]))(observations[row]), actions[row])


def test_tanh_is_accurate_everywhere():
    x = np.concatenate([np.linspace(-12, 12, 20_001), [1e20, -1e20]])[:, None]
    champion = Champion(Dense(layout_of(1, spaces.Box(-1, 1, (1,))), [1, 0]))
    assert np.abs(champion(x) - np.tanh(x)).max() < 1e-6


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(np.float32([0, -3]), np.float32([5, 1])),
        spaces.Box(-1, 1, (2, 2)),
        spaces.Discrete(5, start=-2),
        spaces.MultiBinary(3),
    ],
)
def test_actions_fill_their_space(space):
    rng, layout = np.random.default_rng(1), layout_of(actions=space)
    actions = Champion(Dense(layout, rng.normal(size=layout.weight_count)))(rng.normal(0, 30, (300, 4)))
    assert all(action in space for action in actions) and len(np.unique(actions, axis=0)) > 3


@pytest.mark.parametrize(
    ("observations", "actions", "advice"),
    [(spaces.Discrete(3), FREE, "FlattenObservation"), (FREE, spaces.MultiDiscrete([2, 2]), "ActionWrapper")],
)
def test_an_unsupported_space_says_what_to_do(observations, actions, advice):
    with pytest.raises(ValueError, match=advice):
        Layout.for_spaces(observations, actions)


def test_grown_graphs_match_neat_pythons_own_networks():
    layout = layout_of(outputs="tanh")
    config = library_config(
        layout,
        NEATSettings(add_node_rate=0.7, add_edge_rate=0.9, delete_node_rate=0.2),
        TrainConfig().network,
    )
    config.genome_config.activation_defs.functions["tanh"] = np.tanh
    config.genome_config.innovation_tracker = neat.InnovationTracker()
    random.seed(0)
    genomes = [neat.DefaultGenome(key) for key in range(40)]
    for genome in genomes:
        genome.configure_new(config.genome_config)
        for _ in range(genome.key):
            genome.mutate(config.genome_config)
    observations = np.random.default_rng(0).normal(size=(40, 4))
    expected = [
        neat.nn.FeedForwardNetwork.create(genome, config).activate(row)
        for genome, row in zip(genomes, observations, strict=True)
    ]
    np.testing.assert_allclose(
        to_graphs(layout, *gather(list(map(as_ours, genomes)))).forward()(observations), expected, atol=1e-4
    )


@pytest.mark.parametrize("algo", sampled(["ga", "neat"], quick=1))
def test_the_file_alone_repeats_its_score_in_a_new_process(tmp_path, algo):
    env = trainers.EnvDescription(FIGURE8, {"random_start": True, "track": "oval"})
    result = trainers.train(env, algo=algo, generations=6, population=60, out=tmp_path)
    code = """
import sys, numpy as np, gymnasium as gym, neurocar_env, trainers
champion = trainers.load_champion(sys.argv[1])
about = champion.about
options = {"autoreset_mode": "Disabled", "split": "validation", **about["env_options"]}
env = gym.make_vec(about["env_id"], len(about["seeds"]), **options)
observations, total, ended = env.reset(seed=about["seeds"])[0], 0, np.False_
while not ended.all():
    observations, rewards, terminated, truncated, _ = env.step(champion(observations))
    total, ended = total + rewards, terminated | truncated
print(total.mean(), "pygame" in sys.modules, "torch" in sys.modules)
"""
    assert python(code, tmp_path / "champion.npz") == f"{result.best_return} False False"
    assert pickle.loads(pickle.dumps(result.champion)).about == result.champion.about


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rays": [0]}, r"takes 6 inputs.*\(2,\)"),
        ({"actions": "discrete"}, "Discrete"),
        ({"observe": ["proximity", "speed"]}, "'ray -90°' where.*'near -90°'"),
    ],
)
def test_a_mismatch_is_named(trained_run, options, message):
    with pytest.raises(ValueError, match=message):
        load_champion(trained_run).check_fits(gym.make(FIGURE8, **options))


def rewritten(path, change):
    with np.load(path) as stored:
        arrays = dict(stored)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez(content := io.BytesIO(), **{**arrays, "header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return content.getvalue()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: b"", "damaged"),
        (lambda path: path.read_bytes()[:900], "damaged"),
        (lambda path: pickle.dumps(print), "damaged"),
        (lambda path: rewritten(path, lambda header, _: header.update(format=9)), "newer"),
        (lambda path: rewritten(path, lambda _, arrays: arrays.update(array_0=np.array([print]))), "damaged"),
        (lambda path: rewritten(path, lambda _, arrays: arrays.update(array_0=np.zeros((1, 5)))), "weights have shape"),
        (lambda path: rewritten(path, lambda _, arrays: arrays["array_0"].fill(np.nan)), "not finite"),
        (lambda path: path.with_name("checkpoint.npz").read_bytes(), "is a checkpoint"),
    ],
)
def test_a_bad_champion_file_is_refused(trained_run, tmp_path, damage, message):
    (tmp_path / "bad.npz").write_bytes(damage(trained_run / "champion.npz"))
    with pytest.raises(ValueError, match=rf"bad\.npz.*{message}"):
        load_champion(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("sources", lambda sources: sources + 10**6, "out of order"),
        ("sources", lambda sources: sources - 1, "out of order"),
        ("targets", lambda targets: targets + 1, "out of order"),
        ("targets", lambda targets: targets - 1, "out of order"),
        ("targets", lambda targets: targets[::-1], "out of order"),
        ("targets", lambda targets: targets / 1, "do not match"),
        ("biases", lambda biases: biases[1:], "do not match"),
    ],
)
def test_a_graph_that_compiled_code_cannot_trust_is_refused(tmp_path, name, damage, message):
    layout = layout_of()
    graph = Dense(layout, np.ones(layout.weight_count)).graph(0)
    Champion(as_graphs_of(layout, [graph._replace(**{name: damage(getattr(graph, name))})])).save(tmp_path / "c.npz")
    assert zipfile.is_zipfile(tmp_path / "c.npz")
    with pytest.raises(ValueError, match=message):
        load_champion(tmp_path / "c.npz")
