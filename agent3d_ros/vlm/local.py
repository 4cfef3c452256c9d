"""SmolVLM2 in this process."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent3d_ros.vlm.messages import Message, Reply, Schema, ToolSpec


@dataclass
class LocalModel:
    """Loads on the first request that the cache does not answer. It cannot be held to a schema, and has no tools."""

    name: str
    device: str
    timeout_s: float

    def complete(
        self, messages: Sequence[Message], schema: Schema | None, max_tokens: int, tools: Sequence[ToolSpec] = ()
    ) -> Reply:
        from agent3d_ros.vlm.smolvlm import load_smolvlm

        return load_smolvlm(self.name, self.device).generate(messages, max_tokens, self.timeout_s)
