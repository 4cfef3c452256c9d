"""SAM 2's mask decoder, rearranged for many prompts on one picture. It computes the same masks.

A prompt has eight tokens and the picture a thousand, so each projection that the model applies to the picture is folded
into the prompt's tokens instead, or done once where all prompts share it. Only the prompts that are kept are drawn.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm


class PromptDecoding(torch.nn.Module):
    """`positions` is the position embedding of the picture's tokens."""

    def __init__(self, decoder: Any, positions: Tensor) -> None:
        super().__init__()
        self.decoder = decoder
        self.positions = torch.nn.Buffer(positions.contiguous())

    def forward(self, picture: Tensor, prompts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each prompt: the updated picture tokens, and the filter and the quality of each of its four masks.

        The first mask is for a prompt that leaves no doubt about what is meant, as a box does.
        """
        decoder = self.decoder
        transformer = decoder.transformer
        own = torch.cat([decoder.obj_score_token.weight, decoder.iou_token.weight, decoder.mask_tokens.weight])
        tokens = prompts = torch.cat([own.expand(prompts.shape[0], -1, -1), prompts], dim=1)
        for layer in transformer.layers:
            placed = (tokens if layer.skip_first_layer_pe else tokens + prompts)[None]
            attended = layer.self_attn(query=placed, key=placed, value=tokens[None])[0][0]
            tokens = layer.layer_norm1(attended if layer.skip_first_layer_pe else tokens + attended)
            tokens = layer.layer_norm2(tokens + self._read(layer.cross_attn_token_to_image, tokens + prompts, picture))
            tokens = layer.layer_norm3(tokens + layer.mlp(tokens))
            picture = layer.layer_norm4(self._write(layer.cross_attn_image_to_token, tokens + prompts, tokens, picture))
        tokens = tokens + self._read(transformer.final_attn_token_to_image, tokens + prompts, picture)
        tokens = transformer.layer_norm_final_attn(tokens)
        filters = [mlp(tokens[:, 2 + i]) for i, mlp in enumerate(decoder.output_hypernetworks_mlps)]
        return picture, torch.stack(filters, dim=1), decoder.iou_prediction_head(tokens[:, 1])

    def _scores(self, attention: Any, projection: Any, of_tokens: Tensor, picture: Tensor) -> Tensor:
        """Prompts × heads × tokens × picture tokens: `of_tokens` against the projected picture.

        In the first layer, all prompts still share one picture, which has no axis for them.
        """
        heads = attention.num_attention_heads
        placed = projection(self.positions)
        by_head = _by_head(of_tokens * attention.scaling, heads)
        if picture.dim() == 2:
            placed = placed + picture @ projection.weight.T
        scores = by_head @ placed.T.reshape(heads, -1, len(self.positions))
        if picture.dim() == 2:
            return scores
        folded = by_head @ projection.weight.view(heads, -1, projection.in_features)
        return scores + (folded.flatten(1, 2) @ picture.transpose(1, 2)).view_as(scores)

    def _read(self, attention: Any, queries: Tensor, picture: Tensor) -> Tensor:
        """Cross-attention from the tokens to the picture."""
        weights = self._scores(attention, attention.k_proj, attention.q_proj(queries), picture).softmax(dim=3)
        heads = attention.num_attention_heads
        channels = attention.v_proj.in_features
        gathered = (weights.flatten(1, 2) @ picture).view(weights.shape[0], heads, -1, channels)
        values = gathered @ attention.v_proj.weight.view(heads, -1, channels).transpose(1, 2)
        return attention.o_proj(values.transpose(1, 2).flatten(2) + attention.v_proj.bias)

    def _write(self, attention: Any, keys: Tensor, tokens: Tensor, picture: Tensor) -> Tensor:
        """Cross-attention from the picture to the tokens."""
        weights = self._scores(attention, attention.q_proj, attention.k_proj(keys), picture).softmax(dim=2)
        heads = attention.num_attention_heads
        out = attention.o_proj
        values = _by_head(attention.v_proj(tokens), heads)
        # Each head's weights sum to 1, so each can carry its share of the bias.
        folded = values @ out.weight.T.reshape(heads, -1, out.out_features) + out.bias / heads
        return picture + weights.flatten(1, 2).transpose(1, 2) @ folded.flatten(1, 2)


def _by_head(tokens: Tensor, heads: int) -> Tensor:
    return tokens.view(tokens.shape[0], tokens.shape[1], heads, -1).transpose(1, 2)


def upscaling_skips(decoder: Any, middle: Tensor, fine: Tensor) -> tuple[Tensor, Tensor]:
    """Each picture token becomes 2×2 pixels, and each of those 2×2 again. The finer levels are put in that order."""
    side = middle.shape[-1] // 2
    middle = middle.reshape(-1, side, 2, side, 2).permute(1, 3, 2, 4, 0) + decoder.upscale_conv1.bias
    fine = fine.reshape(-1, side, 2, 2, side, 2, 2).permute(1, 4, 2, 5, 3, 6, 0) + decoder.upscale_conv2.bias
    return middle.reshape(side**2, -1), fine.reshape(4 * side**2, -1)


class MaskDrawing(torch.nn.Module):
    """The masks of one prompt at a time, so that the upscaled picture stays in the processor's cache."""

    def __init__(self, decoder: Any, side: int) -> None:
        super().__init__()
        self._side = side
        self.norm = decoder.upscale_layer_norm
        self.first = torch.nn.Buffer(decoder.upscale_conv1.weight.permute(0, 2, 3, 1).flatten(1))
        self.second = torch.nn.Buffer(decoder.upscale_conv2.weight.permute(0, 2, 3, 1).flatten(1))

    def forward(self, picture: Tensor, filters: Tensor, middle_skip: Tensor, fine_skip: Tensor) -> tuple[Tensor]:
        norm = self.norm
        side = self._side
        middle = (picture @ self.first + middle_skip).view(4 * side**2, -1)
        middle = gelu(layer_norm(middle, norm.normalized_shape, norm.weight, norm.bias, norm.eps))
        fine = gelu(middle @ self.second + fine_skip)
        logits = (filters @ fine.view(16 * side**2, -1).T).view(-1, side, side, 2, 2, 2, 2)
        return (logits.permute(0, 1, 3, 5, 2, 4, 6).reshape(-1, 4 * side, 4 * side),)
