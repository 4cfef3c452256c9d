"""A conversation in which the model calls tools: by the protocol's own calls, or in JSON where a server has none."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.vlm.client import Vlm
from agent3d_ros.vlm.messages import Call, Message, NoTools, ToolSpec
from agent3d_ros.vlm.structured import parse

log = logging.getLogger(__name__)
MAX_TOKENS = 1000


class _WrittenCall(BaseModel):
    tool: str
    arguments: dict[str, Any] = {}


class ToolChat:
    def __init__(self, vlm: Vlm, prompt: str, pictures: Sequence[Array], tools: Sequence[ToolSpec]) -> None:
        self._vlm = vlm
        self._tools = tools
        self._messages = [Message("user", prompt, pictures)]
        self.is_written = False  # the tools are described in the text

    def reply(self) -> Message:
        """With no `calls`, it is plain text."""
        if not self.is_written:
            try:
                said = self._vlm.converse(self._messages, self._tools, MAX_TOKENS)
            except NoTools:
                self.is_written = True
        if self.is_written:
            said = self._vlm.converse(self._as_text(), (), MAX_TOKENS)
        if not said.calls:
            with suppress(ValueError):
                written = parse(said.text, _WrittenCall)
                said = Message("assistant", "", calls=[Call("", written.tool, json.dumps(written.arguments))])
                self.is_written = True
        self._messages.append(said)
        return said

    def write_tools(self) -> None:
        log.warning("%s called no tool, so the tools are described in the text.", self._vlm.model.name)
        self.is_written = True

    def give(self, call: Call, result: str) -> None:
        self._messages.append(Message("tool", result, calls=[call]))

    def tell(self, text: str, pictures: Sequence[Array] = ()) -> None:
        """A tool's own message can hold no picture."""
        self._messages.append(Message("user", text, pictures))

    def _as_text(self) -> list[Message]:
        """Some servers want the two sides to take turns."""
        first, *later = self._messages
        specs = [json.dumps(tool) for tool in self._tools]
        turns = [replace(first, text=f"{first.text}\n\n{self._vlm.prompt('written_tools', tools=specs)}")]
        for message in map(_as_written, later):
            if message.role == turns[-1].role:
                last = turns.pop()
                message = Message(last.role, f"{last.text}\n\n{message.text}", [*last.pictures, *message.pictures])
            turns.append(message)
        return turns


def _as_written(message: Message) -> Message:
    if message.role == "tool":
        return Message("user", f"Result of {message.calls[0].name}: {message.text}")
    calls = [f'{{"tool": {json.dumps(call.name)}, "arguments": {call.arguments}}}' for call in message.calls]
    return Message(message.role, "\n".join(calls) or message.text, message.pictures)
