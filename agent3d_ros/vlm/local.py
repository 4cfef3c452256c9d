"""SmolVLM2 in this process."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from agent3d_ros.vlm.messages import Message, Reply


class LocalModel:
    """Loads on the first request that the cache does not answer. It cannot be held to a schema."""

    def __init__(self, name: str, device: str, timeout_s: float) -> None:
        self.name, self._device, self._timeout_s = name, device, timeout_s

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from transformers import (
            AutoModelForImageTextToText,
            AutoTokenizer,
            Idefics3ImageProcessorPil,
            Idefics3Processor,
        )

        from agent3d_ros import weights

        device = weights.choose_device(self._device)
        model = weights.load(AutoModelForImageTextToText, self.name, dtype=weights.fast_dtype(device)).to(device).eval()
        # SmolVLM's own processor needs torchvision, for video alone.
        tokenizer = weights.load(AutoTokenizer, self.name)
        pictures = weights.load(
            Idefics3ImageProcessorPil, self.name, do_image_splitting=False, size={"longest_edge": 512}
        )
        return Idefics3Processor(pictures, tokenizer, image_seq_len=64, chat_template=tokenizer.chat_template), model

    def complete(self, messages: Sequence[Message], schema: dict[str, Any] | None, max_tokens: int) -> Reply:
        processor, model = self._loaded
        chat = [
            {
                "role": m.role,
                "content": [
                    *[{"type": "image"}] * len(m.pictures),
                    {"type": "text", "text": m.text.replace("<", "< ")},
                ],
            }
            for m in messages
        ]
        pictures = [picture for message in messages for picture in message.pictures]
        text = processor.apply_chat_template(chat, add_generation_prompt=True)
        inputs = processor(text=text, images=[pictures] if pictures else None, return_tensors="pt").to(
            model.device, model.dtype
        )
        length = inputs["input_ids"].shape[1]
        tokens = model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False, max_time=self._timeout_s)[
            0, length:
        ]
        return Reply(processor.decode(tokens, skip_special_tokens=True).strip(), length, len(tokens))
