"""SigLIP 2 embeddings of regions and phrases, in one space."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from transformers import AutoTokenizer, SiglipTextModel, SiglipVisionModel

from agent3d_ros.core import weights
from agent3d_ros.core.camera import Array

# Chosen on the first 60 photos of the NYU gallery.
REGION_SALIENCE = 0.3  # with the head's full preference, the tap speaks for the whole counter
QUARTER_SHARE = 0.6  # of each side
WHOLE_VIEW_WEIGHT = 0.7  # against 1 for the quarters
SMALL_PX = 144


class ImageEmbedder:
    def __init__(self, model: str, device: str) -> None:
        self._device = weights.choose_device(device)
        self._dtype = weights.fast_dtype(self._device)
        self._model = weights.load(SiglipVisionModel, model, dtype=self._dtype).to(self._device).eval()
        self._model.head.float()
        self._last: tuple[Array, torch.Tensor] | None = None

    def regions(self, color: Array, regions: Array, has_quarters: bool) -> Array:
        """Each region pools the patches under it: in the whole view, and in the quarters of it that it lies in."""
        if regions.max() < 0:
            return np.zeros((0, self._model.config.hidden_size), np.float32)
        count = int(regions.max()) + 1
        whole = self._pooled(self._tokens(color)[0], regions, count, REGION_SALIENCE)
        if not has_quarters:
            return whole
        sizes, closer = np.bincount(regions.ravel() + 1)[1:], np.zeros_like(whole)
        quarters = self._encode(np.stack([self._resized(quarter) for quarter in _quarters(color)]))
        for tokens, quarter in zip(quarters, _quarters(regions), strict=True):
            share = np.bincount(quarter.ravel() + 1, minlength=count + 1)[1:] / np.maximum(sizes, 1)
            closer += share[:, None] ** 2 * self._pooled(tokens, quarter, count, REGION_SALIENCE)
        return _unit(WHOLE_VIEW_WEIGHT * whole + _unit(closer))

    def tiles(self, color: Array, tiles: Array) -> Array:
        """As `regions`, but what stands out in a tile speaks for it."""
        return self._pooled(self._tokens(color)[0], tiles, int(tiles.max()) + 1, 1.0)

    def pictures(self, pictures: Sequence[Array]) -> Array:
        return self._whole(np.stack([self._resized(picture) for picture in pictures]))

    def small_pictures(self, pictures: Sequence[Array]) -> Array:
        """For crops of a few dozen pixels, at less than half the cost."""
        size = (SMALL_PX, SMALL_PX)
        return self._whole(np.stack([_resized(picture, size) for picture in pictures]))

    @torch.inference_mode()
    def _whole(self, pictures: Array) -> Array:
        return _unit(self._model.head(self._encode(pictures)).cpu().numpy())

    @torch.inference_mode()
    def _pooled(self, tokens: torch.Tensor, regions: Array, count: int, salience: float) -> Array:
        """Through the model's attention head, whose own preferences count `salience` times."""
        head, side = self._model.head, self._model.config.image_size // self._model.config.patch_size
        attention = head.attention
        masks = [_resized((regions == i).astype(np.float32), (side, side)) for i in range(count)]
        shares = torch.from_numpy(np.stack(masks)).flatten(1).clamp(min=0).to(self._device)
        # A patch that the region barely touches must not speak for it, however salient it is.
        bias = 3 * torch.log(shares + 1e-12)
        projections = zip(attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3), strict=True)
        query, keys, values = (
            torch.nn.functional.linear(given, *projection).view(len(given), attention.num_heads, -1)
            for given, projection in zip((head.probe[0], tokens, tokens), projections, strict=True)
        )
        preference = torch.einsum("hd,thd->ht", query[0], keys) / attention.head_dim**0.5
        chosen = (bias[:, None] + salience * preference).softmax(dim=-1)
        pooled = attention.out_proj(torch.einsum("rht,thd->rhd", chosen, values).flatten(1))
        return _unit((pooled + head.mlp(head.layernorm(pooled))).cpu().numpy())

    def _tokens(self, color: Array) -> torch.Tensor:
        """A view that was just glanced at is not encoded again."""
        resized, last = self._resized(color), self._last
        if last is None or not np.array_equal(last[0], resized):
            self._last = last = resized, self._encode(resized[None])
        return last[1]

    def _resized(self, color: Array) -> Array:
        """To the size that the model was trained on: more patches name things worse."""
        return _resized(color, (self._model.config.image_size,) * 2)

    @torch.inference_mode()
    def _encode(self, pictures: Array) -> torch.Tensor:
        pixels = torch.from_numpy(pictures / np.float32(127.5) - 1).permute(0, 3, 1, 2).to(self._device, self._dtype)
        patches = self._model.embeddings(pixels, interpolate_pos_encoding=True)
        return self._model.post_layernorm(self._model.encoder(inputs_embeds=patches).last_hidden_state).float()


def _resized(picture: Array, size: tuple[int, int]) -> Array:
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if len(picture) > size[1] else cv2.INTER_CUBIC)


def _quarters(picture: Array) -> list[Array]:
    """They overlap, so that what lies on a border is whole in one of them."""
    height, width = (round(QUARTER_SHARE * side) for side in picture.shape[:2])
    return [picture[rows, columns] for rows in np.s_[:height, -height:] for columns in np.s_[:width, -width:]]


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), np.float32(1e-9))


class TextTower:
    def __init__(self, model: str) -> None:
        self._tokenizer, self._model = weights.load(AutoTokenizer, model), weights.load(SiglipTextModel, model).eval()
        # The table of token embeddings is most of the model. Left as it is on disk, only the rows in use are read.
        self._dtype = weights.fast_dtype(torch.device("cpu"))
        self._model.encoder.to(self._dtype)

    @torch.inference_mode()
    def embed(self, texts: list[str]) -> Array:
        # Padded to 64 tokens as in training: the model pools the last one.
        ids = self._tokenizer(
            texts, padding="max_length", max_length=64, truncation=True, return_tensors="pt"
        ).input_ids
        hidden = self._model.encoder(inputs_embeds=self._model.embeddings(ids).to(self._dtype)).last_hidden_state
        return torch.nn.functional.normalize(
            self._model.head(self._model.final_layer_norm(hidden[:, -1].float())), dim=-1
        ).numpy()
