"""Rotating a transformer's residual stream, which leaves its results as they are (QuaRot, Ashkboos et al., 2024).

A few channels of the stream are far larger than the rest, which ruins int8. After a random rotation, all channels
that leave a layer norm are close to a standard normal distribution, for any picture. So one scale fits them all.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor


def rotation_of(channels: int) -> Tensor:
    """A random one that keeps the vector of ones, and so commutes with a layer norm that has no weights."""
    columns = np.random.default_rng(0).normal(size=(2, channels, channels))
    columns[:, :, 0] = 1
    first, second = np.linalg.qr(columns)[0]
    return torch.from_numpy(first @ second.T).float()


def rotate_layer(layer: Any, rotation: Tensor) -> None:
    """Afterwards the layer takes and gives its tokens times `rotation`."""
    attention = layer.self_attn
    _rotate_input(layer.layer_norm1, [attention.q_proj, attention.k_proj, attention.v_proj], rotation)
    _rotate_input(layer.layer_norm2, [layer.mlp.fc1], rotation)
    for linear in (attention.out_proj, layer.mlp.fc2):
        linear.weight.data = rotation.T @ linear.weight
        linear.bias.data = linear.bias @ rotation


def _rotate_input(norm: Any, readers: Sequence[Any], rotation: Tensor) -> None:
    """The norm's own weights move into the layers that read it."""
    for linear in readers:
        linear.bias.data = linear.bias + linear.weight @ norm.bias
        linear.weight.data = (linear.weight * norm.weight) @ rotation
    norm.weight = norm.bias = None
