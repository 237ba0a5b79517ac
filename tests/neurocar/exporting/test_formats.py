"""Each format gives the champion's actions, keeps users' names as text, and refuses what it cannot hold."""

import ast
import json
import subprocess

import gymnasium as gym
import numpy as np
import onnx
import pytest
import support
from exported import STRICT, champion_for, dense, exported, flat
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary
from support import FIGURE8, sampled, sized

import neurocar
import trainers
from trainers.policies.champion import SHIPPED
from trainers.policies.kinds.convolutional import Convolution, Convolutional
from trainers.policies.kinds.graphs import Graphs
from trainers.policies.layout import ACTIVATIONS
from trainers.policies.networks import Graph

SUFFIXES = [".py", ".c", ".onnx"]
VECTOR = Box(np.float32([-3, 0, 1, -1, 0]), np.float32([2, 1, 9, 1, 4]))
PICTURE = Box(0, 255, (11, 14, 3), np.uint8)
BOX = Box(np.float32([-1, 0, -np.inf, 2, -4]), np.float32([1, 1, np.inf, 5, 4]))


def plain(observations=VECTOR, actions=BOX, **shape):
    return lambda rng: (dense(rng, observations, actions, centred=True, **shape), observations)


def neat(hidden):
    def build(rng):
        layout = trainers.Layout.for_spaces(VECTOR, BOX, centred=True)
        targets, sources = np.nonzero(np.tril(rng.random((hidden + 5, 5 + hidden)) < 0.35, 4))
        graph = Graph(rng.normal(size=hidden + 5), sources, targets, rng.normal(size=len(sources)))
        return Graphs(layout, graph, np.array([[hidden + 5, len(sources)]])), VECTOR

    return build


def convolutional(vector):
    def build(rng):
        shapes = [((4, 3, 3, 5), 2), ((4, 6, 5, 7), 1)]
        layers = [
            Convolution(np.float32(rng.normal(size=shape) / 6), np.float32(rng.normal(size=shape[3])), stride)
            for shape, stride in shapes
        ]
        head = dense(rng, Box(-1, 1, (7 + 5 * vector,)), BOX, hidden=[6], picture=PICTURE.shape, features=7)
        return Convolutional(tuple(layers), head), Dict(pixels=PICTURE, vector=VECTOR) if vector else PICTURE

    return build


NETWORKS = {
    "recurrent": plain(hidden=[6, 4], recurrent=True, clip=0.8, outputs=ACTIVATIONS),
    "neat": neat(9),
    "convolutional with a vector": convolutional(vector=True),
    "discrete": plain(actions=Discrete(6, start=-2), hidden=[7]),
    "binary on pixels": plain(PICTURE, MultiBinary([2, 3])),
}
MORE_NETWORKS = {
    "convolutional": convolutional(vector=False),
    "neat with no hidden neuron": neat(0),
    "a matrix of actions": plain(actions=Box(-2, 3, (2, 2))),
    "one value": plain(Box(-1, 1, (1,)), Box(-1, 1, (1,)), hidden=[1], recurrent=True),
    "linear buttons": plain(actions=MultiBinary(4), outputs="linear"),
    **{name: plain(hidden=[8, 8], activation=name, outputs=name) for name in ACTIVATIONS},
}


def assert_acts_alike(driver, champion, observations):
    for _episode in range(2):
        champion.reset()
        driver.reset()
        for observation in observations:
            action, expected = driver(observation), champion(observation)
            np.testing.assert_allclose(np.ravel(action), np.ravel(expected), rtol=0, atol=1e-5)
    return action, expected


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kind", [*NETWORKS, *sampled(list(MORE_NETWORKS), quick=1)])
def test_a_file_gives_the_champions_actions(tmp_path, kind, suffix):
    network, space = (NETWORKS | MORE_NETWORKS)[kind](np.random.default_rng(3))
    space.seed(0)
    champion, observations = trainers.Champion(network), [space.sample() for _ in range(sized(20, 200, 2000))]
    assert len({champion(observation).tobytes() for observation in observations}) > 1
    action, expected = assert_acts_alike(exported(champion, tmp_path / f"it{suffix}"), champion, observations)
    assert suffix == ".c" or (action.shape, action.dtype) == (expected.shape, expected.dtype)


@pytest.mark.slow
@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_champion_is_matched_over_an_episode(tmp_path, name):
    champion = trainers.load_champion(name)
    env = champion.env.single("test")
    observations = [env.reset(seed=0)[0]]
    while len(observations) < 400 and not any((step := env.step(champion(observations[-1])))[2:4]):
        observations.append(step[0])
    for suffix in SUFFIXES:
        assert_acts_alike(exported(name, tmp_path / f"it{suffix}"), champion, observations)


@pytest.mark.parametrize("kind", ["recurrent", "convolutional with a vector"])
def test_a_batch_has_a_row_and_a_memory_for_each_car(tmp_path, kind):
    network, space = NETWORKS[kind](np.random.default_rng(3))
    champion, memory = trainers.Champion(network), {}
    python, model = exported(champion, tmp_path / "it.py"), exported(champion, tmp_path / "it.onnx").session
    spaces = gym.vector.utils.batch_space(space, 3)
    for _ in range(4):
        batch = spaces.sample()
        rows = np.stack([flat(one) for one in gym.vector.utils.iterate(spaces, batch)])
        actions, *kept = model.run(None, {"observations": rows, **memory})
        memory = dict(zip(["memory"], kept, strict=False))
        np.testing.assert_allclose([python(batch), actions], [champion(batch)] * 2, atol=1e-5)


def test_users_names_stay_text(tmp_path):
    name = "*/ coding: rot13 \"\"\" ''' \n#error x\r\x00\u202e\udc80 é @NETWORK@ {0} ??/ \\"
    network = dense(np.random.default_rng(0), VECTOR, BOX)
    about = {"run": name, "algo": "??/", "env_id": name, "env_wrappers": [name], "env_factory": name}
    champion = trainers.Champion(network, about | {"observation_labels": [name] * 5, "action_labels": [name] * 5})
    for suffix in SUFFIXES:
        path = tmp_path / f"it{suffix}"
        assert_acts_alike(exported(champion, path), champion, [VECTOR.sample()])
        text = onnx.load(path).doc_string if suffix == ".onnx" else path.read_text(encoding="ascii")
        assert text.count(json.dumps(name)) == 14


def test_the_header_gives_the_units_and_the_python_needs_numpy_alone(tmp_path):
    champion = champion_for(FIGURE8, {"action_repeat": 3, "ray_range": 25, "car": {"top_speed": 20}})
    champion.save(tmp_path / "mine.npz")
    said = support.neurocar("export", tmp_path / "mine.npz", "-o", tmp_path / "it.py", "--json")
    assert said.json == {
        "path": str(tmp_path / "it.py"),
        "inputs": 6,
        "outputs": 2,
        "memory": 0,
        "has_drive": True,
        "why_no_drive": None,
    }
    text = (tmp_path / "it.py").read_text(encoding="ascii")
    for fact in ("action_repeat: 3", '1: "ray -45 deg": range / 25 m', '5: "speed": m/s / 20', "times 0.55 is the"):
        assert fact in text
    imports = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert list(map(ast.unparse, imports)) == ["import numpy as np"]


@pytest.mark.slow
def test_a_c_program_links_with_the_file_as_its_header_says(tmp_path):
    champion = champion_for(FIGURE8, {}, hidden=[4])
    exported(champion, tmp_path / "it.c")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#define NEUROCAR_DECLARATIONS_ONLY\n#include "it.c"\nstatic neurocar_driver driver;\n'
        "int main(void) { float seen[NEUROCAR_INPUTS] = {1}, action[NEUROCAR_OUTPUTS]; neurocar_reset(&driver);\n"
        'neurocar_act(&driver, seen, action); printf("%.7f", action[1]); return 0; }\n'
    )
    subprocess.run(["gcc", *STRICT, "-O2", "main.c", "it.c", "-o", "main"], cwd=tmp_path, check=True)
    assert float(subprocess.check_output(tmp_path / "main")) == pytest.approx(champion(np.eye(6)[0])[1], abs=1e-5)


@pytest.mark.parametrize(
    ("driver", "output", "cause"),
    [
        ("rule-based", "it.py", "is Python code"),
        (lambda observation: [0, 0], "it.py", "is Python code"),
        ("racer", "it.txt", "should end in .onnx, .c or .py"),
        ("racer", "missing/it.c", "cannot write"),
        ("nobody", "it.py", "no run folder or champion file"),
    ],
)
def test_a_refused_export_names_the_cause_and_changes_no_file(tmp_path, driver, output, cause):
    (tmp_path / "it.py").write_text("mine")
    with pytest.raises(neurocar.InputError, match=cause):
        neurocar.export(driver, tmp_path / output)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_wrong_observation_is_refused(tmp_path):
    driver = exported(champion_for(FIGURE8, {}), tmp_path / "it.py")
    for observation, cause in (([0] * 5, "takes 6 inputs"), ([np.nan] * 6, "not finite")):
        with pytest.raises(ValueError, match=cause):
            driver(observation)
