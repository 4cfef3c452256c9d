"""SAM 2's mask decoder, rearranged for many single-point prompts on one picture. It computes the same masks.

A prompt has eight tokens and the picture a thousand, so each projection that the model applies to the picture is folded
into the prompt's tokens instead, or done once where all prompts share it. Only the mask that is kept is drawn.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm


class PictureDecoder:
    """`features` are the encoder's three levels, finest first; `positions` is the coarsest one's position embedding."""

    def __init__(self, decoder: Any, features: list[Tensor], positions: Tensor, no_mask: Tensor) -> None:
        self._decoder, self._side = decoder, features[-1].shape[-1]
        self._picture = (features[-1][0].flatten(1).T + no_mask)[None]
        positions = positions[0].flatten(1).T
        transformer = decoder.transformer
        projections = [transformer.final_attn_token_to_image.k_proj]
        for layer in transformer.layers:
            projections += [layer.cross_attn_token_to_image.k_proj, layer.cross_attn_image_to_token.q_proj]
        self._placed = {projection: projection(positions) for projection in projections}
        # Each picture token becomes 2×2 pixels, and each of those 2×2 again. The skips are put in that order.
        side, fine, middle = self._side, features[0][0], features[1][0]
        self._middle = middle.reshape(-1, side, 2, side, 2).permute(1, 3, 2, 4, 0) + decoder.upscale_conv1.bias
        self._fine = fine.reshape(-1, side, 2, 2, side, 2, 2).permute(1, 4, 2, 5, 3, 6, 0) + decoder.upscale_conv2.bias
        self._middle, self._fine = self._middle.reshape(side**2, -1), self._fine.reshape(4 * side**2, -1)
        self._up = [c.weight.permute(0, 2, 3, 1).flatten(1) for c in (decoder.upscale_conv1, decoder.upscale_conv2)]

    def masks(self, prompts: Tensor, least_quality: float) -> Tensor:
        """Logits of the best mask of each prompt that has a good one. `prompts` is prompts × tokens × channels."""
        decoder, (tokens, picture) = self._decoder, self._transform(prompts)
        quality, choice = decoder.iou_prediction_head(tokens[:, 1])[:, 1:].max(dim=1)
        filters = torch.stack([mlp(tokens[:, 3 + i]) for i, mlp in enumerate(decoder.output_hypernetworks_mlps[1:])])
        kept = torch.nonzero(quality >= least_quality)[:, 0].tolist()
        # One at a time, the upscaled picture stays in the processor's cache.
        drawn = [self._draw(picture[i], filters[choice[i], i]) for i in kept]
        return torch.stack(drawn) if drawn else picture.new_zeros(0, 4 * self._side, 4 * self._side)

    def single_masks(self, prompts: Tensor) -> Tensor:
        """Logits of the one mask of each prompt that leaves no doubt about what is meant, as a box does."""
        tokens, picture = self._transform(prompts)
        filters = self._decoder.output_hypernetworks_mlps[0](tokens[:, 2])
        return torch.stack([self._draw(picture[i], filters[i]) for i in range(len(prompts))])

    def _transform(self, prompts: Tensor) -> tuple[Tensor, Tensor]:
        decoder = self._decoder
        own = torch.cat([decoder.obj_score_token.weight, decoder.iou_token.weight, decoder.mask_tokens.weight])
        prompts = torch.cat([own.expand(len(prompts), -1, -1), prompts], dim=1)
        transformer, tokens, picture = decoder.transformer, prompts, self._picture
        for layer in transformer.layers:
            placed = (tokens if layer.skip_first_layer_pe else tokens + prompts)[None]
            attended = layer.self_attn(query=placed, key=placed, value=tokens[None])[0][0]
            tokens = layer.layer_norm1(attended if layer.skip_first_layer_pe else tokens + attended)
            tokens = layer.layer_norm2(tokens + self._read(layer.cross_attn_token_to_image, tokens + prompts, picture))
            tokens = layer.layer_norm3(tokens + layer.mlp(tokens))
            picture = layer.layer_norm4(self._write(layer.cross_attn_image_to_token, tokens + prompts, tokens, picture))
        tokens = tokens + self._read(transformer.final_attn_token_to_image, tokens + prompts, picture)
        return transformer.layer_norm_final_attn(tokens), picture

    def _scores(self, attention: Any, projection: Any, of_tokens: Tensor, picture: Tensor) -> Tensor:
        """Prompts × heads × tokens × picture tokens: `of_tokens` against the projected picture."""
        count, length, heads = *of_tokens.shape[:2], attention.num_attention_heads
        by_head = (of_tokens * attention.scaling).view(count * length, heads, -1).transpose(0, 1)
        placed = self._placed[projection]
        if len(picture) == 1:
            placed = placed + picture[0] @ projection.weight.T
        scores = by_head @ placed.T.reshape(heads, -1, len(placed))
        scores = scores.view(heads, count, length, -1).transpose(0, 1).reshape(count, heads * length, -1)
        if len(picture) > 1:
            folded = by_head @ projection.weight.view(heads, -1, picture.shape[-1])
            folded = folded.view(heads, count, length, -1).transpose(0, 1).reshape(count, heads * length, -1)
            scores = torch.baddbmm(scores, folded, picture.mT)
        return scores.view(count, heads, length, -1)

    def _read(self, attention: Any, queries: Tensor, picture: Tensor) -> Tensor:
        weights = self._scores(attention, attention.k_proj, attention.q_proj(queries), picture).softmax(dim=3)
        count, heads, length, _ = weights.shape
        gathered = weights.flatten(1, 2) @ (picture[0] if len(picture) == 1 else picture)
        project = attention.v_proj.weight.view(heads, -1, picture.shape[-1])
        values = torch.einsum("phtc,hdc->pthd", gathered.view(count, heads, length, -1), project)
        return attention.o_proj(values.flatten(2) + attention.v_proj.bias)

    def _write(self, attention: Any, keys: Tensor, tokens: Tensor, picture: Tensor) -> Tensor:
        weights = self._scores(attention, attention.q_proj, attention.k_proj(keys), picture).softmax(dim=2)
        count, heads, length, _ = weights.shape
        values, out = attention.v_proj(tokens).view(count, length, heads, -1), attention.o_proj
        # Each head's weights sum to 1, so each can carry its share of the bias.
        folded = torch.einsum("pthd,chd->phtc", values, out.weight.view(len(out.weight), heads, -1)) + out.bias / heads
        return torch.baddbmm(picture, weights.flatten(1, 2).mT, folded.flatten(1, 2))

    def _draw(self, picture: Tensor, weights: Tensor) -> Tensor:
        norm, side = self._decoder.upscale_layer_norm, self._side
        middle = torch.addmm(self._middle, picture, self._up[0]).view(4 * side**2, -1)
        middle = gelu(layer_norm(middle, norm.normalized_shape, norm.weight, norm.bias, norm.eps))
        fine = gelu(torch.addmm(self._fine, middle, self._up[1]))
        logits = fine.view(-1, 16 * len(weights)) @ torch.block_diag(*[weights[:, None]] * 16)
        return logits.view(side, side, 2, 2, 2, 2).permute(0, 2, 4, 1, 3, 5).reshape(4 * side, 4 * side)
