"""SAM 2.1 at a small input size."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import Sam2Config, Sam2Model

from agent3d_ros.core.process import weights
from agent3d_ros.perception.runtimes.runtime import Design, Graph
from agent3d_ros.perception.segmenters.sam_decoder_network import MaskDrawing, PromptDecoding, upscaling_skips


def load(name: str, input_px: int) -> Any:
    config = weights.load(Sam2Config, name)
    config.prompt_encoder_config.image_size = input_px
    config.vision_config.backbone_config.image_size = [input_px, input_px]
    config.vision_config.backbone_feature_sizes = [[input_px // stride] * 2 for stride in (4, 8, 16)]
    return weights.load(Sam2Model, name, config=config).eval().requires_grad_(False)


def design(name: str, input_px: int) -> Design:
    model = load(name, input_px)
    side = input_px // 16  # in tokens
    channels = model.config.mask_decoder_config.hidden_size
    positions = model.get_image_wide_positional_embeddings()[0].flatten(1).T
    picture = _zeros(side**2, channels)
    prompt_example = (_zeros(3, 2, 2), np.ones((3, 2), np.int64))
    draw_example = (picture, _zeros(4, channels // 8), _zeros(side**2, channels), _zeros(4 * side**2, channels // 2))
    graphs = {
        "encode": Graph(_Encoding(model), (_zeros(1, 3, input_px, input_px),), ((),)),
        # Its sines need the precision.
        "prompt": Graph(_Prompting(model.prompt_encoder), prompt_example, ((0, 1), (0, 1)), is_exact=True),
        "decode": Graph(PromptDecoding(model.mask_decoder, positions), (picture, _zeros(3, 2, channels)), ((), (0, 1))),
        "draw": Graph(MaskDrawing(model.mask_decoder, side), draw_example, ((),) * 4),
    }
    return Design(graphs)


def _zeros(*shape: int) -> Any:
    return np.zeros(shape, np.float32)


class _Encoding(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The picture's tokens, and the two finer levels."""
        fine, middle, coarse = self.model.get_image_embeddings(pixels)
        picture = coarse[0].flatten(1).T + self.model.prompt_encoder.no_mask_embed.weight
        return picture, *upscaling_skips(self.model.mask_decoder, middle[0], fine[0])


class _Prompting(torch.nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, points: Tensor, kinds: Tensor) -> tuple[Tensor]:
        """`points` is prompts × points × 2, in pixels. A kind is 1 for a point, and 2 and 3 for a box's corners."""
        return (self.encoder(points[None], kinds[None], None, None)[0][0],)
