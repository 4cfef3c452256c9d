"""SigLIP 2 embeddings of regions and phrases, in one space."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from transformers import AutoTokenizer, SiglipTextModel, SiglipVisionModel

from agent3d_ros.core import weights
from agent3d_ros.core.camera import Array


class ImageEmbedder:
    def __init__(self, model: str, device: str) -> None:
        self._device = weights.choose_device(device)
        self._dtype = weights.fast_dtype(self._device)
        self._model = weights.load(SiglipVisionModel, model, dtype=self._dtype).to(self._device).eval()
        self._model.head.float()
        self._last: tuple[Array, torch.Tensor] | None = None

    @torch.inference_mode()
    def regions(self, color: Array, regions: Array) -> Array:
        """One pass over the view; each region pools the patches under it through the model's attention head."""
        config, head = self._model.config, self._model.head
        if regions.max() < 0:
            return np.zeros((0, config.hidden_size), np.float32)
        grid = (config.image_size // config.patch_size,) * 2
        masks = [
            cv2.resize((regions == i).astype(np.float32), grid, interpolation=cv2.INTER_AREA)
            for i in range(regions.max() + 1)
        ]
        shares = torch.from_numpy(np.stack(masks)).flatten(1).to(self._device)
        # A patch that the region barely touches must not speak for it, however salient it is.
        bias = 3 * torch.log(shares / shares.amax(dim=1, keepdim=True))
        tokens = self._tokens(color)
        pooled = head.attention(
            head.probe.expand(1, len(shares), -1), tokens, tokens, attn_mask=bias, need_weights=False
        )[0][0]
        return torch.nn.functional.normalize(pooled + head.mlp(head.layernorm(pooled)), dim=-1).cpu().numpy()

    @torch.inference_mode()
    def pictures(self, pictures: Sequence[Array]) -> Array:
        pooled = self._model.head(self._encode(np.stack([self._resized(picture) for picture in pictures])))
        return torch.nn.functional.normalize(pooled, dim=-1).cpu().numpy()

    def _tokens(self, color: Array) -> torch.Tensor:
        """A view that was just glanced at is not encoded again."""
        resized, last = self._resized(color), self._last
        if last is None or not np.array_equal(last[0], resized):
            self._last = last = resized, self._encode(resized[None])
        return last[1]

    def _resized(self, color: Array) -> Array:
        """To the size that the model was trained on: more patches name things worse."""
        side = self._model.config.image_size
        return cv2.resize(color, (side, side), interpolation=cv2.INTER_AREA if len(color) > side else cv2.INTER_CUBIC)

    def _encode(self, pictures: Array) -> torch.Tensor:
        pixels = torch.from_numpy(pictures / np.float32(127.5) - 1).permute(0, 3, 1, 2).to(self._device, self._dtype)
        hidden = self._model.encoder(inputs_embeds=self._model.embeddings(pixels)).last_hidden_state
        return self._model.post_layernorm(hidden).float()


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
