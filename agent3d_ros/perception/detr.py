"""DETR, on transformers' own ResNet, so that neither timm nor torchvision is needed."""

import math
from collections.abc import Sequence
from typing import Any, cast

import cv2
import numpy as np
import torch
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

from agent3d_ros.core import weights
from agent3d_ros.core.camera import Array
from agent3d_ros.perception.detection import Boxes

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


class DetrDetector:
    """Pictures are scaled to about `pixels`. DETR misses small things in small pictures."""

    def __init__(self, model: str, device: str, pixels: int) -> None:
        config = weights.load(DetrConfig, model, backbone_config=ResNetConfig(out_features=["stage4"]))
        self._device = weights.choose_device(device)
        self._dtype = weights.fast_dtype(self._device)
        self._model = weights.load(DetrForObjectDetection, model, config=config, key_mapping=_RENAMED)
        _fold_normalisation(self._model.model.backbone)
        self._model.to(self._device, memory_format=torch.channels_last).eval()
        self._model.model.backbone.model.to(self._dtype)
        self._pixels = pixels
        self.classes: Sequence[str] = [config.id2label[i] for i in range(config.num_labels)]

    @torch.inference_mode()
    def boxes(self, color: Array) -> Boxes:
        scale = math.sqrt(self._pixels / color[..., 0].size)
        filtering = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
        pixels = weights.imagenet_pixels(cv2.resize(color, None, fx=scale, fy=scale, interpolation=filtering))
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            found = self._model(pixel_values=pixels.to(self._device))
        scores = found.logits[0].float().softmax(dim=1)[:, :-1].cpu().numpy()  # the last class is "nothing"
        centers, sizes = np.split(found.pred_boxes[0].float().cpu().numpy(), 2, axis=1)
        corners = np.hstack([centers - sizes / 2, centers + sizes / 2]).clip(0, 1)
        return Boxes(corners, scores)


@torch.no_grad()
def _fold_normalisation(backbone: torch.nn.Module) -> None:
    """Into the convolution before it, which halves the backbone's time."""
    for layer in [module for module in backbone.modules() if hasattr(module, "normalization")]:
        convolution, norm = cast(Any, layer.convolution), cast(Any, layer.normalization)
        scale = norm.weight * (norm.running_var + 1e-5).rsqrt()
        convolution.weight = torch.nn.Parameter(convolution.weight * scale[:, None, None, None])
        convolution.bias = torch.nn.Parameter(norm.bias - norm.running_mean * scale)
        layer.normalization = torch.nn.Identity()
