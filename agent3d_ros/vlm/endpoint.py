"""Any OpenAI-compatible chat endpoint."""

import json
import logging
import math
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from concurrent.futures import TimeoutError as DeadlinePassed
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from agent3d_ros.core.errors import InputError, ReplyError, VlmError
from agent3d_ros.core.geometry.pictures import data_url, tile
from agent3d_ros.settings import EndpointSettings, public_url
from agent3d_ros.vlm.messages import Call, Message, NoTools, Reply, ToolSpec, estimate_tokens
from agent3d_ros.vlm.refusals import Refusal, backoff_s
from agent3d_ros.vlm.secrets import Secrets

log = logging.getLogger(__name__)
OPENAI_URL = "https://api.openai.com/v1"
_SCHEMA_WORDS = ("response_format", "schema", "grammar")


class Endpoint:
    """Sends the smallest request that works, and remembers what this server turned down."""

    def __init__(self, settings: EndpointSettings) -> None:
        url, key = settings.vlm_url or OPENAI_URL, settings.vlm_api_key.get_secret_value().strip()
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError(
                "--vlm-url must be a base URL that starts with http:// or https://, such as http://localhost:11434/v1."
            )
        at_openai = parts.hostname == urlsplit(OPENAI_URL).hostname
        if at_openai and not key:
            raise InputError(
                f"The model {settings.vlm_model} has no server. Give --vlm-url for your own, or set OPENAI_API_KEY."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError("The API key holds a line break or a character that no key has. Set OPENAI_API_KEY again.")
        self.name = f"{settings.vlm_model} at {public_url(url)}"
        self._settings = settings
        query = dict(parse_qsl(parts.query))
        self._secrets = Secrets(url, key)
        base_url = parts._replace(query="").geturl().rstrip("/").removesuffix("/chat/completions")
        self._client = openai.OpenAI(
            base_url=base_url, api_key=key or "none", default_query=query, timeout=settings.vlm_timeout_s, max_retries=0
        )
        self._limit_field = "max_completion_tokens" if at_openai else "max_tokens"
        self._refused_limit = math.inf
        self._send_schema = self._takes_tools = True
        self._max_pictures = settings.vlm_max_images

    def complete(
        self,
        messages: Sequence[Message],
        schema: dict[str, Any] | None,
        max_tokens: int,
        tools: Sequence[ToolSpec] = (),
    ) -> Reply:
        failures = 0
        while True:
            if tools and not self._takes_tools:
                raise NoTools
            request, body = self._request(messages, schema, max_tokens), ""
            request |= {"tools": [{"type": "function", "function": tool} for tool in tools]} if tools else {}
            wait_s: float | None = backoff_s(failures)
            advice = "Check the server and --vlm-url."
            try:
                return _reply(json.loads(self._secrets.hidden_in_reply(body := self._send(request))), messages)
            except openai.APIStatusError as error:
                response = error.response
                refusal = Refusal(error.status_code, response.text.lower(), response.headers.get("retry-after", ""))
                if refusal.ran_out:  # the server may charge for all of it
                    return Reply("", estimate_tokens(messages), max_tokens, estimated=True, cut_off=True)
                if self._adapt(refusal, request):
                    continue
                problem = f"answered {refusal.status}: {self._redact(response.text)}"
                if refusal.filtered:
                    raise ReplyError(f"{self.name} {problem} Its content filter stopped this request.") from None
                wait_s, advice = refusal.wait_s(failures), refusal.advice
            except (openai.APITimeoutError, DeadlinePassed):
                problem = f"gave no answer in {self._settings.vlm_timeout_s:g} s"
                advice = "Check the server, or raise --vlm-timeout-s."
            except openai.APIConnectionError:
                problem = "cannot be reached, or cut the connection"
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                problem = f"sent something that is not a chat completion: {self._redact(body)!r}"
            failures += 1
            if wait_s is None:
                raise VlmError(f"{self.name} {problem} {advice}")
            if failures > self._settings.vlm_retries:
                raise VlmError(f"{self.name} {problem}. Gave up after {failures} attempts. {advice}")
            log.warning("%s %s. Trying again in %.3g s.", self.name, problem, wait_s)
            time.sleep(wait_s)

    def _request(self, messages: Sequence[Message], schema: dict[str, Any] | None, max_tokens: int) -> dict[str, Any]:
        request: dict[str, Any] = {
            "model": self._settings.vlm_model,
            "messages": [self._entry(message) for message in self._gathered(messages)],
        }
        if max_tokens < self._refused_limit:
            request[self._limit_field] = max_tokens
        if schema and self._send_schema:
            request["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": schema["title"], "strict": True, "schema": schema},
            }
        return request

    def _gathered(self, messages: Sequence[Message]) -> Sequence[Message]:
        """A server's cap is for the whole request, so past it all pictures go into one message, to be tiled."""
        pictures = [picture for message in messages for picture in message.pictures]
        if not 0 < self._max_pictures < len(pictures):
            return messages
        last = [message for message in messages if message.pictures][-1]
        return [replace(message, pictures=pictures if message is last else ()) for message in messages]

    def _entry(self, message: Message) -> dict[str, Any]:
        entry = {"role": message.role, "content": self._content(message)}
        if message.role == "tool":
            return entry | {"tool_call_id": message.calls[0].id}
        calls = [
            {
                **call.extra,
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in message.calls
        ]
        return entry | ({"content": message.text or None, "tool_calls": calls} if calls else {})

    def _content(self, message: Message) -> str | list[dict[str, Any]]:
        pictures, text = message.pictures, message.text
        if not pictures:
            return text
        if 0 < self._max_pictures < len(pictures):
            each = math.ceil(len(pictures) / self._max_pictures)
            pictures = [tile(pictures[i : i + each], i + 1) for i in range(0, len(pictures), each)]
            text = f"The pictures are tiled, each with its number in its top left corner.\n\n{text}"
        return [
            *({"type": "image_url", "image_url": {"url": data_url(p)}} for p in pictures),
            {"type": "text", "text": text},
        ]

    def _send(self, request: dict[str, Any]) -> str:
        """The library's time-out restarts with every byte, so a server that trickles needs a deadline of ours."""
        result: Future[str] = Future()

        def call() -> None:
            try:
                result.set_result(self._client.chat.completions.with_raw_response.create(**request).text)
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=call, daemon=True).start()
        return result.result(self._settings.vlm_timeout_s)

    def _adapt(self, refusal: Refusal, request: dict[str, Any]) -> bool:
        """Whether the refusal names something that the request can do without."""
        if "tools" in request and refusal.takes_no_tools and not refusal.too_long:
            self._takes_tools = False
            return True
        parts = (
            part for entry in request["messages"] if isinstance(entry["content"], list) for part in entry["content"]
        )
        sent = sum(part["type"] == "image_url" for part in parts)
        if refusal.status not in (400, 413, 422, 500):
            return False
        if cap := refusal.picture_cap(sent):
            self._max_pictures = cap
        elif refusal.too_long:
            # With no limit named, a server allows the reply what is left of its context.
            limit = request.get("max_tokens") or request.get("max_completion_tokens")
            self._refused_limit = limit or self._refused_limit
            return bool(limit)
        elif "max_tokens" in request and "max_completion_tokens" in refusal.said:
            self._limit_field = "max_completion_tokens"
        elif "response_format" in request and any(word in refusal.said for word in _SCHEMA_WORDS):
            self._send_schema = False
        else:
            return False
        return True

    def _redact(self, text: str) -> str:
        return " ".join(self._secrets.hidden_in(text).split())[:400]


def _reply(body: Any, messages: Sequence[Message]) -> Reply:
    choice = body["choices"][0]
    ending = str(choice.get("finish_reason"))
    filtered = ending.startswith("content_filter")
    message = choice.get("message") or {} if filtered else choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    text = text.encode(errors="replace").decode()  # a limit can fall between the two halves of an emoji
    counted = _counted(body.get("usage"))
    return Reply(
        text,
        *(counted or (estimate_tokens(messages), len(text) // 4 + 1)),
        estimated=not counted,
        cut_off=ending == "length",
        declined=filtered or bool(message.get("refusal")),
        calls=[_call(entry, f"call_{len(messages)}_{i}") for i, entry in enumerate(message.get("tool_calls") or ())],
    )


def _call(entry: dict[str, Any], own_id: str) -> Call:
    """Some servers give no id, or an object in place of its JSON."""
    name, arguments = entry["function"]["name"], entry["function"].get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    extra = {key: entry[key] for key in ("extra_content",) if entry.get(key)}
    return Call(str(entry.get("id") or own_id), str(name), text.encode(errors="replace").decode(), extra)


def _counted(usage: Any) -> tuple[int, int] | None:
    """Tokens in and out. Gemini counts a model's thinking only in the total."""
    try:
        prompt, completion, total = (
            int(usage.get(f"{part}_tokens") or 0) for part in ("prompt", "completion", "total")
        )
    except (AttributeError, TypeError, ValueError, OverflowError):
        return None
    return (prompt, max(completion, total - prompt, 0)) if prompt > 0 else None
