"""SigLIP 2's two towers."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoTokenizer, SiglipTextModel, SiglipVisionModel

from agent3d_ros.core.process import weights
from agent3d_ros.perception.embedders.rotation import rotate_layer, rotation_of
from agent3d_ros.perception.embedders.vocabulary import vocabulary_tables
from agent3d_ros.perception.runtimes.runtime import Design, Graph

# The layers in which int8 was measured as harmless. The first two are too sensitive. Other models are unmeasured.
INT8_LAYERS = {"google/siglip2-base-patch16-224": range(2, 12)}
_LINEAR = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj", "mlp.fc1", "mlp.fc2")


def vision_design(name: str) -> Design:
    model = weights.load(SiglipVisionModel, name).eval().requires_grad_(False)
    channels = model.config.hidden_size
    patch_px = model.config.patch_size
    tokens = np.zeros((5, channels), np.float32)
    patches = np.zeros((2, 5, 3 * patch_px**2), np.float32)
    pooling_example = (tokens, np.zeros((3, 5), np.float32), np.ones(1, np.float32))
    rotation = rotation_of(channels)
    encoding = _PatchEncoding(model, rotation)
    graphs = {
        "encode": Graph(encoding, (patches, tokens), ((0, 1), (0,)), is_large=True, int8_layers=_int8_layers(name)),
        "pool": Graph(_Pooling(model.head), pooling_example, ((0,), (0, 1), ()), is_exact=True),
    }
    side = model.config.image_size // patch_px
    positions = (model.embeddings.position_embedding.weight @ rotation).numpy().reshape(side, side, channels)
    return Design(graphs, {"positions": positions, "patch_px": np.array([patch_px])})


def _int8_layers(name: str) -> tuple[str, ...]:
    return tuple(f"encoder.layers.{i}.{linear}" for i in INT8_LAYERS.get(name, ()) for linear in _LINEAR)


class _PatchEncoding(torch.nn.Module):
    """Inside it, the tokens are rotated. The positions must come rotated."""

    def __init__(self, model: Any, rotation: Tensor) -> None:
        super().__init__()
        self.encoder = model.encoder
        self.norm = model.post_layernorm
        convolution = model.embeddings.patch_embedding
        self.weight = torch.nn.Buffer(rotation.T @ convolution.weight.permute(0, 2, 3, 1).flatten(1))
        self.bias = torch.nn.Buffer(convolution.bias @ rotation)
        self.rotation = torch.nn.Buffer(rotation)
        for layer in self.encoder.layers:
            rotate_layer(layer, rotation)

    def forward(self, patches: Tensor, positions: Tensor) -> tuple[Tensor]:
        """`patches` is pictures × patches × their pixels, from -1 to 1. So one graph takes pictures of any size."""
        embedded = torch.nn.functional.linear(patches, self.weight, self.bias) + positions
        rotated = self.encoder(inputs_embeds=embedded).last_hidden_state
        return (self.norm(torch.nn.functional.linear(rotated, self.rotation)),)


class _Pooling(torch.nn.Module):
    """The model's attention head, for many regions of a picture. With no bias and a salience of 1, it is unchanged."""

    def __init__(self, head: Any) -> None:
        super().__init__()
        self.head = head
        attention = head.attention
        to_query, to_keys, to_values = attention.in_proj_weight.chunk(3)
        query_bias, _, value_bias = attention.in_proj_bias.chunk(3)
        # There is one query, so it is folded into the keys' projection. Their bias cancels in the softmax.
        query = (head.probe[0, 0] @ to_query.T + query_bias).view(attention.num_heads, 1, -1) / attention.head_dim**0.5
        self.to_preference = torch.nn.Buffer((query @ to_keys.view(attention.num_heads, attention.head_dim, -1))[:, 0])
        self.to_values = torch.nn.Buffer(to_values)
        self.value_bias = torch.nn.Buffer(value_bias)

    def forward(self, tokens: Tensor, bias: Tensor, salience: Tensor) -> tuple[Tensor]:
        """`bias` is regions × tokens. The head's own preferences count `salience` times."""
        attention = self.head.attention
        preference = (tokens @ self.to_preference.T).T
        chosen = (bias[None] + salience * preference[:, None]).softmax(dim=-1)
        values = torch.nn.functional.linear(tokens, self.to_values, self.value_bias)
        by_head = chosen @ values.view(-1, attention.num_heads, attention.head_dim).transpose(0, 1)
        pooled = attention.out_proj(by_head.transpose(0, 1).flatten(1))
        return (pooled + self.head.mlp(self.head.layernorm(pooled)),)


def text_design(name: str) -> Design:
    """The table of tokens is most of the model. It stays outside the graph, where only the rows in use are read."""
    model = weights.load(SiglipTextModel, name).eval().requires_grad_(False)
    tokenizer = weights.load(AutoTokenizer, name)
    positions = model.embeddings.position_embedding.weight.numpy()
    backend = tokenizer.backend_tokenizer
    backend.enable_truncation(len(positions))
    backend.enable_padding(pad_id=tokenizer.pad_token_id, pad_token=tokenizer.pad_token, length=len(positions))
    tables = {"tokens": model.embeddings.token_embedding.weight.half().numpy(), "positions": positions}
    example = (np.zeros((2, *positions.shape), np.float32),)
    encoding = _TextEncoding(model, rotation_of(model.config.hidden_size))
    graph = Graph(encoding, example, ((0,),), is_exact=True, is_large=True, int8_layers=_int8_layers(name))
    return Design({"encode": graph}, tables | vocabulary_tables(backend))


class _TextEncoding(torch.nn.Module):
    def __init__(self, model: Any, rotation: Tensor) -> None:
        super().__init__()
        self.encoder = model.encoder
        self.norm = model.final_layer_norm
        self.head = model.head
        self.rotation = torch.nn.Buffer(rotation)
        for layer in self.encoder.layers:
            rotate_layer(layer, rotation)

    def forward(self, embedded: Tensor) -> tuple[Tensor]:
        """The model pools the last token."""
        rotated = self.encoder(inputs_embeds=embedded @ self.rotation).last_hidden_state[:, -1]
        return (self.head(self.norm(rotated @ self.rotation.T)),)
