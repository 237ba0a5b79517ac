"""The shape of a policy: what goes in, the layers, and how outputs become an action."""

import itertools
import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self, TypedDict, get_args

import numpy as np
from gymnasium import Space, spaces
from pydantic import Field, model_validator

from neurocar_base.errors import InputError
from neurocar_base.settings import Settings

Activation = Literal["tanh", "relu", "sigmoid", "threshold", "linear"]
ACTIVATIONS = get_args(Activation)
MAX_NEURONS = 4096  # inputs included; they share a thread's stack
UNBOUNDED = 1e30  # stands for infinity, which JSON cannot hold
PICTURE_KEY, VECTOR_KEY = "pixels", "vector"  # of an observation that has both
# A bounded neuron's range is stretched over its action's range. The others are only clipped to it.
_RANGES = {"tanh": (-1.0, 1.0), "sigmoid": (0.0, 1.0), "threshold": (0.0, 1.0)}


def is_picture(space: Space[object]) -> bool:
    """Return whether a space has rows, columns and channels of bytes."""
    return isinstance(space, spaces.Box) and len(space.shape) == 3 and space.dtype == np.uint8


class Layout(Settings):
    """The shape of a network. Each input is `(observation - shift) * scale`, limited to plus or minus `clip`."""

    shift: tuple[float, ...] = Field(min_length=1)
    scale: tuple[float, ...]
    clip: float = UNBOUNDED
    hidden: tuple[Annotated[int, Field(ge=1)], ...] = ()
    activation: Activation = "tanh"
    outputs: tuple[Activation, ...] = Field(min_length=1)
    action: Literal["box", "discrete", "binary"]
    action_shape: tuple[int, ...]
    low: tuple[float, ...]  # of each output's action; for a discrete action, its first value
    high: tuple[float, ...]
    recurrent: bool = False  # the first hidden layer also takes its own running averages, after the inputs
    picture: tuple[int, ...] = ()  # height, width and channels, if it sees one
    features: int = 0  # the first inputs, if convolutions make them of the picture; otherwise each pixel is one

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        fits_action = self.action == "discrete" or np.prod(self.action_shape) == len(self.outputs)
        if not (
            len(self.shift) == len(self.scale) and len(self.outputs) == len(self.low) == len(self.high) and fits_action
        ):
            raise ValueError("the network's inputs, outputs and action do not match in size")
        if self.recurrent and not self.hidden:
            raise ValueError("a recurrent network needs a hidden layer")
        if sum(self.sizes) > MAX_NEURONS:
            raise ValueError(f"the network has {sum(self.sizes)} inputs and neurons; the limit is {MAX_NEURONS}")
        return self

    @classmethod
    def for_spaces(
        cls,
        observations: Space[object],
        actions: Space[object],
        *,
        outputs: str | Sequence[str] | None = None,
        centred: bool = False,
        **rest: object,
    ) -> Self:
        """Return a layout for an environment's spaces.

        Args:
            observations: a flat Box, or a small picture of bytes, which is always centred.
            actions: a Box of floats, Discrete or MultiBinary.
            outputs: the outputs' activation, or one for each. By default it suits the actions.
            centred: map bounded observations to [-1, 1].
            rest: other fields, such as `hidden=[8]` and `activation="relu"`.
        """
        if isinstance(observations, spaces.Box) and is_picture(observations):
            if (pixels := math.prod(observations.shape)) >= MAX_NEURONS:
                raise InputError(
                    f"a picture of shape {observations.shape} is {pixels:,} inputs, and a network's limit is "
                    f"{MAX_NEURONS:,}; make it small and grey (env.image_size=16, env.image_grey=true), or use ppo"
                )
            flat = spaces.Box(0, 255, (pixels,))
            return cls.for_spaces(flat, actions, outputs=outputs, centred=True, picture=observations.shape, **rest)
        if not (isinstance(observations, spaces.Box) and len(observations.shape) == 1):
            raise InputError(
                f"observations must be a flat Box, not {observations}; "
                "wrap the environment in gymnasium.wrappers.FlattenObservation"
            )
        low, high = observations.low.astype(float), observations.high.astype(float)
        bounded = centred & (low > -UNBOUNDED) & (high < UNBOUNDED) & (high > low)
        low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
        head = _action_head(actions)
        count = len(head["low"])
        if outputs is None:
            outputs = [
                "tanh" if max(-a, b) < UNBOUNDED else "linear" for a, b in zip(head["low"], head["high"], strict=True)
            ]
            outputs = "linear" if head["action"] == "discrete" else outputs
        outputs = [outputs] * count if isinstance(outputs, str) else outputs
        if len(outputs) != count:
            raise InputError(f"network.outputs names {len(outputs)} activations, and {actions} needs {count}")
        normaliser = {"shift": ((low + high) / 2).tolist(), "scale": (2 / (high - low)).tolist()}
        return cls.parse({**normaliser, "outputs": outputs, **head, **rest})

    def check_fits(self, observations: Space[object], actions: Space[object]) -> None:
        """Raise an InputError unless networks of this layout can act in these spaces."""
        parts = observations.spaces if isinstance(observations, spaces.Dict) else None
        self.check_shape({key: part.shape for key, part in parts.items()} if parts else observations.shape)
        if _action_head(actions) != _Head(
            action=self.action, action_shape=self.action_shape, low=[*self.low], high=[*self.high]
        ):
            raise InputError(
                f"the champion gives {len(self.outputs)} {self.action} outputs, "
                f"which do not fit the action space {actions}"
            )

    @property
    def observed_shape(self) -> tuple[int, ...] | dict[str, tuple[int, ...]]:
        """The shape of one observation, or of each of its parts."""
        if 0 < self.features < self.inputs:
            return {PICTURE_KEY: self.picture, VECTOR_KEY: (self.inputs - self.features,)}
        return self.picture or (self.inputs,)

    def check_shape(self, shape: object) -> None:
        """Raise an InputError unless `shape` is `observed_shape`."""
        if shape != self.observed_shape:
            takes = f"observations of shape {self.observed_shape}" if self.picture else f"{self.inputs} inputs"
            raise InputError(f"the champion takes {takes}, and these observations have shape {shape}")

    @property
    def memory(self) -> int:
        """The number of values that a network keeps from one step to the next."""
        return self.hidden[0] if self.recurrent else 0

    @property
    def inputs(self) -> int:
        """The number of values that a network observes."""
        return len(self.shift)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The size of each layer: the inputs with the memory, each hidden layer, and the outputs."""
        return (self.inputs + self.memory, *self.hidden, len(self.outputs))

    @property
    def weight_count(self) -> int:
        """The number of weights and biases in a dense network of this layout."""
        return sum((before + 1) * size for before, size in itertools.pairwise(self.sizes))

    def output_maps(self) -> np.ndarray:
        """Return a row for each output: its gain, offset, lowest and highest value. A binary action is on above 0.5."""
        rows = []
        for activation, low, high in zip(self.outputs, self.low, self.high, strict=True):
            if self.action == "discrete":
                rows.append((1.0, 0.0, -UNBOUNDED, UNBOUNDED))
            elif activation in _RANGES and max(-low, high) < UNBOUNDED:
                least, most = _RANGES[activation]
                gain = (high - low) / (most - least)
                rows.append((gain, low - gain * least, low, high))
            else:
                rows.append((1.0, 0.5 * (self.action == "binary"), low, high))
        return np.array(rows, np.float32)


class _Head(TypedDict):
    action: str
    action_shape: tuple[int, ...]
    low: list[float]
    high: list[float]


def _action_head(space: Space[object]) -> _Head:
    if isinstance(space, spaces.Box) and space.dtype is not None and space.dtype.kind == "f":
        low, high = (
            np.clip(bound.astype(float), -UNBOUNDED, UNBOUNDED).ravel().tolist() for bound in (space.low, space.high)
        )
        return {"action": "box", "action_shape": space.shape, "low": low, "high": high}
    if isinstance(space, spaces.Discrete):
        first = [float(space.start)] * int(space.n)
        return {"action": "discrete", "action_shape": (), "low": first, "high": first}
    if isinstance(space, spaces.MultiBinary):
        count = int(np.prod(space.shape))
        return {"action": "binary", "action_shape": space.shape, "low": [0.0] * count, "high": [1.0] * count}
    raise InputError(
        f"actions must be a Box of floats, Discrete or MultiBinary, not {space}; add an ActionWrapper that converts"
    )
