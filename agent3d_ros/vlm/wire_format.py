"""Our messages and replies as the JSON of OpenAI's chat protocol."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agent3d_ros.core.geometry.pictures import data_url, tile
from agent3d_ros.vlm.messages import Call, Message, Reply, estimate_tokens

_THOUGHT_FIELDS = ("reasoning_content", "reasoning_details")
_AFTER_RESULTS = "I have read the results."
# No model makes fewer tokens of a request than these allow.
_MOST_CHARACTERS_PER_TOKEN = 8
_MOST_PIXELS_PER_TOKEN = 1024
_LEAST_TOKENS_PER_PICTURE = 64  # unless it is tiny


def encode_messages(messages: Sequence[Message], max_pictures: int) -> list[dict[str, Any]]:
    return [_encode(message) for message in _taking_turns(tiled(messages, max_pictures))]


def tiled(messages: Sequence[Message], max_pictures: int) -> list[Message]:
    """A server's limit on pictures is for the whole request, so past it they are all tiled in one message."""
    pictures = [picture for message in messages for picture in message.pictures]
    if not 0 < max_pictures < len(pictures):
        return list(messages)
    each = math.ceil(len(pictures) / max_pictures)
    sheets = [tile(pictures[i : i + each], i + 1) for i in range(0, len(pictures), each)]
    last = [message for message in messages if message.pictures][-1]
    text = f"The pictures are tiled, each with its number in its top left corner.\n\n{last.text}"
    with_sheets = replace(last, text=text, pictures=sheets)
    return [with_sheets if message is last else replace(message, pictures=()) for message in messages]


def least_tokens(messages: Sequence[Message]) -> int:
    """A server that counts fewer has not read all of the request."""
    sizes = (picture[..., 0].size for message in messages for picture in message.pictures)
    of_pictures = sum(min(_LEAST_TOKENS_PER_PICTURE, pixels // _MOST_PIXELS_PER_TOKEN) for pixels in sizes)
    return of_pictures + sum(len(message.text) for message in messages) // _MOST_CHARACTERS_PER_TOKEN


def _taking_turns(messages: Sequence[Message]) -> list[Message]:
    """Mistral's models take no user's message straight after a tool's, so the model is given a turn between."""
    turns: list[Message] = []
    for message in messages:
        if message.role == "user" and turns and turns[-1].role == "tool":
            thinks = any("reasoning_content" in turn.thoughts for turn in turns)  # then every turn must
            turns.append(Message("assistant", _AFTER_RESULTS, thoughts={"reasoning_content": "."} if thinks else {}))
        turns.append(message)
    return turns


def _encode(message: Message) -> dict[str, Any]:
    entry: dict[str, Any] = {**message.thoughts, "role": message.role, "content": message.text}
    if message.pictures:
        images = [{"type": "image_url", "image_url": {"url": data_url(picture)}} for picture in message.pictures]
        entry["content"] = [*images, {"type": "text", "text": message.text}]
    if message.role == "tool":
        entry["tool_call_id"] = message.calls[0].id
    elif message.calls:
        entry["content"] = message.text or None
        entry["tool_calls"] = [_encode_call(call) for call in message.calls]
    return entry


def _encode_call(call: Call) -> dict[str, Any]:
    function = {"name": call.name, "arguments": call.arguments}
    return {**call.extra, "id": call.id, "type": "function", "function": function}


def count_pictures(entries: Sequence[dict[str, Any]]) -> int:
    parts = (part for entry in entries if isinstance(entry["content"], list) for part in entry["content"])
    return sum(part["type"] == "image_url" for part in parts)


def decode_reply(body: Any, request: Sequence[Message]) -> Reply:
    choice = body["choices"][0]
    ending = str(choice.get("finish_reason"))
    is_filtered = ending.startswith("content_filter")
    message = (choice.get("message") or {}) if is_filtered else choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    text = text.encode(errors="replace").decode()  # a limit can fall between the two halves of an emoji
    counted = _token_counts(body.get("usage"))
    input_tokens, output_tokens = counted or (estimate_tokens(request), len(text) // 4 + 1)
    calls = [_decode_call(entry, f"call_{len(request)}_{i}") for i, entry in enumerate(message.get("tool_calls") or ())]
    return Reply(
        text,
        input_tokens,
        output_tokens,
        estimated=not counted,
        cut_off=ending == "length",
        declined=is_filtered or bool(message.get("refusal")),
        calls=calls,
        thoughts={name: message[name] for name in _THOUGHT_FIELDS if calls and message.get(name) is not None},
    )


def _decode_call(entry: dict[str, Any], own_id: str) -> Call:
    """Some servers give no id, or an object in place of its JSON."""
    function = entry["function"]
    arguments = function.get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    extra = {"extra_content": entry["extra_content"]} if entry.get("extra_content") else {}
    return Call(str(entry.get("id") or own_id), str(function["name"]), text.encode(errors="replace").decode(), extra)


def _token_counts(usage: Any) -> tuple[int, int] | None:
    """Tokens in and out. Gemini counts a model's thinking only in the total."""
    try:
        prompt = int(usage.get("prompt_tokens") or 0)
        completion = int(usage.get("completion_tokens") or 0)
        total = int(usage.get("total_tokens") or 0)
    except (AttributeError, TypeError, ValueError, OverflowError):
        return None
    return (prompt, max(completion, total - prompt, 0)) if prompt > 0 else None
