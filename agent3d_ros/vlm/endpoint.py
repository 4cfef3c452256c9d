"""Sending a request to any OpenAI-compatible chat endpoint, with retries."""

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
from agent3d_ros.settings import EndpointSettings, public_url
from agent3d_ros.vlm.messages import Message, NoTools, Reply, Schema, ToolSpec, estimate_tokens
from agent3d_ros.vlm.refusals import Refusal, backoff_s
from agent3d_ros.vlm.secrets import Secrets
from agent3d_ros.vlm.wire_format import count_pictures, decode_reply, encode_messages, least_tokens, tiled

log = logging.getLogger(__name__)
OPENAI_URL = "https://api.openai.com/v1"
_OLLAMA = "fp_ollama"  # its system_fingerprint
_SCHEMA_WORDS = ("response_format", "schema", "grammar")


class Endpoint:
    """Sends the smallest request that works, and remembers what this server turned down."""

    def __init__(self, settings: EndpointSettings) -> None:
        url = settings.vlm_url or OPENAI_URL
        key = settings.vlm_api_key.get_secret_value().strip()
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
        # What the server is known to take. `_adapt` changes these.
        self._limit_field = "max_completion_tokens" if at_openai else "max_tokens"
        self._refused_limit = math.inf
        self._takes_schema = True
        self._takes_tools = True
        self._takes_temperature = True
        self._thinks_with_tools = True
        self._max_pictures = settings.vlm_max_images
        self._has_cut_requests = False

    def complete(
        self, messages: Sequence[Message], schema: Schema | None, max_tokens: int, tools: Sequence[ToolSpec] = ()
    ) -> Reply:
        failures = 0
        wasted = Reply("", 0, 0)  # on requests that the server did not read whole
        while True:
            if tools and not self._takes_tools:
                raise NoTools
            request = self._request(messages, schema, max_tokens, tools)
            body = ""
            wait_s: float | None = backoff_s(failures)
            advice = "Check the server and --vlm-url."
            try:
                body = self._send(request)
                answered = json.loads(self._secrets.hidden_in_reply(body))
                reply = decode_reply(answered, messages)
                if self._adapt_to_cut(reply, messages, answered.get("system_fingerprint") == _OLLAMA):
                    wasted = _with_cost_of(wasted, reply)
                    continue
                return _with_cost_of(wasted, reply)
            except openai.APIStatusError as error:
                response = error.response
                refusal = Refusal(error.status_code, response.text.lower(), response.headers.get("retry-after", ""))
                if refusal.ran_out_of_tokens:  # the server may charge for all of it
                    return Reply("", estimate_tokens(messages), max_tokens, estimated=True, cut_off=True)
                if self._adapt(refusal, request):
                    continue
                problem = f"answered {refusal.status}: {self._redact(response.text)}"
                if refusal.filtered:
                    raise ReplyError(f"{self.name} {problem} Its content filter stopped this request.") from None
                wait_s = refusal.wait_s(failures)
                advice = refusal.advice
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

    def _request(
        self, messages: Sequence[Message], schema: Schema | None, max_tokens: int, tools: Sequence[ToolSpec]
    ) -> dict[str, Any]:
        request: dict[str, Any] = {
            "model": self._settings.vlm_model,
            "messages": encode_messages(messages, self._max_pictures),
        }
        if max_tokens < self._refused_limit:
            request[self._limit_field] = max_tokens
        if self._takes_temperature:  # Ollama samples at 1.0 unless it is told
            request["temperature"] = self._settings.vlm_temperature
        if tools and not self._thinks_with_tools:
            request["reasoning_effort"] = "none"
        if schema and self._takes_schema:
            request["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": schema["title"], "strict": True, "schema": schema},
            }
        if tools:
            request["tools"] = [{"type": "function", "function": tool} for tool in tools]
        return request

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
        """If the refusal names something that requests can do without, leaves that out from now on and says so."""
        is_bad_request = refusal.status in (400, 413, 422, 500)
        if is_bad_request and "temperature" in request and "temperature" in refusal.said:
            self._takes_temperature = False  # a reasoning model fixes it
            return True
        if "tools" in request and "reasoning_effort" in refusal.said and "reasoning_effort" not in request:
            log.warning("%s takes tools only while it does not think, so it is told not to.", self.name)
            self._thinks_with_tools = False
            return True
        refuses_tools = refusal.takes_no_tools or "reasoning_effort" in refusal.said
        if "tools" in request and refuses_tools and not refusal.too_long:
            reason = self._redact(refusal.said)
            log.warning("%s takes no tools (%s), so they are described in the text.", self.name, reason)
            self._takes_tools = False
            return True
        if not is_bad_request:
            return False
        if cap := refusal.picture_cap(count_pictures(request["messages"])):
            self._max_pictures = cap
        elif refusal.too_long:
            # With no limit named, a server allows the reply what is left of its context.
            limit = request.get("max_tokens") or request.get("max_completion_tokens")
            self._refused_limit = limit or self._refused_limit
            return bool(limit)
        elif "max_tokens" in request and "max_completion_tokens" in refusal.said:
            self._limit_field = "max_completion_tokens"
        elif "response_format" in request and any(word in refusal.said for word in _SCHEMA_WORDS):
            log.warning("%s takes no schema, so its replies are only checked afterwards.", self.name)
            self._takes_schema = False
        else:
            return False
        return True

    def _adapt_to_cut(self, reply: Reply, messages: Sequence[Message], is_ollama: bool) -> bool:
        """Ollama drops what overflows its context, and only its count of tokens shows it. Fewer pictures may fit.

        Another server may only count badly, so it gets a warning and no second request.
        """
        sent = tiled(messages, self._max_pictures)
        if reply.estimated or reply.input_tokens >= least_tokens(sent):
            return False
        if not self._has_cut_requests:
            log.warning(
                "%s counted only %d tokens of a request of about %d, so it probably dropped pictures or text. "
                "Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH), and run again with --no-vlm-cache.",
                *(self.name, reply.input_tokens, estimate_tokens(sent)),
            )
        self._has_cut_requests = True
        pictures = sum(len(message.pictures) for message in sent)
        if is_ollama and pictures > 1:
            self._max_pictures = pictures // 2
        return is_ollama and pictures > 1

    def _redact(self, text: str) -> str:
        return " ".join(self._secrets.hidden_in(text).split())[:400]


def _with_cost_of(earlier: Reply, reply: Reply) -> Reply:
    input_tokens = earlier.input_tokens + reply.input_tokens
    return replace(reply, input_tokens=input_tokens, output_tokens=earlier.output_tokens + reply.output_tokens)
