"""What passes between the client and a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from agent3d_ros.core.geometry.camera import Array

TOKENS_PER_PICTURE = 800  # what the large hosted models charge for a VGA picture, rounded up
PIXELS_PER_TOKEN = 750  # in a larger one

Schema = dict[str, Any]  # a JSON Schema
ToolSpec = dict[str, Any]  # name, description and parameters


class NoTools(Exception):
    """The server takes no tools."""


@dataclass(frozen=True)
class Call:
    """`arguments` is JSON. `extra` goes back to the server as it came: Gemini signs its calls."""

    id: str
    name: str
    arguments: str
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Message:
    """A tool's message is the result of its one call. `subject`, never sent, is what the pictures were made from.

    `thoughts` are the fields in which a server gave the model's reasoning. They go back as they came, with the calls.
    """

    role: Literal["user", "assistant", "tool"]
    text: str
    pictures: Sequence[Array] = ()
    calls: Sequence[Call] = ()
    subject: object = None
    thoughts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Reply:
    text: str
    input_tokens: int
    output_tokens: int
    estimated: bool = False  # the server reported no usage
    cut_off: bool = False
    declined: bool = False  # by the model, or by the server's content filter
    calls: Sequence[Call] = ()
    thoughts: dict[str, Any] = field(default_factory=dict)


class Model(Protocol):
    name: str

    def complete(
        self, messages: Sequence[Message], schema: Schema | None, max_tokens: int, tools: Sequence[ToolSpec] = ()
    ) -> Reply: ...


def estimate_tokens(messages: Sequence[Message]) -> int:
    pictures = sum(picture_tokens(picture[..., 0].size) for message in messages for picture in message.pictures)
    return pictures + sum(len(message.text) // 4 + 1 for message in messages)


def picture_tokens(pixels: int) -> int:
    return max(TOKENS_PER_PICTURE, pixels // PIXELS_PER_TOKEN)
