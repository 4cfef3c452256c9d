"""RF-DETR at the one size of picture that it was trained on. Its image processor would need torchvision."""

from typing import Any

import numpy as np
import torch
from transformers import RfDetrForObjectDetection
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from agent3d_ros.core.process import weights
from agent3d_ros.core.process.hub import model_json
from agent3d_ros.perception.detectors.detr_network import BoxPrediction
from agent3d_ros.perception.runtimes.runtime import Design, Graph


def design(name: str) -> Design:
    model = weights.load(RfDetrForObjectDetection, name, attn_implementation="eager", dtype=torch.float32)
    config = model.config
    processing = model_json(name, "preprocessor_config.json")
    width, height = _size(processing.get("size") or {}, config.backbone_config)
    _fix_positions(model.eval().requires_grad_(False), width, height)
    # It keeps its best proposals by rank, and rounding would choose others.
    graph = Graph(BoxPrediction(model), (np.zeros((1, 3, height, width), np.float32),), ((),), is_exact=True)
    scaling = [processing.get("image_mean", IMAGENET_DEFAULT_MEAN), processing.get("image_std", IMAGENET_DEFAULT_STD)]
    tables = {
        "classes": np.array([config.id2label.get(i, "N/A") for i in range(config.num_labels)]),
        "width_and_height": np.array([width, height]),
        "mean_and_deviation": np.array(scaling if processing.get("do_normalize", True) else [[0] * 3, [1] * 3], "f4"),
    }
    return Design({"detect": graph}, tables)


def _size(stated: dict[str, int], backbone: Any) -> list[int]:
    """Each of the backbone's windows must hold whole patches."""
    step = backbone.patch_size * backbone.num_windows
    square = stated.get("shortest_edge") or backbone.image_size
    return [max(round((stated.get(side) or square) / step), 1) * step for side in ("width", "height")]


def _fix_positions(model: Any, width: int, height: int) -> None:
    """The position embeddings are resampled once, and not for each picture."""
    (embeddings,) = (module for module in model.modules() if hasattr(module, "interpolate_pos_encoding"))
    count = (width // embeddings.patch_size) * (height // embeddings.patch_size)
    tokens = torch.zeros(1, 1 + count, embeddings.position_embeddings.shape[-1])
    embeddings.resampled = torch.nn.Buffer(embeddings.interpolate_pos_encoding(tokens, height, width).clone())
    embeddings.interpolate_pos_encoding = lambda *sizes: embeddings.resampled
