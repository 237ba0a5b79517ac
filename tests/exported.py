"""Random champions, and exported files loaded so that all three formats are called alike."""

import ctypes
import runpy
import shutil
import subprocess

import gymnasium as gym
import numpy as np
import pytest

import neurocar
import trainers

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]


def dense(rng, observations, actions, **shape):
    layout = trainers.Layout.for_spaces(observations, actions, **shape)
    return trainers.Dense(layout, rng.normal(size=layout.weight_count) * 1.5 / np.sqrt(layout.inputs))


def champion_for(env_id, options, **shape):
    env = gym.make(env_id, **options)
    network = dense(np.random.default_rng(1), env.observation_space, env.action_space, **shape)
    return trainers.Champion(network, {"env_id": env_id, "env_options": options})


def flat(observation):
    parts = [observation["pixels"], observation["vector"]] if isinstance(observation, dict) else [observation]
    return np.concatenate([np.ravel(part) for part in parts]).astype(np.float32)


class OnnxDriver:
    def __init__(self, path):
        import onnx
        import onnxruntime

        onnx.checker.check_model(path, full_check=True)
        self.session, self.memory = onnxruntime.InferenceSession(path), []

    def reset(self):
        self.memory = []

    def __call__(self, observation):
        names = [given.name for given in self.session.get_inputs()]
        feed = dict(zip(names, [flat(observation)[None], *self.memory], strict=False))
        actions, *self.memory = self.session.run(None, feed)
        return actions[0]


class CDriver:
    def __init__(self, path, outputs):
        if not shutil.which("gcc"):
            pytest.skip("needs gcc")
        library = path.with_suffix(".so")
        subprocess.run(["gcc", *STRICT, "-shared", "-fPIC", "-nostdlib", "-o", library, path], check=True)
        self.code, self.outputs = ctypes.CDLL(str(library)), outputs
        self.state = ctypes.create_string_buffer(b"\xff" * 2**22)
        self.reset()

    def reset(self):
        self.code.neurocar_reset(self.state)

    def __call__(self, observation):
        values, action = flat(observation), np.zeros(self.outputs, np.float32)
        if self.code.neurocar_act(self.state, values.ctypes, action.ctypes):
            raise ValueError("the observation is not finite")
        return action

    def drive(self, ranges, *numbers):
        ranges, command = np.array(ranges, np.float32), np.zeros(2)
        given = ranges.ctypes, len(ranges), *map(ctypes.c_double, numbers)
        if status := self.code.neurocar_drive(self.state, *given, command.ctypes, command[1:].ctypes):
            raise ValueError({2: "the angles must be finite radians", 3: "the scan does not cover the rays"}[status])
        return tuple(command)


def exported(driver, path):
    result = neurocar.export(driver, path)
    if path.suffix == ".py":
        return runpy.run_path(str(path))["Driver"]()
    return CDriver(path, result.outputs) if path.suffix == ".c" else OnnxDriver(path)
