"""DINOv2's encoder, for pictures of any size."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import Dinov2Model

from agent3d_ros.core.process import weights
from agent3d_ros.perception.runtimes.runtime import Design, Graph


def design(name: str) -> Design:
    model = weights.load(Dinov2Model, name, attn_implementation="sdpa").eval().requires_grad_(False)
    channels = model.config.hidden_size
    patch_px = model.config.patch_size
    side = model.config.image_size // patch_px
    example = (np.zeros((2, 5, 3 * patch_px**2), np.float32), np.zeros((5, channels), np.float32))
    positions = model.embeddings.position_embeddings[0, 1:].numpy().reshape(side, side, channels)
    graph = Graph(_PatchFeatures(model), example, ((0, 1), (0,)))
    return Design({"encode": graph}, {"positions": positions, "patch_px": np.array([patch_px])})


class _PatchFeatures(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.encoder = model.encoder
        self.norm = model.layernorm
        embeddings = model.embeddings
        convolution = embeddings.patch_embeddings.projection
        self.weight = torch.nn.Buffer(convolution.weight.permute(0, 2, 3, 1).flatten(1))
        self.bias = torch.nn.Buffer(convolution.bias)
        self.class_token = torch.nn.Buffer(embeddings.cls_token + embeddings.position_embeddings[:, :1])

    def forward(self, patches: Tensor, positions: Tensor) -> tuple[Tensor]:
        """`patches` is pictures × patches × their pixels. Gives a feature for each patch."""
        embedded = torch.nn.functional.linear(patches, self.weight, self.bias) + positions
        tokens = torch.cat([self.class_token.expand(embedded.shape[0], -1, -1), embedded], dim=1)
        return (self.norm(self.encoder(tokens).last_hidden_state)[:, 1:],)
