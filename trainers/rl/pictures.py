"""Stable-Baselines3's convolutional policies, and their export as champions."""

from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces

from neurocar_base.errors import InputError
from trainers.policies.kinds.convolutional import Convolution
from trainers.policies.layout import PICTURE_KEY, VECTOR_KEY, is_picture

FEATURES = 128  # the values that the convolutions make of a picture
_LEAST_SIDE = 36  # in pixels; Stable-Baselines3's convolutions need this many


def picture_in(observations: Space[object]) -> tuple[int, ...] | None:
    """Return the shape of the picture, if the space is one, or is a dict of `pixels` and `vector`."""
    if isinstance(observations, spaces.Dict) and observations.keys() == {PICTURE_KEY, VECTOR_KEY}:
        observations = observations[PICTURE_KEY]
    if not (is_picture(observations) and observations.shape):
        return None
    if min(observations.shape[:2]) < _LEAST_SIDE:
        raise InputError(
            f"convolutions need a picture of at least {_LEAST_SIDE} pixels a side, not {observations.shape}"
        )
    return observations.shape


def inputs_after_convolutions(observations: Space[object]) -> spaces.Box:
    """Return the space of the dense layers' inputs: the picture's features, and then any other values."""
    others = spaces.flatdim(observations[VECTOR_KEY]) if isinstance(observations, spaces.Dict) else 0
    return spaces.Box(-np.inf, np.inf, (FEATURES + others,))


def policy_for(observations: Space[object]) -> tuple[str, dict[str, Any]]:
    """Return Stable-Baselines3's name for the policy that takes these observations, and its keywords."""
    if isinstance(observations, spaces.Dict):
        return "MultiInputPolicy", {"features_extractor_kwargs": {"cnn_output_dim": FEATURES}}
    return "CnnPolicy", {"features_extractor_kwargs": {"features_dim": FEATURES}}


def convolutions_of(extractor: torch.nn.Module, picture: tuple[int, ...]) -> tuple[Convolution, ...]:
    """Return the extractor's layers, with channels last. Its linear layer becomes a convolution over its input."""
    found = []
    height, width, channels = picture
    for part in extractor.modules():
        if isinstance(part, torch.nn.Conv2d | torch.nn.Linear):
            is_linear = isinstance(part, torch.nn.Linear)
            weights, stride = part.weight.detach().numpy(), 1 if is_linear else part.stride[0]
            kernels = (weights.reshape(-1, channels, height, width) if is_linear else weights).transpose(2, 3, 1, 0)
            found.append(Convolution(kernels.copy(), part.bias.detach().numpy().copy(), stride))
            rows, columns, _, channels = kernels.shape
            height, width = (height - rows) // stride + 1, (width - columns) // stride + 1
    return tuple(found)
