"""Every request to a VLM: prompts, cache, budget, validation and repair."""

import hashlib
import json
import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import jinja2

from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import BudgetError, InputError, ReplyError
from agent3d_ros.core.files import cache_folder, read_text, replace_file
from agent3d_ros.settings import EndpointSettings
from agent3d_ros.vlm.local import LocalModel
from agent3d_ros.vlm.messages import Message, Model, Reply, estimate_tokens
from agent3d_ros.vlm.structured import Shape, is_whole_json, parse, strict_schema, without_thoughts

log = logging.getLogger(__name__)
T = TypeVar("T")
PROMPTS = Path(__file__).parent / "prompts"
THINKING_TOKENS = 8000


@dataclass
class Usage:
    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False


_spent_in_process: Counter[str] = Counter()


def tokens_spent() -> int:
    """At all endpoints, by this process so far."""
    return _spent_in_process.total()


class Vlm:
    def __init__(self, model: Model, settings: EndpointSettings) -> None:
        if settings.prompts and not Path(settings.prompts).expanduser().is_dir():
            raise InputError(
                f"--prompts {settings.prompts} is not a folder. Copy the files to change from {PROMPTS} into one."
            )
        self.model, self._settings = model, settings
        self.usage = Usage()
        self.transcript: list[dict[str, Any]] = []
        self._lock = threading.Lock()
        self._extra_tokens = 0
        self._cache_works = True

    @classmethod
    def connect(cls, settings: EndpointSettings) -> "Vlm":
        """The named endpoint, or else the local model. Nothing is loaded or sent until the first request."""
        if not settings.vlm_model:
            return cls(LocalModel(settings.local_vlm, settings.device, settings.vlm_timeout_s), settings)
        from agent3d_ros.vlm.endpoint import Endpoint

        return cls(Endpoint(settings), settings)

    @property
    def is_small(self) -> bool:
        """The local model reads neither marks nor long instructions, and writes no JSON."""
        return isinstance(self.model, LocalModel)

    def prompt(self, name: str, **values: Any) -> str:
        def source(file: str) -> str:
            own = Path(self._settings.prompts or PROMPTS).expanduser() / file
            return read_text(own if own.exists() else PROMPTS / file)

        prompts = jinja2.Environment(
            loader=jinja2.FunctionLoader(source), undefined=jinja2.StrictUndefined, trim_blocks=True
        )
        try:
            return prompts.get_template(f"{name}.txt").render(values).strip()
        except jinja2.TemplateError as error:
            raise InputError(
                f"The prompt {name}.txt cannot be filled in: {error}. It may use {', '.join(values)}."
            ) from error

    def text(self, prompt: str, pictures: Sequence[Array] = (), max_tokens: int = 500) -> str:
        return self._ask(Message("user", prompt, pictures), None, without_thoughts, max_tokens)

    def structured(
        self,
        prompt: str,
        pictures: Sequence[Array],
        shape: type[Shape],
        check: Callable[[Shape], None] = lambda reply: None,
        choices: Mapping[str, Sequence[Any]] | None = None,
        max_tokens: int = 1000,
    ) -> Shape:
        """`check` raises ValueError, in words for the model, when a well-formed reply is still unusable."""

        def read(text: str) -> Shape:
            check(reply := parse(text, shape))
            return reply

        return self._ask(Message("user", prompt, pictures), strict_schema(shape, choices or {}), read, max_tokens)

    def _ask(self, request: Message, schema: dict[str, Any] | None, read: Callable[[str], T], max_tokens: int) -> T:
        # Only usable replies are kept, so that a rerun can get past a bad one.
        entry = self._cache_entry(request, schema, max_tokens)
        if self._settings.vlm_cache:
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):  # absent or damaged
                result = read(text := json.loads(entry.read_bytes())["reply"])
                self._record(request, text, None)
                return result

        messages = [request]
        for _ in ("first attempt", "repair"):
            reply = self._complete(messages, schema, max_tokens + (extra := self._extra_tokens))
            if _unfinished(reply, schema) and not extra:
                # A model that thinks before one answer thinks before the next, and each false start is paid for.
                self._extra_tokens = THINKING_TOKENS
                reply = self._complete(messages, schema, max_tokens + THINKING_TOKENS)
            try:
                _check_complete(reply, schema)
                result = read(reply.text)
            except ValueError as error:
                problem = str(error)
                said = reply.text[:1000] if reply.cut_off else reply.text
                repair = self.prompt("repair", problem=problem, json=bool(schema))
                messages = [request, Message("assistant", said.strip() or "(nothing)"), Message("user", repair)]
            else:
                self._keep(entry, reply.text)
                return result
        raise ReplyError(
            f"{self.model.name} gave no usable reply, even when asked again ({problem}). It said: {reply.text[:200]!r}"
        )

    def _keep(self, entry: Path, text: str) -> None:
        """A reply that is paid for is used, whether or not it can be kept."""
        try:
            if self._settings.vlm_cache:
                replace_file(entry, json.dumps({"reply": text}).encode())
        except OSError as error:
            if self._cache_works:
                log.warning(
                    "Replies cannot be kept in %s (%s), so a rerun pays again. Set AGENT3D_CACHE to another folder.",
                    entry.parent,
                    error.strerror,
                )
            self._cache_works = False

    def _complete(self, messages: list[Message], schema: dict[str, Any] | None, max_tokens: int) -> Reply:
        budget, spent = self._settings.vlm_budget_tokens, self.usage.input_tokens + self.usage.output_tokens
        if budget and not self.is_small and spent + estimate_tokens(messages) > budget:
            raise BudgetError(
                f"Stopped: {spent} tokens are spent, and the next request would pass the budget of {budget}. "
                "Raise --vlm-budget-tokens and run again; cached replies cost nothing."
            )
        reply = self.model.complete(messages, schema, max_tokens)
        self._record(messages[-1], reply.text, reply)
        return reply

    def _record(self, request: Message, text: str, paid: Reply | None) -> None:
        with self._lock:
            self.transcript.append(
                {"prompt": request.text, "pictures": len(request.pictures), "reply": text, "cached": paid is None}
            )
            del self.transcript[:-5000]
            if paid is None:
                self.usage.cached += 1
            else:
                self.usage.calls += 1
                self.usage.input_tokens += paid.input_tokens
                self.usage.output_tokens += paid.output_tokens
                self.usage.estimated |= paid.estimated
                _spent_in_process[self.model.name] += 0 if self.is_small else paid.input_tokens + paid.output_tokens

    def _cache_entry(self, request: Message, schema: dict[str, Any] | None, max_tokens: int) -> Path:
        shapes = [picture.shape for picture in request.pictures]
        digest = hashlib.sha256(json.dumps([self.model.name, request.text, schema, max_tokens, shapes]).encode())
        for picture in request.pictures:
            digest.update(picture.tobytes())
        return cache_folder("replies") / f"{digest.hexdigest()}.json"


def _unfinished(reply: Reply, schema: dict[str, Any] | None) -> bool:
    return reply.cut_off and not (schema and is_whole_json(reply.text))


def _check_complete(reply: Reply, schema: dict[str, Any] | None) -> None:
    if reply.declined:
        raise ValueError("the request was declined")
    if _unfinished(reply, schema):
        raise ValueError("the reply is too long and was cut off")
    if not without_thoughts(reply.text):
        raise ValueError("the reply is empty")
