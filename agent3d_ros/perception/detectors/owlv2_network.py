"""OWLv2 in two graphs, so that the names are embedded once and not for each picture."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoTokenizer, Owlv2ForObjectDetection
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from agent3d_ros.core.process import weights
from agent3d_ros.core.process.hub import model_json
from agent3d_ros.perception.runtimes.runtime import Design, Graph


def design(name: str) -> Design:
    model = weights.load(Owlv2ForObjectDetection, name, dtype=torch.float32).eval().requires_grad_(False)
    length = model.config.text_config.max_position_embeddings
    side = model.config.vision_config.image_size
    tokenizer = weights.load(AutoTokenizer, name).backend_tokenizer
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(pad_id=0, length=length)
    example = (np.zeros((1, 3, side, side), np.float32), np.ones((3, model.config.projection_dim), np.float32))
    graphs = {
        "detect": Graph(_PatchBoxes(model), example, ((), (0,))),
        "queries": Graph(_QueryEncoding(model.owlv2), (np.ones((3, length), np.int64),), ((0,),), is_exact=True),
    }
    processing = model_json(name, "preprocessor_config.json")
    scaling = [processing.get("image_mean", OPENAI_CLIP_MEAN), processing.get("image_std", OPENAI_CLIP_STD)]
    tables = {
        "tokenizer": np.frombuffer(tokenizer.to_str().encode(), np.uint8),
        "side_px": np.array([side]),
        "mean_and_deviation": np.array(scaling, np.float32),
    }
    return Design(graphs, tables)


class _PatchBoxes(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Each patch's logits, and its box's centre and size."""
        grid = self.model.image_embedder(pixels)[0]
        patches = grid.flatten(1, 2)
        return self.model.class_predictor(patches, queries[None])[0][0], self.model.box_predictor(patches, grid)[0]


class _QueryEncoding(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.text = model.text_model
        self.projection = model.text_projection
        length = model.config.text_config.max_position_embeddings
        self.causal_mask = torch.nn.Buffer(torch.full((1, 1, length, length), -1e9).triu(1))

    def forward(self, ids: Tensor) -> tuple[Tensor]:
        """It pools the end token, which has the highest id. That cannot attend to the padding after it."""
        encoded = self.text.encoder(inputs_embeds=self.text.embeddings(input_ids=ids), attention_mask=self.causal_mask)
        tokens = self.text.final_layer_norm(encoded.last_hidden_state)
        ends = ids.argmax(dim=1)[:, None, None].expand(-1, 1, tokens.shape[-1])
        return (torch.nn.functional.normalize(self.projection(tokens.gather(1, ends)[:, 0]), dim=1),)
