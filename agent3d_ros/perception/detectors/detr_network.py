"""DETR, on transformers' own ResNet, so that neither timm nor torchvision is needed."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

from agent3d_ros.core.process import weights
from agent3d_ros.perception.runtimes.runtime import Design, Graph

_BACKBONE = r"^model\.backbone\.(?:conv_encoder\.)?model\."
_BLOCK = _BACKBONE + r"layer{}\.(\d+)\."
_OUR_BLOCK = r"model.backbone.model.encoder.stages.{}.layers.\1."
_BLOCK_PARTS = {
    **{f"conv{i + 1}": f"layer.{i}.convolution" for i in range(3)},
    **{f"bn{i + 1}": f"layer.{i}.normalization" for i in range(3)},
    "downsample.0": "shortcut.convolution",
    "downsample.1": "shortcut.normalization",
}
# From timm's names for the backbone's weights to transformers'.
_RENAMED = {
    _BACKBONE + "conv1": "model.backbone.model.embedder.embedder.convolution",
    _BACKBONE + "bn1": "model.backbone.model.embedder.embedder.normalization",
    **{
        _BLOCK.format(stage + 1) + theirs: _OUR_BLOCK.format(stage) + ours
        for stage in range(4)
        for theirs, ours in _BLOCK_PARTS.items()
    },
}


def design(name: str) -> Design:
    config = weights.load(DetrConfig, name, backbone_config=ResNetConfig(out_features=["stage4"]))
    model = weights.load(DetrForObjectDetection, name, config=config, key_mapping=_RENAMED, attn_implementation="eager")
    _fold_normalisation(model.model.backbone)
    graph = Graph(BoxPrediction(model), (np.zeros((1, 3, 96, 128), np.float32),), free_axes=((2, 3),))
    return Design({"detect": graph}, {"classes": np.array([config.id2label[i] for i in range(config.num_labels)])})


class BoxPrediction(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Each box's logits, and its centre and size."""
        found = self.model(pixel_values=pixels)
        return found.logits[0], found.pred_boxes[0]


@torch.no_grad()
def _fold_normalisation(backbone: Any) -> None:
    """Folds each batch norm into the convolution before it, which halves the backbone's time."""
    for layer in [module for module in backbone.modules() if hasattr(module, "normalization")]:
        convolution = layer.convolution
        norm = layer.normalization
        scale = norm.weight * (norm.running_var + 1e-5).rsqrt()
        convolution.weight = torch.nn.Parameter(convolution.weight * scale[:, None, None, None])
        convolution.bias = torch.nn.Parameter(norm.bias - norm.running_mean * scale)
        layer.normalization = torch.nn.Identity()
