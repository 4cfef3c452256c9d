"""Any OpenAI-compatible chat endpoint."""

import json
import logging
import math
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from concurrent.futures import TimeoutError as DeadlinePassed
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from agent3d_ros.errors import InputError, VlmError
from agent3d_ros.pictures import data_url, tile
from agent3d_ros.settings import Settings, public_url
from agent3d_ros.vlm.messages import Message, Reply, estimate_tokens

log = logging.getLogger(__name__)
OPENAI_URL = "https://api.openai.com/v1"
_PICTURE_CAP = re.compile(
    r"(?:at most|up to|maximum of|more than|only) (\d+|one) image|too many images|multiple images|single image"
)
_TEXT_ONLY = re.compile(
    r"not (?:a )?multimodal|(?:image|vision)[\w ]* (?:not|only) supported|not support (?:image|vision)|mmproj"
)


class Endpoint:
    """Sends the smallest request that works, and remembers what this server turned down."""

    def __init__(self, settings: Settings) -> None:
        url, key = settings.vlm_url or OPENAI_URL, settings.vlm_api_key.get_secret_value().strip()
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError(
                "--vlm-url must be a base URL that starts with http:// or https://, such as http://localhost:11434/v1."
            )
        if url == OPENAI_URL and not key:
            raise InputError(
                f"The model {settings.vlm_model} has no server. Give --vlm-url for your own, or set OPENAI_API_KEY."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError("The API key holds a line break or a character that no key has. Set OPENAI_API_KEY again.")
        self.name = f"{settings.vlm_model} at {public_url(url)}"
        self._settings = settings
        query = dict(parse_qsl(parts.query))
        self._secrets = [secret for secret in (key, parts.password, *query.values()) if secret]
        base_url = parts._replace(query="").geturl().rstrip("/").removesuffix("/chat/completions")
        self._client = openai.OpenAI(
            base_url=base_url, api_key=key or "none", default_query=query, timeout=settings.vlm_timeout_s, max_retries=0
        )
        self._limit_field = "max_completion_tokens" if url == OPENAI_URL else "max_tokens"
        self._send_schema = True
        self._max_pictures = settings.vlm_max_images

    def complete(self, messages: Sequence[Message], schema: dict[str, Any] | None, max_tokens: int) -> Reply:
        failures = 0
        while True:
            wait_s = 0.5 * 2.0**failures
            try:
                return _reply(self._send(self._request(messages, schema, max_tokens)), messages)
            except openai.APIStatusError as error:
                said = self._redact(error.response.text)[:400]
                if self._adapt(said.lower(), error.status_code, messages):
                    continue
                problem = f"answered {error.status_code}: {said}"
                if (error.status_code not in (408, 409, 429) and error.status_code < 500) or _TEXT_ONLY.search(
                    said.lower()
                ):
                    raise VlmError(f"{self.name} {problem} {_advice(error.status_code, said.lower())}") from None
                if (asked := error.response.headers.get("retry-after", "")).isdigit():
                    wait_s = int(asked)
            except (openai.APITimeoutError, DeadlinePassed):
                problem = f"gave no answer in {self._settings.vlm_timeout_s:g} s (--vlm-timeout-s)"
            except openai.APIConnectionError:
                problem = "cannot be reached, or cut the connection"
            except (ValueError, LookupError, TypeError, AttributeError):
                problem = "sent something that is not a chat completion"
            failures += 1
            if failures > self._settings.vlm_retries:
                raise VlmError(
                    f"{self.name} {problem}. Gave up after {failures} attempts; check the server and --vlm-url."
                )
            log.warning("%s %s. Trying again.", self.name, problem)
            time.sleep(min(wait_s, 60))

    def _request(self, messages: Sequence[Message], schema: dict[str, Any] | None, max_tokens: int) -> dict[str, Any]:
        request = {
            "model": self._settings.vlm_model,
            "messages": [{"role": message.role, "content": self._content(message)} for message in messages],
            self._limit_field: max_tokens,
        }
        if schema and self._send_schema:
            request["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": schema["title"], "strict": True, "schema": schema},
            }
        return request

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

    def _send(self, request: dict[str, Any]) -> Any:
        """The library's time-out restarts with every byte, so a server that trickles needs a deadline of ours."""
        result: Future[Any] = Future()

        def call() -> None:
            try:
                result.set_result(json.loads(self._client.chat.completions.with_raw_response.create(**request).text))
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=call, daemon=True).start()
        return result.result(self._settings.vlm_timeout_s)

    def _adapt(self, said: str, status: int, messages: Sequence[Message]) -> bool:
        """Whether the refusal names something that the request can do without."""
        sent = min(max(len(message.pictures) for message in messages), self._max_pictures or 10**6)
        if status not in (400, 413, 422, 500):
            return False
        if sent > 1 and ((cap := _PICTURE_CAP.search(said)) or status == 413):
            stated = int((cap[1] or "0").replace("one", "1")) if cap else 0
            self._max_pictures = stated if 0 < stated < sent else sent // 2
        elif self._limit_field == "max_tokens" and "max_completion_tokens" in said:
            self._limit_field = "max_completion_tokens"
        elif self._send_schema and ("response_format" in said or "schema" in said):
            self._send_schema = False
        else:
            return False
        return True

    def _redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return " ".join(text.split())


def _reply(body: Any, messages: Sequence[Message]) -> Reply:
    choice = body["choices"][0]
    content = choice["message"].get("content") or choice["message"].get("refusal") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    cut_off = choice.get("finish_reason") == "length"
    usage = body.get("usage") or {}
    if usage.get("prompt_tokens"):
        return Reply(text, int(usage["prompt_tokens"]), int(usage.get("completion_tokens") or 0), cut_off=cut_off)
    return Reply(text, estimate_tokens(messages), len(text) // 4 + 1, estimated=True, cut_off=cut_off)


def _advice(status: int, said: str) -> str:
    if status in (401, 403) or "api key" in said:
        return "The key was not accepted: check OPENAI_API_KEY."
    if status == 404:
        return "Check --vlm-model, and that --vlm-url is the base URL, which usually ends in /v1."
    if _TEXT_ONLY.search(said):
        return "This model takes no pictures: name a vision model with --vlm-model."
    return "If the request is too large, lower --views or --vlm-max-images."
