"""Every request to a VLM: prompts, cache, budget, validation and repair."""

import hashlib
import json
import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import jinja2

from agent3d_ros.core.errors import BudgetError, InputError, ReplyError
from agent3d_ros.core.files.reading import cache_folder, read_text, replace_file
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.settings import EndpointSettings
from agent3d_ros.vlm.local import LocalModel
from agent3d_ros.vlm.messages import Call, Message, Model, Reply, ToolSpec, estimate_tokens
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
        for file in Path(settings.prompts).expanduser().glob("*.txt") if settings.prompts else ():
            if file.name == "ask.txt":
                log.warning("%s is not used. Change a copy of %s instead.", file, PROMPTS / "agent.txt")
        self.model, self._settings = model, settings
        self.usage = Usage()
        self.transcript: list[dict[str, Any]] = []
        self._lock = threading.Lock()
        self._extra_tokens = 0
        self._reserved_tokens = 0  # for the requests that are under way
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
        return self._ask(
            [Message("user", prompt, pictures)], None, lambda said: without_thoughts(said.text), max_tokens
        )

    def structured(
        self,
        prompt: str,
        pictures: Sequence[Array],
        shape: type[Shape],
        check: Callable[[Shape], None] = lambda reply: None,
        choices: Mapping[str, Sequence[Any]] | None = None,
        max_tokens: int = 1000,
        subject: object = None,
    ) -> Shape:
        """`check` raises ValueError, in words for the model, when a well-formed reply is still unusable."""

        def read(said: Message) -> Shape:
            check(reply := parse(said.text, shape))
            return reply

        request = Message("user", prompt, pictures, subject=subject)
        return self._ask([request], strict_schema(shape, choices or {}), read, max_tokens)

    def converse(self, messages: Sequence[Message], tools: Sequence[ToolSpec], max_tokens: int) -> Message:
        """The model's next message. Raises NoTools."""

        def read(said: Message) -> Message:
            return Message("assistant", without_thoughts(said.text), calls=said.calls)

        return self._ask(list(messages), None, read, max_tokens, tools)

    def _ask(
        self,
        request: list[Message],
        schema: dict[str, Any] | None,
        read: Callable[[Message], T],
        max_tokens: int,
        tools: Sequence[ToolSpec] = (),
    ) -> T:
        # Only usable replies are kept, so that a rerun can get past a bad one.
        entry = self._cache_entry(request, schema, max_tokens, tools)
        if self._settings.vlm_cache:
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):  # absent or damaged
                kept = json.loads(entry.read_bytes())
                cached = Message("assistant", kept["reply"], calls=[Call(**call) for call in kept.get("calls", ())])
                result = read(cached)
                self._record(request[-1], cached, None)
                return result

        messages = request
        for _ in ("first attempt", "repair"):
            reply = self._complete(messages, schema, max_tokens + (extra := self._extra_tokens), tools)
            if _unfinished(reply, schema) and not extra:
                # A model that thinks before one answer thinks before the next, and each false start is paid for.
                self._extra_tokens = THINKING_TOKENS
                reply = self._complete(messages, schema, max_tokens + THINKING_TOKENS, tools)
            try:
                _check_complete(reply, schema)
                result = read(Message("assistant", reply.text, calls=reply.calls))
            except ValueError as error:
                problem = str(error)
                said = reply.text[:1000] if reply.cut_off else reply.text
                repair = self.prompt("repair", problem=problem, json=bool(schema))
                messages = [*request, Message("assistant", said.strip() or "(nothing)"), Message("user", repair)]
            else:
                self._keep(entry, reply)
                return result
        raise ReplyError(
            f"{self.model.name} gave no usable reply, even when asked again ({problem}). It said: {reply.text[:200]!r}"
        )

    def _keep(self, entry: Path, reply: Reply) -> None:
        """A reply that is paid for is used, whether or not it can be kept."""
        try:
            if self._settings.vlm_cache:
                replace_file(entry, json.dumps({"reply": reply.text, "calls": list(map(asdict, reply.calls))}).encode())
        except OSError as error:
            if self._cache_works:
                log.warning(
                    "Replies cannot be kept in %s (%s), so a rerun pays again. Set AGENT3D_CACHE to another folder.",
                    entry.parent,
                    error.strerror,
                )
            self._cache_works = False

    def _complete(
        self, messages: list[Message], schema: dict[str, Any] | None, max_tokens: int, tools: Sequence[ToolSpec]
    ) -> Reply:
        budget, expected = self._settings.vlm_budget_tokens, estimate_tokens(messages) + len(json.dumps(tools)) // 4
        with self._lock:
            spent = self.usage.input_tokens + self.usage.output_tokens
            if budget and not self.is_small and spent + self._reserved_tokens + expected > budget:
                raise BudgetError(
                    f"Stopped: {spent} tokens are spent, and the next request would pass the budget of {budget}. "
                    "Raise --vlm-budget-tokens and run again; cached replies cost nothing."
                )
            self._reserved_tokens += expected
        try:
            reply = self.model.complete(messages, schema, max_tokens, tools)
            self._record(messages[-1], reply, reply)
        finally:
            with self._lock:
                self._reserved_tokens -= expected
        return reply

    def _record(self, request: Message, said: Message | Reply, paid: Reply | None) -> None:
        text = said.text + "".join(f"\n{call.name} {call.arguments}" for call in said.calls)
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

    def _cache_entry(
        self, request: list[Message], schema: dict[str, Any] | None, max_tokens: int, tools: Sequence[ToolSpec]
    ) -> Path:
        pictures = [picture for message in request for picture in message.pictures]
        key: list[Any] = [self.model.name, request[0].text, schema, max_tokens, [each.shape for each in pictures]]
        key += [[message.text, list(map(asdict, message.calls))] for message in request[1:]] + list(tools)
        digest = hashlib.sha256(json.dumps(key).encode())
        for picture in pictures:
            digest.update(picture.tobytes())
        return cache_folder("replies") / f"{digest.hexdigest()}.json"


def _unfinished(reply: Reply, schema: dict[str, Any] | None) -> bool:
    return reply.cut_off and not (schema and is_whole_json(reply.text))


def _check_complete(reply: Reply, schema: dict[str, Any] | None) -> None:
    if reply.declined:
        raise ValueError("the request was declined")
    if _unfinished(reply, schema):
        raise ValueError("the reply is too long and was cut off")
    if not (without_thoughts(reply.text) or reply.calls):
        raise ValueError("the reply is empty")
