"""SigLIP 2 embeddings of regions and phrases, in one space."""

import hashlib
import io
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
from transformers import AutoTokenizer, SiglipTextModel, SiglipVisionModel

from agent3d_ros import weights
from agent3d_ros.files import cache_folder, replace_file
from agent3d_ros.geometry.camera import Array
from agent3d_ros.progress import track

TEMPLATES = ("a photo of a {}.", "a {} in a room.", "{}")


class ImageEmbedder:
    def __init__(self, model: str, device: str) -> None:
        self._device = weights.choose_device(device)
        self._dtype = weights.fast_dtype(self._device)
        self._model = weights.load(SiglipVisionModel, model, dtype=self._dtype).to(self._device).eval()
        self._model.head.float()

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

    def _tokens(self, color: Array) -> torch.Tensor:
        """At the size that the model was trained on: more patches name things worse."""
        resized = cv2.resize(color, (self._model.config.image_size,) * 2, interpolation=cv2.INTER_AREA)
        pixels = torch.from_numpy(resized / np.float32(127.5) - 1).permute(2, 0, 1)[None].to(self._device, self._dtype)
        hidden = self._model.encoder(inputs_embeds=self._model.embeddings(pixels)).last_hidden_state
        return self._model.post_layernorm(hidden).float()


class TextEmbedder:
    """Keeps every embedding on disk, so that the large text tower seldom has to load."""

    def __init__(self, model: str) -> None:
        self._name = model

    def phrases(self, phrases: Sequence[str]) -> Array:
        keys = [hashlib.sha256(repr((self._name, TEMPLATES, phrase)).encode()).hexdigest() for phrase in phrases]
        paths = [cache_folder("phrases") / f"{key}.npy" for key in keys]
        missing = [(phrase, path) for phrase, path in zip(phrases, paths, strict=True) if not path.exists()]
        for phrase, path in track(missing, "Embedding names", len(missing)) if len(missing) > 1 else missing:
            np.save(content := io.BytesIO(), self._embed(phrase))
            replace_file(path, content.getvalue())
        return np.stack([np.load(path) for path in paths])

    @cached_property
    def _tower(self) -> tuple[Any, Any]:
        return weights.load(AutoTokenizer, self._name), weights.load(SiglipTextModel, self._name).eval()

    @torch.inference_mode()
    def _embed(self, phrase: str) -> Array:
        tokenizer, model = self._tower
        # The model was trained on lower-case text padded to 64 tokens, and pools the last one.
        texts = [template.format(phrase.lower()) for template in TEMPLATES]
        ids = tokenizer(texts, padding="max_length", max_length=64, truncation=True, return_tensors="pt").input_ids
        each = torch.nn.functional.normalize(model(input_ids=ids).pooler_output, dim=-1)
        return torch.nn.functional.normalize(each.mean(dim=0), dim=0).numpy()
