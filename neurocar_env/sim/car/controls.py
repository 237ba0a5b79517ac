"""Action schemes: their spaces and labels, and how each becomes steering and throttle."""

from typing import Literal, get_args

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete, MultiBinary

from neurocar_base.protocols import Action
from neurocar_base.simd.kernels import inlined
from neurocar_base.simd.structs import Floats32, Floats64
from neurocar_env.sim.memory import Batch

Actions = Literal["continuous", "gas", "opposed", "buttons", "discrete", "speed"]
SCHEMES = get_args(Actions)
CONTINUOUS, _GAS, _OPPOSED, _BUTTONS, _DISCRETE, _SPEED = range(len(SCHEMES))
_MOVES = [f"{pedal} {turn}".strip() for pedal in ("coast", "gas", "brake") for turn in ("", "left", "right")]
LABELS = {
    "continuous": ["steering", "throttle"],
    "gas": ["steering", "gas"],
    "opposed": ["left", "right", "accelerate", "decelerate"],
    "buttons": ["forward", "left", "right", "reverse"],
    "discrete": _MOVES,
    "speed": ["steering", "target speed"],
}
EXPECTED = {"buttons": "0 or 1", "discrete": f"whole numbers from 0 to {len(_MOVES) - 1}"}


def action_space(scheme: str) -> Space[Action]:
    """Return one car's action space under this scheme."""
    if scheme == "buttons":
        return MultiBinary(4)
    if scheme == "discrete":
        return Discrete(len(_MOVES))
    low = np.array([-1, 0] if scheme == "gas" else [-1] * len(LABELS[scheme]), np.float32)
    return Box(low, np.ones_like(low))


def nearest_actions(scheme: str, steer: np.ndarray, throttle: np.ndarray) -> np.ndarray:
    """Return the scheme's actions that come nearest to these controls, one row a car. "speed" takes its own."""
    left, right, gas, brake = steer > 0.5, steer < -0.5, throttle > 0.25, throttle < -0.25
    if scheme == "buttons":
        return np.column_stack([gas, left, right, brake]).astype(np.int8)
    if scheme == "discrete":
        return (left + 2 * right + 3 * gas + 6 * brake).astype(np.int64)
    columns = {
        "continuous": [steer, throttle],
        "speed": [steer, throttle],
        "gas": [steer, np.maximum(throttle, 0)],
        "opposed": [steer / 2, -steer / 2, throttle / 2, -throttle / 2],
    }
    return np.column_stack(columns[scheme]).astype(np.float32)


@inlined
def _clipped(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@inlined
def _signed(choice: int) -> float:
    return (choice == 1) - 1.0 * (choice == 2)


@inlined
def read_actions(batch: Batch, actions: Floats32 | Floats64, size: int) -> bool:
    """Fill `batch.controls` from `size` action values. Returns whether all are valid; the kernel clips the rest."""
    controls, kind = batch.controls, batch.action_kind
    valid = True
    if kind == CONTINUOUS:
        for index in range(size):
            valid &= abs(actions[index]) < np.inf
            controls[index] = actions[index]
    elif kind == _DISCRETE:
        for car in range(size):
            move = int(min(max(actions[car], 0), 8))
            valid &= actions[car] == move
            controls[2 * car], controls[2 * car + 1] = _signed(move % 3), _signed(move // 3)
    else:
        for index in range(size):
            value = actions[index]
            valid &= (value == 0) | (value == 1) if kind == _BUTTONS else abs(value) < np.inf
        for car in range(size // (2 if kind in (_GAS, _SPEED) else 4)):
            if kind == _GAS:
                steer, throttle = _clipped(actions[2 * car]), max(_clipped(actions[2 * car + 1]), 0.0)
            elif kind == _SPEED:
                steer, throttle = _clipped(actions[2 * car]), 0.5 + 0.5 * _clipped(actions[2 * car + 1])
            else:
                a, b = _clipped(actions[4 * car]), _clipped(actions[4 * car + 1])
                c, d = _clipped(actions[4 * car + 2]), _clipped(actions[4 * car + 3])
                steer, throttle = (a - b, c - d) if kind == _OPPOSED else (b - c, a - d)
            controls[2 * car], controls[2 * car + 1] = steer, throttle
    return valid
