"""Running SmolVLM2 through transformers."""

import hashlib
import threading
from collections.abc import Sequence
from functools import lru_cache

import torch
from transformers import AutoModelForImageTextToText, AutoTokenizer, Idefics3ImageProcessorPil, Idefics3Processor

from agent3d_ros.core.process import weights
from agent3d_ros.core.process.devices import choose_device
from agent3d_ros.vlm.messages import Message, Reply

KEPT_PICTURES = 128


class SmolVlm:
    def __init__(self, name: str, device: str) -> None:
        place = choose_device(device)
        self._model = weights.load(AutoModelForImageTextToText, name, dtype=weights.fast_dtype(place)).to(place).eval()
        # SmolVLM's own processor needs torchvision, for video alone.
        tokenizer = weights.load(AutoTokenizer, name)
        pictures = weights.load(Idefics3ImageProcessorPil, name, do_image_splitting=False, size={"longest_edge": 512})
        self._processor = Idefics3Processor(
            pictures, tokenizer, image_seq_len=64, chat_template=tokenizer.chat_template
        )
        self._features: dict[bytes, torch.Tensor] = {}
        self._busy = threading.Lock()

    @torch.inference_mode()
    def generate(self, messages: Sequence[Message], max_tokens: int, timeout_s: float) -> Reply:
        chat = [_chat_entry(message) for message in messages]
        pictures = [picture for message in messages for picture in message.pictures]
        model = self._model
        with self._busy:
            text = self._processor.apply_chat_template(chat, add_generation_prompt=True)
            inputs = self._processor(text=text, images=[pictures] if pictures else None, return_tensors="pt")
            ids = inputs["input_ids"].to(model.device)
            embedded = model.get_input_embeddings()(ids)
            if pictures:
                features = [self._encode(pixels) for pixels in inputs["pixel_values"][0]]
                embedded[ids == model.config.image_token_id] = torch.cat(features)
            options = {"max_new_tokens": max_tokens, "do_sample": False, "max_time": timeout_s}
            tokens = model.generate(inputs_embeds=embedded, attention_mask=torch.ones_like(ids), **options)[0]
            return Reply(self._processor.decode(tokens, skip_special_tokens=True).strip(), ids.shape[1], len(tokens))

    def _encode(self, pixels: torch.Tensor) -> torch.Tensor:
        """Encoding a picture is most of the cost, and the same views come with question after question."""
        key = hashlib.sha256(pixels.numpy().tobytes()).digest()
        if key not in self._features:
            if len(self._features) == KEPT_PICTURES:
                del self._features[next(iter(self._features))]  # the oldest
            inner = self._model.model
            encoded = inner.vision_model(pixel_values=pixels[None].to(self._model.device, self._model.dtype))
            self._features[key] = inner.connector(encoded.last_hidden_state)[0]
        return self._features[key]


def _chat_entry(message: Message) -> dict[str, object]:
    images = [{"type": "image"} for _ in message.pictures]
    text = message.text.replace("<", "< ")  # so that a user's "<image>" is not read as a picture
    return {"role": message.role, "content": [*images, {"type": "text", "text": text}]}


load_smolvlm = lru_cache(1)(SmolVlm)
