"""What passes between the client and a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from agent3d_ros.core.camera import Array

TOKENS_PER_PICTURE = 800  # what the large hosted models charge for a VGA picture, rounded up


@dataclass(frozen=True, eq=False)
class Message:
    role: Literal["user", "assistant"]
    text: str
    pictures: Sequence[Array] = ()


@dataclass(frozen=True)
class Reply:
    text: str
    input_tokens: int
    output_tokens: int
    estimated: bool = False  # the server reported no usage
    cut_off: bool = False
    declined: bool = False  # by the model, or by the server's content filter


class Model(Protocol):
    name: str

    def complete(self, messages: Sequence[Message], schema: dict[str, Any] | None, max_tokens: int) -> Reply: ...


def estimate_tokens(messages: Sequence[Message]) -> int:
    return sum(len(message.text) // 4 + 1 + TOKENS_PER_PICTURE * len(message.pictures) for message in messages)
