"""SmolVLM2 in this process."""

from collections.abc import Sequence
from typing import Any

from agent3d_ros.vlm.messages import Message, Reply, ToolSpec


class LocalModel:
    """Loads on the first request that the cache does not answer. It cannot be held to a schema, and has no tools."""

    def __init__(self, name: str, device: str, timeout_s: float) -> None:
        self.name, self._device, self._timeout_s = name, device, timeout_s

    def complete(
        self,
        messages: Sequence[Message],
        schema: dict[str, Any] | None,
        max_tokens: int,
        tools: Sequence[ToolSpec] = (),
    ) -> Reply:
        from agent3d_ros.vlm.smolvlm import load_smolvlm

        return load_smolvlm(self.name, self._device).generate(messages, max_tokens, self._timeout_s)
